//! Services during a verification.

use crate::machine::PORT;
use crate::prelude::*;

#[test]
fn a_service_as_new_as_the_files_stays_for_the_checks_and_ends_before_the_review() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.calls("main", [write("app.js", "new"), service("serve"), verdict("achieved")])
        .gives("run job-1; verifying; run job-2");
    run.check_exits(0).gives("kill job-1; reviewer-1 <- prompt").tells("reviewer-1", &["serve"]);
}

#[test]
fn an_older_service_is_started_again_and_waited_for() {
    let mut run = Run::goal();
    let claimed = run.calls("main", [service("serve"), write("app.js", "new"), verdict("achieved")]);
    assert!(
        claimed.effects.iter().any(|effect| matches!(effect, Effect::AwaitService { ports, .. } if ports == &[PORT]))
    );
    claimed.gives("run job-1; verifying; kill job-1; run job-2; await job-2; run job-3");
    run.check_exits(1).tells("main", &["job-1", "as the service job-2"]);
    run.calls("main", [verdict("achieved")]).gives("verifying; run job-4");
}

#[test]
fn a_database_is_not_started_again() {
    Run::goal()
        .calls("main", [database("postgres"), write("app.js", "new"), verdict("achieved")])
        .gives("run job-1; verifying; run job-2");
}

#[test]
fn what_a_check_writes_ages_no_service() {
    let mut run = Run::goal();
    run.calls("main", [service("serve"), verdict("achieved")]);
    run.machine.write("report.xml", "failed");
    run.check_exits(1);
    run.calls("main", [verdict("achieved")]).gives("verifying; run job-3");
}

#[test]
fn a_file_that_a_check_formats_ages_a_service() {
    let mut run = Run::goal();
    run.calls("main", [write("app.js", "new"), service("serve"), verdict("achieved")]);
    run.machine.write("app.js", "formatted");
    run.check_exits(0).gives("run job-3");
    run.check_exits(0).gives("verifying again; kill job-1; run job-4; await job-4; run job-5");
}

#[test]
fn a_log_that_a_service_writes_more_slowly_than_the_checks_run_is_output() {
    let mut run = Run::goal();
    run.calls("main", [write("server.log", "1"), service("serve"), verdict("achieved")]);
    run.machine.write("server.log", "2");
    run.check_exits(0).gives("run job-3");
    run.check_exits(0).gives("verifying again; kill job-1; run job-4; await job-4; run job-5");
    run.machine.write("server.log", "3");
    run.check_exits(0);
    assert_eq!(run.receipt().outputs, ["server.log"]);
}

#[test]
fn services_that_a_stop_ended_are_there_again_for_the_checks() {
    let mut run = Run::goal();
    run.calls("main", [database("postgres"), service("serve"), verdict("achieved")]);
    run.command(Request::Stop).gives("kill job-1; kill job-2; kill job-3; kill all");
    run.resume().gives("run job-4; await job-4; run job-5; await job-5; run job-6");
    run.check_exits(0);
    let services: Vec<_> = run.receipt().services.into_iter().map(|it| (it.command, it.restart)).collect();
    assert_eq!(services, [("postgres".into(), false), ("serve".into(), true)]);
}
