//! When the files are saved, what waits for that, and putting them back.

use crate::prelude::*;

fn restored() -> Request {
    Request::Restored { checkpoint: "start".into(), paths: vec!["notes.txt".into()] }
}

#[test]
fn with_no_goal_the_start_is_saved_before_the_first_change_and_only_then() {
    let mut run = Run::chat();
    assert_eq!(run.calls("main", [read("a")]).checkpoints(), []);
    run.slow = true;
    assert_eq!(run.calls("main", [shell("build")]).gives_nothing().checkpoints(), [Occasion::Start]);
    run.catches_up().gives("run job-1");
    run.exits("job-1", 0, "");
    assert_eq!(run.calls("main", [write("a", "x")]).checkpoints(), []);
}

#[test]
fn a_destructive_command_waits_for_its_checkpoint_through_a_restart() {
    let mut run = Run::goal();
    let occasion = [Occasion::BeforeCommand { command: "git clean -fd".into() }];
    run.slow = true;
    assert_eq!(run.calls("main", [shell("git clean -fd")]).gives_nothing().checkpoints(), occasion);
    assert_eq!(run.restarts().gives("abort; run job-1").checkpoints(), occasion);
}

#[test]
fn an_everyday_command_or_one_in_a_checkout_waits_for_none() {
    let mut run = Run::goal();
    assert_eq!(run.calls("main", [isolate("lex"), job("cargo test")]).checkpoints(), []);
    assert_eq!(run.calls("worker-1", [shell("rm -r src")]).gives("run job-2").checkpoints(), []);
}

#[test]
fn two_destructive_commands_get_a_checkpoint_each() {
    let mut run = Run::goal().delegating(&["lex", "parse"]);
    run.slow = true;
    assert_eq!(run.calls("worker-1", [shell("rm a")]).checkpoints().len(), 1);
    assert_eq!(run.calls("worker-2", [shell("rm b")]).checkpoints().len(), 0);
    assert_eq!(run.catches_up().gives("run job-1; run job-2").checkpoints().len(), 1);
}

#[test]
fn a_command_that_may_free_the_disk_runs_though_its_checkpoint_failed() {
    let mut run = Run::goal();
    run.machine.disk_error = Some("no space left".into());
    let outcomes = run.calls("main", [shell("rm -r target")]).gives("run job-1");
    assert!(outcomes.records.iter().any(|record| matches!(record.event, Event::CheckpointFailed { .. })));
}

#[test]
fn each_round_each_claim_and_the_receipt_are_saved() {
    let mut run = Run::goal();
    assert_eq!(run.calls("main", [verdict("continue")]).checkpoints(), [Occasion::RoundEnd { round: 1 }]);
    assert_eq!(run.calls("main", [verdict("achieved")]).checkpoints(), [Occasion::Claim]);
    assert_eq!(run.check_exits(0).checkpoints(), [Occasion::Receipt { round: 2 }]);
}

#[test]
fn a_task_that_comes_to_rest_saves_what_it_changed_once() {
    let mut run = Run::chat();
    run.calls("main", [write("a", "x")]);
    run.slow = true;
    assert_eq!(run.says("main", "done").checkpoints(), [Occasion::Stop]);
    assert!(run.task.is_tidying_up() && !run.task.is_over());
    run.catches_up();
    run.send("main", "thanks");
    assert_eq!(run.says("main", "welcome").checkpoints(), []);
    assert!(run.task.is_over());
}

#[test]
fn stop_ends_a_long_snapshot_and_resume_asks_for_it_again() {
    let mut run = Run::new();
    run.slow = true;
    run.command(Request::SetGoal(spec().into()));
    run.calls("main", [write("a", "x")]);
    run.command(Request::Stop).gives("abort; write error");
    run.is(TaskState::Stopped, Some(Rest::Held));
    run.catches_up().gives_nothing();
    assert_eq!(run.resume().gives("main <- resume").checkpoints(), [Occasion::Start]);
}

#[test]
fn a_restore_is_refused_while_agents_work_and_allowed_while_they_only_wait() {
    let mut run = Run::chat();
    assert!(run.task.check_restore().is_err());
    run.calls("main", [job("build")]);
    assert!(run.task.check_restore().is_err());
    run.exits("job-1", 0, "");
    run.calls("main", [service("serve"), ask_human("which port?")]);
    assert_eq!(run.task.check_restore(), Ok(()));
}

#[test]
fn a_restore_wakes_nobody_and_main_hears_of_it_next() {
    let mut run = Run::chat();
    run.says("main", "done");
    run.command(restored()).gives_nothing();
    run.restarts().gives_nothing();
    run.send("main", "go on").tells("main", &["notes.txt", "`start`"]);
}

#[test]
fn a_restore_voids_a_held_verification() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.command(Request::Stop);
    run.command(restored()).gives("voided");
    run.resume().gives("main <- prompt").tells("main", &["notes.txt"]);
}
