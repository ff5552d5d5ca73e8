//! Requests that meet another process, a changed configuration or a missing key.

use std::io::Write;
use std::process::Stdio;

use crate::interfaces::chat;
use crate::rig::Rig;
use crate::words::*;

#[test]
fn a_chat_goes_on_when_the_process_that_it_joined_finishes_the_task() {
    let gate = Gate::default();
    let rig = Rig::new(lead([claim().behind(&gate), say("Welcome.").on(&["Thanks"])]));
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);
    let (keys, mut keyboard) = std::io::pipe().unwrap();
    let chat = rig.spawn(rig.command("chat t").stdin(Stdio::from(keys)));
    rig.until(|| !chat.printed().stderr.is_empty());
    gate.open();
    run.exits(0);
    writeln!(keyboard, "Thanks").unwrap();
    drop(keyboard);
    assert_has(&chat.exits(0).stdout, &["Achieved", "Welcome."]);
}

#[test]
fn resume_in_a_chat_reads_the_configuration_again() {
    let rig = Rig::new(lead([ask_human("Which?")]));
    let heard = rig.root.path().join("notified");
    let (keys, mut keyboard) = std::io::pipe().unwrap();
    let chat = rig.spawn(rig.command("chat t").stdin(Stdio::from(keys)));
    rig.until(|| !chat.printed().stderr.is_empty());
    rig.configure(&format!("notify = 'cat >> {}'", heard.display()));
    writeln!(keyboard, "/resume\nHello").unwrap();
    drop(keyboard);
    chat.exits(4);
    assert_has(&rig.read(&heard), &["question_asked"]);
}

#[test]
fn an_achieved_task_needs_a_key_only_to_go_on() {
    let rig = Rig::new(lead([claim()]));
    rig.run(EASY).exits(0);
    let keyless = |arguments: &str| {
        let mut command = rig.command(arguments);
        command.env_remove("TEST_KEY");
        command
    };
    assert_has(&rig.spawn(rig.run_command(EASY).env_remove("TEST_KEY")).exits(0).stderr, &["It was achieved"]);
    assert_has(&rig.spawn(&mut keyless("resume t")).exits(0).stderr, &["It was achieved"]);
    assert_has(&chat(&rig, &mut keyless("chat t"), "\n/status").exits(0).stdout, &["achieved"]);
    assert_has(&chat(&rig, &mut keyless("chat t"), "Thanks").exits(2).stderr, &["TEST_KEY"]);
    assert_has(&rig.spawn(&mut keyless("resume t --objective Next")).exits(2).stderr, &["TEST_KEY"]);
    assert_eq!(rig.status()["state"], "achieved");
}

#[test]
fn a_receipt_is_checked_without_a_key_but_reopened_only_with_one() {
    let rig = Rig::new(lead([claim()]));
    rig.run("--no-review --check 'grep pear trees.txt'").exits(0);
    rig.write("trees.txt", "felled\n");
    let resume = || rig.spawn(rig.command("resume t").env_remove("TEST_KEY"));
    resume().exits(3);
    assert_has(&resume().exits(2).stderr, &["TEST_KEY"]);
    assert_eq!(rig.status()["blocked"]["code"], "stale_receipt");
}

#[test]
fn a_stored_task_takes_a_request_without_a_key() {
    let rig = Rig::new(lead([ask_human("Which?"), claim().on(&["Pears"])]));
    rig.run(EASY).exits(4);
    rig.spawn(rig.command("answer t Pears").env_remove("TEST_KEY")).exits(0);
    rig.run(EASY).exits(0);
}

#[test]
fn the_losers_of_a_race_for_one_id_find_it_driven() {
    let gate = Gate::default();
    let rig = Rig::new(lead([claim().behind(&gate)]));
    let mut runs: Vec<_> = (0..6).map(|_| rig.run(EASY)).collect();
    rig.until(|| runs.iter_mut().map(|run| usize::from(run.has_ended())).sum::<usize>() == 5);
    gate.open();
    let mut codes: Vec<_> = runs.iter_mut().map(|run| run.wait().code().unwrap()).collect();
    codes.sort_unstable();
    assert_eq!(codes, [0, 1, 1, 1, 1, 1]);
    assert_eq!(rig.calls("main"), 1);
}

#[test]
fn the_next_goal_skips_review_only_if_it_is_told_to_again() {
    let rig = Rig::new(lead([claim(), claim()]));
    rig.run(EASY).exits(0);
    rig.ok("resume t --objective Next --no-review");
    assert_eq!(rig.status()["goal"]["checks"], json!(["true"]));
    assert_eq!(rig.calls("reviewer"), 0);
}

#[test]
fn output_of_ones_own_assignment_does_not_end_it() {
    let own_output = Reply::call("output", json!({"handle": "call-1"}));
    let work = [write("half", "half\n"), own_output, write("rest", "rest\n"), reply("Whole.")];
    let rig = Rig::new(lead([isolate("east: go"), say("Done.").on(&["Whole."])]).part("east", work));
    rig.run("--no-goal").exits(0);
    assert_eq!([rig.read("half"), rig.read("rest")], ["half\n", "rest\n"]);
}

#[test]
fn a_file_that_mentions_our_tags_is_shown_as_it_is() {
    let line = "x = text.split(\"<baton:\")";
    let rig = Rig::new(lead([read("a.py"), edit("a.py", line, "x = 1").on(&[line]), say("Done.")]));
    rig.write("a.py", format!("{line}\n"));
    rig.run("--no-goal").exits(0);
    assert_eq!(rig.read("a.py"), "x = 1\n");
}
