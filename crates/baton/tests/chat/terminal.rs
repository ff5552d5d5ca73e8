//! A person at a real terminal. `.ci/outside/chat` runs these.

use std::os::unix::fs::PermissionsExt;

use crate::rig::{KEY, Rig};
use crate::tmux::Tmux;
use crate::words::*;

const IDLE: &str = "type a message";
const MARKDOWN: &str = "# Plan\n\nPrune the **old** trees with `shears`, which takes the better part of a day, and \
    then leave the young ones as they are until the spring.\n\n- apple\n- pear\x1b[2J\n\n\
    | Tree | Age |\n|---|---|\n| apple | 12 |\n\n```sh\nprune --all\n```\nThat is all.";

fn chat(rig: &Rig) -> Tmux<'_> {
    let tmux = Tmux::running(rig, "baton chat t");
    tmux.prompts(IDLE);
    tmux
}

#[test]
#[ignore = "needs tmux"]
fn markdown_is_rendered_and_no_color_holds() {
    for (environment, is_styled) in [("", true), ("export NO_COLOR=1;", false)] {
        let rig = Rig::new(lead([say(MARKDOWN)]));
        let tmux = Tmux::running(&rig, &format!("{environment} baton chat t"));
        tmux.prompts(IDLE);
        tmux.enter("Hello");
        tmux.shows("That is all.");
        let rows =
            ["› Hello\n\nPlan\n\nPrune the old trees with shears,", "• apple\n• pear\n", "apple  12\n\nprune --all"];
        assert_has(&tmux.text(), &rows);
        assert_eq!(tmux.text().matches("Hello").count(), 1);
        assert_eq!(tmux.styled_text().contains('\x1b'), is_styled);
    }
}

#[test]
#[ignore = "needs tmux"]
fn results_and_questions_arrive_above_a_half_typed_line() {
    let gate = Gate::default();
    let cast = lead([say("I will ask for help.").and(delegate(&["helper: prune"])), say("All pruned.").on(&["Cut"])])
        .part("helper", [ask_human("Which tree?").behind(&gate), reply("Cut it back.").on(&["The old pear"])]);
    let rig = Rig::new(cast);
    let tmux = chat(&rig);
    tmux.enter("Prune");
    tmux.shows("delegates to worker-1");
    tmux.write("The old");
    tmux.prompts("The old");
    gate.open();
    tmux.shows("worker-1 asks (q-1): Which tree?");
    tmux.prompts("The old");
    tmux.enter(" pear");
    tmux.shows("All pruned.");
    assert_has(&tmux.text(), &["replied: Cut it back."]);
}

#[test]
#[ignore = "needs tmux"]
fn control_c_cuts_a_streaming_answer_and_leaves_jobs_alone() {
    let endless = say(&"The orchard is wide. ".repeat(20)).stalled();
    let rig =
        Rig::new(Cast::default().takes("main", [background(slow_command()), endless, say("Fine.").on(&["Shorter"])]));
    let tmux = chat(&rig);
    tmux.enter("Build");
    tmux.prompts("the team is at work");
    tmux.press("C-c");
    tmux.shows("Main is not answering");
    tmux.enter("Describe it");
    tmux.shows("The orchard is wide.");
    tmux.press("C-c");
    tmux.shows("Interrupted.");
    assert_lacks(&tmux.text(), &["The\n\norchard", "no answer"]);
    tmux.enter("Shorter");
    tmux.shows("Fine.");
    tmux.enter("/status");
    tmux.shows("waiting on job-1");
    tmux.press("C-d");
    tmux.shows("exit 0");
    assert_has(&tmux.text(), &["job-1 keeps running", "baton resume t", "baton chat t"]);
    assert!(rig.events("job_ended").is_empty());
    rig.ok("stop t");
}

#[test]
#[ignore = "needs tmux"]
fn a_paste_is_one_message_and_comes_back_masked() {
    let rig = Rig::new(lead([say("Noted.").on(&["First\nSecond [key withheld]\nThird"])]));
    let tmux = Tmux::running(&rig, "baton chat t; clear; echo Again; baton chat t");
    tmux.prompts(IDLE);
    tmux.paste(&format!("First\nSecond {KEY}"));
    tmux.press("M-Enter Third Enter");
    tmux.shows("Noted.");
    tmux.enter("/quit");
    tmux.shows("Again");
    tmux.prompts(IDLE);
    assert_has(tmux.text().split("Again").last().unwrap(), &["› First\nSecond [key withheld]", "Noted."]);
    tmux.press("Up");
    rig.until(|| tmux.text().trim_end().ends_with("› First\nSecond [key withheld]\nThird"));
    let history = rig.home.join("chat-history");
    assert_lacks(&rig.read(&history), &[KEY]);
    assert_eq!(history.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
#[ignore = "needs tmux"]
fn a_goal_is_proved_after_a_mistake_and_a_default_answer() {
    let question = Reply::call("ask_human", json!({"question": "Cider or juice?", "default": "cider"}));
    let cast = lead([question, write("done", "").and(claim()).on(&["cider"]), say("Gladly.")]);
    let rig = Rig::new(cast.part("reviewer", [approve()]));
    let tmux = chat(&rig);
    tmux.enter("/goal Press the apples --check test -f done");
    tmux.shows("with quotes");
    tmux.enter("/go\t Press the apples --check 'test -f done'");
    tmux.prompts("type your answer");
    tmux.press("Enter");
    tmux.shows("Achieved in 1 round");
    tmux.enter("Thanks");
    tmux.shows("Gladly.");
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_put_back_when_the_task_is_archived_elsewhere() {
    let rig = Rig::new(lead([say("Hello.")]));
    let tmux = chat(&rig);
    rig.ok("send t 'From afar'");
    tmux.shows("› From afar\n\nHello.");
    rig.ok("archive t");
    tmux.shows("icanon");
    assert_has(&tmux.text(), &["exit 0", " icanon", " echo "]);
}

#[test]
#[ignore = "needs tmux"]
fn closing_the_terminal_with_nothing_said_leaves_no_task() {
    let rig = Rig::new(lead([]));
    drop(chat(&rig));
    rig.until(|| rig.task_names().is_empty());
}

#[test]
#[ignore = "needs tmux"]
fn lines_typed_far_ahead_are_all_taken() {
    let rig = Rig::new(lead([say("Heard.").on(&["The last"])]));
    let tmux = chat(&rig);
    tmux.enter(&format!("{}The last", "/pause now\n".repeat(100)));
    tmux.shows("Heard.");
    assert_eq!(tmux.text().matches("/pause takes no text").count(), 100);
}
