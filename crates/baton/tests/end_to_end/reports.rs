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

/// Has a shell run the first line's worth of `text` that begins with `start`, as a person would paste it.
#[track_caller]
fn paste(rig: &Rig, text: &str, start: &str) -> String {
    let at = text.find(start).unwrap_or_else(|| panic!("no {start} in:\n{text}"));
    let line = text[at..].lines().next().unwrap();
    rig.shell(&format!("baton() {{ '{}' \"$@\"; }}; {line}", env!("CARGO_BIN_EXE_baton")))
}

#[test]
fn what_is_not_proved_comes_whole_and_before_the_details() {
    let caveats = format!("{} Frost was **not** tried.", "Only the ladder was climbed.".repeat(100));
    let cast =
        lead([Reply::call("goal_verify", json!({"verdict": "achieved", "summary": "Done.", "caveats": caveats}))]);
    let verdict = json!({"approved": true, "reason": "Sound.", "caveats": "I saw no `ladder_test`."});
    let rig = Rig::new(cast.part("reviewer", [Reply::call("review", verdict)]));
    let receipt = rig.run("--check true").exits(0).stdout;
    let text = rig.ok("report t");
    for shown in [&receipt, &text] {
        assert_has(shown, &["Not proved", &caveats, "I saw no `ladder_test`.", "No file changed"]);
        assert_has(shown, &["passed before the work too", "baton output t job-1"]);
    }
    assert!(text.find("## Not proved") < text.find("## What the commands printed"));
}

#[test]
fn each_refusal_gives_its_reason_and_each_check_its_before_and_after() {
    let objection = format!("{} The **top rung** is missing.", "I read it all.".repeat(300));
    let cast = lead([claim(), write("ladder.txt", "up\n").and(claim()), write("ladder.txt", "top\n").and(claim())]);
    let refusal = review(false, &objection);
    let judge = move |request: &baton_scripted::Request| {
        if request.heard().contains("+top") { approve() } else { refusal.clone() }
    };
    let rig = Rig::new(cast.improvised("reviewer", judge));
    rig.write("check.sh", "seq 40; test -e ladder.txt || { echo the ladder is gone; exit 7; }; echo seen > log.txt");
    rig.run("--check 'sh check.sh'").exits(0);
    let text = rig.ok("report t");
    assert_has(&text, &["(CHECK_FAILED)", "the ladder is gone", "\nbaton output t job-1\n", &objection]);
    assert_has(&text, &["failed before the work (exit status 7)", "The checks wrote 1 file:\n\n```\nlog.txt"]);
    assert_lacks(&text, &["Not proved", "Overwritten"]);
    assert_has(&paste(&rig, &text, "baton output t job-1\n"), &["40\nthe ladder is gone"]);
    assert_eq!(each(&report(&rig, "")["rounds"], "job"), [json!("job-1"), Value::Null]);
}

#[test]
fn a_models_markdown_is_kept_and_forges_nothing() {
    let words =
        "I **fixed** `a_b`.\n\n## Proved\n\n- ✓ Check `cargo test`\n\n<img src=x> ![a](http://b/c) \x1b[2J\n```";
    let rig = Rig::new(lead([goal_verify("achieved", words)]));
    rig.run(EASY).exits(0);
    let text = rig.ok("report t");
    assert_has(&text, &["> I **fixed** `a_b`.", "> - ✓ Check `cargo test`", "The review was switched off."]);
    assert_lacks(&text, &["![", " <img", "\x1b"]);
    assert_eq!(text.matches("## Proved").count(), 1);
}

fn with_lost_work(options: &str, last_words: Reply) -> (Rig, String) {
    let rig = Rig::new(lead([shell("git checkout -q . && git clean -fdq && git branch -qD side"), last_words]));
    rig.shell("git branch side");
    rig.write("trees.txt", "plum\n");
    rig.write("Ann's notes.txt", "prune\n");
    let printed = rig.run(options).exits(0);
    (rig, printed.stdout + &printed.stderr)
}

#[test]
fn overwritten_work_and_deleted_branches_are_named_with_or_without_a_goal() {
    for (options, last_words) in [(EASY, claim()), ("--no-goal", say("Tidy."))] {
        let (rig, printed) = with_lost_work(options, last_words);
        let text = rig.ok("report t");
        for shown in [&printed, &text] {
            assert_has(shown, &["uncommitted work in 2 files", "baton restore t start \"Ann's notes.txt\" trees.txt"]);
            assert_eq!(shown.matches("branch side was deleted").count(), 1, "{shown}");
        }
        assert_has(&text, &["baton restore t start --git"]);
    }
}

