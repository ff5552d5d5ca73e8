//! Checkpoints as a person uses them: `checkpoints`, `diff`, `restore` and `gc`, and a command's `output`.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::rig::Rig;
use crate::words::*;

const BATON: &str = env!("CARGO_BIN_EXE_baton");

fn checkpoint_names(rig: &Rig) -> Vec<String> {
    let listed: Vec<Value> = serde_json::from_str(&rig.ok("checkpoints t --json")).unwrap();
    listed.iter().map(|checkpoint| checkpoint["name"].as_str().unwrap().into()).collect()
}

/// A task with no goal, which runs one command.
fn running(command: &str) -> Rig {
    Rig::new(lead([shell(command), say("Done.")]))
}

#[test]
fn a_diff_applies_exactly_and_leaves_out_what_the_person_did_afterwards() {
    let rig = running(r"mv trees.txt orchard.txt; printf 'caf\351\033[2J\r\n' > latin; printf '\0\1' > binary");
    rig.run("--no-goal").exits(0);
    rig.write("mine.txt", "afterwards\n");
    rig.shell(&format!("{BATON} diff t > ../patch"));
    assert_has(&rig.ok("diff t --stat"), &["trees.txt => orchard.txt", "3 files changed"]);
    let report = rig.ok("report t");
    assert_has(&report, &["orchard.txt"]);
    assert_lacks(&report, &["mine.txt"]);

    rig.ok("restore t start");
    rig.shell(&format!("{BATON} diff t | cmp - ../patch && git apply ../patch"));
    assert_eq!(fs::read(rig.project.join("latin")).unwrap(), b"caf\xe9\x1b[2J\r\n");
    assert_eq!(rig.read("binary") + &rig.read("orchard.txt"), "\0\u{1}apple\npear\n");
}

#[test]
fn a_diff_is_of_the_goal_that_the_report_is_of() {
    let rig = Rig::new(lead([write("first", "1\n").and(claim()), write("second", "2\n").and(claim())]));
    rig.run(EASY).exits(0);
    rig.ok("resume t --objective 'The next thing' --no-review");
    for (options, shown, hidden) in [("", "second", "first"), ("--goal 1", "first", "second")] {
        let stat = rig.ok(&format!("diff t --stat {options}"));
        assert_has(&stat, &[shown]);
        assert_lacks(&stat, &[hidden]);
    }
    assert_has(&rig.ok("diff t --stat --from start"), &["first", "second"]);
}

#[test]
fn a_restore_brings_back_uncommitted_work_tells_main_and_can_be_undone() {
    let wreck = shell("git reset -q --hard; git clean -fdxq; git branch -qD side; echo new > new.txt");
    let rig = Rig::new(lead([wreck, say("Done."), say("Seen.").on(&["back to the checkpoint `start`"])]));
    rig.shell("git branch side; echo .env > .gitignore; echo MODE=mine > .env; echo plum >> trees.txt");
    rig.run("--no-goal").exits(0);

    let said = rig.ok("restore t start --git");
    assert_has(&said, &["side", "Put back 3 files", "Deleted 1 file", "baton restore t restore"]);
    assert_eq!(rig.shell("cat .env trees.txt; git branch --list side"), "MODE=mine\napple\npear\nplum\n  side\n");
    assert_has(&rig.ok("restore t start"), &["No file changed"]);
    rig.ok("restore t restore");
    assert_eq!(rig.read("new.txt") + &rig.read("trees.txt"), "new\napple\npear\n");
    rig.ok("send t Look.");
    assert_has(&rig.ok("resume t"), &["Seen."]);
}

#[test]
fn paths_start_where_the_person_stands_and_bad_input_changes_nothing() {
    let rig = running("for file in a sub/a sub/b; do echo new > $file; done");
    rig.shell("mkdir sub; for file in a sub/a sub/b; do echo old > $file; done; ln -s project ../link");
    rig.run("--no-goal").exits(0);
    let refusals = [
        ("restore t nowhere", "no checkpoint `nowhere`"),
        ("diff t --to nowhere", "no checkpoint `nowhere`"),
        ("restore t start a ../user", "outside the workspace"),
        ("restore t start a missing", "matches no file"),
        ("output t job-9", "has had no job-9"),
        ("gc --older-than soon", "soon"),
    ];
    for (arguments, problem) in refusals {
        assert_has(&rig.baton(arguments).exits(2).stderr, &[problem]);
    }
    assert_eq!(rig.shell("cat a sub/a sub/b"), "new\nnew\nnew\n");

    rig.shell(&format!("cd sub && {BATON} restore t start a"));
    assert_eq!(rig.shell("cat a sub/a sub/b"), "new\nold\nnew\n");
    rig.shell(&format!("cd .. && {BATON} restore t start a $PWD/link/sub/b"));
    assert_eq!(rig.shell("cat a sub/a sub/b"), "old\nold\nold\n");
}

