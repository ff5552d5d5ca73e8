//! Questions from a callee to its caller.

use crate::prelude::*;

/// Main is reading `call-2`, a question from `worker-1`.
fn asked() -> Run {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [ask_back("which encoding?")])
        .gives("main <- question")
        .tells("main", &["which encoding?", "call-2", "worker-1"]);
    run
}

#[test]
fn main_answers_a_question_as_any_callee_would() {
    let mut run = asked();
    assert_eq!(run.dialog("main").owes, [CallId(2)]);
    run.calls("main", [reply("UTF-8")]).gives("call-2 replied; worker-1 <- batch").tells("worker-1", &["UTF-8"]);
    assert_eq!((run.dialog("main").owes, run.dialog("worker-1").owes), (vec![], vec![CallId(1)]));
}

#[test]
fn a_question_goes_to_the_dialog_that_gave_the_assignment() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [delegate(&["tokens"])]);
    run.calls("worker-2", [ask_back("which?")]).gives("worker-1 <- question");
    run.calls("worker-1", [reply_to("call-3", "these")]).gives("call-3 replied; worker-2 <- batch");
    assert_eq!(run.dialog("worker-1").owes, [CallId(1)]);
}

#[test]
fn two_questions_at_once_need_to_and_leave_a_follow_up_until_both_are_answered() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex", "parse"]), read("a")]);
    run.calls("worker-1", [ask_back("first?")]);
    run.calls("worker-2", [ask_back("second?")]);
    run.says("main", "waiting").gives("main <- question, question");
    run.calls("main", [reply("to whom?")]).gives("reply error; main <- follow_up").tells("main", &["call-3", "call-4"]);
    run.calls("main", [reply_to("call-4", "two")]).gives("call-4 replied; worker-2 <- batch; main <- follow_up");
    run.calls("main", [reply_to("call-3", "one")]).gives("call-3 replied; worker-1 <- batch");
}

#[test]
fn a_question_that_was_seen_and_not_answered_gets_the_fallback() {
    asked().says("main", "UTF-8").gives("call-2 direct fallback; worker-1 <- batch").tells("worker-1", &["UTF-8"]);
}

#[test]
fn a_question_waits_for_work_that_was_started_to_answer_it() {
    let mut run = asked();
    run.calls("main", [job("file input")]).gives("run job-1");
    run.exits("job-1", 0, "UTF-8").gives("main <- job_settled").tells("main", &["call-2"]);
    run.says("main", "UTF-8").gives("call-2 direct fallback; worker-1 <- batch");
}

#[test]
fn a_question_waits_while_it_is_passed_on_to_a_person() {
    let mut run = asked();
    run.calls("main", [ask_human("which encoding?")]).gives_nothing();
    run.answer("UTF-8").gives("main <- person");
    run.calls("main", [reply("UTF-8")]).gives("call-2 replied; worker-1 <- batch");
}

#[test]
fn a_question_can_be_passed_up_the_chain() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [delegate(&["tokens"])]);
    run.calls("worker-2", [ask_back("which?")]);
    run.calls("worker-1", [ask_back("which?")]).gives("main <- question");
    run.calls("main", [reply("these")]).gives("call-4 replied; worker-1 <- batch");
    run.says("worker-1", "these").gives("call-3 direct fallback; worker-2 <- batch");
}

#[test]
fn a_cancelled_callees_question_is_withdrawn() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    run.calls("worker-1", [ask_back("which?")]);
    run.calls("main", [cancel("call-1")]).gives("call-2 cancelled; call-1 cancelled; main <- follow_up");
}
