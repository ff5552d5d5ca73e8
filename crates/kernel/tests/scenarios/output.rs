//! The `output` tool, on calls.

use crate::prelude::*;

#[test]
fn a_caller_that_reads_its_open_call_waits_for_it() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.send("main", "how is it going?");
    run.calls("main", [output("call-1")]).gives_nothing();
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied; main <- batch");
}

#[test]
fn a_callee_that_reads_its_own_assignment_gets_it_and_goes_on() {
    let mut run = Run::chat();
    run.calls("main", [isolate("write the lexer")]);
    run.calls("worker-1", [output("call-1")]).gives("worker-1 <- follow_up").tells("worker-1", &["write the lexer"]);
    assert_eq!(run.in_flight(), "call-1");
}

#[test]
fn a_caller_that_reads_the_question_put_to_it_still_owes_the_answer() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [ask_back("which lexer?")]);
    run.calls("main", [output("call-2")]).gives("main <- follow_up").tells("main", &["which lexer?"]);
    assert_eq!(run.dialog("main").owes, [CallId(2)]);
}

#[test]
fn anothers_open_call_is_an_error_that_ends_no_turn() {
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.calls("worker-2", [output("call-1")]).gives("output error; worker-2 <- follow_up");
    // Settled, but its caller has not been told.
    run.calls("worker-1", [reply("lexed")]);
    run.calls("worker-2", [output("call-1")]).gives("output error; worker-2 <- follow_up");
}

#[test]
fn a_call_that_is_over_can_be_read_by_anybody() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [reply("lexed")]);
    run.calls("main", [delegate(&["parse"])]);
    let read = run.calls("worker-2", [output("call-1")]).gives("worker-2 <- follow_up");
    assert!(matches!(read.effects[0], Effect::ReadOutput { handle: Handle::Call(CallId(1)), .. }));
    run.calls("worker-2", [output("call-9")]).gives("output error; worker-2 <- follow_up");
}
