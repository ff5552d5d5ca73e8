//! The page, used as a person uses it.

mod groups;
mod still;
mod usable;

use crate::chromium::Chromium;
use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

const CONTROL_ENTER: &str = "\u{E009}\u{E007}";

#[test]
#[ignore = "needs Chromium"]
fn a_person_steers_a_task_from_start_to_report() {
    let cast = lead([
        background(&format!("echo warming-$((2 * 4)); {}", slow_command())),
        ask_human("Which **rootstock**?").on(&["Plant quinces too"]),
        edit("trees.txt", "pear", "quince").on(&["Quince A"]),
        say("Grafted. <img src=x onerror=\"document.title='ran'\"> [More](javascript:void(0))"),
        claim().on(&[FINISHED]),
    ]);
    let rig = Rig::new(cast.part("reviewer", [approve()]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.open(&server.url);
    page.sees("main", "No tasks yet");
    page.write("body", "n");
    page.write("[name=objective]", OBJECTIVE);
    page.write("[name=checks]", "grep quince trees.txt");
    page.write("[name=id]", "t");
    page.write("[name='limits.calls']", "40");
    page.click("#start button");

    page.sees("#goal", "Waiting on job-1");
    page.sees("#goal", "1 of 40");
    page.click(".awaited a");
    page.sees(".output", "warming-8");
    page.click(".lane");
    page.write("#pane textarea", &format!("Plant quinces too{CONTROL_ENTER}"));
    page.sees("#state", "asking");
    page.click("[href='/inbox']");
    page.sees("h1", "Inbox");
    page.write(".need textarea", "Quince A");
    page.click(".need button");
    page.sees("main", "Nothing needs you");
    page.click(".recent a");
    page.sees(".transcript", "Grafted. <img");
    page.sees(".diff .added", "quince");
    assert_eq!(page.evaluate("document.querySelectorAll('.transcript img, [href^=javascript]').length"), 0);

    page.write("#pane textarea", "half a thought");
    page.click("#pause button");
    page.sees("#state", "paused");
    page.click("#resume button");
    page.sees("#state", "waiting");

    server.process.crash();
    page.sees("#offline", "Reconnecting");
    let _server = rig.serve_on(server.port);
    rig.until(|| page.evaluate("document.querySelector('#offline').hidden") == true);
    assert_eq!(page.evaluate("document.querySelector('#pane textarea').value"), "half a thought");
    rig.write("finish", "");
    page.sees("#state", "achieved");

    page.click(".proved");
    page.sees("#receipt", "The diff meets the objective.");
    page.sees("#changes .added", "quince");
    page.click("#receipt button");
    page.sees(".recheck", "still holds");
    assert_eq!(rig.read("started"), "once\n");
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_token_stays_out_of_the_address_and_of_cookies() {
    let rig = Rig::new(lead([]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.open(&server.origin);
    page.sees("#locked", "needs its token");
    page.open(&server.url);
    page.sees("main", "No tasks yet");
    assert_eq!(page.evaluate("location.search + document.cookie"), "");
    page.open(&format!("{}/inbox?token=stale", server.origin));
    page.sees("main", "Nothing needs you");

    drop(server.process);
    let other_home = Rig::new(lead([]));
    let _stranger = other_home.serve_on(server.port);
    page.sees("#locked", "needs its token");
}

#[test]
#[ignore = "needs Chromium"]
fn it_works_by_keyboard_and_fits_a_phone() {
    let cast = lead([delegate(&["helper: look at the very long rows of trees behind the old barn"]), claim()]);
    let rig = Rig::new(cast.part("helper", [reply(&"unbroken".repeat(40))]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    server.until_state("t", "achieved");
    page.open(&server.url);
    page.sees(".row", OBJECTIVE);
    page.write("body", "j");
    page.write(":focus", "\u{E007}");
    page.sees("#pane h2", "Lead");
    page.write("body", "j");
    page.sees("#pane h2", "helper");
    page.resize(375, 700);
    for (key, selector, text) in
        [("t", "#pane h2", "Lead"), ("r", "#receipt", "true"), ("g", ".row", OBJECTIVE), ("n", "h1", "New")]
    {
        page.write("body", key);
        page.sees(selector, text);
        assert_eq!(page.evaluate("document.documentElement.scrollWidth"), 375, "after {key}");
    }
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn each_goal_has_a_report_of_its_own() {
    let cast = lead([
        delegate(&["east: count the trees"]),
        claim(),
        write("ladder.txt", "rungs\n").and(claim()),
        write("fence.txt", "posts\n").and(claim()),
    ]);
    let rig = Rig::new(cast.part("east", [reply("Two trees.")]).part("reviewer", [approve()]));
    rig.run("--check 'test -e ladder.txt' --no-review").exits(0);
    rig.ok("resume t --objective 'Build a fence'");
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/tasks/t");
    for text in ["Result from", "Two trees.", "was refused. CHECK_FAILED"] {
        page.sees(".transcript", text);
    }

    page.write("body", "r");
    page.sees("#scope", "Goal 2 of 2");
    page.sees("#changes", "posts");
    assert_eq!(page.evaluate("document.querySelectorAll('#changes .item').length"), 1);
    page.click("#goals a");
    page.sees("#scope", OBJECTIVE);
    page.sees("#changes", "rungs");
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_block_offers_to_cancel_only_the_silent_job() {
    let chatty = r#"while [ -d "$PWD" ]; do echo digging; sleep 0.05; done"#;
    let start = background(slow_command()).and(background(chatty));
    let rig = Rig::new(
        Cast::default().improvised(
            "main",
            move |request| {
                if request.answers() == 0 { start.clone() } else { say("Waiting.") }
            },
        ),
    );
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.post("tasks", json!({"id": "t", "objective": OBJECTIVE, "limits": {"wait": "2s"}}));
    page.visit(&server, "/inbox");
    page.sees(".need button", "Cancel job-1");
    assert_eq!(page.evaluate("document.querySelectorAll('.need button').length"), 1);
}
