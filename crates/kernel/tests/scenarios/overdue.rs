//! Jobs that go silent or run long.

use crate::prelude::*;

/// Main is being told that `job-1` is silent.
fn overdue() -> Run {
    let mut run = Run::goal();
    run.calls("main", [job("slow build")]);
    run.waits("9m 59s").gives_nothing();
    run.waits("1s").gives("main <- overdue").tells("main", &["job-1", "10m", "7s"]);
    run
}

#[test]
fn a_silent_job_wakes_its_owner_once_and_then_blocks() {
    let mut run = overdue();
    run.says("main", "still waiting").gives("blocked wait_timeout");
    let block = run.block();
    assert!(block.lifts_itself && ["job-1", "slow build", "10m"].iter().all(|part| block.message.contains(part)));
    run.waits("1h").gives_nothing();
    run.is(TaskState::Blocked, None);
    run.exits("job-1", 0, "").gives("unblocked wait_timeout; main <- job_settled");
}

#[test]
fn the_block_lifts_when_the_job_prints_and_a_new_silence_is_noticed() {
    let mut run = overdue();
    run.says("main", "still waiting");
    run.restarts().gives("run job-1");
    run.prints("job-1", "alive").gives("unblocked wait_timeout");
    run.waits("10m").gives("main <- overdue");
}

#[test]
fn a_job_that_prints_or_is_cancelled_during_the_turn_blocks_nothing() {
    let mut run = overdue();
    run.prints("job-1", "alive");
    run.says("main", "still waiting").gives_nothing();

    let mut run = overdue();
    run.calls("main", [cancel("job-1")]).gives("kill job-1; main <- follow_up");
    run.says("main", "it hung").gives("main <- verdict_request");
}

#[test]
fn silence_never_cuts_a_generation() {
    let mut run = Run::goal();
    run.calls("main", [job("build"), read("a")]);
    run.waits("15m").gives_nothing();
    run.says("main", "waiting").gives("main <- overdue");
}

#[test]
fn a_job_that_keeps_printing_wakes_its_owner_once_and_blocks_nothing() {
    let mut run = Run::goal();
    run.calls("main", [job("build")]);
    for minutes in (5..=100).step_by(5) {
        run.prints("job-1", ".");
        run.waits("5m").gives(if minutes == 30 { "main <- long_running" } else { "" });
        if minutes == 30 {
            run.says("main", "still waiting").gives_nothing();
        }
    }
}

#[test]
fn a_callee_is_judged_by_what_it_waits_on() {
    let mut run = Run::goal().delegating(&["lex"]);
    run.calls("worker-1", [sleep(7200)]);
    run.waits("2h").gives("worker-1 <- timer");
    run.calls("worker-1", [job("build")]);
    run.waits("10m").gives("worker-1 <- overdue");
    run.says("worker-1", "still waiting").gives("blocked wait_timeout");
}

#[test]
fn a_wait_timeout_holds_nobody_and_the_goal_goes_on() {
    let mut run = overdue();
    run.calls("main", [delegate(&["lex"]), verdict("continue")])
        .gives("blocked wait_timeout; worker-1 <- assignment; continued; round 2; main <- round");
}

#[test]
fn a_job_that_stays_silent_after_resume_is_noticed_again() {
    let mut run = overdue();
    run.says("main", "still waiting");
    run.resume().gives("unblocked wait_timeout");
    run.waits("10m").gives("main <- overdue");
}

#[test]
fn a_job_that_has_printed_nothing_gets_no_check_in() {
    let mut run = Run::goal().with(|settings| settings.limits.wait = Span::minutes(60));
    run.calls("main", [job("quiet build")]);
    run.waits("59m").gives_nothing();
    run.waits("1m").gives("main <- overdue");
}
