//! Several attempts at one goal: who wins, and what becomes of the others.

use baton_scripted::Request;

use crate::backlogs::{has_checkouts, kill_until_done};
use crate::branches::commit;
use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

const TWO: &str = "--attempts 2 --model on-chat/one --model on-chat/two --branch fix --no-review";

fn by_model(script: impl Fn(&str, &Request) -> Reply + Send + Sync + 'static) -> Rig {
    Rig::new(Cast::default().improvised("main", move |request| script(&request.model, request)))
}

fn outcomes(rig: &Rig) -> Vec<Value> {
    rig.status()["members"].as_array().unwrap().iter().map(|member| member["outcome"].clone()).collect()
}

#[test]
fn the_first_that_is_verified_reaches_the_branch_and_the_rest_are_stopped() {
    let gate = Gate::default();
    let slow = gate.clone();
    let rig = by_model(move |model, request| match (model, request.answers()) {
        ("one", 0) => write("fig", "half a fig\n"),
        ("one", _) => say("Thinking.").stalled(),
        _ => write("fig", "a whole fig\n").and(claim()).behind(&slow),
    });
    let options = format!("{TWO} --check 'test -f fig'").replace("--attempts 2", "--attempts 3");
    let run = rig.run(&options);
    rig.until(|| rig.calls("main") == 5);
    gate.open();
    assert_has(&run.exits(0).stdout, &["→ fix at"]);
    assert_eq!(rig.shell("git show fix:fig; git branch --list | wc -l").replace(' ', ""), "awholefig\n2\n");
    assert_eq!(outcomes(&rig), ["stopped", "won", "stopped"]);
    rig.until(|| !has_checkouts(&rig));
    assert_has(&rig.ok("diff t.3"), &["+half a fig"]);
    assert_has(&rig.ok("report t"), &["t.2 is on the branch fix", "on-chat/one", "1 file, +1 -0", "Cost", "Time"]);
    rig.run(&options).exits(0);
    rig.ok("resume t");
    assert_eq!(rig.calls("main"), 5);
}

#[test]
fn with_no_winner_an_answer_is_enough_and_a_branch_that_was_taken_loses_nothing() {
    let rig = by_model(|model, request| match (model, request.answers()) {
        ("one", _) => goal_verify("blocked", "Too dry."),
        (_, 0) => ask_human("Which way?"),
        _ => write("fig", "fig\n").and(claim()),
    });
    rig.run(&format!("{TWO} --check true")).exits(4);
    rig.ok("answer t.2 North");
    rig.shell("git branch fix");
    assert_has(&rig.run(&format!("{TWO} --check true")).exits(3).stderr, &["a branch fix already"]);
    rig.ok("resume t --branch other");
    assert_eq!(rig.shell("git diff --name-only fix other"), "fig\n");
}

#[test]
fn finalists_are_measured_again_so_a_score_of_their_own_does_not_decide() {
    // The first scores 10 only while it is a task's own checkout that is measured.
    let lucky = r#"case "$PWD" in *finalist*) echo 70;; *) echo 10;; esac"#;
    let rig = by_model(move |model, _| write("score", if model == "one" { lucky } else { "echo 40" }).and(claim()));
    commit(&rig, "echo 'echo 100' > score");
    rig.run(&format!("{TWO} --minimize 'sh score'")).exits(0);
    assert_eq!(
        (rig.shell("git show fix:score").as_str(), outcomes(&rig)),
        ("echo 40", vec![json!("lost"), json!("won")])
    );
    assert_has(&rig.ok("report t"), &["100 → 10", "| 70 ", "| 40 "]);
    rig.until(|| !has_checkouts(&rig));
}

#[test]
fn a_finalist_that_gives_no_score_is_out() {
    let breaks = r#"case "$PWD" in *finalist*) exit 7;; *) echo 900;; esac"#;
    let rig = by_model(move |model, _| write("score", if model == "one" { breaks } else { "echo 200" }).and(claim()));
    commit(&rig, "echo 'echo 100' > score");
    rig.run(&format!("{TWO} --maximize 'sh score'")).exits(0);
    assert_eq!(rig.shell("git show fix:score"), "echo 200");
    assert_has(&rig.ok("report t"), &["the measure failed"]);
}

#[test]
fn the_finalists_wait_for_an_attempt_that_asks() {
    let rig = by_model(|model, request| match (model, request.answers()) {
        ("one", _) => write("score", "60\n").and(claim()),
        (_, 0) => ask_human("Which way?"),
        _ => write("score", "30\n").and(claim()),
    });
    commit(&rig, "echo 100 > score");
    rig.run(&format!("{TWO} --minimize 'cat score'")).exits(4);
    rig.ok("answer t.2 North");
    rig.ok("resume t");
    assert_eq!(rig.shell("git show fix:score"), "30\n");
}

#[test]
fn wrong_usage_leaves_nothing() {
    let rig = Rig::new(Cast::default());
    for (options, part) in [
        ("--attempts 2", "--branch"),
        ("--attempts 0 --branch fix", "--attempts"),
        ("--model on-chat/one --model on-chat/two", "--attempts"),
        ("--attempts 1 --branch fix --model on-chat/one --model on-chat/two", "--attempts"),
        ("--attempts 2 --branch fix --model on-chat/one --model nobody/two", "nobody"),
        ("--attempts 2 --minimize 'echo 12 ms'", "12 ms"),
    ] {
        assert_has(&rig.run(options).exits(2).stderr, &[part]);
        assert_eq!((rig.status(), rig.task_names().len()), (Value::Null, 0));
    }
}

#[test]
fn kills_give_one_winner_and_one_commit() {
    for options in ["--check true", "--minimize 'cat score' --samples 1"] {
        let rig = by_model(|model, _| write("score", if model == "one" { "60\n" } else { "30\n" }).and(claim()));
        commit(&rig, "echo 100 > score");
        assert!(kill_until_done(&rig, &format!("run '{OBJECTIVE}' --id t {TWO} {options}")) > 3);
        assert_eq!(outcomes(&rig).iter().filter(|outcome| *outcome == "won").count(), 1);
        assert_eq!(rig.shell("git reflog fix").lines().count(), 1);
        assert!(options.starts_with("--check") || rig.shell("git show fix:score") == "30\n");
        rig.until(|| !has_checkouts(&rig));
    }
}
