//! What it costs to lose nothing: checkpoints, and checkouts that work at once.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::rig::Rig;
use crate::steps::Stopwatch;
use crate::words::*;
use crate::{commit_all, median, scaled, show, timed};

const RUNS: usize = 3;

/// A command that looks destructive waits for a checkpoint, and a plain one does not.
pub fn checkpoint() {
    const STEPS: usize = 42;
    let stopwatch = Stopwatch::new(Api::Chat, |request| match request.answers() {
        STEPS => say("Done."),
        index if index % 2 == 0 => shell(&format!("rm -f missing-{index}")),
        index => shell(&format!("rm -rf missing-{index}")),
    });
    let (rig, files) = (&stopwatch.rig, scaled(10_000));
    for index in 0..files {
        rig.write(format!("src/{}/{index}.rs", index / 100), format!("fn straw_{index}() {{}}\n").repeat(20));
    }
    commit_all(rig);
    let (_, steps) = stopwatch.run("run go --no-goal --id t", 0);
    let is_before_command = |event: &&Value| event["name"].as_str().is_some_and(|name| name != "start");
    assert!(rig.events("checkpointed").iter().filter(is_before_command).count() >= STEPS / 2);

    // The first of each kind also pays for the start.
    let plain = median(steps.iter().copied().skip(2).step_by(2));
    let guarded = median(steps.iter().copied().skip(3).step_by(2));
    show(&format!("{files} files: checkpoint, nothing changed (target 30)"), guarded.saturating_sub(plain));
}

/// `BATON_BENCH_PROJECT` names a repository on which `npm ci` has been run. It is copied, and takes the place of
/// made-up packages.
pub fn checkout() {
    let stopwatch = Stopwatch::new(Api::Chat, |request| match (request.speaker(), request.answers()) {
        ("main", 0) => shell("true"),
        ("main", 1) => isolate("part: go"),
        ("main", _) => say("Done.").on(&["It is all there."]),
        (_, 0) => shell("echo files: $(find node_modules -type f | head -100 | wc -l)"),
        _ => reply("It is all there.").on(&["files: 100"]),
    });
    let rig = &stopwatch.rig;
    let (install, rival) = match std::env::var_os("BATON_BENCH_PROJECT") {
        Some(project) => {
            rig.shell("rm -rf .git *.txt");
            timed(Command::new("cp").arg("-a").arg(Path::new(&project).join(".")).arg(&rig.project), 0);
            ("npm ci --prefer-offline --no-audit --no-fund", "npm ci")
        }
        None => {
            make_up_packages(rig);
            ("cp -R ../project/node_modules .", "cp -R")
        }
    };
    let files = rig.shell("find node_modules -type f | wc -l");
    let opening = median((0..RUNS).map(|_| stopwatch.run("run go --no-goal", 0).1[1]));
    show(&format!("checkout with {} files of dependencies", files.trim()), opening);
    show(&format!("git worktree add, then {rival}"), median((0..RUNS).map(|run| by_hand(rig, run, install))));
}

fn make_up_packages(rig: &Rig) {
    rig.write(".gitignore", "node_modules\n");
    for index in 0..scaled(30_000) {
        let path = format!("node_modules/package-{}/lib/{}/{index}.js", index / 30, index % 3);
        rig.write(path, format!("exports.part{index} = () => {index};\n").repeat(100));
    }
    commit_all(rig);
}

fn by_hand(rig: &Rig, run: usize, install: &str) -> Duration {
    let script = format!("git worktree add --detach ../by-hand-{run} && cd ../by-hand-{run} && {install}");
    timed(Command::new("sh").args(["-c", &script]).current_dir(&rig.project), 0)
}
