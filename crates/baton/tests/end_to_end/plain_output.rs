//! What the terminal is shown.

use std::fs::File;

use crate::rig::Rig;
use crate::words::*;

#[test]
fn the_terminal_says_no_internal_word() {
    let lines = [delegate(&["helper: graft"]), new_course("Go on."), claim()];
    let rig = Rig::new(Cast::default().takes("main", lines).part("helper", [reply("Grafted.")]));
    let progress = rig.run(EASY).exits(0).stderr;
    assert_has(&progress, &["model call 2, woken by", "handed off to a fresh context"]);
    assert_plain_words(&progress);
    for command in ["log t", "status", "status t", "report t", "--help"] {
        assert_plain_words(&rig.ok(command));
    }
    let overview = rig.ok("--help");
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<&str> = commands.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"interrupt"));
    for name in names {
        assert_plain_words(&rig.ok(&format!("help {name}")));
    }
    rig.write("../input", "/help\n");
    let input = File::open(rig.root.path().join("input")).unwrap();
    let help = rig.spawn(rig.command("chat").stdin(input)).exits(0).stdout;
    assert_has(&help, &["/stop", "--samples", "/quit"]);
    assert_plain_words(&help);
}

#[test]
fn json_keeps_every_character_and_is_safe_on_a_terminal() {
    let answer = "a\u{7f}b\u{9b}2Jc";
    let rig = Rig::new(lead([say(answer)]));
    let streamed = rig.run("--no-goal --json").exits(0).stdout;
    assert_eq!(rig.status()["answer"], answer);
    for json in [streamed, rig.ok("log t --json"), rig.ok("status t --json")] {
        assert_has(&json, &[r"a\u007fb\u009b2Jc"]);
    }
}
