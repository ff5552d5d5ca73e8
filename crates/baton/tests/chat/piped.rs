//! Lines from a file or a pipe.

use std::fs::File;

use crate::rig::{Process, Rig};
use crate::words::*;

fn chat<'a>(rig: &'a Rig, arguments: &str, input: impl AsRef<[u8]>) -> Process<'a> {
    let path = rig.root.path().join("input");
    rig.write(&path, input);
    rig.spawn(rig.command(&format!("chat {arguments}")).stdin(File::open(path).unwrap()))
}

#[test]
fn each_line_waits_for_the_answer_to_the_last() {
    let first = say("**One**\x1b[2J").on(&["First"]).not_on("Second").not_on("\u{feff}");
    let rig = Rig::new(lead([first, ask_human("Which?").on(&["Second"]), say("Two").on(&["Pears"])]));
    let printed = chat(&rig, "t", "\u{feff}First\r\n\r\nSecond\r\nPears").exits(0);
    assert_eq!(printed.stdout, "**One**\nTwo\n");
    assert_has(&printed.stderr, &["Which?", "baton chat t"]);
    assert_eq!(rig.events("question_closed")[0]["text"], "Pears");
}

#[test]
fn the_end_of_the_input_waits_for_background_work() {
    let rig = Rig::new(lead([background(slow_command()), say("Built.").on(&[FINISHED])]));
    let chat = chat(&rig, "t", "Build\n");
    rig.until(|| rig.has("started"));
    rig.write("finish", "");
    assert_eq!(chat.exits(0).stdout, "Built.\n");
}

#[test]
fn commands_reach_the_task() {
    let rig = Rig::new(lead([background(slow_command()), say("Dropped.").on(&["job-1"])]));
    let printed = chat(&rig, "t", "Build\n/pause\n/status\n/cancel job-1\n/resume\n/help\n").exits(0);
    assert_has(&printed.stdout, &["paused", "waiting on job-1", "Dropped.", "/goal OBJECTIVE"]);
}

#[test]
fn talk_and_new_goals_go_on_after_a_receipt() {
    let rig = Rig::new(lead([claim(), claim().on(&["Again"]), say("Gladly.").on(&["Thanks"])]));
    let input =
        "/goal Don't stop --check 'test -f trees.txt' --no-review\n/goal Again --check true --no-review\nThanks";
    let printed = chat(&rig, "t", input).exits(0);
    assert_has(&printed.stdout, &["Achieved in 1 round: Don't stop", "test -f trees.txt", "round: Again", "Gladly."]);
    assert_eq!(rig.status()["goal"], Value::Null);
}

#[test]
fn a_chat_with_nothing_said_leaves_no_task() {
    let rig = Rig::new(lead([]));
    chat(&rig, "", "").exits(0);
    chat(&rig, "t", "\n/status\n/quit\nNever read\n").exits(0);
    assert_eq!(rig.task_names(), [""; 0]);
}

#[test]
fn bad_input_ends_a_script() {
    let rig = Rig::new(lead([]));
    let long = vec![b'x'; baton_kernel::MESSAGE_BYTES + 1];
    for (input, problem) in [(&b"/gaol x\nHello"[..], "/help"), (b"/cancel job-9", "job-9"), (b"\xff\n", "UTF-8")]
        .into_iter()
        .chain([(&long[..], "limit")])
    {
        assert_has(&chat(&rig, "t", input).exits(2).stderr, &[problem]);
    }
    assert_has(&chat(&rig, "../t", "Hello").exits(2).stderr, &["plain name"]);
    assert_eq!(rig.task_names(), [""; 0]);
}

#[test]
fn the_exit_status_says_what_the_task_needs() {
    let rig = Rig::new(Cast::default().takes("main", [ask_human("Which?"), Reply::fault(401, "bad_key", "No.")]));
    chat(&rig, "t", "Hello").exits(4);
    assert_has(&chat(&rig, "t", "Pears").exits(3).stderr, &["Which?", "Blocked (provider)"]);
}

#[test]
fn a_driven_task_is_joined_and_taken_over_when_its_driver_dies() {
    let rig = Rig::new(lead([background(slow_command()), say("Soon.").on(&["When?"]), claim()]));
    let run = rig.run(EASY);
    rig.until(|| rig.has("started"));
    let chat = chat(&rig, "t", "When?");
    rig.until(|| chat.printed().stdout.contains("Soon."));
    run.crash();
    rig.write("finish", "");
    assert_has(&chat.exits(0).stdout, &["Achieved"]);
}
