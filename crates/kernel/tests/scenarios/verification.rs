//! From a claim to a receipt.

use crate::prelude::*;

/// The check has passed, and `reviewer-1` is reading its brief.
fn under_review() -> Run {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.calls("main", [verdict("achieved")]);
    run.exits("job-1", 0, "").gives("reviewer-1 <- prompt");
    run
}

#[test]
fn a_verdict_runs_after_the_other_calls_and_leaves_no_follow_up() {
    Run::goal().calls("main", [verdict("achieved"), write("a", "x")]).gives("verifying; run job-1");
    Run::goal().calls("main", [verdict("achieved"), sleep(5)]).gives("goal_verify error; main <- follow_up");
}

#[test]
fn achieved_and_blocked_are_refused_while_anything_in_the_task_is_in_flight() {
    for given in ["achieved", "blocked"] {
        let mut run = Run::goal();
        run.calls("main", [delegate(&["lex"]), read("a")]);
        run.calls("worker-1", [job("build")]);
        run.calls("main", [verdict(given)])
            .gives("goal_verify error; main <- follow_up")
            .tells("main", &["WORK_IN_FLIGHT", "call-1", "job-1"]);
    }
}

#[test]
fn open_items_refuse_a_claim_and_are_dropped_only_with_a_reason() {
    let mut run = Run::goal();
    run.calls("main", [item("docs", "open"), item("docs", "dropped"), verdict("achieved")])
        .gives("checklist error; goal_verify error; main <- follow_up")
        .tells("main", &["OPEN_ITEMS_REMAIN: docs"]);
    run.calls("main", [call("checklist", json!({"items": []})), verdict("achieved")])
        .tells("main", &["OPEN_ITEMS_REMAIN: docs"]);
    run.calls("main", [item("docs", "done"), verdict("achieved")]).gives("verifying; run job-1");
}

#[test]
fn a_goal_with_no_check_needs_evidence() {
    let mut run = Run::goal_of(GoalSpec { checks: vec![], ..spec() });
    run.calls("main", [verdict("achieved")])
        .gives("goal_verify error; main <- follow_up")
        .tells("main", &["EVIDENCE_REQUIRED"]);
    run.calls("main", [achieved_by("try it")]).gives("verifying; run job-1");
}

#[test]
fn a_changed_protected_file_refuses_the_claim_before_any_check_runs() {
    Run::goal_of(GoalSpec { protect: vec!["tests.rs".into()], ..spec() })
        .calls("main", [write("tests.rs", ""), verdict("achieved")])
        .gives("verifying; refused; round 2; main <- round")
        .tells("main", &["PROTECTED_CHANGED", "tests.rs"]);
}

#[test]
fn a_protected_file_that_the_evidence_changes_refuses_the_claim() {
    let mut run = Run::goal_of(GoalSpec { protect: vec!["tests.rs".into()], checks: vec![], ..spec() });
    run.calls("main", [achieved_by("empty the tests")]);
    run.machine.write("tests.rs", "");
    run.exits("job-1", 0, "").gives("refused; round 2; main <- round").tells("main", &["PROTECTED_CHANGED"]);
}

#[test]
fn a_failed_check_closes_the_round_with_its_output() {
    for exit in [Exit::Code(1), Exit::Signal(9), Exit::TimedOut, Exit::Lost] {
        let mut run = Run::goal();
        run.calls("main", [achieved_by("try it")]);
        run.exits("job-1", 0, "");
        run.ends("job-2", exit, "2 tests failed")
            .gives("refused; round 2; main <- round")
            .tells("main", &["CHECK_FAILED", "make test", "2 tests failed"]);
    }
}

#[test]
fn failed_evidence_closes_the_round_with_its_output() {
    let mut run = Run::goal();
    run.calls("main", [achieved_by("try it")]);
    run.exits("job-1", 1, "not so")
        .gives("refused; round 2; main <- round")
        .tells("main", &["EVIDENCE_FAILED", "try it", "not so"]);
}

