//! What it costs to take nothing on trust. The model and the check `true` take no time, so all of it is Baton's.

use std::path::Path;

use crate::projects::{commit_all, settle, write_sources};
use crate::steps::Stopwatch;
use crate::words::*;
use crate::{show, timed};

pub fn own_cost(project: &Path) {
    let stopwatch = Stopwatch::inside(project, |request| match request.answers() {
        0 => write("new.txt", "new\n"),
        1 => goal_verify("continue", "Once more."),
        2 => write("newer.txt", "new\n"),
        _ => claim(),
    });
    let times = stopwatch.run(&format!("run go {EASY}"), 0);
    show("launch to first request of a goal", times.start);
    show("end of a round, with its snapshot", times.steps[1]);
    show("claim to exit, with a check and no review", times.end);
}

/// The reviewer is told which of them changed, which takes a look at each.
pub fn ignored_files(files: usize) {
    let stopwatch = Stopwatch::new(Api::Chat, |request| match (request.speaker(), request.answers()) {
        ("main", 0) => shell("echo new > new.txt; echo new > target/0/0.o"),
        ("main", _) => claim(),
        _ => approve().on(&["target/0/0.o"]),
    });
    let rig = &stopwatch.rig;
    rig.write(".gitignore", "target\n");
    for index in 0..files {
        rig.write(format!("target/{}/{index}.o", index / 100), "");
    }
    commit_all(&rig.project);
    settle(&rig.project);
    show("claim to the reviewer's first request", stopwatch.run("run go --check true", 0).steps[1]);
}

/// Each task has three checkouts: its own, its commit's, and the start's.
pub fn backlog(tasks: usize) {
    const FILES: usize = 1000;
    let stopwatch = Stopwatch::new(Api::Chat, |request| match request.speaker() {
        "main" => write("new.txt", "new\n").and(claim()),
        _ => approve(),
    });
    let rig = &stopwatch.rig;
    write_sources(&rig.project, FILES);
    commit_all(&rig.project);
    let issues: Vec<_> = (0..tasks).map(|index| format!("../issues/{index}.md")).collect();
    for issue in &issues {
        rig.write(issue, format!("Do what {issue} says.\n"));
    }
    settle(&rig.project);
    let time = timed(&mut rig.command(&format!("backlog {} --check true", issues.join(" "))), 0);
    assert_eq!(rig.shell("git for-each-ref refs/heads/baton").lines().count(), tasks);
    show(&format!("{tasks} reviewed branches of a repository of {FILES} files"), time);
}
