//! From one context window to the next.

use crate::prelude::*;

#[test]
fn a_handoff_is_asked_for_near_the_limit_even_in_a_tool_chain() {
    let mut run = Run::chat();
    for (input_tokens, is_near) in [(2000, false), (50_000, false), (90_000, true)] {
        let usage = Usage { input_tokens, ..Usage::default() };
        let outcomes = run.answers("main", Answer { calls: vec![read("a")], usage, ..Answer::default() }, 0);
        assert_eq!(outcomes.gives("main <- follow_up").text("main").contains("new_course"), is_near);
    }
    run.calls("main", [new_course("my notes")]).gives("main course 2; main <- new_course");
}

#[test]
fn a_course_opens_with_all_that_matters_whatever_the_handoff_says() {
    let mut run = Run::goal();
    run.send("main", "keep the API");
    run.calls("main", [constraints("no unsafe code"), item("docs", "open"), job("long build"), delegate(&["lex"])]);
    run.calls("worker-1", [ask_back("which encoding?")]);
    run.says("main", "waiting").gives("main <- question");
    run.machine.write("a", "an unseen result");
    run.calls("main", [read("a")]);
    run.fails("main", FailureKind::Overflow)
        .gives("main course 2; main <- new_course")
        .tells("main", &["fix the parser", "make test", "keep the API", "no unsafe code", "docs"])
        .tells("main", &["which encoding?", "job-1", "long build", "call-1", "an unseen result"]);
}

#[test]
fn an_overflow_carries_unseen_inputs_over_once() {
    let mut run = Run::goal().delegating(&["lex"]);
    run.send("main", "a message");
    run.calls("worker-1", [reply("lexed")]);
    run.fails("main", FailureKind::Overflow)
        .gives("main course 2; main <- batch, new_course")
        .tells_in_order("main", &["a message", "lexed"]);
}

#[test]
fn what_a_finished_generation_has_seen_is_left_behind() {
    let mut run = Run::chat();
    run.machine.write("a", "old news");
    run.calls("main", [read("a")]);
    run.calls("main", [new_course("my notes")]).tells("main", &["my notes", "first message"]).hides("main", "old news");
}

#[test]
fn a_result_from_an_earlier_course_arrives_with_its_request() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["write the lexer"]), new_course("my notes")]);
    run.says("main", "waiting");
    run.says("worker-1", "lexed").tells_in_order("main", &["write the lexer", "lexed"]);
}

#[test]
fn a_callee_starts_a_new_course_and_then_replies() {
    let mut run = Run::goal().delegating(&["write the lexer"]);
    run.calls("worker-1", [new_course("my notes")])
        .gives("worker-1 course 2; worker-1 <- new_course")
        .tells("worker-1", &["fix the parser", "write the lexer", "call-1", "my notes"]);
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied; main <- batch");
}

#[test]
fn a_reviewer_keeps_its_brief_in_a_new_course() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.calls("main", [verdict("achieved")]);
    run.exits("job-1", 0, "12 passed");
    run.calls("reviewer-1", [new_course("my notes")]).tells("reviewer-1", &["fix the parser", "12 passed"]);
}

#[test]
fn overflow_on_a_courses_first_request_can_never_succeed() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.fails("worker-1", FailureKind::Overflow).gives("call-1 failed; main <- batch");
    run.fails("main", FailureKind::Overflow).gives("main course 2; main <- new_course");
    run.fails("main", FailureKind::Overflow).gives("blocked provider");
}

#[test]
fn no_message_is_left_out_of_a_new_course_that_has_room_for_it() {
    let mut run = Run::chat().with(|settings| settings.agents.values_mut().for_each(|one| one.context_tokens = 3000));
    run.says("main", "hello");
    run.command(Request::Stop);
    for number in 1..=100 {
        run.command(Request::Restored { checkpoint: "start".into(), paths: Vec::new() });
        run.send("main", &format!("wish {number}."));
    }
    run.resume();
    run.fails("main", FailureKind::Overflow)
        .tells("main", &["wish 1.", "wish 100.", "`start`"])
        .hides("main", "left out");
}
