//! Calls, batches, and the ways in which a call ends.

use crate::prelude::*;

#[test]
fn a_reply_ends_the_callees_turn_and_wakes_its_caller() {
    let mut run = Run::chat().delegating(&["write the lexer"]);
    run.calls("worker-1", [write("lexer", "x"), reply("it lexes")])
        .gives("call-1 replied; main <- batch")
        .tells("main", &["it lexes"])
        .hides("main", "write the lexer");
    assert_eq!((run.in_flight(), run.dialog("main").results), (String::new(), vec![]));
}

#[test]
fn a_partial_batch_shows_in_status_and_wakes_nobody() {
    let mut run = Run::chat().delegating(&["lex", "parse", "print"]);
    run.calls("worker-2", [reply("parsed")]).gives("call-2 replied");
    let main = run.dialog("main");
    assert_eq!((main.calls, main.results[0].text.as_str()), (2, "parsed"));
    assert_eq!(run.in_flight(), "call-1 call-3");
}

#[test]
fn the_last_reply_delivers_each_result_under_its_handle() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["task A", "task B"]), delegate(&["task C"])]);
    run.calls("worker-3", [reply("result C")]).gives("call-3 replied");
    run.calls("worker-1", [reply("result A")]).gives("call-1 replied");
    run.calls("worker-2", [reply("result B")])
        .gives("call-2 replied; main <- batch")
        .tells_in_order("main", &["call-1", "result A", "call-2", "result B", "call-3", "result C"]);
}

#[test]
fn a_result_comes_beside_its_request_only_when_a_new_course_has_lost_that() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["task A", "task B"]), new_course("waiting for two")]);
    run.says("main", "waiting");
    run.calls("worker-2", [reply("result B")]);
    run.calls("worker-1", [reply("result A")]).tells_in_order("main", &["task A", "result A", "task B", "result B"]);
}

#[test]
fn a_batch_does_not_wait_for_another() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    run.calls("main", [delegate(&["parse", "print"])]);
    run.calls("worker-2", [reply("parsed")]);
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied; main <- batch").hides("main", "parsed");
}

#[test]
fn a_message_can_start_a_second_batch_that_overtakes_the_first() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.send("main", "parse too").gives("main <- person");
    run.calls("main", [delegate(&["parse"])]).gives("worker-2 <- assignment");
    run.calls("worker-2", [reply("parsed")]).gives("call-2 replied; main <- batch");
    run.says("main", "one to go").gives_nothing();
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied; main <- batch").hides("main", "parsed");
}

#[test]
fn a_consumed_batch_never_wakes_its_caller_again() {
    let mut run = Run::chat().delegating(&["lex"]);
    let attempt = run.attempt("worker-1");
    let answer = Answer { calls: vec![reply("lexed")], ..Answer::default() };
    let replied = answered("worker-1", attempt, answer, Charge::default());
    run.input(replied.clone()).gives("call-1 replied; main <- batch");
    run.says("main", "done");
    run.input(replied).gives_nothing();
    run.input(Input::Tick).gives_nothing();
    run.resume().gives_nothing();
    run.restarts().gives_nothing();
    assert!(run.rows.values().all(|row| !row.contains("lexed")));
}

#[test]
fn a_result_that_lands_as_the_callers_generation_ends_is_not_lost() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied");
    run.says("main", "waiting").gives("main <- batch").tells("main", &["lexed"]);
}

#[test]
fn a_batch_stays_open_while_its_generation_can_add_to_it() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), shell("make"), delegate(&["parse"])]);
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied");
    run.exits("job-1", 0, "").gives("worker-2 <- assignment; main <- follow_up");
    run.says("main", "waiting").gives_nothing();
    run.says("worker-2", "parsed").gives("call-2 direct fallback; main <- batch").tells("main", &["lexed", "parsed"]);
}

#[test]
fn a_hundred_callees_cost_their_caller_two_generations() {
    let mut run = Run::chat().delegating(&["a part"; 100]);
    for number in 1..=100 {
        run.calls(&format!("worker-{number}"), [reply("a result")]);
    }
    run.says("main", "done").gives_nothing();
    let status = run.status();
    assert_eq!((status.usage_by_agent[LEAD].calls, status.usage.calls, status.state), (2, 102, TaskState::Idle));
}

#[test]
fn a_callee_that_owes_a_reply_goes_on_using_tools() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [read("a")]).gives("worker-1 <- follow_up");
    run.calls("worker-1", [delegate(&["tokens"]), read("b")]).gives("worker-2 <- assignment; worker-1 <- follow_up");
    assert_eq!(run.dialog("worker-1").owes, [CallId(1)]);
}

#[test]
fn a_callee_that_is_also_a_caller_falls_back_only_after_its_own_results() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [delegate(&["tokens"]), read("a")]);
    run.says("worker-1", "waiting").gives_nothing();
    run.calls("worker-2", [reply("tokens done")]).gives("call-2 replied; worker-1 <- batch");
    run.says("worker-1", "lexed").gives("call-1 direct fallback; main <- batch").hides("main", "waiting");
}

#[test]
fn plain_text_is_delivered_with_its_batch_and_marked_as_a_fallback() {
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.says("worker-1", "just text").gives("call-1 direct fallback");
    run.calls("worker-2", [reply("parsed")])
        .gives("call-2 replied; main <- batch")
        .tells_in_order("main", &["just text", "may be unfinished", "parsed"]);
}

