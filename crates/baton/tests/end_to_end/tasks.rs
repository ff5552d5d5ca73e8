//! Tasks as folders: listed, forked, archived, deleted, moved and damaged.

use std::fs;

use crate::rig::Rig;
use crate::words::*;

/// Each task that `baton status` lists, as `ID STATE`.
fn listed(rig: &Rig) -> Vec<String> {
    let tasks: Vec<Value> = serde_json::from_str(&rig.ok("status --json")).unwrap();
    let line = |task: &Value| ["id", "state"].map(|field| task[field].as_str().unwrap()).join(" ");
    let mut lines: Vec<String> = tasks.iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn a_fork_is_paused_and_leaves_the_jobs_to_the_original() {
    let cast =
        Cast::default().takes("main", [background(slow_command()), claim().on(&["fork"]), claim().on(&[FINISHED])]);
    let rig = Rig::new(cast);
    let original = rig.run(EASY);
    rig.until(|| rig.has("started"));
    rig.ok("fork t --id copy");
    assert_eq!(listed(&rig), ["copy paused", "t waiting"]);
    assert_has(&rig.baton("fork t --id copy").exits(2).stderr, &["copy"]);

    rig.ok("resume copy");
    assert_eq!(rig.in_flight(), ["job-1"]);
    rig.write("finish", "");
    original.exits(0);
    assert_eq!(rig.read("started"), "once\n");
}

#[test]
fn archive_hides_a_task_and_delete_removes_it() {
    let rig = Rig::new(lead([say("Done.")]));
    for id in ["kept", "hidden", "gone"] {
        rig.ok(&format!("run Prune --no-goal --id {id}"));
    }
    rig.ok("archive hidden");
    rig.ok("delete gone");
    assert_eq!(listed(&rig), ["kept idle"]);
    assert_eq!((rig.task_names().len(), &rig.status_of("hidden")["archived"]), (2, &json!(true)));
    assert_eq!(rig.read("trees.txt"), "apple\npear\n");
}

#[test]
fn an_achieved_task_takes_a_new_objective() {
    let rig = Rig::new(lead([claim(), claim().on(&["Now the vines"])]).part("reviewer", [approve()]));
    rig.run(EASY).exits(0);
    rig.ok("resume t --objective 'Now the vines'");
    assert_eq!(rig.status()["goal"]["receipt"]["objective"], "Now the vines");
}

#[test]
fn a_task_copied_to_another_home_resumes_in_another_folder() {
    let cast = || {
        lead([write("before.txt", "early\n").and(ask_human("Go on?")), write("after.txt", "late\n").and(claim())])
            .part("reviewer", [approve().on(&["+early", "+late"])])
    };
    let (old, new) = (Rig::new(cast()), Rig::new(cast()));
    old.run("--check 'test -e after.txt'").exits(4);
    let copy = format!(
        "mkdir {0}/tasks; cp -R {1}/tasks/t {0}/tasks; cp -R {2} ../moved",
        new.home.display(),
        old.home.display(),
        old.project.display()
    );
    new.shell(&copy);
    drop(old);

    new.ok("answer t yes");
    assert_has(&new.baton("resume t").exits(2).stderr, &["-C"]);
    new.ok("resume t -C ../moved");
    assert!(new.has("../moved/after.txt") && !new.has("after.txt"));
}

#[test]
fn a_second_driver_is_refused_by_name() {
    let gate = Gate::default();
    let rig = Rig::new(Cast::default().takes("main", [claim().behind(&gate)]));
    let first = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);
    assert_has(&rig.run(EASY).exits(1).stderr, &[&first.id().to_string()]);
    gate.open();
    first.exits(0);
}

/// SQLite takes a damaged write-ahead log for a crash, and goes back to an earlier state without a word.
#[test]
fn a_task_at_rest_keeps_nothing_in_a_write_ahead_log() {
    let rig = Rig::new(lead([say("Done.")]));
    for id in 0..10 {
        rig.ok(&format!("run Prune --no-goal --id {id}"));
        let log = rig.home.join(format!("tasks/{id}/task.db-wal"));
        assert_eq!(log.metadata().map_or(0, |log| log.len()), 0);
    }
}

#[test]
fn the_copy_of_a_status_never_stands_in_for_a_later_state() {
    let gate = Gate::default();
    let rig = Rig::new(Cast::default().takes("main", [say("Done."), say("Again.").behind(&gate)]));
    rig.run("--no-goal").exits(0);
    let copy = rig.home.join("tasks/t/status-cache");
    let of_idle_task = rig.read(&copy);
    let from_list = || serde_json::from_str::<Value>(&rig.ok("status --json")).unwrap()[0].clone();
    assert_has(&of_idle_task, &["Done."]);
    assert_eq!(from_list(), rig.status());
    rig.write(&copy, of_idle_task.replace("Done.", "Gone."));
    assert_eq!(from_list()["answer"], "Done.");

    // As a Baton that knows of no copy would leave it.
    rig.ok("send t More");
    rig.write(&copy, &of_idle_task);
    assert_eq!(listed(&rig), ["t running"]);

    rig.ok("pause t");
    let resumed = rig.baton("resume t");
    rig.until(|| rig.calls("main") == 2);
    resumed.crash();
    assert_eq!((listed(&rig), from_list()), (vec!["t running".into()], rig.status()));
    fs::remove_file(rig.home.join("tasks/t/task.db-wal")).unwrap();
    assert_eq!(listed(&rig), ["t malformed"]);
}

#[test]
fn a_list_makes_the_missing_copy_of_a_status_and_then_reads_it() {
    let rig = Rig::new(lead([say("Done.")]));
    rig.run("--no-goal").exits(0);
    let folder = rig.home.join("tasks/t");
    fs::File::open(folder.join("task.db")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(listed(&rig), ["t idle"]);
    // Opening the store makes this file.
    fs::remove_file(folder.join("task.db-shm")).unwrap();
    assert_eq!(listed(&rig), ["t idle"]);
    assert!(!folder.join("task.db-shm").exists());
}

#[test]
fn a_damaged_task_is_set_aside_untouched() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 3] = [
        |bytes| bytes.into_iter().rev().collect(),
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |bytes| bytes.into_iter().map(|byte| if byte == b'Z' { b'Y' } else { byte }).collect(),
    ];
    for damage in damages {
        let rig = Rig::new(lead([say("Done.")]));
        rig.ok("run ZZZ --no-goal --id damaged");
        let store = &rig.home.join("tasks/damaged/task.db");
        let damaged = damage(fs::read(store).unwrap());
        fs::write(store, &damaged).unwrap();

        assert_has(&rig.baton("resume damaged").exits(1).stderr, &["malformed"]);
        rig.run("--no-goal").exits(0);
        assert_eq!(listed(&rig), ["damaged malformed", "t idle"]);
        assert!(fs::read(store).unwrap() == damaged);
        rig.ok("delete damaged");
    }
}
