//! A task on a branch: its own checkout, the checks in a checkout of the commit, and the delivery.

use crate::prelude::*;

fn working(pull_request: bool) -> Run {
    let mut run = Run::on_branch(pull_request);
    run.set_goal(spec());
    run.calls("main", [write("a", "x")]);
    run
}

fn next_goal() -> GoalChange {
    GoalChange { objective: Some("and the lexer".into()), no_review: true, ..GoalChange::default() }
}

fn resume_on(run: &Run, name: &str, pull_request: bool) -> Request {
    let branch = Some(BranchSettings { name: Some(name.into()), pull_request });
    Request::Resume(Resume { settings: Some(Settings { branch, ..run.task.settings().clone() }), ..Resume::default() })
}

#[test]
fn each_driver_opens_the_checkout_before_anybody_works() {
    let mut run = working(false);
    run.crashes();
    run.slow = true;
    run.drives("first boot").gives("open the checkout");
    run.catches_up().gives("main <- resume").tells("main", &["/copies/work"]);
}

#[test]
fn a_checkout_that_cannot_be_made_blocks_until_a_resume() {
    let mut run = working(false);
    run.machine.disk_error = Some("no space left".into());
    run.restarts().gives("open the checkout; blocked workspace");
    run.machine.disk_error = None;
    run.resume().gives("unblocked workspace; open the checkout; main <- resume");
}

#[test]
fn a_stopped_or_achieved_task_needs_no_checkout() {
    let mut run = working(false);
    run.command(Request::Stop);
    run.restarts().gives_nothing();
    run.resume();
    run.claims();
    run.restarts().gives_nothing();
    assert!(run.task.is_over());
}

#[test]
fn a_checkout_that_may_have_been_put_away_is_not_saved() {
    let mut run = working(false);
    run.calls("main", [isolate("lex")]);
    run.command(Request::Stop);
    run.restarts();
    assert_eq!(run.cancel("call-1").checkpoints(), []);
}

#[test]
fn a_task_that_has_begun_cannot_leave_its_branch() {
    let mut run = working(false);
    run.refuses_input(Input::Configure(Settings { branch: None, ..run.task.settings().clone() }), "cannot move");
}

#[test]
fn evidence_runs_in_the_tasks_checkout_and_checks_in_one_of_the_commit() {
    let mut run = working(false);
    assert_eq!(run.calls("main", [achieved_by("./try")]).folders(), [None]);
    let folder = run.check_exits(0).folders().remove(0).expect("a checkout");
    assert_eq!(run.machine.commits[&folder], run.machine.tree());
    run.check_exits(1).tells("main", &["CHECK_FAILED", "fresh checkout"]);
    assert_eq!(run.status().delivery, None);
}

#[test]
fn files_that_make_no_commit_refuse_the_claim() {
    let mut run = working(false);
    run.machine.commit_error = Some("a is too large to commit".into());
    assert_eq!(run.claims().tells("main", &["too large"]).codes(), [RefusalCode::CommitFailed]);
}

#[test]
fn a_receipt_is_delivered_and_published_once() {
    let mut run = working(true);
    run.claims().gives("achieved; kill all; deliver fix; publish");
    assert_eq!(run.status().delivery.expect("a delivery").tree, run.receipt().workspace);
    run.restarts().gives_nothing();
    run.resume().gives_nothing();
}

#[test]
fn a_crash_repeats_a_publication_under_its_own_number() {
    let mut run = working(false);
    run.claims();
    run.slow = true;
    let asked = run.command(resume_on(&run, "fix", true)).gives("publish").effects;
    run.crashes();
    assert!(!run.task.is_over() && run.status().state == TaskState::Running);
    assert_eq!(run.drives("first boot").effects, asked);
    run.is(TaskState::Achieved, Some(Rest::Achieved));
}

#[test]
fn a_task_that_owes_a_delivery_is_not_idle_though_its_goal_is_dropped() {
    let mut run = working(false);
    run.claims();
    run.crashes();
    run.command(resume_on(&run, "other", false));
    run.set_goal(GoalChange { no_goal: true, ..GoalChange::default() });
    assert_eq!(run.status().activity, Activity::Working);
}

#[test]
fn a_follow_up_adds_a_commit_to_the_same_pull_request() {
    let mut run = working(true);
    run.claims();
    run.set_goal(next_goal());
    run.calls("main", [write("b", "y")]);
    run.claims().gives("achieved; kill all; deliver fix; publish");
    assert_eq!(run.machine.pull_requests, 1);
}

#[test]
fn other_terms_for_a_follow_up_do_not_bring_the_first_receipt_back() {
    let mut run = working(false);
    run.claims();
    run.set_goal(next_goal());
    run.calls("main", [write("b", "y")]);
    run.claims();
    run.slow = true;
    run.set_goal(GoalChange { checks: vec!["make lint".into()], ..GoalChange::default() }).gives("main <- person");
}

#[test]
fn a_branch_that_cannot_be_moved_blocks_and_another_name_takes_the_receipt() {
    let mut run = working(false);
    run.machine.branch_error = Some("moved by somebody else".into());
    run.claims().gives("achieved; kill all; deliver fix; blocked delivery");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.machine.branch_error = None;
    run.command(resume_on(&run, "other", false)).gives("unblocked delivery; deliver other");
    run.is(TaskState::Achieved, Some(Rest::Achieved));
}

#[test]
fn a_failed_pull_request_keeps_the_branch_and_is_tried_again_or_given_up() {
    let mut run = working(true);
    run.machine.push_error = Some("no route".into());
    run.claims();
    run.resume().gives("unblocked delivery; publish; blocked delivery");
    run.command(resume_on(&run, "fix", false)).gives("unblocked delivery");
    run.is(TaskState::Achieved, Some(Rest::Achieved));
}

#[test]
fn a_receipt_waits_for_its_branch_to_be_named() {
    let mut run = working(false).with(|settings| settings.branch = Some(BranchSettings::default()));
    run.claims().gives("achieved; kill all");
    run.command(resume_on(&run, "winner", false)).gives("deliver winner");
}

#[test]
fn a_late_delivery_goes_between_two_commands_of_a_verification() {
    let mut run = working(false);
    run.claims();
    run.set_goal(next_goal());
    run.calls("main", [verdict("achieved")]);
    run.command(resume_on(&run, "fix", true)).gives_nothing();
    run.check_exits(0).gives("publish; achieved; kill all");
}

#[test]
fn a_delivery_that_waits_for_a_hung_check_does_not_keep_the_person_from_hearing_of_it() {
    let mut run = working(false).with(|settings| settings.notifies = true);
    run.claims();
    run.set_goal(next_goal());
    run.calls("main", [verdict("achieved")]);
    run.command(resume_on(&run, "fix", true));
    let outcomes = run.waits("1h");
    assert_eq!(run.block().code, BlockCode::WaitTimeout);
    assert!(outcomes.effects.iter().any(|effect| matches!(effect, Effect::Notify { .. })));
}

#[test]
fn a_resume_drops_a_stuck_recheck_whose_checkout_may_be_gone() {
    let mut run = working(false);
    run.claims();
    run.command(Request::Recheck(Recheck::Report));
    run.machine.disk_error = Some("no space left".into());
    run.check_exits(0).gives("blocked workspace");
    run.machine = Default::default();
    run.restarts();
    run.resume().gives("voided; unblocked workspace; kill all");
}
