//! Testing a receipt against the files as they are now.

use crate::prelude::*;

/// Achieved by evidence, `job-1`, and a check that writes a report, `job-2`.
fn achieved() -> Run {
    let mut run = Run::goal_of(GoalSpec { protect: vec!["tests.rs".into()], ..spec() });
    run.calls("main", [write("lib.rs", "fixed"), achieved_by("try it")]);
    run.check_exits(0);
    run.machine.write("report.xml", "passed");
    run.check_exits(0).gives("achieved; kill all");
    run
}

/// The person has changed a file, and the check is running again.
fn rechecking(recheck: Recheck) -> Run {
    let mut run = achieved();
    run.machine.write("lib.rs", "changed");
    run.machine.write("tests.rs", "the person's");
    run.command(Request::Recheck(recheck)).gives("verifying; run job-3");
    assert_eq!(run.status().activity, Activity::Working);
    run
}

fn stale() -> Run {
    let mut run = rechecking(Recheck::Block);
    run.check_exits(1).gives("recheck failed; kill all; blocked stale_receipt");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run
}

#[test]
fn a_task_with_no_receipt_has_nothing_to_recheck() {
    Run::goal().refuses(Request::Recheck(Recheck::Report), "no receipt");
}

#[test]
fn unchanged_files_need_no_run_whatever_became_of_the_checks_output() {
    let mut run = achieved();
    run.machine.write("report.xml", "another run's");
    run.command(Request::Recheck(Recheck::Block)).gives_nothing();
    run.resume().gives_nothing();
    assert!(run.task.is_over());
}

#[test]
fn changed_files_that_pass_keep_the_receipt() {
    let mut run = rechecking(Recheck::Block);
    run.restarts().gives("run job-3");
    run.check_exits(0).gives("recheck passed; kill all");
    run.is(TaskState::Achieved, Some(Rest::Achieved));
    assert_eq!(run.receipt(), achieved().receipt());
}

#[test]
fn a_report_runs_every_command_and_changes_no_state() {
    let mut run = rechecking(Recheck::Report);
    run.check_exits(1).gives("run job-4");
    let records = run.check_exits(0).gives("recheck failed; kill all").records;
    let Some(Event::Rechecked { result }) = records.last().map(|record| &record.event) else { panic!("{records:?}") };
    assert_eq!((result.proofs.len(), &result.changed), (2, &vec!["lib.rs".to_string(), "tests.rs".into()]));
    run.is(TaskState::Achieved, Some(Rest::Achieved));
}

#[test]
fn resume_reopens_a_stale_goal_and_accepts_what_the_person_did_to_protected_files() {
    let mut run = stale();
    run.resume().gives("reopened; unblocked stale_receipt; round 2; main <- round").tells("main", &["make test"]);
    run.claims().gives("achieved; kill all");
    assert_eq!(run.receipt().workspace, run.machine.tree());
}

#[test]
fn a_recheck_that_may_reopen_does_so_whether_or_not_one_failed_before() {
    rechecking(Recheck::Reopen).check_exits(1).gives("recheck failed; kill all; reopened; round 2; main <- round");
    let mut run = stale();
    run.command(Request::Recheck(Recheck::Reopen));
    run.check_exits(1).gives("recheck failed; kill all; unblocked stale_receipt; reopened; round 2; main <- round");
}

#[test]
fn blank_words_do_not_make_a_stale_receipt_good() {
    let mut run = stale();
    let words = Some(Words { text: " ".into(), seen: None });
    run.command(Request::Resume(Resume { words, ..Resume::default() }));
    assert_eq!(run.goal_status().phase, Phase::Active);
}

#[test]
fn files_that_are_put_right_lift_the_block() {
    let mut run = stale();
    run.machine.write("lib.rs", "fixed");
    run.command(Request::Recheck(Recheck::Block));
    run.check_exits(0).gives("recheck passed; kill all; unblocked stale_receipt");
}

#[test]
fn a_recheck_that_has_not_seen_the_files_is_not_shown_as_achieved() {
    let mut run = achieved();
    run.crashes();
    run.command(Request::Recheck(Recheck::Block));
    assert_eq!(run.status().activity, Activity::Working);
    run.machine.disk_error = Some("input/output error".into());
    run.drives("first boot").gives("blocked workspace");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.machine.disk_error = None;
    run.command(Request::Recheck(Recheck::Block));
    run.is(TaskState::Achieved, Some(Rest::Achieved));
}

#[test]
fn stop_or_words_end_a_recheck() {
    let mut run = rechecking(Recheck::Reopen);
    run.command(Request::Stop).gives("kill job-3; kill all; voided");
    assert!(run.task.is_over());
    rechecking(Recheck::Reopen).say("why?", None).gives("kill job-3; kill all; voided; main <- person");
}

#[test]
fn with_no_check_the_evidence_decides_beside_the_receipts_services() {
    let mut run = Run::goal_of(GoalSpec { checks: vec![], ..spec() });
    run.calls("main", [service("serve"), achieved_by("curl it")]);
    run.check_exits(0);
    run.machine.write("app.js", "changed");
    run.command(Request::Recheck(Recheck::Block)).gives("verifying; run job-3; await job-3; run job-4");
    run.check_exits(1).gives("recheck failed; kill job-3; kill all; blocked stale_receipt");
}
