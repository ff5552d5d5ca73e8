//! What agents are told of where they work, and what a new course carries.

use crate::prelude::*;

#[test]
fn each_course_hears_its_surroundings_once_and_a_callee_the_terms_too() {
    let surroundings = ["/project", "System: Linux", "2027-01-15"];
    let mut run = Run::new();
    let goal = GoalSpec { protect: vec!["tests.rs".into()], ..spec() };
    run.command(Request::SetGoal(goal.into())).tells_in_order("main", &surroundings);
    run.calls("main", [delegate(&["lex"]), read("a")])
        .hides("main", "/project")
        .tells_in_order("worker-1", &surroundings)
        .tells("worker-1", &["fix the parser", "make test", "tests.rs"]);
    run.calls("main", [new_course("go on")]).tells_in_order("main", &surroundings);
}

#[test]
fn a_reviewer_hears_the_surroundings_as_the_teams() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.claims().tells_in_order("reviewer-1", &["/project", "The team worked under", "System: Linux"]);
}

#[test]
fn a_thread_is_told_when_its_folder_changes_and_only_then() {
    let isolated =
        call("delegate", json!({"tasks": [{"agent": "worker", "task": "lex", "thread": "a", "isolate": true}]}));
    let mut run = Run::chat();
    run.calls("main", [isolated]).tells("worker-1", &["/copies/call-1"]).hides("worker-1", "/project");
    run.calls("worker-1", [reply("lexed")]);
    run.calls("main", [thread("a", "parse")]).tells("worker-1", &["moved", "/project"]);
    run.calls("worker-1", [reply("parsed")]);
    run.calls("main", [thread("a", "print")]).hides("worker-1", "moved");
}

#[test]
fn a_new_course_carries_the_objective_once_the_round_and_the_last_refusal() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.exits("job-1", 1, "2 tests failed");
    run.calls("main", [new_course("go on")]).tells_in_order("main", &["fix the parser", "round 2", "2 tests failed"]);
}

#[test]
fn a_new_course_does_not_bring_back_a_goal_that_was_replaced() {
    let mut run = Run::goal();
    run.calls("main", [read("a")]);
    for (objective, check) in [("fix the lexer", "make lex"), ("fix the printer", "make print")] {
        let goal = GoalSpec { objective: objective.into(), checks: vec![check.into()], ..spec() };
        run.command(Request::SetGoal(goal.into()));
    }
    run.calls("main", [read("b")]);
    let opening = run.fails("main", FailureKind::Overflow).tells("main", &["make print"]).hides("main", "make lex");
    assert_eq!(opening.words_from("main", &Source::Goal), ["fix the printer"]);
}

#[test]
fn what_a_new_course_carries_fits_and_the_persons_words_are_the_last_to_go() {
    let mut run = Run::goal().with(|settings| settings.agents.get_mut(LEAD).unwrap().context_tokens = 8000);
    run.send("main", "keep the API");
    let long = "lorem ipsum ".repeat(50);
    let items: Vec<_> = (0..200).map(|id| json!({"id": id.to_string(), "text": long, "status": "open"})).collect();
    run.machine.write("a", &long);
    run.calls("main", [call("checklist", json!({"items": items}))]);
    let mut calls = vec![read("a"); 60];
    calls.push(new_course("go on"));
    let pieces = run.calls("main", calls).pieces("main");
    assert!(pieces.iter().map(|(_, words)| words.len()).sum::<usize>() < 8000 * 3 * 2 / 3);
    assert!(pieces.contains(&(Source::Person, "keep the API".into())));
}

#[test]
fn bookkeeping_ends_the_turn_only_if_something_else_will_wake_the_dialog() {
    Run::goal().calls("main", [item("lex", "open")]).gives("main <- follow_up");
    let mut run = Run::goal();
    run.calls("main", [item("lex", "open"), delegate(&["lex"])]).gives("worker-1 <- assignment");
    run.calls("worker-1", [ask_back("which lexer?")]);
    run.calls("main", [constraints("keep the old lexer")]).gives("main <- follow_up");
}
