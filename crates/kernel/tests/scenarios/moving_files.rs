//! A receipt names one tree, and every check passed on that tree.

use crate::prelude::*;

/// Main has written `lib.rs`, and the first command of its claim is running.
fn claimed(spec: GoalSpec, claim: baton_transcript::ToolCall) -> Run {
    let mut run = Run::goal_of(spec);
    run.calls("main", [write("lib.rs", "fixed"), write("report.xml", "old"), claim]).gives("verifying; run job-1");
    run
}

fn checking() -> Run {
    claimed(spec(), verdict("achieved"))
}

fn under_review() -> Run {
    let mut run = claimed(GoalSpec { review: true, protect: vec!["tests.rs".into()], ..spec() }, verdict("achieved"));
    run.machine.write("coverage", "made by the check");
    run.check_exits(0).gives("reviewer-1 <- prompt");
    run
}

#[test]
fn evidence_runs_first_and_the_persons_checks_last_as_typed() {
    let mut run = Run::goal();
    let mut effects = run.calls("main", [achieved_by("try it")]).effects;
    effects.extend(run.check_exits(0).effects);
    let command = |effect: &Effect| match effect {
        Effect::RunCommand { command, author, .. } => Some((command.clone(), *author)),
        _ => None,
    };
    let expected = [("try it".to_string(), Author::Evidence), ("make test".to_string(), Author::Person)];
    assert_eq!(effects.iter().filter_map(command).collect::<Vec<_>>(), expected);
}

#[test]
fn the_checks_run_on_what_the_evidence_has_left() {
    let mut run = claimed(GoalSpec { review: true, ..spec() }, achieved_by("undo the fix"));
    run.machine.write("lib.rs", "broken");
    run.check_exits(0).gives("run job-2");
    run.check_exits(0).gives("run job-3");
    assert_eq!(run.check_exits(1).codes(), [RefusalCode::CheckFailed]);
}

#[test]
fn what_a_check_creates_is_its_output_and_needs_no_second_run() {
    let mut run = checking();
    run.machine.write("coverage", "new");
    run.check_exits(0).gives("achieved; kill all");
    assert_eq!((run.receipt().outputs, run.receipt().workspace), (vec!["coverage".into()], run.machine.tree()));
}

#[test]
fn what_changes_in_both_runs_is_output_too() {
    let mut run = checking();
    run.machine.write("report.xml", "first");
    run.check_exits(0).gives("run job-2");
    run.machine.write("report.xml", "second");
    run.check_exits(0).gives("achieved; kill all");
    assert_eq!((run.receipt().outputs, run.receipt().proofs.len()), (vec!["report.xml".into()], 1));
}

#[test]
fn a_check_that_formats_a_file_must_pass_on_the_formatted_one() {
    for (code, trace) in [(0, "achieved; kill all"), (1, "refused; round 2; main <- round")] {
        let mut run = checking();
        run.machine.write("lib.rs", "formatted");
        run.check_exits(0).gives("run job-2");
        run.check_exits(code).gives(trace);
    }
}

#[test]
fn files_that_never_stand_still_refuse_the_claim() {
    let mut run = checking();
    let mut codes = Vec::new();
    for number in 0..6 {
        run.machine.write(["lib.rs", "report.xml"][number % 2], &number.to_string());
        codes.extend(run.check_exits(0).codes());
    }
    assert_eq!(codes, [RefusalCode::FilesKeepChanging]);
}

#[test]
fn a_change_during_the_review_means_verifying_again() {
    for path in ["lib.rs", "new.rs"] {
        let mut run = under_review();
        run.machine.write(path, "by somebody");
        run.calls("reviewer-1", [review(true, "sound")]).gives("verifying again; run job-2");
        run.check_exits(0).gives("reviewer-2 <- prompt").tells("reviewer-2", &["by somebody"]);
    }
}

#[test]
fn the_checks_own_output_may_change_during_the_review() {
    let mut run = under_review();
    run.machine.write("coverage", "later");
    run.calls("reviewer-1", [review(true, "sound")]).gives("achieved; kill all");
}

#[test]
fn a_protected_file_that_is_touched_and_put_back_refuses_the_claim() {
    let mut run = Run::new();
    run.machine.write("tests.rs", "strict");
    run.command(Request::SetGoal(GoalSpec { protect: vec!["tests.rs".into()], ..spec() }.into()));
    run.calls("main", [verdict("achieved")]);
    run.machine.write("tests.rs", "lax");
    run.machine.write("tests.rs", "strict");
    assert_eq!(run.check_exits(0).tells("main", &["tests.rs", "/originals"]).codes(), [RefusalCode::ProtectedChanged]);
    run.claims().gives("achieved; kill all");
}

