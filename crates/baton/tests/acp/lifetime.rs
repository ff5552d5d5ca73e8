//! Starting, cancelling, leaving and loading conversations.

use crate::editor::{Editor, complaint};
use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

fn runs_slow_command(rig: &Rig) -> bool {
    rig.processes().iter().any(|process| process.contains("echo once"))
}

#[test]
fn a_missing_key_or_bad_configuration_is_an_error_that_says_so() {
    let rig = Rig::new(lead([]));
    let mut editor = Editor::connect(&rig, rig.command("acp").env_remove("TEST_KEY"));
    assert_has(&complaint(&editor.start(json!([]))), &["TEST_KEY"]);
    rig.configure("colour = 'green'");
    assert_has(&complaint(&editor.start(json!([]))), &["config.toml", "colour"]);
    assert!(rig.task_names().is_empty());
    editor.quit();
}

#[test]
fn cancelling_stops_the_whole_team_and_the_next_prompt_carries_on() {
    let main =
        [delegate(&["east: go"]).and(background(slow_command())), say("Noted.").on(&["Skip the build"]), say("Done.")];
    let gate = Gate::default();
    let cast = lead(main).takes("east", [say("Thinking").stalled(), reply("Went.").behind(&gate)]);
    let rig = Rig::new(cast);
    let mut editor = Editor::open(&rig);
    let request = editor.begin("Go");
    rig.until(|| rig.has("started") && rig.calls("east") == 1);
    editor.cancel(request);
    assert_eq!(editor.card("shell")["status"], "failed");
    rig.until(|| !runs_slow_command(&rig));
    assert_eq!((editor.status()["state"].as_str(), rig.model.count()), (Some("stopped"), 2));

    let request = editor.begin("Skip the build");
    editor.until(|editor| editor.said() == "Noted.");
    gate.open();
    assert_eq!(editor.finish(request), "Noted.\n\nDone.");
}

#[test]
fn cancelling_at_once_leaves_the_task_stopped() {
    let rig = Rig::new(lead([say("Thinking").stalled()]));
    let mut editor = Editor::open(&rig);
    let request = editor.begin("Go");
    editor.cancel(request);
    assert_eq!(editor.status()["state"], "stopped");
}

#[test]
fn closing_the_input_stops_the_work_and_ends_the_process() {
    let rig = Rig::new(lead([shell(slow_command())]));
    let mut editor = Editor::open(&rig);
    let id = editor.id();
    editor.begin("Go");
    rig.until(|| rig.has("started"));
    editor.quit();
    assert_eq!(rig.status_of(&id)["state"], "stopped");
    assert!(!runs_slow_command(&rig));
}

#[test]
fn a_conversation_that_nobody_typed_in_leaves_no_task() {
    let rig = Rig::new(lead([]));
    let mut editor = Editor::open(&rig);
    editor.until(|editor| !editor.updates.is_empty());
    assert_eq!(editor.all("available_commands_update")[0]["availableCommands"][0]["name"], "goal");
    editor.quit();
    assert!(rig.task_names().is_empty());
}

#[test]
fn a_listed_conversation_is_replayed_and_goes_on() {
    let rig = Rig::new(lead([shell("echo $((6 * 7))"), say("Forty-two."), say("Yes.").on(&["Sure?"])]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Multiply");
    let id = editor.id();
    editor.quit();

    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    let listed = &editor.call("session/list", json!({"cwd": rig.project}))["result"]["sessions"];
    assert_eq!([&listed[0]["sessionId"], &listed[0]["title"]], [&id, "Multiply"]);
    assert_eq!(editor.call("session/list", json!({"cwd": rig.root.path()}))["result"]["sessions"], json!([]));
    for _ in 0..2 {
        editor.load(&id);
        assert_eq!(editor.all("user_message_chunk")[0]["content"]["text"], "Multiply");
        assert_has(&editor.card("shell")["content"].to_string(), &["42"]);
        assert_eq!(editor.said(), "Forty-two.");
    }
    assert_eq!(editor.prompt("Sure?"), "Yes.");
    editor.load(&id);
    assert_eq!(editor.said(), "Forty-two.Yes.");
    assert!(editor.call("session/close", json!({"sessionId": id}))["result"].is_object());
    assert_eq!(editor.status()["driven"], false);
    assert_has(&editor.refusal("Hello?"), &["not open"]);
}

#[test]
fn loading_spends_nothing_and_resume_picks_up_after_a_crash() {
    let rig = Rig::new(lead([shell(slow_command()), say("Built.").on(&[FINISHED])]));
    let run = rig.run("--no-goal");
    rig.until(|| rig.has("started"));
    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    editor.load("t");
    assert_has(&editor.refusal("/resume"), &["being driven by process"]);
    run.crash();
    rig.write("finish", "");
    editor.load("t");
    assert_has(&editor.said(), &["No process is driving it"]);
    assert_eq!(rig.model.count(), 1);
    assert_eq!(editor.prompt("/resume"), "Built.");
    assert_eq!(rig.read("started"), "once\n");
}

#[test]
fn only_a_task_of_this_folder_is_loaded() {
    let rig = Rig::new(lead([say("Ready.")]));
    rig.run("--no-goal").exits(0);
    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    assert_has(&complaint(&editor.load("other")), &["no task"]);
    assert_has(&complaint(&editor.load("../t")), &["plain name"]);
    let elsewhere = json!({"sessionId": "t", "cwd": rig.root.path(), "mcpServers": []});
    assert_has(&complaint(&editor.call("session/load", elsewhere)), &["open that folder"]);
}

#[test]
fn a_message_from_the_command_line_shows_in_the_editor() {
    let rig = Rig::new(lead([say("Ready."), say("Noted.")]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Hello");
    rig.ok(&format!("send {} Psst", editor.id()));
    editor.until(|editor| editor.said().ends_with("Noted."));
    assert_eq!(editor.all("user_message_chunk")[0]["content"]["text"], "Psst");
}

#[test]
fn a_goal_achieved_on_the_command_line_opens_with_its_receipt() {
    let rig = Rig::new(lead([claim(), say("Welcome.").on(&["Thanks"])]));
    rig.run(EASY).exits(0);
    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    editor.load("t");
    assert_eq!(editor.all("user_message_chunk")[0]["content"]["text"], format!("/goal {OBJECTIVE}"));
    assert_has(&editor.said(), &["Achieved in 1 round"]);
    assert_eq!(editor.prompt("Thanks"), "Welcome.");
}

#[test]
fn every_prompt_of_a_flood_is_answered_or_refused() {
    let rig = Rig::new(lead([say("Ready.")]));
    let mut editor = Editor::open(&rig);
    let requests: Vec<u64> = (0..200).map(|_| editor.begin("/status")).collect();
    for request in requests {
        let response = editor.response(request);
        if response["result"]["stopReason"] != "end_turn" {
            assert_has(&complaint(&response), &["too much is waiting"]);
        }
    }
    assert_eq!(editor.prompt("Hello"), "Ready.");
}
