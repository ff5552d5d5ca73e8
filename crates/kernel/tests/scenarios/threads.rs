//! Side dialogs that are continued by name.

use crate::prelude::*;

/// `worker-1` is working on `call-1` in the thread `lexer`, and main is answering a follow-up.
fn busy_thread() -> Run {
    let mut run = Run::chat();
    run.calls("main", [thread("lexer", "old task"), read("a")]).gives("worker-1 <- assignment; main <- follow_up");
    run
}

#[test]
fn a_thread_continues_the_same_dialog_even_after_a_restart() {
    let mut run = Run::chat();
    run.calls("main", [thread("lexer", "first")]);
    run.calls("worker-1", [reply("done")]);
    run.restarts();
    run.calls("main", [thread("lexer", "second"), thread("parser", "third")])
        .gives("worker-1 <- assignment; worker-2 <- assignment");
    assert_eq!((run.dialog("worker-1").generation, run.dialog("worker-1").course), (2, 1));
}

#[test]
fn a_new_assignment_supersedes_the_old_when_the_callee_takes_it() {
    let mut run = busy_thread();
    run.calls("main", [thread("lexer", "new task")]).gives_nothing();
    run.calls("worker-1", [read("a")]).gives("call-1 superseded; worker-1 <- assignment, follow_up");
    run.calls("worker-1", [reply("new result")])
        .gives("call-2 replied; main <- batch")
        .tells_in_order("main", &["call-2", "new result"]);
}

#[test]
fn a_reply_that_had_not_seen_the_new_assignment_answers_the_old() {
    let mut run = busy_thread();
    run.calls("main", [thread("lexer", "new task")]);
    run.calls("worker-1", [reply("old result")])
        .gives("call-1 replied; main <- batch; worker-1 <- assignment")
        .tells_in_order("main", &["call-1", "old result"]);
    assert_eq!(run.dialog("worker-1").owes, [CallId(2)]);
}

#[test]
fn plain_text_is_never_credited_to_an_assignment_that_was_not_seen() {
    let mut run = busy_thread();
    run.calls("main", [thread("lexer", "new task")]);
    run.says("worker-1", "old result").gives("call-1 superseded; worker-1 <- assignment");
    assert_eq!(run.in_flight(), "call-2");
}

#[test]
fn superseding_withdraws_the_old_assignments_questions() {
    let mut run = busy_thread();
    run.says("main", "waiting");
    run.calls("worker-1", [ask_back("which?")]).gives("main <- question");
    run.calls("main", [thread("lexer", "new task")])
        .gives("call-1 superseded; call-2 cancelled; worker-1 <- assignment");
    assert_eq!(run.dialog("main").owes, []);
}

#[test]
fn a_busy_thread_refuses_everybody_but_its_caller() {
    let mut run = busy_thread();
    run.calls("worker-1", [thread("lexer", "myself"), delegate(&["tokens"])])
        .gives("delegate error; worker-2 <- assignment; worker-1 <- follow_up")
        .tells("worker-1", &["THREAD_BUSY"]);
    run.calls("worker-2", [thread("lexer", "a cycle")])
        .gives("delegate error; worker-2 <- follow_up")
        .tells("worker-2", &["THREAD_BUSY"]);
}

#[test]
fn an_idle_thread_takes_work_from_anybody_and_replies_to_them() {
    let mut run = busy_thread();
    run.calls("main", [delegate(&["parse"])]);
    run.calls("worker-1", [reply("done")]);
    run.calls("worker-2", [thread("lexer", "more")]).gives("worker-1 <- assignment");
    run.calls("worker-1", [reply("more done")]).gives("call-3 replied; worker-2 <- batch");
}

#[test]
fn a_thread_can_be_used_again_after_it_was_cancelled() {
    let mut run = busy_thread();
    run.calls("main", [cancel("call-1"), thread("lexer", "new task")])
        .gives("abort; call-1 cancelled; worker-1 <- assignment; main <- follow_up");
    run.calls("worker-1", [reply("done")]).gives("call-2 replied");
}

#[test]
fn superseding_the_last_call_of_a_batch_delivers_the_other_results() {
    let mut run = Run::chat();
    run.calls("main", [thread("lexer", "old task"), delegate(&["parse"]), read("a")]);
    run.calls("worker-1", [sleep(600)]);
    run.calls("worker-2", [reply("parsed")]);
    run.calls("main", [thread("lexer", "new task")])
        .gives("call-1 superseded; worker-1 <- assignment; main <- batch")
        .tells("main", &["parsed"]);
}

#[test]
fn a_new_assignment_that_withdraws_a_question_completes_its_batch() {
    let mut run = Run::chat();
    run.calls("main", [thread("lexer", "old task")]);
    run.calls("worker-1", [delegate(&["tokens"]), ask_back("which lexer?")]);
    run.calls("worker-2", [reply("tokenized")]).gives("call-2 replied");
    run.calls("main", [thread("lexer", "new task")])
        .gives("call-1 superseded; call-3 cancelled; worker-1 <- assignment, batch")
        .tells("worker-1", &["tokenized"]);
}
