//! Prompts, answers, questions and commands.

use crate::editor::{Editor, complaint};
use crate::rig::Rig;
use crate::words::*;

#[test]
fn an_answer_streams_and_is_shown_once() {
    let rig = Rig::new(lead([say("Apples ripen in September."), say("Pears too.").on(&["And pears?"])]));
    let mut editor = Editor::open(&rig);
    assert_eq!(editor.prompt("When do apples ripen?"), "Apples ripen in September.");
    assert!(editor.all("agent_message_chunk").len() > 1);
    assert!(editor.all("user_message_chunk").is_empty());
    assert_eq!(editor.all("session_info_update")[0]["title"], "When do apples ripen?");
    assert_eq!(editor.prompt("And pears?"), "Pears too.");
    editor.quit();
}

#[test]
fn an_answer_that_outruns_its_follower_is_whole() {
    let answer: String = (0..20_000).map(|number| format!("{number} ")).collect();
    let rig = Rig::new(lead([say(&answer).and(read("trees.txt")), say("Counted.")]));
    assert!(Editor::open(&rig).prompt("Count") == answer + "Counted.");
}

#[test]
fn a_retried_answer_is_set_apart_from_its_broken_start() {
    let rig = Rig::new(Cast::default().takes("main", [say("Plums are").cut(), say("Quinces are hard.")]));
    let said = Editor::open(&rig).prompt("Tell me");
    assert_has(&said, &["asking again"]);
    assert!(said.ends_with("\n\nQuinces are hard."), "{said}");
}

#[test]
fn resources_reach_the_model_by_path_and_content() {
    let expected = ["Compare `/orchard/old trees.txt` with `/orchard/new.txt` (L1:2)", "````\nfig\n```\n````"];
    let rig = Rig::new(lead([say("They differ.").on(&expected)]));
    let mut editor = Editor::open(&rig);
    let request = editor.begin_with(json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "old", "uri": "file:///orchard/old%20trees.txt"},
        {"type": "text", "text": " with "},
        {"type": "resource", "resource": {"uri": "file:///orchard/new.txt#L1:2", "text": "fig\n```"}},
    ]));
    assert_eq!(editor.finish(request), "They differ.");
}

