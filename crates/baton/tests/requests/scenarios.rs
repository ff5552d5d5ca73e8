//! One list of scenarios, each run through all four interfaces.

use crate::interfaces::Verdict::{Refused, Taken};
use crate::interfaces::{Ask, Interface, Verdict};
use crate::rig::{KEY, Rig};
use crate::words::*;

/// The interfaces whose messages have an address.
const ADDRESSED: [Interface; 2] = [Interface::CommandLine, Interface::Api];

/// Starts a task with `run_options`, asks once it is at rest, and expects these values at these places of its status.
#[track_caller]
fn play(interfaces: &[Interface], cast: impl Fn() -> Cast, run_options: &str, asks: &[(Ask, Verdict)], status: Value) {
    for interface in interfaces {
        let rig = Rig::new(cast());
        rig.run(run_options).wait();
        for (ask, verdict) in asks {
            assert_eq!(interface.ask(&rig, *ask, run_options), *verdict, "{ask:?} through {interface:?}");
        }
        let found = rig.status();
        for (place, value) in status.as_object().unwrap() {
            assert_eq!(found.pointer(place), Some(value), "{place} through {interface:?}");
        }
    }
}

#[test]
fn a_message_goes_to_main_with_its_keys_masked() {
    let cast = || lead([say("Ready."), say("Noted.").on(&["Use"]).not_on(KEY)]);
    let asks = [(Ask::Message(format!("Use {KEY}").leak()), Taken)];
    play(&Interface::ALL, cast, "--no-goal", &asks, json!({"/state": "idle", "/answer": "Noted."}));
}

#[test]
fn an_answer_lets_the_goal_go_on() {
    let cast = || lead([ask_human("Which?"), claim().on(&["Pears"])]);
    play(&Interface::ALL, cast, EASY, &[(Ask::Answer("Pears"), Taken)], json!({"/state": "achieved"}));
}

#[test]
fn resume_lifts_a_block() {
    let cast = || lead([goal_verify("blocked", "No shears."), claim()]);
    play(&Interface::ALL, cast, EASY, &[(Ask::Resume, Taken)], json!({"/state": "achieved", "/goals": 1}));
}

#[test]
fn pause_and_stop_hold_a_task() {
    let cast = || lead([say("Ready.")]);
    play(&Interface::ALL, cast, "--no-goal", &[(Ask::Pause, Taken)], json!({"/state": "paused"}));
    play(&Interface::ALL, cast, "--no-goal", &[(Ask::Stop, Taken)], json!({"/state": "stopped"}));
}

#[test]
fn a_refused_request_keeps_the_receipt() {
    let goal = Ask::Goal { objective: "Next", check: "true", protect: "no-such-file" };
    let asks = [(goal, Refused), (Ask::Cancel("job-9"), Refused)];
    play(&Interface::ALL, || lead([claim()]), EASY, &asks, json!({"/state": "achieved", "/goals": 1}));
}

#[test]
fn a_refused_goal_lifts_no_hold() {
    let goal = Ask::Goal { objective: "Next", check: " ", protect: "trees.txt" };
    let status = json!({"/state": "paused", "/goal": null});
    play(&Interface::ALL, || lead([say("Ready.")]), "--no-goal", &[(Ask::Pause, Taken), (goal, Refused)], status);
}

#[test]
fn the_next_goal_keeps_the_guards_of_the_last_and_is_reviewed() {
    let cast = || lead([claim(), claim().on(&["Press cider"])]).part("reviewer", [approve()]);
    let goal = Ask::Goal { objective: "Press cider", check: "pwd", protect: "trees.txt" };
    let status = json!({
        "/state": "achieved",
        "/goals": 2,
        "/goal/checks": ["pwd", "true"],
        "/goal/protect": ["trees.txt", "*.txt"],
        "/usage_by_agent/reviewer/calls": 1,
    });
    play(&Interface::ALL, cast, &format!("{EASY} --protect *.txt"), &[(goal, Taken)], status);
}

#[test]
fn after_a_receipt_talk_goes_on_but_an_addressed_message_is_refused() {
    let cast = || lead([claim(), say("Welcome.").on(&["Thanks"])]);
    let thanks = Ask::Message("Thanks");
    let talked = json!({"/goal": null, "/answer": "Welcome."});
    play(&[Interface::Chat, Interface::Editor], cast, EASY, &[(thanks, Taken)], talked);
    play(&ADDRESSED, cast, EASY, &[(thanks, Refused)], json!({"/state": "achieved"}));
}

#[test]
fn a_message_gets_a_turn_on_a_paused_task_and_only_an_editor_lifts_the_hold() {
    let cast = || lead([say("Ready."), say("Noted.")]);
    let asks = [(Ask::Pause, Taken), (Ask::Message("Psst"), Taken)];
    let others = [Interface::CommandLine, Interface::Chat, Interface::Api];
    play(&others, cast, "--no-goal", &asks, json!({"/state": "paused", "/answer": "Noted."}));
    play(&[Interface::Editor], cast, "--no-goal", &asks, json!({"/state": "idle", "/answer": "Noted."}));
}

#[test]
fn a_goal_goes_to_a_branch_whose_name_git_takes() {
    let cast = || lead([say("Ready."), write("fig.txt", "fig\n").and(claim())]);
    let asks = [(Ask::GoalOnBranch("fix..fig"), Refused), (Ask::GoalOnBranch("fix/fig"), Taken)];
    let status = json!({"/state": "achieved", "/goals": 1, "/delivery/branch": "fix/fig"});
    play(&Interface::ALL, cast, "--no-goal", &asks, status);
}

#[test]
fn an_answer_to_a_plan_is_feedback_and_only_an_approval_starts_the_work() {
    let cast = || lead([ask_human("Plant a fig."), ask_human("Plant a plum.").on(&["Yes, but"]), claim()]);
    let asks = [(Ask::Answer("Yes, but a plum"), Taken), (Ask::Approve, Taken)];
    let status = json!({"/state": "achieved", "/goal/approved_plan": "Plant a plum."});
    play(&Interface::ALL, cast, &format!("{EASY} --plan"), &asks, status);
}
