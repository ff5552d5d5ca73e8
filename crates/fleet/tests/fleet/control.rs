//! What a person does with a fleet.

use baton_kernel::{Event, TaskState};
use baton_scripted::{Request, Server};

use crate::rig::{Rig, name_in, until};
use crate::servers::S3_KEYS;
use crate::words::*;

#[test]
#[ignore = "needs temporal"]
fn a_task_that_asks_or_sleeps_holds_no_worker() {
    let script = |request: &Request| match (name_in(request).as_str(), request.answers()) {
        ("asker", 0) => ask_human("Which colour?"),
        ("asker", _) => claim().on(&["teal"]),
        ("sleeper", 0) => Reply::call("sleep", json!({"seconds": 40})),
        _ => claim(),
    };
    let rig = Rig::around(Server::recording(script).unwrap());
    rig.submit(&["asker", "sleeper"], EASY);
    assert!(rig.tasks().iter().all(|task| task["state"] == "queued"));
    let _one = rig.worker("one", "--jobs 1");
    for state in ["asking", "waiting"] {
        rig.shows(state, |task| task["state"] == state && task["worker"].is_null());
    }
    assert_has(&rig.ok("status"), &["Which colour?", "baton-fleet answer night.asker"]);
    assert_eq!(rig.run("answer night.sleeper teal").0, 2);
    assert_eq!(rig.fetch("night.sleeper").status("night.sleeper").unwrap().status.state, TaskState::Stopped);
    rig.ok("answer night.asker teal");
    until("both", || rig.tasks().iter().all(|task| task["state"] == "achieved"));
    assert_eq!(rig.model.count(), 4);

    let queue = rig.shell("cat store/fleet").replace('"', "");
    let history = rig.ask_temporal(&format!("workflow show --detailed --workflow-id {queue}/night.asker")).unwrap();
    assert_has(&history, &["night.asker", "until_woken"]);
    assert_lacks(&history, &["orchard", "colour", "teal", "origin.git"]);
}

#[test]
#[ignore = "needs temporal"]
fn a_plan_a_pause_a_stop_and_a_second_goal() {
    let pay_attention = shell(r#"env; cat "$OUTSIDE/../store/fleet""#);
    let rig = Rig::new(lead([
        shell("touch draft").and(ask_human("Plant a fig.")),
        pay_attention.and(write("fig", "1\n")).on(&["approved"]),
        Reply::call("sleep", json!({"seconds": 3000}))
            .on(&["OUTSIDE="])
            .not_on(S3_KEYS[1].1)
            .not_on("TEMPORAL_")
            .not_on("\"baton-"),
        Reply::call("cancel", json!({"handle": "timer-1"})).and(claim()),
        write("fig", "2\n").and(claim()).on(&["another"]),
        write("fig", "3\n").and(claim()).on(&["third"]),
    ]));
    let _one = rig.worker("one", "");
    rig.submit(&["wick"], &format!("{EASY} --plan"));
    rig.reaches("asking");
    rig.ok("approve night.wick");
    rig.reaches("waiting");
    for (verb, state) in [
        ("pause night", "paused"),
        ("stop night.wick", "stopped"),
        ("resume night", "waiting"),
        ("send night.wick Now", "achieved"),
    ] {
        rig.ok(verb);
        rig.reaches(state);
    }
    let first = rig.git("rev-parse baton/night/wick");
    rig.ok("resume night.wick --no-review --objective 'Plant another'");
    rig.shows("a second commit", |task| task["state"] == "achieved" && task["delivery"]["commit"] != first.trim());
    assert_eq!(rig.git("rev-parse baton/night/wick^"), first);
    assert_eq!(rig.git("ls-tree --name-only baton/night/wick"), "fig\ntrees.txt\n");
    let report = serde_json::to_string(&rig.fetch("night.wick").report_of("night.wick", None).unwrap()).unwrap();
    assert_has(&report, &["Plant another", "\"fig\""]);

    rig.git("branch -f baton/night/wick main");
    rig.ok("resume night.wick --no-review --objective 'Plant a third'");
    assert_has(&rig.reaches("blocked")["trouble"].to_string(), &["cannot be pushed"]);
    assert_eq!(rig.git("rev-parse baton/night/wick"), rig.git("rev-parse main"));
}

#[test]
#[ignore = "needs temporal"]
fn one_budget_covers_the_tasks_of_all_workers() {
    let script = |request: &Request| match request.answers() {
        step @ 0..4 => write(&format!("row-{step}"), "dug").costing(1.0),
        _ => claim().costing(1.0),
    };
    let (rig, names) = (Rig::around(Server::recording(script).unwrap()), ["a", "b", "c", "d"]);
    let _workers = ["one", "two"].map(|name| rig.worker(name, "--jobs 1"));
    rig.submit(&names, &format!("{EASY} --budget 6"));
    until("the blocks", || rig.tasks().iter().all(|task| task["state"] == "blocked"));
    // Each of two workers may be two answers behind the other.
    assert!((6..=10).contains(&rig.model.count()), "{}", rig.model.count());
    rig.submit(&names, &format!("{EASY} --budget 100"));
    until("all", || rig.tasks().iter().all(|task| task["state"] == "achieved"));
    assert_eq!(rig.model.count(), 20);
}

#[test]
#[ignore = "needs temporal"]
fn what_no_worker_can_run_is_blocked_until_it_is_mended() {
    let rig = Rig::new(lead([claim()]));
    let (status, printed) = rig.run(&rig.submission(&["wick"], EASY).replace("origin.git", "nowhere.git"));
    assert_eq!((status, printed.lines().count(), rig.tasks().len()), (2, 1, 0), "{printed}");
    rig.submit(&["wick"], "--check no-such-program");
    rig.shell("mv origin.git away.git");
    let _one = rig.worker("one", "");
    assert_has(&rig.reaches("blocked")["trouble"].to_string(), &["cannot be cloned"]);
    rig.shell("mv away.git origin.git");
    rig.ok("resume night.wick");
    rig.shows("the next trouble", |task| task["state"] == "blocked" && task["trouble"].to_string().contains("no-such"));
    rig.submit(&["wick"], EASY);
    rig.reaches("achieved");
    assert_has(&rig.run(&rig.submission(&["wick"], "--check false")).1, &["has another"]);
    assert!(rig.events("night.wick").iter().any(|event| matches!(event, Event::Achieved { .. })));
}
