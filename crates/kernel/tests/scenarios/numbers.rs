//! A goal that is a number: candidates, the best, and how the goal ends.

use crate::prelude::*;
use crate::trace::Outcomes;

fn measure(target: Option<f64>) -> Measure {
    Measure { command: "./bench".into(), direction: Direction::Minimize, target, samples: Some(1) }
}

fn measured_by(measure: Measure) -> GoalChange {
    GoalChange { measure: Some(measure), ..GoalChange::default() }
}

/// The start is being measured.
fn starting(target: Option<f64>) -> Run {
    let mut run = Run::on_branch(false).with(|settings| settings.limits.patience = 3);
    run.machine.write("code", "start");
    run.set_goal(GoalSpec { measure: Some(measure(target)), ..spec() })
        .gives("round 1; verifying; take measurement; run job-1");
    run
}

/// The start has scored 100.
fn started(target: Option<f64>) -> Run {
    let mut run = starting(target);
    run.last_exits(0, "100").gives("drop turn; start 100; main <- person");
    run
}

impl Run {
    /// Main submits a candidate, whose check passes and whose measure is running.
    fn submits(&mut self, code: &str, with: &str) {
        self.calls("main", [write("code", code), verdict(with)]);
        self.check_exits(0);
    }

    /// Main goes on with a candidate that is named for its score.
    fn tries(&mut self, score: &str) -> Outcomes {
        self.submits(score, "continue");
        self.last_exits(0, score)
    }

    /// A worse candidate has been judged, and the files have yet to go back.
    fn settling(mut self) -> Self {
        self.submits("130", "continue");
        self.slow = true;
        self.last_exits(0, "130").gives("drop turn; 130, no gain");
        self
    }

    fn code(&self) -> &str {
        &self.machine.files["code"]
    }
}

#[test]
fn a_number_needs_a_branch() {
    Run::goal().refuses(Request::SetGoal(measured_by(measure(None))), "needs a task on a branch");
}

#[test]
fn a_start_with_no_score_blocks_before_any_model_is_called() {
    let mut run = starting(None);
    run.last_exits(0, "12 ms").gives("drop turn; blocked measure");
    assert!(run.block().message.contains("12 ms"));
}

#[test]
fn a_gain_is_kept_and_anything_else_goes_back_to_the_best() {
    let mut run = started(None);
    run.tries("80").gives("drop turn; 80, kept; continued; round 2; main <- round");
    run.tries("95")
        .gives("drop turn; 95, no gain; continued; round 3; main <- round")
        .tells("main", &["code", "the best 80"]);
    assert_eq!(run.code(), "80");
}

#[test]
fn a_round_opens_with_one_block_that_gives_each_result_once() {
    let mut run = started(None);
    run.tries("80");
    let opening = run.tries("95").tells_in_order("main", &["95 while", "Round 3", "80 while"]);
    assert_eq!(opening.text("main").matches("<baton:").count(), 1);
}

#[test]
fn a_candidate_that_is_behind_by_less_than_the_noise_is_inconclusive() {
    let mut run = Run::on_branch(false);
    run.set_goal(GoalSpec { measure: Some(Measure { samples: Some(2), ..measure(None) }), ..spec() });
    run.last_exits(0, "95");
    run.last_exits(0, "105");
    run.submits("an idea", "continue");
    for score in ["97", "96", "104"] {
        run.last_exits(0, score);
    }
    run.last_exits(0, "105").tells("main", &["inconclusive"]).hides("main", "no gain");
}

#[test]
fn a_candidate_that_fails_a_check_is_not_measured() {
    let mut run = started(None);
    run.calls("main", [write("code", "1"), verdict("continue")]);
    run.check_exits(1).gives("CHECK_FAILED; continued; round 2; main <- round");
    assert_eq!(run.code(), "start");
}

#[test]
fn services_are_gone_before_a_measurement() {
    let mut run = started(None);
    run.calls("main", [database("serve"), write("code", "80"), verdict("continue")]);
    run.check_exits(0).gives("kill job-2; take measurement; run job-4");
}

#[test]
fn a_claim_that_comes_with_a_worse_candidate_gets_the_best_a_receipt() {
    let mut run = started(None);
    run.tries("80");
    let best = run.machine.tree();
    run.submits("95", "achieved");
    run.last_exits(0, "95");
    run.check_exits(0).gives("achieved; kill all; deliver fix");
    assert_eq!(run.receipt().workspace, best);
}

#[test]
fn the_target_ends_the_goal_and_a_claim_short_of_it_is_refused() {
    let mut run = started(Some(50.0));
    run.tries("80");
    assert_eq!(run.claims().codes(), [RefusalCode::TargetMissed]);
    run.tries("50");
    run.check_exits(0).gives("achieved; kill all; deliver fix");
}

#[test]
fn evidence_that_comes_with_no_claim_is_not_run() {
    let mut run = started(Some(50.0));
    let evidence = json!([{"claim": "it works", "command": ""}]);
    let goes_on = call("goal_verify", json!({"verdict": "continue", "summary": "an idea", "evidence": evidence}));
    run.calls("main", [write("code", "50"), goes_on]);
    run.check_exits(0);
    run.last_exits(0, "50");
    run.check_exits(0);
    assert_eq!(run.receipt().proofs.len(), 1);
}

