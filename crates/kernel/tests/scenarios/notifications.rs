//! Telling a person that the task is achieved, blocked or asking.

use crate::prelude::*;
use crate::trace::Outcomes;

fn notifying() -> Run {
    Run::goal().with(|settings| settings.notifies = true)
}

fn sent(outcomes: &Outcomes) -> Vec<u64> {
    let seq = |effect: &Effect| if let Effect::Notify { seq } = effect { Some(*seq) } else { None };
    outcomes.effects.iter().filter_map(seq).collect()
}

#[test]
fn a_question_a_block_and_a_receipt_are_each_sent_once() {
    let mut run = notifying();
    let asked = run.calls("main", [ask_human("which port?")]).gives("notify");
    let question = asked.records.iter().find(|record| matches!(record.event, Event::QuestionAsked { .. }));
    assert_eq!(sent(&asked), [question.expect("the question").seq]);
    run.answer("8080").gives("main <- person");
    run.calls("main", [verdict("blocked")]).gives("declared; blocked declared; notify");
    run.resume();
    run.claims().gives("achieved; kill all; notify");
    run.restarts().gives_nothing();
    assert!(run.task.is_over());
}

#[test]
fn one_that_fails_is_shown_and_retried_less_and_less_often_and_at_each_start() {
    let mut run = notifying();
    run.machine.notify_error = Some("no route".into());
    let seq = sent(&run.claims())[0];
    assert_eq!(run.status().undelivered, [Undelivered { seq, error: "no route".into() }]);
    run.is(TaskState::Achieved, Some(Rest::Achieved));
    assert!(!run.task.is_over());
    assert_eq!(sent(&run.waits("14s")), [seq; 3]);
    assert!(sent(&run.waits("1d")).len() < 60);
    run.machine.notify_error = None;
    assert_eq!(sent(&run.restarts()), [seq]);
    assert!(run.task.is_over() && run.status().undelivered.is_empty());
}

#[test]
fn one_that_fails_does_not_hold_up_the_next() {
    let mut run = notifying();
    run.machine.notify_error = Some("no route".into());
    run.calls("main", [ask_human("which port?")]);
    run.machine.notify_error = None;
    run.answer("8080");
    run.claims().gives("achieved; kill all; notify");
    run.jumps_to_deadline().gives("notify");
}

#[test]
fn a_crash_while_sending_sends_it_again_and_a_fork_does_not() {
    let sending = || {
        let mut run = notifying();
        run.slow = true;
        run.calls("main", [ask_human("which port?")]).gives("notify");
        run.crashes();
        run
    };
    sending().drives("first boot").gives("notify");
    let mut fork = sending();
    fork.command(Request::Fork);
    fork.drives("first boot").gives_nothing();
}

#[test]
fn a_block_that_needs_a_person_is_sent_after_one_that_did_not() {
    let mut run = notifying().with(|settings| settings.limits.wait = Span(1)).delegating(&["lex", "parse"]);
    run.fails("worker-1", FailureKind::Broken);
    run.fails("worker-2", FailureKind::Broken);
    run.waits("1ms").gives("blocked provider; notify");
    run.waits("1s");
    run.fails("worker-1", FailureKind::NeedsPerson).gives("blocked provider; notify");
    run.fails("worker-2", FailureKind::NeedsPerson).gives_nothing();
}