#[test]
fn a_bad_prompt_is_refused_and_the_conversation_goes_on() {
    let rig = Rig::new(lead([say("It is a folder.").on(&["/etc is what?"])]));
    let mut editor = Editor::open(&rig);
    assert_has(&editor.refusal(" "), &["empty"]);
    assert_has(&editor.refusal(&"x".repeat(300_000)), &["too long"]);
    for line in ["/goal", "/goal --check true", "/goal Prune --check", "/goal Prune --check cargo test"] {
        assert_has(&editor.refusal(line), &["/goal OBJECTIVE"]);
    }
    let request = editor.begin_with(json!([{"type": "image", "mimeType": "image/png", "data": "AA=="}]));
    assert_has(&complaint(&editor.response(request)), &["text files"]);
    editor.write("not JSON");
    assert_eq!(editor.call("orchard/prune", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.prompt("/etc is what?"), "It is a folder.");
}

#[test]
fn prompts_answer_questions_oldest_first() {
    let cast = lead([ask_human("Cider?").and(delegate(&["east: go"])), say("Noted.").on(&["Dry"]), say("All done.")])
        .part("east", [ask_human("Which row?"), reply("Done.").on(&["Row 7"])]);
    let rig = Rig::new(cast);
    let mut editor = Editor::open(&rig);
    assert_has(
        &editor.prompt("Harvest"),
        &["**main asks:** Cider?", "**worker-1 asks:** Which row?", "answers “Cider?”"],
    );
    assert_has(&editor.prompt("Dry"), &["Noted.", "answers “Which row?”"]);
    assert_eq!(editor.prompt("Row 7"), "All done.");
}

#[test]
fn a_question_with_a_default_ends_the_turn_too() {
    let question = Reply::call("ask_human", json!({"question": "Cider?", "default": "Juice"}));
    let rig = Rig::new(lead([question, say("Pressing.").on(&["Yes"])]));
    let mut editor = Editor::open(&rig);
    assert_has(&editor.prompt("Harvest"), &["Cider?", "With no answer: Juice"]);
    assert_eq!(editor.prompt("Yes"), "Pressing.");
}

#[test]
fn a_goal_is_refused_then_proved_and_the_talk_goes_on() {
    let cast = lead([claim(), write("fig.txt", "fig\n").and(claim()), say("Welcome.").on(&["Thanks"])]);
    let rig = Rig::new(cast.part("reviewer", [approve()]));
    let mut editor = Editor::open(&rig);
    let said = editor.prompt("/goal Plant the neighbour's fig --check 'test -e fig.txt' --protect=trees.txt");
    assert_has(&said, &["refused the claim", "Achieved in 2 rounds: Plant the neighbour's fig", "✓ review"]);
    assert_eq!(editor.card("check test -e fig.txt")["status"], "failed");
    assert_eq!(editor.status()["goal"]["protect"], json!(["trees.txt"]));
    assert_has(&editor.prompt("/status"), &["**achieved**", "3 calls"]);
    assert_eq!(editor.prompt("Thanks"), "Welcome.");
    assert_eq!(editor.status()["goal"], Value::Null);
}

#[test]
fn a_block_is_explained_and_resume_lifts_it() {
    let rig = Rig::new(Cast::default().takes("main", [Reply::fault(401, "invalid_api_key", "Bad key"), say("Back.")]));
    let mut editor = Editor::open(&rig);
    let said = editor.prompt("Hello");
    assert_eq!(said.matches("Blocked (provider)").count(), 1, "{said}");
    assert_has(&said, &["Bad key", "`/resume`"]);
    assert_eq!(editor.prompt("/resume"), "Back.");
}

#[test]
fn a_goal_after_an_achieved_one_keeps_its_guards() {
    let rig = Rig::new(lead([claim(), claim()]));
    let mut editor = Editor::open(&rig);
    editor.prompt("/goal Prune --check true --protect trees.txt --no-review");
    assert_has(
        &editor.prompt("/goal \"Add a --check flag\" --check=pwd --no-review"),
        &["1 round: Add a --check flag"],
    );
    assert_eq!(
        [&editor.status()["goal"]["checks"], &editor.status()["goal"]["protect"]],
        [&json!(["pwd", "true"]), &json!(["trees.txt"])]
    );
}

#[test]
fn stop_ends_the_work_that_goes_on_behind_a_question() {
    let rig = Rig::new(lead([background(slow_command()).and(ask_human("Cider?"))]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Harvest");
    assert_has(&editor.prompt("/status"), &["**asking**", "job-1 of main"]);
    assert_has(&editor.prompt("/stop"), &["**stopped**"]);
    assert_eq!(editor.status()["in_flight"], json!([]));
}

#[test]
fn help_lists_the_commands_and_calls_no_model() {
    let rig = Rig::new(lead([]));
    assert_has(&Editor::open(&rig).prompt("/help"), &["`/goal OBJECTIVE", "--samples", "`/cancel HANDLE`"]);
}

#[test]
fn a_handoff_is_told_in_plain_words() {
    let rig = Rig::new(Cast::default().takes("main", [new_course("Go on."), say("Done.")]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Go");
    assert_eq!(editor.card("handed off to a fresh context")["status"], "completed");
    assert_plain_words(&json!(editor.updates).to_string());
}

#[test]
fn an_editor_that_stops_reading_holds_no_task_up_and_is_caught_up_from_the_store() {
    const STEPS: usize = 250;
    let words = |step: usize| format!("Row {step}: {}", "healthy, ".repeat(50));
    let rig = Rig::new(Cast::default().improvised("main", move |request| match request.answers() {
        STEPS => write("counted", ""),
        step if step < STEPS => say(&words(step)).and(search(&format!("apple|{step}"))),
        _ => Reply::default(),
    }));
    let mut editor = Editor::open(&rig);
    let request = editor.begin("Count");
    rig.until(|| rig.has("counted"));
    let whole: String = (0..STEPS).map(words).collect();
    assert!(editor.finish(request).starts_with(&whole));
    // Each answer streams in 16 pieces, and one that is read from the store comes in one.
    assert!(editor.all("agent_message_chunk").len() < STEPS * 8);
}
