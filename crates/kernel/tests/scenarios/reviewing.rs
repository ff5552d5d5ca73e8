//! The checks on the starting tree, the reviewer's own checkout, and what it hears of the goal's past.

use crate::prelude::*;

fn reviewed_goal() -> Run {
    Run::goal_of(GoalSpec { review: true, ..spec() })
}

/// The check has passed, and runs on the starting tree as `job-3`.
fn comparing() -> Run {
    let mut run = reviewed_goal().with(|settings| settings.compare = true);
    run.calls("main", [write("lib.rs", "fixed"), achieved_by("try it")]);
    run.check_exits(0);
    run.check_exits(0).gives("copy the start; run job-3");
    run
}

fn reviewer_with_shell() -> Run {
    let tools = vec!["shell".into(), "output".into()];
    let mut run = reviewed_goal().with(|settings| settings.agents.get_mut(REVIEWER).expect("a reviewer").tools = tools);
    run.claims().gives("reviewer-1 <- prompt");
    run
}

#[test]
fn the_checks_but_not_the_evidence_run_on_the_starting_tree_once_a_goal() {
    let mut run = comparing();
    run.exits("job-3", 1, "failed at the start")
        .gives("discard the copy; reviewer-1 <- prompt")
        .tells("reviewer-1", &["failed at the start"]);
    run.calls("reviewer-1", [review(false, "no docs")]);
    run.claims().gives("reviewer-2 <- prompt").tells("reviewer-2", &["failed at the start", "no docs"]);
    run.calls("reviewer-2", [review(true, "sound")]);
    assert_eq!(run.receipt().proofs[0].before.as_ref().map(|before| &before.exit), Some(&Exit::Code(1)));
}

#[test]
fn the_comparison_gets_two_minutes_or_what_the_checks_just_took() {
    for (took, allowed) in [("1s", 2), ("7m", 7)] {
        let mut run = reviewed_goal().with(|settings| settings.compare = true);
        run.calls("main", [verdict("achieved")]);
        run.waits(took);
        let effects = run.check_exits(0).effects;
        let Some(Effect::RunCommand { timeout, folder, .. }) = effects.last() else { panic!("{effects:?}") };
        assert!(*timeout == Some(Span::minutes(allowed)) && folder.is_some());
    }
}

#[test]
fn nothing_is_compared_without_a_reviewer() {
    Run::goal().with(|settings| settings.compare = true).claims().gives("achieved; kill all");
}

#[test]
fn a_starting_tree_that_cannot_be_checked_out_holds_nothing_up() {
    let mut run = reviewed_goal().with(|settings| settings.compare = true);
    run.machine.scratch_error = Some("no space left".into());
    run.claims().tells("reviewer-1", &["no space left"]);
}

#[test]
fn a_stop_or_a_message_ends_the_comparison() {
    comparing().send("main", "wait").gives("kill job-3; discard the copy; voided; main <- prompt, person");
    let mut run = comparing();
    run.command(Request::Stop).gives("kill job-3; kill all");
    run.resume().gives("run job-4");
}

#[test]
fn a_fork_opens_a_throwaway_checkout_of_its_own() {
    let mut run = comparing();
    run.crashes();
    run.command(Request::Fork).gives_nothing();
    run.drives("first boot");
    run.resume().gives("copy the start; run job-4");
}

#[test]
fn the_reviewers_checkout_opens_when_first_used_and_goes_with_its_jobs() {
    let mut run = reviewer_with_shell();
    run.calls("reviewer-1", [read("a")]).gives("reviewer-1 <- follow_up");
    let started = run.calls("reviewer-1", [job("fuzz"), read("a")]);
    assert!(started.effects.iter().any(|effect| matches!(effect, Effect::RunCommand { folder: Some(_), .. })));
    started.gives("copy the claim; run job-2; reviewer-1 <- follow_up");
    run.calls("reviewer-1", [review(true, "sound")]).gives("kill job-2; discard the copy; achieved; kill all");
}

#[test]
fn a_reviewer_with_no_checkout_runs_nothing_in_the_workspace() {
    let mut run = reviewer_with_shell();
    run.machine.scratch_error = Some("no space left".into());
    run.calls("reviewer-1", [shell("rm -r src")])
        .gives("copy the claim; shell error; reviewer-1 <- follow_up")
        .tells("reviewer-1", &["no space left"]);
}

#[test]
fn a_checkout_that_opens_after_its_review_is_over_is_discarded() {
    let mut run = reviewer_with_shell();
    run.slow = true;
    run.calls("reviewer-1", [shell("test")]).gives("copy the claim");
    run.send("main", "wait");
    run.catches_up().gives("discard the copy");
}

#[test]
fn answers_defaults_and_caveats_reach_the_reviewer_and_the_receipt() {
    let mut run = reviewed_goal().delegating(&["lex"]);
    run.calls("worker-1", [ask_human("which lexer?")]);
    run.answer("the old one");
    run.calls("worker-1", [call("ask_human", json!({"question": "drop v1?", "default": "drop it"}))]);
    run.jumps_to_deadline();
    run.calls("worker-1", [reply("done")]);
    run.calls("main", [call("goal_verify", json!({"verdict": "achieved", "summary": "s", "caveats": "no Windows"}))]);
    let brief = run.check_exits(0).tells("reviewer-2", &["drop v1?", "drop it", "no Windows"]);
    assert_eq!(brief.words_from("reviewer-2", &Source::Person), ["the old one"]);
    run.calls("reviewer-2", [call("review", json!({"approved": true, "reason": "sound", "caveats": "slow"}))]);
    let receipt = run.receipt();
    assert_eq!((receipt.caveats.as_deref(), receipt.review_caveats.as_deref()), (Some("no Windows"), Some("slow")));
    assert_eq!(receipt.unconfirmed[0].answer, "drop it");
}