#[test]
fn a_task_at_work_shows_its_live_files_and_refuses_a_restore() {
    let gate = Gate::default();
    let rig = Rig::new(lead([write("new.txt", "seed\n"), say("Done.").behind(&gate)]));
    let run = rig.run("--no-goal");
    rig.until(|| rig.calls("main") == 2);
    assert_has(&rig.ok("diff t"), &["+seed"]);
    assert_has(&rig.baton("restore t start").exits(2).stderr, &["baton stop"]);
    assert_has(&rig.ok("gc --older-than 0s"), &["No finished task"]);
    assert!(rig.has("new.txt"));

    run.crash();
    assert_has(&rig.baton("diff t").exits(0).stderr, &["cut off"]);
    rig.ok("stop t");
    assert_has(&rig.ok("diff t"), &["+seed"]);
    rig.ok("restore t start");
    assert!(!rig.has("new.txt"));
}

#[test]
fn a_task_at_rest_in_an_open_chat_takes_a_restore() {
    let rig = Rig::new(lead([write("new.txt", "seed\n"), say("Done.")]));
    let (keys, mut typed) = std::io::pipe().unwrap();
    let _chat = rig.spawn(rig.command("chat t").stdin(keys));
    typed.write_all(b"Plant.\n").unwrap();
    rig.until(|| rig.calls("main") == 2 && rig.status()["activity"] == "idle");
    assert_eq!(rig.status()["driven"], true);
    rig.ok("restore t start");
    assert!(!rig.has("new.txt"));
    assert_eq!(rig.events("restored").len(), 1);
}

#[test]
fn a_restore_that_is_killed_part_way_loses_nothing_and_can_be_run_again() {
    let rig = running("rm -r many");
    let names: Vec<String> = (0..600).map(|number| format!("many/{number:03}")).collect();
    let fill = |text: &str| {
        for name in &names {
            rig.write(name, format!("{text} {name}"));
        }
    };
    let count = |text: &str| names.iter().filter(|name| rig.read(name) == format!("{text} {name}")).count();
    fill("old");
    rig.run("--no-goal").exits(0);
    // A restore may outrun the kill.
    rig.until(|| {
        fill("mine");
        let mut restore = rig.baton("restore t start");
        rig.until(|| rig.read(&names[0]).starts_with("old") || restore.has_ended());
        drop(restore);
        count("mine") > 0
    });
    assert!(count("old") > 0);
    assert_eq!(count("old") + count("mine"), names.len());

    rig.ok("restore t start");
    assert_eq!(count("old"), names.len());
    assert_eq!(rig.shell("ls -A many | wc -l").trim(), names.len().to_string());
    rig.ok("restore t restore");
    assert_eq!(count("mine"), names.len());
}

#[test]
fn gc_frees_old_finished_tasks_and_keeps_both_ends_of_their_work() {
    let rig = Rig::new(lead([shell("seq 99999 > big"), shell("rm -r big; echo last > last"), say("Done.")]));
    rig.run("--no-goal").exits(0);
    let stray = rig.home.join("tasks/t/checkouts/scratch-4");
    rig.write(stray.join("file"), "left by a crash");
    let names = checkpoint_names(&rig);
    let diff = rig.ok("diff t");
    assert_has(&diff, &["+last"]);

    assert_has(&rig.ok("gc"), &["No finished task"]);
    assert_has(&rig.ok("gc --older-than 0s --dry-run"), &["Would free", "kB and 1 throwaway checkout"]);
    assert!(checkpoint_names(&rig) == names && stray.exists());
    assert_has(&rig.ok("gc --older-than 0s"), &["Freed", "kB and 1 throwaway checkout"]);
    assert_eq!(checkpoint_names(&rig), ["start", "stop"]);
    assert!(rig.ok("diff t") == diff && !stray.exists());
}

#[test]
fn a_driver_removes_the_throwaway_checkouts_of_a_crash() {
    let rig = running("true");
    rig.run("--no-goal").exits(0);
    let checkouts = rig.home.join("tasks/t/checkouts");
    rig.write(checkouts.join("scratch-4/file"), "left by a crash");
    rig.write(checkouts.join("call-4/file"), "a callee's work");
    rig.run("--no-goal").exits(0);
    assert!(!checkouts.join("scratch-4").exists() && checkouts.join("call-4/file").exists());
}

#[test]
fn a_task_of_format_1_keeps_its_start_through_gc() {
    let rig = Rig::new(Cast::default());
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.tar.gz");
    rig.shell(&format!("mkdir {0}/tasks && tar -xzf {archive} -C {0}/tasks", rig.home.display()));
    rig.ok("stop t");
    assert_has(&rig.ok("gc --older-than 0s"), &["Freed"]);
    assert_eq!(checkpoint_names(&rig), ["start"]);
    // Comparing a tree fails if the store has lost it.
    assert_eq!(rig.ok("diff t --to start"), "");
}

#[test]
fn output_is_whole_and_a_reader_may_leave_early() {
    let rig = running("seq 100000 | tee numbers");
    rig.run("--no-goal").exits(0);
    assert!(rig.ok("output t job-1") == rig.read("numbers"));
    for arguments in ["output t job-1", "diff t"] {
        let mut child = rig.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let ended = child.wait_with_output().unwrap();
        assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    }
}

#[test]
fn a_report_says_that_files_were_restored_after_its_receipt() {
    let rig = Rig::new(lead([write("first", "1\n").and(claim())]));
    rig.run(EASY).exits(0);
    assert_lacks(&rig.ok("report t"), &["you have restored"]);
    rig.ok("restore t start");
    assert_has(&rig.ok("report t"), &["you have restored"]);
}
