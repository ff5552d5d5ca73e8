//! What a task keeps when it changes hands.

use std::time::Duration;

use rustix::process::Signal;

use crate::rig::{Rig, until};
use crate::words::*;

/// Notes its process id in `$OUTSIDE/NAME`, and runs until `$OUTSIDE/finish` exists or its test is over.
fn slow(name: &str) -> String {
    format!(r#"echo $$ >> "$OUTSIDE/{name}"; while [ ! -e "$OUTSIDE/finish" -a -d "$OUTSIDE" ]; do sleep 0.1; done"#)
}

fn is_running(rig: &Rig, name: &str) -> bool {
    rig.shell(&format!("if kill -0 $(cat outside/{name}); then echo yes; fi")) == "yes\n"
}

#[test]
#[ignore = "needs temporal"]
fn a_lost_machine_costs_its_latest_steps_but_not_their_price() {
    let is_lost = |request: &baton_scripted::Request| request.heard().contains("later steps than you remember");
    let script = move |request: &baton_scripted::Request| match (request.answers(), is_lost(request)) {
        (0, _) => write("early", "kept\n").costing(0.5),
        (1, _) => background(&slow("job")).costing(1.0),
        (2, false) => write("late", "undone\n").on(&["Go on"]).costing(2.0),
        (3, false) => say("Thinking.").stalled(),
        (2, true) => claim().on(&["outcome lost"]).costing(4.0),
        _ => Reply::off_script("one call too many"),
    };
    let rig = Rig::around(baton_scripted::Server::recording(script).unwrap());
    let mut one = rig.worker("one", "");
    rig.submit(&["wick"], EASY);
    rig.reaches("waiting");
    rig.ok("send night.wick 'Go on'");
    until("the fourth request", || rig.model.count() == 4);
    one.process.kill();
    let _two = rig.worker("two", "");
    assert_eq!(rig.reaches("achieved")["usage"]["cost_micros"], 7_500_000);
    assert_eq!(rig.git("ls-tree --name-only baton/night/wick"), "early\ntrees.txt\n");
    assert_has(&rig.model.requests().last().unwrap().heard(), &["Go on"]);
    assert_eq!(rig.shell("wc -l < outside/job").trim(), "1");

    assert!(is_running(&rig, "job"));
    one.process.start_again();
    until("the end of what the killed worker left", || !is_running(&rig, "job"));
}

#[test]
#[ignore = "needs temporal"]
fn a_callee_keeps_its_own_checkout_and_the_work_gets_its_pull_request() {
    let work = shell("echo new > dug; rm trees.txt; mkdir trees.txt; echo plum > trees.txt/a; ln -s dug link");
    let callee = [
        work,
        background(&slow("job")),
        shell("cat dug link seed").on(&["may have run"]),
        reply("Dug.").on(&["new\nnew\nsown"]),
    ];
    let main = [write("seed", "sown\n"), isolate("digger: go"), claim().on(&["Dug."])];
    let rig = Rig::new(lead(main).part("digger", callee));
    let mut one = rig.worker("one", "");
    rig.submit(&["wick"], &format!("{EASY} --pr -c 'pull_request=echo https://forge.example/$BATON_BASE'"));
    rig.shows("the callee's wait", |task| task["state"] == "waiting" && task["usage"]["calls"] == 4);
    one.process.kill();
    let _two = rig.worker("two", "");
    assert_eq!(rig.reaches("achieved")["delivery"]["pull_request"], "https://forge.example/main");
    assert_eq!(rig.git("ls-tree -r --name-only baton/night/wick"), "dug\nlink\nseed\ntrees.txt/a\n");
}

#[test]
#[ignore = "needs temporal"]
fn sigterm_repeats_neither_an_answer_nor_a_command() {
    let gate = Gate::default();
    let first = shell(r#"sleep 2; echo once >> "$OUTSIDE/ran"; echo hay > made; echo slow-$((6 * 7))"#).behind(&gate);
    let rig = Rig::new(lead([first, claim().on(&[FINISHED]).not_on("later steps")]));
    let mut one = rig.worker("one", "");
    rig.submit(&["wick"], EASY);
    until("the first request", || rig.model.count() == 1);
    one.process.signal(Signal::TERM);
    until("the notice", || rig.shell("cat one.log").contains("Handing over"));
    gate.open();
    assert!(one.process.child.wait().unwrap().success());
    assert_eq!((rig.model.count(), &rig.tasks()[0]["state"]), (1, &json!("queued")));
    let _two = rig.worker("two", "");
    rig.reaches("achieved");
    assert_eq!(rig.shell("cat outside/ran") + &rig.git("show baton/night/wick:made"), "once\nhay\n");
    assert_eq!(rig.model.count(), 2);
}

#[test]
#[ignore = "needs temporal"]
fn a_verification_that_cannot_finish_begins_again_and_blames_nobody() {
    let again = claim().not_on("trees.txt").not_on("failed");
    let rig = Rig::new(lead([write("made", "hay\n").and(claim()), again]));
    let mut one = rig.worker("one", "--grace 1s");
    rig.submit(&["wick"], &format!("--no-review --protect trees.txt --check '{}'", slow("check")));
    until("the check", || rig.path("outside/check").exists());
    one.process.signal(Signal::TERM);
    one.process.child.wait().unwrap();
    assert!(!is_running(&rig, "check"));
    rig.shell("touch outside/finish");
    let _two = rig.worker("two", "");
    rig.reaches("achieved");
}

#[test]
#[ignore = "needs temporal and weed"]
fn a_worker_that_is_cut_off_ends_its_commands_and_acts_on_no_answer() {
    let gate = Gate::default();
    let late = shell(r#"touch "$OUTSIDE/late""#).behind(&gate);
    let script = move |request: &baton_scripted::Request| match request.answers() {
        0 => background(&slow("job")),
        _ if request.heard().contains("outcome lost") => claim(),
        _ => late.clone(),
    };
    let rig = Rig::around(baton_scripted::Server::recording(script).unwrap()).with_s3();
    let one = rig.worker("one", "");
    rig.submit(&["wick"], EASY);
    rig.reaches("waiting");
    rig.ok("send night.wick 'Go on'");
    until("the second request", || rig.model.count() == 2);
    one.network.set_cut(true);
    gate.open();
    let _two = rig.worker("two", "");
    until("the end of its job", || !is_running(&rig, "job"));
    rig.reaches("achieved");
    one.network.set_cut(false);
    std::thread::sleep(Duration::from_secs(2));
    assert!(!rig.path("outside/late").exists());
    assert_eq!((rig.model.count(), &rig.tasks()[0]["state"]), (3, &json!("achieved")));
}
