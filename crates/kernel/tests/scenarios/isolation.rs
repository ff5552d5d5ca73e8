//! Callees that work in a checkout of their own.

use crate::prelude::*;

fn isolated() -> Run {
    let mut run = Run::chat();
    run.calls("main", [isolate("lex")]).gives("check out worker-1; worker-1 <- assignment");
    run
}

/// Where the dialog's file tools and commands run.
fn folder(run: &mut Run, dialog: &str) -> Folder {
    let mut effects = run.calls(dialog, [read("a"), service("serve")]).effects;
    effects.retain(|effect| !matches!(effect, Effect::Checkpoint { .. }));
    let [Effect::RunTool { folder: of_tool, .. }, Effect::RunCommand { folder, .. }, ..] = &effects[..] else {
        panic!("{effects:?}")
    };
    assert_eq!(of_tool, folder);
    folder.clone()
}

#[test]
fn the_callee_starts_once_its_checkout_is_there() {
    let mut run = Run::chat();
    run.slow = true;
    run.calls("main", [isolate("lex")]).gives("check out worker-1");
    run.is(TaskState::Running, None);
    run.restarts().gives("check out worker-1; worker-1 <- assignment");
}

#[test]
fn callees_of_an_isolated_callee_work_in_or_copy_its_checkout() {
    let mut run = isolated();
    let own = folder(&mut run, "worker-1");
    let effects = run.calls("worker-1", [delegate(&["shared"]), isolate("apart")]).effects;
    assert!(effects.iter().any(|effect| matches!(effect, Effect::OpenCheckout { from, .. } if *from == own)));
    assert!(own.is_some() && folder(&mut run, "worker-2") == own);
    assert!(![None, own].contains(&folder(&mut run, "worker-3")));
}

#[test]
fn the_caller_hears_a_reply_only_after_the_merge() {
    let mut run = isolated();
    run.slow = true;
    run.calls("worker-1", [reply("lexed")]).gives("merge worker-1");
    run.restarts().gives("merge worker-1; call-1 replied; main <- batch").tells("main", &["lexed", "checkout's note"]);
    run.restarts().gives("main <- resume");
}

#[test]
fn a_fallback_merges_too() {
    isolated().says("worker-1", "lexed").gives("merge worker-1; call-1 direct fallback; main <- batch");
}

#[test]
fn failure_and_cancellation_merge_nothing_and_say_where_the_changes_are() {
    isolated()
        .fails("worker-1", FailureKind::Rejected)
        .gives("set aside worker-1; call-1 failed; main <- batch")
        .tells("main", &["checkout's note"]);
    isolated()
        .cancel("call-1")
        .gives("abort; set aside worker-1; call-1 cancelled; main <- batch")
        .tells("main", &["checkout's note"]);

    let mut run = isolated();
    run.send("main", "drop it");
    run.calls("main", [cancel("call-1")])
        .gives("abort; set aside worker-1; call-1 cancelled; main <- follow_up")
        .tells("main", &[".patch"]);
}

#[test]
fn a_checkout_that_cannot_be_made_fails_the_call() {
    let mut run = Run::chat();
    run.machine.disk_error = Some("disk full".into());
    run.calls("main", [isolate("lex")])
        .gives("check out worker-1; call-1 failed; main <- batch")
        .tells("main", &["disk full"]);
}

#[test]
fn a_call_cancelled_while_its_checkout_is_made_leaves_nothing_behind() {
    let mut run = Run::chat();
    run.slow = true;
    run.calls("main", [isolate("lex")]);
    run.cancel("call-1").gives("call-1 cancelled; main <- batch");
    run.catches_up().gives("set aside worker-1");
    assert_eq!(run.status().dialogs.len(), 1);
}

#[test]
fn a_checkout_stays_until_the_merge_into_it_is_over() {
    let mut run = isolated();
    run.calls("worker-1", [isolate("tokens")]);
    run.slow = true;
    run.calls("worker-2", [reply("done")]).gives("merge worker-2");
    run.cancel("call-1").gives("call-2 cancelled");
    run.catches_up().gives("set aside worker-1; call-1 cancelled; main <- batch");
}

#[test]
fn a_threads_callee_does_not_work_in_a_checkout_that_is_still_opening() {
    let mut run = Run::chat();
    run.calls("main", [thread("lexer", "old task"), read("a")]);
    run.calls("worker-1", [delegate(&["tokens"])]);
    run.slow = true;
    let task = json!({"agent": "worker", "task": "new task", "thread": "lexer", "isolate": true});
    run.calls("main", [call("delegate", json!({"tasks": [task]}))]).gives("check out worker-1");
    assert!(matches!(run.calls("worker-2", [read("a")]).effects[..], [Effect::RunTool { folder: None, .. }]));
}
