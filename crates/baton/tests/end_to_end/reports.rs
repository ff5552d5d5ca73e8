//! A task keeps every goal that it has had, and no report mixes two.

use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

const FENCE: &str = "Build a fence";

fn item(id: &str, status: &str) -> Reply {
    Reply::call("checklist", json!({"items": [{"id": id, "text": format!("see to the {id}"), "status": status}]}))
}

fn report(rig: &Rig, options: &str) -> Value {
    serde_json::from_str(&rig.ok(&format!("report t --json {options}"))).unwrap()
}

fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

/// The first goal takes two rounds and is not reviewed. The second takes one, and is.
fn with_two_goals() -> Rig {
    let cast = lead([
        item("ladder", "done").and(item("rungs", "done")).and(claim()),
        write("ladder.txt", "up\n").and(claim()),
        item("gate", "open").and(write("fence.txt", "posts\n")).and(item("gate", "done")).and(claim()),
    ]);
    let rig = Rig::new(cast.part("reviewer", [approve()]));
    rig.run("--check 'test -e ladder.txt' --no-review").exits(0);
    rig.ok(&format!("resume t --objective '{FENCE}'"));
    rig
}

#[test]
fn the_report_has_only_the_current_goal_and_a_line_for_the_other() {
    let rig = with_two_goals();
    let second = report(&rig, "");
    assert_eq!(second["objective"], FENCE);
    assert_eq!(each(&second["changes"], "path"), ["fence.txt"]);
    assert_eq!(each(&second["checklist"], "status"), ["done"]);
    assert_eq!(second["rounds"], json!([]));
    assert_eq!(second["spend"], rig.status()["goal"]["receipt"]["spend"]);
    assert_eq!(second["spend_by_agent"]["lead"]["calls"], 1);
    assert_eq!(second["spend_by_agent"]["reviewer"]["calls"], 1);
    assert_eq!(second["usage"]["calls"], 4);

    let text = rig.ok("report t");
    assert_has(&text, &["Goal 2 of 2, achieved", &format!("Goal 1: {OBJECTIVE} (achieved · 2 rounds · 2 calls")]);
    assert_lacks(&text, &["CHECK_FAILED", "see to the ladder"]);
}

#[test]
fn an_earlier_goal_is_reported_by_its_number() {
    let rig = with_two_goals();
    let first = report(&rig, "--goal 1");
    assert_eq!(first["receipt"]["objective"], OBJECTIVE);
    assert_eq!(each(&first["changes"], "path"), ["ladder.txt"]);
    assert_eq!(each(&first["checklist"], "id"), ["ladder", "rungs"]);
    assert_eq!(each(&first["rounds"], "code"), ["CHECK_FAILED"]);
    assert_eq!(first["spend"]["calls"], 2);
    assert_has(&rig.baton("report t --goal 3").exits(2).stderr, &["it has had 2 goals"]);
}

#[test]
fn talk_after_an_achieved_goal_leaves_its_report_as_it_was() {
    let rig = Rig::new(lead([write("ladder.txt", "up\n").and(claim()), write("notes.txt", "later\n"), say("Noted.")]));
    rig.run(EASY).exits(0);
    let before = report(&rig, "");
    assert_lacks(&rig.ok("report t"), &["Goal 1", "The whole task"]);
    rig.ok("resume t --no-goal");
    rig.ok("send t 'Take notes'");
    rig.ok("resume t");

    let after = report(&rig, "");
    assert_eq!(after["usage"]["calls"], 3);
    for field in ["objective", "receipt", "changes", "spend", "spend_by_agent", "time"] {
        assert_eq!(after[field], before[field], "{field}");
    }
    assert_has(&rig.ok("report t"), &["Goal 1 of 1, achieved", "The whole task", "3 calls"]);
}

#[test]
fn a_goal_whose_terms_change_is_still_one_goal() {
    let rig = Rig::new(lead([item("ladder", "done").and(claim()), goal_verify("blocked", "No wood.")]));
    rig.run(EASY).exits(0);
    rig.baton("resume t --check false").exits(3);
    let reopened = report(&rig, "");
    assert_eq!(reopened["receipt"], Value::Null);
    assert_eq!(reopened["reported_goal"]["end"], "unfinished");
    assert_eq!(reopened["other_goals"], json!([]));
    assert_eq!(each(&reopened["checklist"], "id"), ["ladder"]);
    assert_eq!(reopened["spend_by_agent"], reopened["usage_by_agent"]);
}

#[test]
fn a_task_with_no_goal_is_reported_whole() {
    let rig = Rig::new(lead([delegate(&["east: count"]), say("Two trees.")]).part("east", [reply("Two.")]));
    rig.run("--no-goal").exits(0);
    let whole = report(&rig, "");
    assert_eq!(whole["reported_goal"], Value::Null);
    assert_eq!(whole["spend_by_agent"], whole["usage_by_agent"]);
    assert_has(&rig.ok("report t"), &["The task has no goal", "Two trees.", "| worker | 1 |"]);
}

#[test]
fn the_advice_for_a_spent_limit_can_be_typed_as_it_stands() {
    let rig = Rig::new(lead([write("ladder.txt", "up\n").and(goal_verify("continue", "More.")), claim()]));
    let printed = rig.run(&format!("{EASY} -c limits.rounds=1")).exits(3);
    let advice = "resume t -c limits.rounds=2";
    assert_has(&printed.stderr, &[advice]);
    assert_has(&rig.ok("report t"), &[advice]);
    rig.ok(advice);
}

#[test]
fn a_log_of_format_1_gives_the_same_figures_as_its_state() {
    let rig = Rig::new(lead([]));
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.tar.gz");
    rig.shell(&format!("mkdir {0}/tasks && tar -xzf {fixture} -C {0}/tasks", rig.home.display()));
    let old = report(&rig, "");
    assert_eq!(old["reported_goal"]["number"], 1);
    assert_eq!(old["spend_by_agent"], old["usage_by_agent"]);
    assert_eq!(each(&old["checklist"], "id"), ["hut"]);
}
