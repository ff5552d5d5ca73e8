//! What happens when main's turn ends under a goal.

use crate::prelude::*;

#[test]
fn the_first_prompt_states_the_goal_and_the_protocol() {
    Run::new().command(Request::SetGoal(spec().into())).tells("main", &["fix the parser", "make test", "goal_verify"]);
}

#[test]
fn an_interrupted_turn_decides_nothing() {
    let mut run = Run::goal();
    run.calls("main", [shell("build"), verdict("achieved")]);
    run.interrupt("main").gives("kill job-1; goal_verify error");
    run.waits("1d").gives_nothing();
    run.resume().gives("main <- resume");
    assert_eq!(run.goal_status().round, 1);
}

#[test]
fn a_verdict_lapses_when_main_is_asking_a_person() {
    let mut run = Run::goal();
    run.calls("main", [ask_human("is this right?"), verdict("achieved")]).gives_nothing();
    run.answer("no").gives("main <- person").tells("main", &["lapsed"]);
    run.says("main", "I see").gives("main <- verdict_request");
}

#[test]
fn a_verdict_lapses_when_a_trigger_is_waiting() {
    for given in ["continue", "achieved", "blocked"] {
        let mut run = Run::goal();
        run.send("main", "one more thing");
        run.calls("main", [verdict(given)]).gives("main <- person").tells("main", &["one more thing", "lapsed"]);
    }
}

#[test]
fn continue_opens_a_round_that_says_why() {
    Run::goal()
        .calls("main", [item("error messages", "open"), job("build"), verdict("continue")])
        .gives("run job-1; continued; round 2; main <- round")
        .tells("main", &["my next step", "error messages", "Still in flight", "1999"]);
}

/// Round 2 has opened with `job-1` in flight.
fn working_in_parallel() -> Run {
    let mut run = Run::goal();
    run.calls("main", [item("a", "open"), job("build"), verdict("continue")]);
    run
}

#[test]
fn continue_works_in_parallel_after_a_write_a_hand_off_or_a_closed_item() {
    for action in [write("a", "x"), sleep(60), item("a", "done")] {
        working_in_parallel().calls("main", [action, verdict("continue")]).gives("continued; round 3; main <- round");
    }
}

#[test]
fn continue_with_nothing_done_is_only_waiting() {
    let mut run = working_in_parallel();
    run.calls("main", [read("a"), item("b", "open"), verdict("continue")]).gives_nothing();
    assert!(run.goal_status().deferred);
    run.exits("job-1", 0, "").gives("main <- job_settled");
    assert_eq!(run.goal_status().round, 2);
}

#[test]
fn a_callees_writes_do_not_count_as_mains() {
    let mut run = Run::goal();
    run.calls("main", [delegate(&["lex"]), verdict("continue")]);
    run.calls("worker-1", [write("a", "x")]);
    run.calls("main", [verdict("continue")]).gives_nothing();
}

#[test]
fn work_in_flight_defers_the_goal_for_free() {
    for (work, handle) in [(job("build"), "job-1"), (delegate(&["lex"]), "call-1"), (sleep(3600), "timer-1")] {
        let mut run = Run::goal();
        let started = run.now;
        run.calls("main", [work, read("a")]);
        run.says("main", "waiting").gives_nothing();
        run.waits("9m").gives_nothing();
        let goal = run.goal_status();
        assert_eq!((goal.deferred, goal.round, goal.phase), (true, 1, Phase::Active));
        assert_eq!((run.in_flight().as_str(), run.status().in_flight[0].since), (handle, started));
    }
}

#[test]
fn a_verdict_is_requested_once_and_then_the_round_is_unverified() {
    let mut run = Run::goal();
    run.says("main", "done").gives("main <- verdict_request");
    run.says("main", "done").gives("unverified; round 2; main <- round").tells("main", &["unverified"]);
    run.says("main", "done").gives("main <- verdict_request");
}

#[test]
fn deferring_comes_before_marking_a_round_unverified() {
    let mut run = Run::goal();
    run.says("main", "done");
    run.calls("main", [job("build")]).gives("run job-1");
    run.exits("job-1", 0, "").gives("main <- job_settled");
    run.says("main", "done").gives("unverified; round 2; main <- round");
}

#[test]
fn a_service_defers_nothing() {
    let mut run = Run::goal();
    run.calls("main", [service("serve")]);
    run.says("main", "it is up").gives("main <- verdict_request");
}

#[test]
fn with_deferral_off_the_table_goes_on_past_work_in_flight() {
    let mut run = Run::goal().with(|settings| settings.defer = false);
    run.calls("main", [job("build")]).gives("run job-1; main <- verdict_request");
    run.says("main", "waiting").gives("unverified; round 2; main <- round");
    run.calls("main", [verdict("achieved")]).gives("goal_verify error; main <- follow_up");
}

#[test]
fn with_deferral_off_continue_with_nothing_done_is_still_only_waiting() {
    let mut run = working_in_parallel().with(|settings| settings.defer = false);
    run.calls("main", [verdict("continue")]).gives_nothing();
    run.exits("job-1", 0, "").gives("main <- job_settled");
}

#[test]
fn with_deferral_off_a_silent_job_still_blocks() {
    let mut run = working_in_parallel().with(|settings| settings.defer = false);
    run.waits("10m");
    run.says("main", "waiting").gives("main <- overdue");
    run.says("main", "waiting").gives("blocked wait_timeout; main <- verdict_request");
}

#[test]
fn a_goal_gets_no_diligence_push() {
    Run::goal().with(|settings| settings.limits.diligence = 5).says("main", "done").gives("main <- verdict_request");
}
