//! Whom each block holds, and what lifts it.

use crate::prelude::*;

#[test]
fn a_declared_block_survives_a_restart_and_a_message_lifts_it() {
    let mut run = Run::goal();
    run.calls("main", [verdict("blocked")]).gives("declared; blocked declared");
    run.restarts().gives_nothing();
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    assert_eq!((run.block().message.as_str(), run.goal_status().phase), ("my summary", Phase::Blocked));
    run.send("main", "here is the key").gives("unblocked declared; round 2; main <- round, person");
}

#[test]
fn resume_lifts_a_declared_block() {
    let mut run = Run::goal();
    run.calls("main", [verdict("blocked")]);
    run.resume().gives("unblocked declared; round 2; main <- round");
}

#[test]
fn no_progress_holds_only_main_and_a_message_lifts_it() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    for _ in 0..10 {
        run.calls("main", [read("a")]);
    }
    assert_eq!(run.block().code, BlockCode::NoProgress);
    run.calls("worker-1", [read("a")]).gives("worker-1 <- follow_up");
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied");
    run.send("main", "try b").gives("unblocked no_progress; main <- follow_up, batch, person");
}

#[test]
fn a_bad_key_holds_only_the_dialog_that_failed_until_resume() {
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.fails("worker-1", FailureKind::NeedsPerson).gives("blocked provider");
    assert!(run.block().message.contains("the provider's words") && !run.block().lifts_itself);
    run.calls("worker-2", [read("a")]).gives("worker-2 <- follow_up");
    run.says("worker-2", "parsed");
    run.send("worker-1", "try again").gives_nothing();
    run.restarts().gives_nothing();
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.resume().gives("unblocked provider; worker-1 <- retry, person");
}

#[test]
fn a_spent_budget_holds_everybody_and_no_message_lifts_it() {
    let mut run = Run::chat().with(|settings| settings.limits.calls = 3).delegating(&["lex", "parse"]);
    run.calls("worker-1", [read("a")]).gives("blocked budget");
    run.calls("worker-2", [read("a")]).gives_nothing();
    run.send("main", "go on").gives_nothing();
    run.restarts().gives_nothing();
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.configure(|settings| settings.limits.calls = 10).gives_nothing();
    run.resume().gives("unblocked budget; main <- person; worker-1 <- follow_up; worker-2 <- follow_up");
}

#[test]
fn a_workspace_that_cannot_be_read_blocks_and_proves_nothing() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.machine.disk_error = Some("disk full".into());
    run.exits("job-1", 0, "").gives("blocked workspace");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.machine.disk_error = None;
    run.resume().gives("unblocked workspace; achieved; kill all");
}

#[test]
fn a_provider_block_goes_with_the_callee_that_it_held() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.fails("worker-1", FailureKind::NeedsPerson);
    run.cancel("call-1").gives("unblocked provider; call-1 cancelled; main <- batch");
}