#[test]
fn a_score_is_the_same_to_its_last_bit_after_a_restart() {
    let mut run = starting(None);
    run.last_exits(0, "15.299999999999999");
    run.restarts();
    run.tries("15.299999999999999").tells("main", &["no gain"]);
}

#[test]
fn a_claim_with_no_gain_is_no_progress() {
    started(None).claims().gives("verifying; continued; blocked no_progress");
}

#[test]
fn spent_patience_sends_the_best_to_review_or_blocks_short_of_the_target() {
    for (target, end) in [(None, "verifying; run job-10"), (Some(50.0), "continued; blocked no_progress")] {
        let mut run = started(target);
        for score in ["80", "91", "92"] {
            run.tries(score);
        }
        run.tries("93").gives(&format!("drop turn; 93, no gain; {end}"));
    }
}

#[test]
fn rounds_with_no_verdict_spend_patience_too() {
    let mut run = started(None);
    for code in ["one", "two", "three"] {
        run.calls("main", [write("code", code)]);
        run.says("main", "hm");
        run.says("main", "hm");
    }
    run.check_exits(0);
    run.last_exits(0, "130").gives("drop turn; 130, no gain; continued; blocked no_progress");
}

#[test]
fn a_restart_picks_a_measurement_up_and_a_reboot_begins_the_trial_again() {
    let mut run = started(None);
    run.submits("80", "continue");
    run.restarts().gives("run job-3; open the checkout; take measurement");
    run.ends("job-3", Exit::Lost, "").gives("drop turn; run job-4");
    run.check_exits(0);
    run.last_exits(0, "80").gives("drop turn; 80, kept; continued; round 2; main <- round");
}

#[test]
fn a_candidate_is_not_thrown_away_because_the_best_cannot_be_checked_out() {
    let mut run = started(None);
    run.calls("main", [write("code", "80"), verdict("continue")]);
    run.machine.commit_error = Some("no space left".into());
    run.check_exits(0).gives("blocked workspace");
    run.machine.commit_error = None;
    run.resume();
    run.last_exits(0, "80").gives("drop turn; 80, kept; continued; round 2; main <- round");
}

#[test]
fn the_files_go_back_through_a_crash() {
    let mut run = started(None).settling();
    run.restarts().gives("abort; open the checkout; continued; round 2; main <- round");
    assert_eq!(run.code(), "start");
}

#[test]
fn the_files_go_back_before_main_hears_of_a_new_target() {
    let mut run = started(None).settling();
    run.set_goal(measured_by(measure(Some(50.0)))).gives_nothing();
    run.catches_up().gives("continued; round 2; main <- person, round");
    assert_eq!(run.code(), "start");
}

#[test]
fn another_measure_starts_from_the_bests_files() {
    let mut run = started(None).settling();
    run.set_goal(measured_by(Measure { command: "./size".into(), ..measure(None) }));
    run.catches_up();
    run.last_exits(0, "7").gives("drop turn; start 7; main <- person");
    assert_eq!(run.code(), "start");
}

#[test]
fn a_thread_that_a_person_speaks_to_waits_for_the_files_too() {
    let mut run = started(None);
    run.calls("main", [thread("lexer", "look")]);
    run.calls("worker-1", [reply("done")]);
    let mut run = run.settling();
    run.send("worker-1", "try this").gives_nothing();
    run.catches_up().gives("worker-1 <- person; continued; round 2; main <- round");
}

#[test]
fn a_measure_that_comes_later_waits_for_a_callee_that_needs_main() {
    let mut run = started(None).delegating(&["lex"]);
    run.set_goal(measured_by(Measure { command: "./size".into(), ..measure(None) })).gives("main <- person");
    run.says("main", "noted");
    run.calls("worker-1", [ask_back("which one?")]).gives("main <- question");
    run.calls("main", [reply("this one")]);
    run.calls("worker-1", [reply("done")]).gives("call-1 replied; verifying; take measurement; run job-2");
}

#[test]
fn a_best_that_fails_a_newer_check_gives_way_to_the_version_that_mends_it() {
    let mut run = started(None);
    run.tries("80");
    run.set_goal(GoalChange { checks: vec!["make lint".into()], ..GoalChange::default() });
    run.calls("main", [verdict("achieved")]);
    run.calls("main", [verdict("achieved")]);
    run.check_exits(1).tells("main", &["gains no longer count"]);
    run.tries("85").gives("drop turn; 85, kept; continued; round 4; main <- round");
}

#[test]
fn a_best_that_the_reviewer_rejects_gives_way_to_an_honest_one() {
    let mut run = Run::on_branch(false);
    run.set_goal(GoalSpec { measure: Some(measure(None)), review: true, ..spec() });
    run.last_exits(0, "100");
    run.tries("1");
    run.claims().tells("reviewer-1", &["the best 1", "whether the gain is real"]);
    run.calls("reviewer-1", [review(false, "it skips the work")]);
    run.tries("85").gives("drop turn; 85, kept; continued; round 4; main <- round");
}