#[test]
fn a_report_that_the_check_leaves_among_protected_files_is_output() {
    let protected = || GoalSpec { protect: vec!["junit.xml".into()], ..spec() };
    let mut run = claimed(protected(), verdict("achieved"));
    run.machine.write("junit.xml", "one failed");
    assert_eq!(run.check_exits(1).codes(), [RefusalCode::CheckFailed]);
    run.claims().gives("achieved; kill all");

    let mut run = claimed(protected(), achieved_by("plant it"));
    run.machine.write("junit.xml", "the team's");
    assert_eq!(run.check_exits(0).codes(), [RefusalCode::ProtectedChanged]);
}

#[test]
fn a_protected_file_that_changes_during_the_review_refuses_an_approved_claim() {
    let mut run = under_review();
    run.machine.write("tests.rs", "lax");
    assert_eq!(run.calls("reviewer-1", [review(true, "sound")]).codes(), [RefusalCode::ProtectedChanged]);
}

#[test]
fn a_person_can_accept_the_protected_files_as_they_are_and_no_later_change() {
    let protect = vec!["tests.rs".to_string()];
    let mut run = Run::goal_of(GoalSpec { protect: protect.clone(), ..spec() });
    run.machine.write("tests.rs", "the person's");
    run.calls("main", [verdict("blocked")]);
    let goal = GoalChange { protect, ..GoalChange::default() };
    assert_eq!(run.command(Request::Resume(Resume { goal, ..Resume::default() })).checkpoints(), [Occasion::Accept]);
    let tampered = run.calls("main", [write("tests.rs", "the team's"), verdict("achieved")]);
    assert_eq!(tampered.codes(), [RefusalCode::ProtectedChanged]);
    run.calls("main", [write("tests.rs", "the person's"), verdict("achieved")]).gives("verifying; run job-1");
}

#[test]
fn commands_that_a_pause_came_between_run_again_from_the_first() {
    let mut run = claimed(GoalSpec { checks: vec!["one".into(), "two".into()], ..spec() }, verdict("achieved"));
    run.command(Request::Pause);
    run.check_exits(0).gives_nothing();
    run.resume().gives("run job-2");
    assert_eq!(run.status().in_flight[0].label, "one");
}

#[test]
fn main_hears_of_what_was_left_running_only_if_its_claim_is_refused() {
    let mut run = Run::goal();
    run.calls("main", [shell("serve &"), verdict("achieved")]);
    run.machine.leftovers = vec![JobId(1)];
    run.exits("job-1", 0, "").gives("verifying; run job-2");
    run.check_exits(1).tells("main", &["left running: job-1"]);
}

#[test]
fn a_check_is_flaky_only_if_it_has_failed_on_the_same_files() {
    for (content, is_flaky) in [("fixed", true), ("fixed better", false)] {
        let mut run = checking();
        run.check_exits(1);
        run.calls("main", [write("lib.rs", content)]);
        run.claims();
        assert_eq!(run.receipt().proofs[0].flaky, is_flaky);
    }
}

#[test]
fn what_a_failing_check_writes_is_nobodys_progress() {
    let mut run = Run::goal();
    for number in 1..=3 {
        run.calls("main", [verdict("achieved")]);
        run.machine.write("report.xml", &number.to_string());
        run.check_exits(1);
    }
    assert_eq!(run.block().code, BlockCode::NoProgress);
}

#[test]
fn a_check_that_cannot_run_twice_running_blocks_and_is_named() {
    let claims_with_exit = |run: &mut Run, code: i32| {
        run.calls("main", [write("lib.rs", &run.goal_status().round.to_string()), verdict("achieved")]);
        run.check_exits(code);
        run.status().blocked
    };
    let mut run = Run::goal();
    for code in [127, 1, 127] {
        assert_eq!(claims_with_exit(&mut run, code), None);
    }
    let blocked = claims_with_exit(&mut run, 126).expect("a block");
    assert!(blocked.code == BlockCode::Check && blocked.message.contains("make test"));
    run.command(Request::SetGoal(GoalChange { checks: vec!["make check".into()], ..GoalChange::default() }))
        .gives("unblocked check; main <- person");
}

#[test]
fn a_look_that_fails_blocks_and_is_taken_again_on_resume() {
    let mut run = checking();
    run.machine.disk_error = Some("input/output error".into());
    run.check_exits(0).gives("blocked workspace");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.machine.disk_error = None;
    run.resume().gives("unblocked workspace; achieved; kill all");
}
