//! Large teams, long tasks, many tasks and large repositories.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::steps::{Stopwatch, sample};
use crate::words::*;
use crate::{commit_all, is_installed, median, scaled, show, timed};

pub fn fan_out() {
    for callees in [100, 1000].map(scaled) {
        let stopwatch = Stopwatch::new(Api::Chat, move |request| match (request.speaker(), request.answers()) {
            ("main", 0) => delegate(&vec!["part: do it"; callees]),
            ("main", _) => say("Done."),
            _ => reply("Done."),
        });
        let run = format!("{} run go --no-goal -c limits.parallel=1000 >/dev/null 2>&1", env!("CARGO_BIN_EXE_baton"));
        let script = format!("bash -c 'TIMEFORMAT=\"%3U %3S\"; time {run}' 2>&1");
        let seconds =
            |_| stopwatch.rig.shell(&script).split_whitespace().map(|part| part.parse::<f64>().unwrap()).sum();
        show(&format!("CPU for {callees} callees"), median((0..5).map(seconds).map(Duration::from_secs_f64)));
    }
}

pub fn long_task() {
    const GENERATIONS: usize = scaled(10_000);
    const TENTH: usize = GENERATIONS / 10;
    const COURSE: usize = 200;
    let count = AtomicUsize::new(0);
    let stopwatch = Stopwatch::new(Api::Chat, move |_| match count.fetch_add(1, Ordering::Relaxed) + 1 {
        GENERATIONS.. => say("Done."),
        number if number % COURSE == 0 => new_course("Go on."),
        number => read(&format!("{}.txt", number % COURSE)),
    });
    let (rig, run) = (&stopwatch.rig, "run go --no-goal --id long -c limits.calls=20000");
    // Reading a file again within a course would count as spinning.
    for index in 0..COURSE {
        rig.write(format!("{index}.txt"), sample(index));
    }
    let (_, steps) = stopwatch.run(run, 0);
    show(&format!("read step, first {TENTH} generations"), median(steps[..TENTH].iter().copied()));
    show(&format!("read step, last {TENTH} of {GENERATIONS}"), median(steps[steps.len() - TENTH..].iter().copied()));
    let restart = |_| {
        rig.ok("send long again");
        stopwatch.run(run, 0).0
    };
    show("restart to first request, 200 generations into a course", median((0..11).map(restart)));
    show("cold start to first request", median((0..11).map(|_| stopwatch.run("run go --no-goal", 0).0)));
    for command in ["status long", "log long", "log long --json", "report long", "fork long"] {
        show(command, median((0..3).map(|_| timed(&mut rig.command(command), 0))));
    }
}

pub fn many_tasks() {
    let rig = Stopwatch::new(Api::Chat, |_| say("Done.")).rig;
    let mut made = 0;
    for tasks in [100, 1000].map(scaled) {
        for _ in std::mem::replace(&mut made, tasks)..tasks {
            timed(&mut rig.command("run go --no-goal"), 0);
        }
        show(&format!("status over {tasks} tasks"), median((0..5).map(|_| timed(&mut rig.command("status"), 0))));
    }
}

pub fn repository() {
    const NEEDLE: &str = "fn needle_[0-9]+";
    for files in [10_000, 100_000].map(scaled) {
        let stopwatch = Stopwatch::new(Api::Chat, |request| match (request.speaker(), request.answers()) {
            ("main", 0) => read("trees.txt"),
            ("main", 1) => search(NEEDLE),
            ("main", 2) => write("new.txt", "new\n"),
            ("main", 3) => goal_verify("continue", "Once more."),
            ("main", 4) => isolate("part: go"),
            ("main", _) => claim(),
            (_, 0) => write("apart.txt", "new\n"),
            _ => reply("Done."),
        });
        let rig = &stopwatch.rig;
        for index in 0..files {
            let name = if index % 5000 == 0 { "needle" } else { "straw" };
            rig.write(format!("src/{}/{index}.rs", index / 100), format!("fn {name}_{index}() {{}}\n").repeat(20));
        }
        commit_all(rig);
        let (start, steps) = stopwatch.run(&format!("run go {EASY}"), 0);
        show(&format!("{files} files: launch to first request of a goal"), start);
        show(&format!("{files} files: first tool result, after the first snapshot"), steps[0]);
        show(&format!("{files} files: end of a round, with its snapshot"), steps[3]);
        show(&format!("{files} files: opening an isolated checkout"), steps[4]);
        show(&format!("{files} files: merging one file back"), steps[6]);
        show(&format!("{files} files: search step"), steps[1]);
        if is_installed("rg") {
            let ripgrep = |_| timed(Command::new("rg").args([NEEDLE, "."]).current_dir(&rig.project), 0);
            show(&format!("{files} files: ripgrep"), median((0..3).map(ripgrep)));
        }
    }
}
