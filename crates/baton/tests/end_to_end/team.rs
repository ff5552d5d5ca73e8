//! Several dialogs at once, with real files between them.

use crate::rig::Rig;
use crate::words::*;

#[test]
fn a_hundred_callees_cost_the_caller_two_calls() {
    let tasks: Vec<String> = (0..100).map(|row| format!("picker: row {row};")).collect();
    let cast = lead([delegate(&tasks), say("All picked.")]).improvised("picker", |request| {
        let row = request.heard().split_once("picker: row ").unwrap().1.split(';').next().unwrap().to_string();
        reply(&format!("Basket {row} is full."))
    });
    let rig = Rig::new(cast);
    rig.run("--no-goal").exits(0);

    assert_eq!((rig.calls("main"), rig.calls("picker")), (2, 100));
    let heard = rig.heard_by("main");
    assert!((0..100).all(|row| heard.matches(&format!("Basket {row} is full.")).count() == 1));
}

#[test]
fn callees_run_side_by_side_up_to_the_limit() {
    let gate = Gate::default();
    let cast = lead([delegate(&["picker: go"; 5]), say("Done.")]).part("picker", [reply("Full.").behind(&gate)]);
    let rig = Rig::new(cast);
    let run = rig.run("--no-goal -c limits.parallel=3");
    rig.until(|| rig.calls("picker") == 3);

    let status = rig.status();
    let states: Vec<_> = status["dialogs"].as_array().unwrap().iter().map(|dialog| &dialog["state"]).collect();
    assert_eq!(states, ["idle", "running", "running", "running", "queued", "queued"]);
    assert_eq!(rig.calls("picker"), 3);
    gate.open();
    run.exits(0);
}

#[test]
fn status_shows_a_partial_batch_that_wakes_nobody() {
    let gate = Gate::default();
    let cast = lead([delegate(&["quick: go", "slow: count the crates"]), say("Done.").on(&["Early.", "Late."])])
        .part("quick", [reply("Early.")])
        .part("slow", [reply("Late.").behind(&gate)]);
    let rig = Rig::new(cast);
    let run = rig.run("--no-goal");
    rig.until(|| rig.in_flight() == ["call-2"]);
    assert_has(&rig.ok("status t"), &["count the crates"]);
    gate.open();
    run.exits(0);
}

#[test]
fn questions_go_up_and_results_come_back_through_one_slot() {
    let cast = lead([
        delegate(&["foreman: hire"]),
        reply("The east row.").on(&["Which row?"]),
        say("Done.").on(&["East is picked."]),
    ])
    .part(
        "foreman",
        [
            ask_back("Which row?"),
            delegate(&["picker: east"]).on(&["The east row."]),
            reply("East is picked.").on(&["Plain words."]),
        ],
    )
    .part("picker", [background("echo ripe-$((2 + 2))"), say("Plain words.").on(&["ripe-4"])]);
    let rig = Rig::new(cast);
    rig.run("--no-goal -c limits.parallel=1").exits(0);
    assert_eq!(rig.model.count(), 8);
}

#[test]
fn a_callee_that_fails_holds_up_nobody() {
    let cast = lead([delegate(&["sound: go", "doomed: go"]), say("Done.").on(&["Fine.", "no such parameter"])])
        .part("sound", [reply("Fine.")])
        .part("doomed", [Reply::fault(400, "invalid_request_error", "no such parameter")]);
    Rig::new(cast).run("--no-goal").exits(0);
}

#[test]
fn a_thread_remembers_and_a_fresh_look_does_not() {
    let thread =
        |task| Reply::call("delegate", json!({"tasks": [{"agent": "worker", "task": task, "thread": "rows"}]}));
    let cast = lead([
        Reply::call("taskdoc", json!({"section": "constraints", "text": "Spare the saplings."}))
            .and(thread("keeper: count")),
        thread("And again").on(&["Twelve."]),
        Reply::call("fresh_look", json!({"question": "doubter: is twelve many?"})).on(&["Still twelve."]),
        say("Done.").on(&["Not very."]),
    ]);
    let keeper = [reply("Twelve.").on(&["Spare the saplings."]), reply("Still twelve.").on(&["And again"])];
    let rig = Rig::new(cast.part("keeper", keeper).part("doubter", [say("Not very.").not_on("saplings")]));
    rig.run("--no-goal").exits(0);
    assert!(rig.requests("doubter")[0].tools.is_empty());
}

#[test]
fn isolated_work_is_merged_unless_it_conflicts() {
    let (first, second) = (Gate::default(), Gate::default());
    let cast = lead([isolate("early: go").and(isolate("late: go")), say("Done.").on(&["trees.txt", "Late is done."])])
        .part("early", [shell("cp draft.txt trees.txt; touch early.txt"), reply("Early is done.").behind(&first)])
        .part(
            "late",
            [
                shell("echo fig > trees.txt; touch late.txt"),
                reply("Late is done.").behind(&second),
                reply("I leave it.").on(&["conflict"]),
            ],
        );
    let rig = Rig::new(cast);
    rig.write("draft.txt", "never committed\n");
    let run = rig.run("--no-goal");
    rig.until(|| rig.calls("early") == 2 && rig.calls("late") == 2);
    assert_eq!(rig.read("trees.txt"), "apple\npear\n");

    first.open();
    rig.until(|| rig.in_flight() == ["call-2"]);
    second.open();
    run.exits(0);
    assert_eq!(rig.read("trees.txt"), "never committed\n");
    assert!(rig.has("early.txt") && !rig.has("late.txt"));
}

#[test]
fn an_agent_has_its_own_model_prompt_and_tools() {
    let cast = lead([assign("botanist", "botanist: name the trees"), say("Done.")]).part(
        "botanist",
        [shell("touch escaped").and(read("trees.txt")), reply("Two kinds.").on(&["no tool", "apple"])],
    );
    let rig = Rig::new(cast);
    let file = "---\ndescription: Knows every tree.\nmodel: on-anthropic/second\ntools: [read]\n---\nSpeak Latin.\n";
    rig.write(".baton/agents/botanist.md", file);
    rig.run("--no-goal").exits(0);

    let (main, botanist) = (&rig.requests("main")[0], &rig.requests("botanist")[0]);
    assert_eq!((main.api, main.model.as_str()), (Api::Chat, "first"));
    assert_eq!((botanist.api, botanist.model.as_str()), (Api::Anthropic, "second"));
    assert_has(&main.system, &["Knows every tree."]);
    assert_has(&botanist.system, &["Speak Latin."]);
    assert!(botanist.offers("read") && !botanist.offers("shell") && !rig.has("escaped"));
}
