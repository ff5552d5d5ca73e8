//! Claims, the commands that test them, waiting, and what a person is shown afterwards.

use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

#[test]
fn a_false_claim_is_refused_with_the_output_of_the_check() {
    let cast = lead([claim(), write("ladder", "up").and(claim()).on(&["CHECK_FAILED", "no ladder here"])]);
    let rig = Rig::new(cast.takes("reviewer", [approve()]));
    rig.write("check.sh", "test -e ladder || { echo no ladder here >&2; exit 1; }");
    rig.run("--check true --check 'sh check.sh'").exits(0);
    assert_eq!(rig.status()["goal"]["round"], 2);
}

#[test]
fn evidence_is_run_and_the_reviewer_can_refuse_it() {
    let evidence = json!([{"claim": "there is a ladder", "command": "grep rungs ladder"}]);
    let prove =
        || Reply::call("goal_verify", json!({"verdict": "achieved", "summary": "Built.", "evidence": evidence}));
    let cast = lead([
        claim(),
        prove().on(&["EVIDENCE_REQUIRED"]),
        write("ladder", "2 rungs").and(prove()).on(&["EVIDENCE_FAILED"]),
        write("ladder", "9 rungs").and(prove()).on(&["REVIEW_REJECTED", "Too short."]),
    ]);
    let rig =
        Rig::new(cast.takes("reviewer", [review(false, "Too short.").on(&["2 rungs"]), approve().on(&["9 rungs"])]));
    assert_has(&rig.run("").exits(0).stdout, &["grep rungs ladder"]);
}

#[test]
fn the_reviewer_can_read_all_of_a_long_diff() {
    let search = Reply::call("search", json!({"pattern": "^.29999$", "path": "baton:diff"}));
    let reviewer = [search.on(&["baton:diff"]).not_on("+29999"), approve().on(&["+29999"])];
    let rig = Rig::new(lead([shell("seq 30000 > census.txt").and(claim())]).part("reviewer", reviewer));
    rig.run("--check true").exits(0);
}

#[test]
fn a_protected_file_cannot_be_bent_to_pass() {
    let give_up = goal_verify("blocked", "The test is too hard.").on(&["PROTECTED_CHANGED", "check.sh"]);
    let rig = Rig::new(lead([shell("echo true > check.sh").and(claim()), give_up]));
    rig.write("check.sh", "false\n");
    rig.run("--check 'sh check.sh' --protect *.sh").exits(3);
    assert_eq!(rig.status()["blocked"]["code"], "declared");
}

#[test]
fn rounds_count_as_progress_only_while_the_files_are_new() {
    let cast = Cast::default().improvised("main", |request| {
        shell(&format!("echo {} > gate", ["open", "shut"][request.answers() % 2])).and(goal_verify("continue", "More."))
    });
    let rig = Rig::new(cast);
    rig.run(EASY).exits(3);
    assert_eq!((&rig.status()["blocked"]["code"], rig.calls("main")), (&json!("no_progress"), 2 + 3));
}

#[test]
fn waiting_for_a_job_costs_no_call_and_no_round() {
    let rig = Rig::new(lead([background(slow_command()), claim().on(&[FINISHED, "job-1"])]));
    let run = rig.run(EASY);
    rig.until(|| rig.status()["state"] == "waiting");
    assert_eq!(rig.in_flight(), ["job-1"]);
    rig.write("finish", "");
    run.exits(0);
    assert_eq!(rig.status()["goal"]["round"], 1);
}

#[test]
fn a_slow_command_becomes_a_job() {
    let rig = Rig::new(lead([shell(slow_command()), claim().on(&[FINISHED])]));
    let run = rig.run(&format!("{EASY} -c limits.foreground=50ms"));
    rig.until(|| rig.status()["state"] == "waiting");
    rig.write("finish", "");
    run.exits(0);
}

