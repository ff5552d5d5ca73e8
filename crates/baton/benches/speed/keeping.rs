//! What it costs to lose nothing: checkpoints, and checkouts that work at once.

use std::path::Path;
use std::process::Command;

use crate::projects::{self, commit_all, settle};
use crate::rig::Rig;
use crate::steps::Stopwatch;
use crate::words::*;
use crate::{median, show, timed};

const RUNS: usize = 3;

/// A command that looks destructive waits for a checkpoint.
pub fn checkpoint(project: &Path) {
    const STEPS: usize = 8;
    let stopwatch = Stopwatch::inside(project, |request| match request.answers() {
        STEPS => say("Done."),
        index => shell(&format!("rm -rf missing-{index}; echo {index} > note")),
    });
    let steps = stopwatch.run("run go --no-goal --id t", 0).steps;
    assert!(stopwatch.rig.events("checkpointed").len() >= STEPS);
    show("first command, which waits for the first snapshot", steps[0]);
    show("command after a checkpoint of one changed file", median(steps.into_iter().skip(1)));
}

/// A finished task `t` that changed a hundred files.
fn with_changes(project: &Path) -> Rig {
    let stopwatch = Stopwatch::inside(project, |request| match request.answers() {
        0 => shell("for file in src/0/*; do echo changed >> $file; done"),
        _ => claim(),
    });
    stopwatch.run(&format!("run go --id t {EASY}"), 0);
    stopwatch.rig
}

pub fn diff(project: &Path) {
    let rig = with_changes(project);
    assert_eq!(rig.ok("diff t").matches("+changed").count(), 100);
    show("diff of 100 files", median((0..RUNS).map(|_| timed(&mut rig.command("diff t"), 0))));
}

pub fn restore(project: &Path) {
    let rig = with_changes(project);
    show("restore of 100 files", timed(&mut rig.command("restore t start"), 0));
    assert_eq!(rig.shell("git status --porcelain"), "");
}

pub fn checkout(project: &Path) {
    let stopwatch = Stopwatch::inside(project, |request| match (request.speaker(), request.answers()) {
        ("main", 0) => shell("true"),
        ("main", 1) => isolate("part: go"),
        ("main", _) => say("Done.").on(&["apart.txt"]),
        (_, 0) => write("apart.txt", "new\n"),
        _ => reply("Done."),
    });
    let steps = stopwatch.run("run go --no-goal", 0).steps;
    show("opening an isolated checkout", steps[1]);
    show("merging one file back", steps[3]);
}

/// `BATON_BENCH_PROJECT` names a repository on which `npm ci` has been run. It is copied, and takes the place of
/// made-up packages.
pub fn checkout_with_dependencies(files: usize) {
    let stopwatch = Stopwatch::new(Api::Chat, |request| match (request.speaker(), request.answers()) {
        ("main", 1) => isolate("part: go"),
        _ => shell("true"),
    });
    let rig = &stopwatch.rig;
    let (install, rival) = match std::env::var_os("BATON_BENCH_PROJECT") {
        Some(project) => {
            rig.shell("rm -rf .git *.txt");
            timed(Command::new("cp").arg("-a").arg(Path::new(&project).join(".")).arg(&rig.project), 0);
            ("npm ci --prefer-offline --no-audit --no-fund", "npm ci")
        }
        None => {
            make_up_packages(rig, files);
            ("cp -R ../project/node_modules .", "cp -R")
        }
    };
    let (mut ours, mut by_hand) = (Vec::new(), Vec::new());
    for run in 0..RUNS {
        settle(&rig.project);
        // The limit blocks the task with its checkout open. To remove that would slow whatever is timed next.
        ours.push(stopwatch.run(&format!("run go {EASY} --id t{run} -c limits.calls=3"), 3).steps[1]);
        settle(&rig.project);
        let script = format!("git worktree add --detach ../by-hand-{run} && cd ../by-hand-{run} && {install}");
        by_hand.push(projects::shell(&rig.project, &script));
    }
    let count = |folder: &str| rig.shell(&format!("find {folder}/node_modules -type f | wc -l"));
    assert_eq!(count("$BATON_HOME/tasks/t0/checkouts/*"), count("."));
    show(&format!("checkout with {} files of dependencies", count(".").trim()), median(ours));
    show(&format!("git worktree add, then {rival}"), median(by_hand));
}

fn make_up_packages(rig: &Rig, files: usize) {
    rig.write(".gitignore", "node_modules\n");
    for index in 0..files {
        let path = format!("node_modules/package-{}/lib/{}/{index}.js", index / 30, index % 3);
        rig.write(path, format!("exports.part{index} = () => {index};\n").repeat(100));
    }
    commit_all(&rig.project);
}
