//! What follows an achieved goal.

use crate::prelude::*;

fn spending(calls: impl Into<Vec<baton_transcript::ToolCall>>, input_tokens: u64) -> Answer {
    Answer { calls: calls.into(), usage: Usage { input_tokens, ..Usage::default() }, ..Answer::default() }
}

/// A goal with a check, a protected folder and no review, achieved in its second round.
fn achieved() -> Run {
    let mut run = Run::goal_of(GoalSpec { protect: vec!["tests".into()], ..spec() });
    run.send("main", "about the parser");
    let progress = call("taskdoc", json!({"section": "progress", "text": "parser done"}));
    run.calls("main", [constraints("keep the API"), progress, item("parse", "done"), write("parser.rs", "x")]);
    run.answers("main", spending([verdict("continue")], 700), 70);
    run.claims();
    run.is(TaskState::Achieved, Some(Rest::Achieved));
    run
}

fn next() -> GoalChange {
    GoalChange { objective: Some("fix the lexer".into()), ..GoalChange::default() }
}

#[test]
fn an_achieved_task_takes_no_addressed_message_and_no_hold() {
    let mut run = achieved();
    run.refuses(Request::Send { to: DialogId::main(), text: "more".into() }, "achieved");
    let same_goal = Request::SetGoal(GoalChange { objective: Some(" fix the parser\n".into()), ..next() });
    for request in [Request::Pause, Request::Stop, Request::Interrupt { dialog: DialogId::main() }, same_goal] {
        assert!(run.command(request).changed_rows.is_empty());
    }
}

#[test]
fn words_go_on_without_a_goal_and_the_receipt_is_kept() {
    let mut run = achieved();
    let receipt = run.goal_status().receipt;
    run.say("why that way?", None).gives("main <- person");
    run.says("main", "because").gives_nothing();
    run.restarts();
    run.is(TaskState::Idle, Some(Rest::Idle));
    assert_eq!(run.task.last_receipt(), receipt.as_ref());
    assert_eq!((run.status().title.as_str(), run.status().goals), ("fix the parser", 1));
}

#[test]
fn the_next_goal_keeps_the_guards_and_is_reviewed() {
    let (mut direct, mut after_talk) = (achieved(), achieved());
    after_talk.say("why that way?", None);
    after_talk.says("main", "because");
    for run in [&mut direct, &mut after_talk] {
        let checks = vec!["make lex".to_string(), "make test".into()];
        let change = GoalChange { checks: checks.clone(), protect: vec!["docs".into()], ..next() };
        run.command(Request::SetGoal(change)).gives("round 1; main <- person");
        let protect = vec!["docs".into(), "tests".into()];
        assert_eq!(
            run.goal_status().spec,
            GoalSpec { objective: "fix the lexer".into(), checks, protect, review: true, ..spec() }
        );
        assert_eq!(run.status().goals, 2);
    }
}

#[test]
fn a_guard_that_fails_refuses_the_next_claim() {
    let mut run = achieved();
    run.command(Request::SetGoal(next()));
    run.calls("main", [verdict("achieved")]);
    assert_eq!(run.exits("job-2", 1, "").tells("main", &["make test"]).codes(), [RefusalCode::CheckFailed]);
}

#[test]
fn a_dropped_goal_leaves_no_guards() {
    let mut run = Run::goal();
    run.command(Request::SetGoal(GoalChange { no_goal: true, ..GoalChange::default() }));
    run.command(Request::SetGoal(next()));
    assert!(run.goal_status().spec.checks.is_empty());
}

#[test]
fn the_next_goal_starts_with_the_constraints_only() {
    let mut run = achieved();
    run.command(Request::SetGoal(next()));
    assert_eq!(run.status().taskdoc, Taskdoc { constraints: "keep the API".into(), ..Taskdoc::default() });
}

#[test]
fn the_next_receipt_has_its_own_spend_rounds_and_start() {
    let mut run = achieved();
    let first = run.receipt();
    run.say("why that way?", None);
    run.answers("main", spending([], 50), 5);
    run.command(Request::SetGoal(GoalChange { no_review: true, ..next() }));
    run.answers("main", spending([write("lexer.rs", "y")], 300), 30);
    run.claims();
    let second = run.receipt();
    assert_eq!((first.spend.calls, first.spend.cost_micros, first.rounds), (3, 70, 2));
    assert_eq!((second.spend.calls, second.spend.cost_micros, second.rounds), (2, 30, 1));
    assert_eq!((second.spend.usage.input_tokens, second.start), (300, Some(first.workspace)));
    assert_eq!(run.status().usage.cost_micros, 105);
}

#[test]
fn the_reviewer_hears_only_what_was_said_since_the_last_goal() {
    let mut run = achieved();
    run.say("the lexer is next", None);
    run.says("main", "very well");
    let words = Some(Words { text: "keep it small".into(), seen: None });
    run.command(Request::Resume(Resume { goal: next(), words, settings: None }));
    let brief = run.claims().hides("reviewer-1", "parser done").hides("reviewer-1", "the parser");
    assert_eq!(brief.words_from("reviewer-1", &Source::Goal), ["fix the lexer"]);
    assert_eq!(brief.words_from("reviewer-1", &Source::Person), ["the lexer is next", "keep it small"]);
}

#[test]
fn other_terms_for_the_same_objective_reopen_the_goal() {
    let mut run = achieved();
    run.command(Request::SetGoal(GoalChange { checks: vec!["make all".into()], ..GoalChange::default() }))
        .gives("main <- person");
    let (goal, status) = (run.goal_status(), run.status());
    assert_eq!((goal.phase, goal.round, goal.spec.review), (Phase::Active, 2, false));
    assert_eq!((status.goals, status.taskdoc.checklist.len()), (1, 1));
}