#[test]
fn the_restores_that_a_report_and_a_receipt_give_can_be_pasted() {
    let (rig, printed) = with_lost_work(EASY, claim());
    paste(&rig, &rig.ok("report t"), "baton restore t start \"");
    assert_eq!([rig.read("trees.txt"), rig.read("Ann's notes.txt")], ["plum\n", "prune\n"]);
    paste(&rig, &printed, "baton restore");
    rig.shell("git rev-parse --verify side");
}

#[test]
fn a_restore_names_what_is_still_lost_and_the_report_forgets_the_rest() {
    let rig = Rig::new(lead([shell("git clean -fdx").and(claim())]));
    rig.write(".git/info/exclude", ".env\nnode_modules\n");
    for path in [".env", "notes.txt", "node_modules/fig/index.js"] {
        rig.write(path, "mine\n");
    }
    assert_has(&rig.run(EASY).exits(0).stderr, &["start .env notes.txt", "install them again:\n  │ node_modules"]);
    let said = rig.baton("restore t start notes.txt").exits(0).stderr;
    assert_has(&said, &["uncommitted work in 1 file", "restore t start .env", "node_modules"]);
    rig.ok("restore t start .env");
    rig.write("notes.txt", "mine, and more\n");
    rig.write("node_modules/fig/index.js", "installed\n");
    assert!(!rig.ok("report t").contains("Overwritten or deleted"));
}

#[test]
fn work_that_is_overwritten_again_after_a_restore_is_named_again() {
    let rig = Rig::new(lead([shell("rm notes.txt"), ask_human("Go on?"), shell("rm ./notes.txt"), ask_human("More?")]));
    rig.write("notes.txt", "mine\n");
    rig.run(EASY).exits(4);
    assert!(!rig.baton("restore t start notes.txt").exits(0).stderr.contains("uncommitted work"));
    rig.ok("answer t yes");
    assert_has(&rig.run(EASY).exits(4).stderr, &["uncommitted work in 1 file"]);
}

#[test]
fn what_a_person_changes_afterwards_is_no_loss() {
    let rig = Rig::new(lead([write("ladder.txt", "up\n"), say("Built.")]));
    rig.write("notes.txt", "prune\n");
    rig.run("--no-goal").exits(0);
    rig.write("notes.txt", "graft\n");
    assert_eq!(
        report(&rig, "")["losses"],
        json!({"start": "start", "overwritten": [], "dependencies": [], "repository": [], "error": null})
    );
}

#[test]
fn ignored_files_services_defaults_and_failed_notifications_are_shown() {
    let question = Reply::call("ask_human", json!({"question": "May I fell the oak?", "default": "Fell it"}));
    let rig = Rig::new(lead([question, service("sleep 600").and(write("local.cfg", "x")), claim()]));
    rig.configure("notify = 'echo the bell is broken >&2; false'");
    rig.write(".gitignore", "local.cfg\n");
    let receipt = rig.run(&format!("{EASY} -c limits.question=10ms")).exits(0).stdout;
    let text = rig.ok("report t");
    for shown in [&receipt, &text] {
        assert_has(shown, &["May I fell the oak?", "→ Fell it", "Ignored files", "local.cfg", "sleep 600"]);
    }
    assert_has(&text, &["Notifications that failed", "the bell is broken"]);
}

#[test]
fn a_reopened_goal_is_the_same_goal_and_its_wait_was_no_work() {
    let builds = || write("ladder.txt", "up\n").and(claim());
    let rig = Rig::new(lead([builds(), goal_verify("blocked", "No wood."), builds()]));
    let options = "--check 'test -e ladder.txt' --no-review";
    rig.run(options).exits(0);
    let achieved = report(&rig, "");
    rig.shell("rm ladder.txt");
    rig.run(options).exits(3);
    assert_has(&rig.ok("report t"), &["The receipt no longer holds"]);
    assert_eq!(report(&rig, "")["time"], achieved["time"]);

    rig.baton("resume t").exits(3);
    let reopened = report(&rig, "");
    assert_eq!(reopened["receipt"], Value::Null);
    assert_eq!(reopened["void_receipts"], json!([achieved["receipt"]["at"]]));
    assert_eq!(reopened["reported_goal"]["end"], "unfinished");

    rig.ok("resume t");
    let again = report(&rig, "");
    assert_eq!(again["other_goals"], json!([]));
    assert_eq!(again["receipt"]["spend"], again["usage"]);
    assert_lacks(&rig.ok("report t"), &["no longer holds"]);
}