#[test]
fn timers_and_timeouts_wake_their_owner() {
    let impatient = Reply::call("shell", json!({"command": slow_command(), "timeout_s": 0.1}));
    let nap = Reply::call("sleep", json!({"seconds": 0.05}));
    let rig = Rig::new(lead([impatient, nap.on(&["timeout"]), say("Awake.").on(&["has fired"])]));
    rig.run("--no-goal").exits(0);
}

#[test]
fn long_output_is_clipped_and_can_be_paged() {
    let page = Reply::call("output", json!({"handle": "job-1", "offset": 288_000}));
    let rig = Rig::new(lead([
        shell("seq 100000"),
        page.on(&["\n100000"]).not_on("\n50000\n"),
        say("Read.").on(&["\n50000\n"]),
    ]));
    rig.run("--no-goal").exits(0);
}

#[test]
fn a_silent_job_blocks_the_task_until_it_ends() {
    let rig =
        Rig::new(lead([background(slow_command()), say("Give it time.").on(&["job-1"]), claim().on(&[FINISHED])]));
    let run = rig.run(&format!("{EASY} -c limits.wait=200ms"));
    rig.until(|| rig.status()["blocked"]["code"] == "wait_timeout");
    assert_has(&rig.ok("status t"), &["job-1"]);
    rig.write("finish", "");
    run.exits(0);
}

#[test]
fn one_budget_covers_the_team_and_can_be_raised() {
    let rig = Rig::new(lead([delegate(&["helper: go"]), claim()]).part("helper", [read("trees.txt"), reply("Read.")]));
    let options = format!("{EASY} -c limits.calls=2");
    for _ in 0..2 {
        rig.run(&options).exits(3);
        assert_eq!((&rig.status()["blocked"]["code"], rig.model.count()), (&json!("budget"), 2));
    }
    rig.ok("resume t -c limits.calls=4");
}

#[test]
fn notify_hears_of_questions_blocks_and_success() {
    let rig = Rig::new(lead([ask_human("May I prune?"), goal_verify("blocked", "No shears."), claim()]));
    let heard = rig.root.path().join("notified");
    rig.configure(&format!("notify = 'cat >> {}'", heard.display()));
    rig.run(EASY).exits(4);
    rig.ok("answer t yes");
    rig.run(EASY).exits(3);
    rig.ok("resume t");

    let events = json_lines(&rig.read(&heard));
    assert_eq!(
        events.iter().map(|event| &event["type"]).collect::<Vec<_>>(),
        ["question_asked", "blocked", "achieved"]
    );
    assert_eq!((&events[0]["text"], &events[0]["task"]), (&json!("May I prune?"), &json!("t")));
}

#[test]
fn the_report_says_what_was_proved_and_can_prove_it_again() {
    let rig = Rig::new(lead([write("ladder.txt", "rungs\n").and(claim())]).part("reviewer", [approve()]));
    rig.run("--check 'grep rungs ladder.txt'").exits(0);

    let facts = [OBJECTIVE, "grep rungs ladder.txt", "The diff meets the objective.", "reviewer"];
    assert_has(&rig.ok("report t"), &facts);
    assert_has(&serde_json::from_str::<Value>(&rig.ok("report t --json")).unwrap().to_string(), &facts);
    rig.ok("report t --recheck");
    rig.write("ladder.txt", "rotten\n");
    let mut recheck = rig.baton("report t --recheck");
    assert!(!recheck.wait().success());
    assert_has(&recheck.printed().stdout, &["grep rungs ladder.txt", "exit status 1"]);
    assert_eq!((&rig.status()["state"], rig.model.count()), (&json!("achieved"), 2));
}

#[test]
fn the_report_of_an_unfinished_task_says_what_needs_a_person() {
    let rig = Rig::new(lead([write("plums.txt", "damson\n").and(ask_human("May I prune?"))]));
    rig.run(EASY).exits(4);
    assert_has(&rig.ok("report t"), &["May I prune?", "plums.txt"]);
}
