//! `BATON_LOG`.

use crate::rig::{KEY, OBJECTIVE, Rig};
use crate::words::*;

#[test]
fn the_log_says_what_was_done_and_nothing_that_was_said() {
    let rig = Rig::new(lead([ask_human("Which quince?"), shell("echo medlar"), claim()]));
    rig.spawn(rig.run_command(EASY).env("BATON_LOG", "trace")).exits(4);
    rig.spawn(rig.command("answer t Damsons").env("BATON_LOG", "trace")).exits(0);
    let printed = rig.spawn(rig.run_command(EASY).env("BATON_LOG", "trace")).exits(0);
    let log = rig.read(rig.home.join("baton.log"));
    assert_has(&log, &["driver starts", "driver ends", "\"answer\"", "\"generate\"", "\"run_command\""]);
    assert_lacks(&log, &[KEY, OBJECTIVE, "quince", "medlar", "Damsons", "hyper"]);
    assert_lacks(&printed.stderr, &["driver starts"]);
}

#[test]
fn the_log_is_off_by_default_and_follows_its_filter() {
    let rig = Rig::new(lead([say("Ready."), say("Noted.")]));
    let log = rig.home.join("baton.log");
    rig.run("--no-goal").exits(0);
    assert!(!rig.has(&log));
    assert_has(&rig.spawn(rig.command("status").env("BATON_LOG", "verbose")).exits(2).stderr, &["BATON_LOG"]);
    rig.ok("send t Psst");
    rig.spawn(rig.command("resume t").env("BATON_LOG", "error,baton_runtime=info")).exits(0);
    assert_has(&rig.read(&log), &["\"resume\""]);
    assert_lacks(&rig.read(&log), &["DEBUG"]);
}
