//! A person's request happens whole, or is refused and changes nothing.

use crate::prelude::*;

fn objective(text: &str) -> GoalChange {
    GoalChange { objective: Some(text.into()), ..GoalChange::default() }
}

fn words(text: &str) -> Words {
    Words { text: text.into(), seen: None }
}

/// A resume that changes the limits and the goal, and says something.
fn full_resume(run: &Run) -> Resume {
    let mut settings = run.task.settings().clone();
    settings.limits.calls = 77;
    Resume { settings: Some(settings), goal: objective("fix the lexer"), words: Some(words("and hurry")) }
}

/// A task in each state that has something to lose.
fn tasks() -> [Run; 5] {
    let mut asking = Run::goal();
    asking.calls("main", [job("build"), ask_human("which port?")]);
    let mut verifying = Run::goal();
    verifying.calls("main", [verdict("achieved")]);
    let mut blocked = Run::goal();
    blocked.calls("main", [verdict("blocked")]);
    let mut stopped = Run::goal();
    stopped.command(Request::Stop);
    let mut achieved = Run::goal();
    achieved.claims();
    [asking, verifying, blocked, stopped, achieved]
}

/// Each with a word of its refusal.
fn bad_goal_changes() -> Vec<(GoalChange, &'static str)> {
    let long = "x".repeat(MESSAGE_BYTES + 1);
    vec![
        (objective(" "), "empty"),
        (objective(&long), "limit"),
        (GoalChange { checks: vec!["make".into(), " ".into()], ..objective("fix the lexer") }, "empty"),
        (GoalChange { checks: vec![long.clone()], ..GoalChange::default() }, "limit"),
        (GoalChange { no_goal: true, ..objective(" ") }, "empty"),
        (GoalChange { no_goal: true, ..objective(&long) }, "limit"),
        (GoalChange { no_goal: true, checks: vec!["make".into()], ..GoalChange::default() }, "need a goal"),
        (GoalChange { no_goal: true, protect: vec!["tests".into()], ..GoalChange::default() }, "need a goal"),
    ]
}

#[test]
fn a_bad_goal_changes_nothing() {
    for mut run in tasks() {
        for (goal, refusal) in bad_goal_changes() {
            run.refuses(Request::SetGoal(goal), refusal);
        }
    }
}

#[test]
fn one_bad_part_refuses_all_of_a_resume() {
    for mut run in tasks() {
        let good = full_resume(&run);
        for (goal, refusal) in bad_goal_changes() {
            run.refuses(Request::Resume(Resume { goal, ..good.clone() }), refusal);
        }
        let too_long = Some(words(&"x".repeat(MESSAGE_BYTES + 1)));
        run.refuses(Request::Resume(Resume { words: too_long, ..good.clone() }), "limit");

        let mut frozen = run.task.settings().clone();
        frozen.limits.parallel = 0;
        let mut smaller = run.task.settings().clone();
        smaller.agents.remove("worker");
        for (settings, refusal) in [(frozen, "limits.parallel"), (smaller, "worker")] {
            run.refuses_input(Input::Configure(settings.clone()), refusal);
            run.refuses(Request::Resume(Resume { settings: Some(settings), ..good.clone() }), refusal);
        }
    }
}

#[test]
fn bad_words_and_wrong_names_change_nothing() {
    for mut run in tasks() {
        let long = "x".repeat(MESSAGE_BYTES + 1);
        run.refuses(Request::Say(Words { text: long.clone(), seen: Some(QuestionId(1)) }), "limit");
        run.refuses(Request::Answer { question: None, text: long }, "limit");
        run.refuses(Request::Answer { question: None, text: " ".into() }, "empty");
        run.refuses(Request::Answer { question: Some(QuestionId(9)), text: "this".into() }, "question");
        run.refuses(Request::Send { to: "worker-9".into(), text: "hello".into() }, "");
        run.refuses(Request::Cancel { handle: Handle::Call(CallId(9)) }, "call-9");
    }
}

#[test]
fn a_good_resume_does_all_of_its_parts_before_main_wakes() {
    for mut run in tasks() {
        let resumed = run.command(Request::Resume(full_resume(&run)));
        assert_eq!(resumed.words_from("main", &Source::Person), ["and hurry"]);
        assert_eq!(resumed.words_from("main", &Source::Goal), ["fix the lexer"]);
        assert_eq!(run.status().limits.calls, 77);
        run.is(TaskState::Running, None);
    }
}

#[test]
fn a_resume_that_raises_a_limit_lifts_its_block() {
    let mut run = Run::goal().with(|settings| settings.limits.calls = 1);
    run.calls("main", [read("a")]).gives("blocked budget");
    assert_eq!(run.block().limit, Some(Limit::Calls));
    let settings = full_resume(&run).settings;
    run.command(Request::Resume(Resume { settings, ..Resume::default() })).gives("unblocked budget; main <- follow_up");
}

#[test]
fn a_resume_with_words_and_nothing_to_lift_is_only_a_message() {
    let resume = Request::Resume(Resume { words: Some(words("go on")), ..Resume::default() });
    let mut run = Run::new();
    let said = run.command(resume.clone()).gives("main <- person");
    assert!(said.records.iter().all(|record| record.event != Event::Resumed));
    run.interrupt("main");
    assert!(run.command(resume).records.iter().any(|record| record.event == Event::Resumed));
}

#[test]
fn setting_a_goal_lifts_no_hold() {
    let mut run = Run::goal();
    run.command(Request::Stop);
    run.command(Request::SetGoal(objective("fix the lexer"))).gives_nothing();
    run.is(TaskState::Stopped, Some(Rest::Held));
    run.resume().tells("main", &["fix the lexer"]);
}

#[test]
fn a_change_to_an_unfinished_goal_keeps_what_it_leaves_out() {
    let first = GoalSpec { protect: vec!["tests".into()], ..spec() };
    let mut run = Run::goal_of(first.clone());
    run.calls("main", [item("docs", "open"), write("a", "x"), verdict("continue")]);
    run.command(Request::SetGoal(objective("fix the lexer")));
    run.command(Request::SetGoal(GoalChange { checks: vec!["make lex".into()], ..GoalChange::default() }));
    let expected = GoalSpec { objective: "fix the lexer".into(), checks: vec!["make lex".into()], ..first };
    assert_eq!(run.goal_status().spec, expected);
    assert_eq!((run.goal_status().round, run.status().goals, run.status().taskdoc.checklist.len()), (2, 1, 1));
}

#[test]
fn the_same_goal_again_does_not_disturb_a_verification() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.command(Request::SetGoal(spec().into())).gives_nothing();
    assert!(run.goal_status().verifying);
}

#[test]
fn with_no_goal_an_objective_is_only_a_message() {
    let mut run = Run::goal();
    run.calls("main", [verdict("blocked")]);
    let dropped = run.command(Request::SetGoal(GoalChange { no_goal: true, ..objective("just explain it") }));
    assert_eq!(
        dropped.gives("unblocked declared; main <- person").words_from("main", &Source::Person),
        ["just explain it"]
    );
    run.says("main", "it is so").gives_nothing();
    run.is(TaskState::Idle, Some(Rest::Idle));
}

#[test]
fn leaving_ends_only_what_an_idle_task_has_left_running() {
    let mut run = Run::chat();
    run.calls("main", [service("serve")]);
    run.command(Request::Leave).gives_nothing();
    run.says("main", "it is up");
    run.command(Request::Leave).gives("kill job-1; kill all");
}