#[test]
fn a_message_to_a_callee_leaves_its_obligation_open() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.send("worker-1", "use tables").gives_nothing();
    run.says("worker-1", "not delivered").gives("worker-1 <- person").tells("worker-1", &["use tables", "call-1"]);
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied; main <- batch");
}

#[test]
fn a_reply_with_work_in_flight_is_refused_until_it_is_cancelled() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [job("build"), sleep(60), reply("early")])
        .gives("run job-1; reply error; worker-1 <- follow_up")
        .tells("worker-1", &["WORK_IN_FLIGHT", "job-1", "timer-1"]);
    run.calls("worker-1", [cancel("job-1"), cancel("timer-1"), reply("lexed")])
        .gives("kill job-1; call-1 replied; main <- batch");
}

#[test]
fn work_is_in_flight_until_its_owner_has_seen_how_it_ended() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [job("build"), read("a")]);
    run.exits("job-1", 1, "it broke").gives_nothing();
    run.calls("worker-1", [reply("all is well")])
        .gives("reply error; worker-1 <- job_settled, follow_up")
        .tells("worker-1", &["WORK_IN_FLIGHT", "it broke"]);
}

#[test]
fn a_failed_callee_settles_its_call_and_takes_its_work_with_it() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [job("build"), sleep(60), delegate(&["tokens"]), read("a")]);
    run.calls("worker-2", [ask_human("which?")]);
    run.send("worker-1", "never seen");
    run.fails("worker-1", FailureKind::Rejected)
        .gives("kill job-1; call-2 cancelled; call-1 failed; main <- batch")
        .tells("main", &["failed", "the provider's words"]);
    assert_eq!((run.in_flight(), run.status().questions, run.task.deadline()), (String::new(), vec![], None));
}

#[test]
fn a_caller_is_not_woken_to_hear_what_it_cancelled() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    run.calls("main", [cancel("call-1")]).gives("abort; call-1 cancelled; main <- follow_up");
    run.says("main", "done").gives_nothing();
}

#[test]
fn cancelling_the_last_call_of_a_batch_delivers_the_other_results() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex", "parse"]), read("a")]);
    run.calls("worker-1", [reply("lexed")]);
    run.calls("main", [cancel("call-2")])
        .gives("abort; call-2 cancelled; main <- batch, follow_up")
        .tells("main", &["lexed"]);
}

#[test]
fn a_dialog_cancels_only_its_own_work() {
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.calls("worker-1", [cancel("call-2"), cancel("call-1")])
        .gives("cancel error; cancel error; worker-1 <- follow_up");
}

#[test]
fn fresh_looks_have_no_tools_and_no_history_and_come_as_one_batch() {
    let mut run = Run::chat();
    run.calls("main", [call("fresh_look", json!({"question": "is it sound?", "count": 2}))])
        .gives("look-1 <- assignment; look-2 <- assignment")
        .tells("look-1", &["is it sound?"])
        .hides("look-1", "first message");
    assert_eq!((run.dialog("main").fresh_looks, run.dialog("main").calls), (2, 0));
    assert_eq!(run.dialog("look-1").agent, LEAD);
    run.calls("look-1", [read("a")]).gives("read error; look-1 <- follow_up");
    run.says("look-1", "surely").gives("call-1 replied");
    run.says("look-2", "hardly").gives("call-2 replied; main <- batch").tells("main", &["surely", "hardly"]);
}

#[test]
fn calls_beyond_the_parallel_limit_queue_in_order() {
    let mut run = Run::chat().with(|settings| settings.limits.parallel = 2);
    run.calls("main", [delegate(&["a", "b", "c", "d"])]).gives("worker-1 <- assignment; worker-2 <- assignment");
    assert_eq!(run.dialog("worker-3").state, DialogState::Queued);
    run.calls("worker-2", [reply("done")]).gives("call-2 replied; worker-3 <- assignment");
    run.cancel("call-4").gives("call-4 cancelled");
    run.calls("worker-1", [reply("done")]).gives("call-1 replied");
}

#[test]
fn nested_delegation_needs_only_one_slot() {
    let mut run = Run::chat().with(|settings| settings.limits.parallel = 1).delegating(&["lex"]);
    run.calls("worker-1", [delegate(&["tokens"])]).gives("worker-2 <- assignment");
    run.calls("worker-2", [reply("done")]).gives("call-2 replied; worker-1 <- batch");
    run.calls("worker-1", [reply("done")]).gives("call-1 replied; main <- batch");
}

#[test]
fn delegation_beyond_the_depth_limit_is_refused() {
    let mut run = Run::chat().with(|settings| settings.limits.depth = 2).delegating(&["one"]);
    run.calls("worker-1", [delegate(&["two"])]).gives("worker-2 <- assignment");
    run.calls("worker-2", [delegate(&["three"])]).gives("delegate error; worker-2 <- follow_up");
}

#[test]
fn an_assignment_comes_with_the_taskdoc() {
    Run::goal()
        .calls("main", [constraints("no unsafe code"), item("error messages", "open"), delegate(&["lex"])])
        .tells("worker-1", &["fix the parser", "no unsafe code", "error messages", "call-1"]);
}