#[test]
fn the_reviewer_sees_the_person_the_diff_and_the_proofs_but_not_mains_transcript() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.send("main", "keep the API");
    run.says("main", "main's own musing");
    let dropped = call("checklist", json!({"items": [{"id": "docs", "status": "dropped", "note": "too dull"}]}));
    run.calls("main", [write("parser.rs", "new code"), dropped, verdict("achieved")]);
    run.exits("job-1", 0, "12 passed")
        .tells("reviewer-1", &["fix the parser", "keep the API", "new code", "make test", "12 passed", "too dull"])
        .hides("reviewer-1", "musing");
    run.calls("reviewer-1", [write("a", "x"), shell("ls"), ask_human("ok?"), read("a")])
        .gives("write error; shell error; ask_human error; reviewer-1 <- follow_up");
}

#[test]
fn a_rejection_closes_the_round_with_its_reason() {
    under_review()
        .calls("reviewer-1", [review(false, "a test was deleted"), read("a")])
        .gives("refused; round 2; main <- round")
        .tells("main", &["REVIEW_REJECTED", "a test was deleted"]);
}

#[test]
fn a_reviewer_with_no_verdict_is_tried_once_more_and_then_the_task_blocks() {
    let mut run = under_review();
    run.says("reviewer-1", "looks fine").gives("reviewer-2 <- prompt");
    run.fails("reviewer-2", FailureKind::Rejected).gives("blocked provider");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.resume().gives("unblocked provider; reviewer-3 <- prompt");
}

#[test]
fn success_stops_services_stores_a_receipt_and_calls_no_model() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.calls("main", [write("a", "x"), service("serve"), achieved_by("try it")]);
    run.exits("job-2", 0, "so it is");
    run.exits("job-3", 0, "12 passed").gives("kill job-1; reviewer-1 <- prompt");
    run.calls("reviewer-1", [review(true, "sound")]).gives("achieved; kill all");
    run.restarts().gives_nothing();
    run.resume().gives_nothing();
    run.is(TaskState::Achieved, Some(Rest::Achieved));
    let receipt = run.goal_status().receipt.expect("a receipt");
    let proofs: Vec<_> =
        receipt.proofs.iter().map(|proof| (&*proof.command, &proof.run.exit, &*proof.run.output)).collect();
    assert_eq!(proofs, [("make test", &Exit::Code(0), "12 passed"), ("try it", &Exit::Code(0), "so it is")]);
    assert_eq!((&*receipt.objective, receipt.review.as_deref()), ("fix the parser", Some("sound")));
    assert_eq!((receipt.workspace, receipt.spend.calls), (run.machine.tree(), 2));
}

#[test]
fn a_message_voids_a_verification() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.send("main", "wait").gives("kill job-1; voided; main <- prompt, person");
    run.exits("job-1", 0, "").gives_nothing();

    under_review().send("main", "wait").gives("abort; voided; main <- prompt, person");
}

#[test]
fn a_changed_goal_is_not_achieved_by_the_old_claim() {
    let mut run = under_review();
    run.command(Request::SetGoal(GoalSpec { objective: "fix the lexer".into(), ..spec() }.into()))
        .gives("abort; voided; main <- prompt, person")
        .tells("main", &["fix the lexer"]);
}

#[test]
fn a_restart_picks_up_the_check_and_the_review() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.calls("main", [verdict("achieved")]);
    run.restarts().gives("run job-1");
    run.slow = true;
    run.exits("job-1", 0, "").gives_nothing();
    run.restarts().gives("abort; reviewer-1 <- prompt");
    run.restarts().gives("reviewer-1 <- resume");
    run.calls("reviewer-1", [review(true, "sound")]).gives("achieved; kill all");
}

#[test]
fn a_silent_check_shows_as_a_block() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.waits("10m").gives("blocked wait_timeout");
    run.exits("job-1", 0, "").gives("unblocked wait_timeout; achieved; kill all");
}

#[test]
fn no_file_changes_before_the_starting_snapshot_is_in() {
    let mut run = Run::new();
    run.slow = true;
    run.command(Request::SetGoal(spec().into()));
    run.calls("main", [shell("edit the tests")]).gives_nothing();
    run.catches_up().gives("run job-1");
}

#[test]
fn a_check_goes_on_under_an_interrupt_and_the_task_is_not_at_rest() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.interrupt("main").gives_nothing();
    assert_eq!(run.task.rest(), None);
    run.check_exits(0).gives("achieved; kill all");
}
