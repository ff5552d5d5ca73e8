//! A plan first: the team works in a throwaway checkout until a person approves.

use crate::prelude::*;

fn with_plan() -> GoalSpec {
    GoalSpec { plan: true, ..spec() }
}

fn planning() -> Run {
    let mut run = Run::new();
    run.set_goal(with_plan()).gives("round 1; copy the start; main <- person");
    run
}

fn proposed() -> Run {
    let mut run = planning();
    run.calls("main", [call("ask_human", json!({"question": "first the lexer", "default": "yes"}))]);
    run
}

#[test]
fn the_whole_team_plans_in_a_throwaway_checkout() {
    let mut run = planning();
    let scratch = run.task.scratch_name().map(String::from);
    assert!(scratch.is_some());
    assert_eq!(run.calls("main", [read("a"), delegate(&["try it"])]).folders(), std::slice::from_ref(&scratch));
    assert_eq!(run.calls("worker-1", [shell("make")]).folders(), [scratch]);
}

#[test]
fn no_mcp_tool_runs_and_no_claim_counts() {
    let mut run = planning();
    assert_eq!(run.calls("main", [call("mcp__shop__order", json!({}))]).folders(), []);
    assert_eq!(run.calls("main", [verdict("achieved")]).codes(), [RefusalCode::PlanNotApproved]);
}

#[test]
fn a_plan_takes_no_default_and_outlives_a_restart() {
    let mut run = proposed();
    run.waits("24h").gives_nothing();
    run.say(" ", Some(1)).gives_nothing();
    run.restarts().gives_nothing();
    assert!(run.status().questions[0].is_plan);
}

#[test]
fn any_answer_is_feedback() {
    let mut run = proposed();
    run.answer("yes, approved").gives("main <- person");
    run.refuses(Request::Approve, "no plan is proposed");
    assert!(run.goal_status().planning);
}

#[test]
fn approval_starts_the_goal_from_the_files_as_they_are_then() {
    let mut run = proposed();
    run.machine.write("notes", "the person's own");
    run.command(Request::Approve).gives("approved; discard the copy; main <- person");
    assert_eq!(run.task.baseline(), Some(run.machine.tree().as_str()));
    assert_eq!(run.calls("main", [write("a", "x")]).folders(), [None]);
    run.refuses(Request::Approve, "waits for no approval");
}

#[test]
fn files_that_were_accepted_during_the_plan_are_protected_as_at_its_approval() {
    let mut run = proposed();
    run.set_goal(GoalChange { protect: vec!["tests".into()], ..GoalChange::default() });
    run.machine.write("tests", "the person's own");
    run.command(Request::Approve);
    run.claims().gives("achieved; kill all");
}

#[test]
fn the_approved_plan_reaches_callees_and_the_reviewer() {
    let mut run = Run::new();
    run.set_goal(GoalSpec { review: true, ..with_plan() });
    run.calls("main", [ask_human("first the lexer")]);
    run.command(Request::Approve);
    run.calls("main", [delegate(&["lex"])]).tells("worker-1", &["first the lexer"]);
    run.calls("worker-1", [reply("done")]);
    run.claims().tells("reviewer-2", &["first the lexer"]);
}

#[test]
fn a_plan_is_neither_proposed_nor_approved_while_agents_work() {
    let mut run = planning();
    assert_eq!(run.calls("main", [job("make"), ask_human("a plan")]).codes(), [RefusalCode::WorkInFlight]);
    run.calls("main", [cancel("job-1"), ask_human("a plan"), delegate(&["look"])]);
    run.refuses(Request::Approve, "still at work");
}

#[test]
fn planning_can_be_neither_dropped_nor_begun_late() {
    proposed().refuses(Request::SetGoal(GoalChange { no_goal: true, ..GoalChange::default() }), "not approved");
    Run::goal().refuses(Request::SetGoal(with_plan().into()), "too late");
}

#[test]
fn a_plan_does_not_begin_beside_a_command_in_the_workspace() {
    let mut run = Run::chat();
    run.calls("main", [job("generate")]);
    run.refuses(Request::SetGoal(with_plan().into()), "work is under way");
    run.exits("job-1", 0, "");
    run.set_goal(with_plan()).gives("round 1; copy the start");
}

#[test]
fn a_question_from_before_the_goal_is_no_plan() {
    let mut run = Run::chat();
    run.calls("main", [call("ask_human", json!({"question": "which port?", "default": "80"}))]);
    run.set_goal(with_plan()).gives("round 1; copy the start; main <- person");
    run.refuses(Request::Approve, "no plan is proposed");
}

#[test]
fn another_objective_withdraws_the_plan() {
    let mut run = proposed();
    run.set_goal(GoalChange { objective: Some("drop the parser".into()), ..GoalChange::default() });
    run.refuses(Request::Approve, "no plan is proposed");
}

#[test]
fn a_fork_plans_in_a_checkout_of_its_own_and_merges_nothing_into_the_old_one() {
    let mut run = planning();
    run.calls("main", [isolate("try it")]);
    run.crashes();
    run.command(Request::Fork);
    run.drives("first boot").gives("copy the start");
    run.resume();
    run.calls("worker-1", [reply("it works")]).gives("set aside worker-1; call-1 replied; main <- batch");
}
