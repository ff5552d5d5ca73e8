//! Large teams, long tasks, many tasks and large repositories.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::steps::{Stopwatch, sample};
use crate::words::*;
use crate::{is_installed, median, show, timed};

pub fn fan_out(callees: usize) {
    let stopwatch = Stopwatch::new(Api::Chat, move |request| match (request.speaker(), request.answers()) {
        ("main", 0) => delegate(&vec!["part: do it"; callees]),
        ("main", _) => say("Done."),
        _ => reply("Done."),
    });
    let run = format!("{} run go --no-goal -c limits.parallel=1000 >/dev/null 2>&1", env!("CARGO_BIN_EXE_baton"));
    let script = format!("bash -c 'TIMEFORMAT=\"%3U %3S\"; time {run}' 2>&1");
    let seconds = |_| stopwatch.rig.shell(&script).split_whitespace().map(|part| part.parse::<f64>().unwrap()).sum();
    show(&format!("CPU for {callees} callees"), median((0..5).map(seconds).map(Duration::from_secs_f64)));
}

pub fn long_task(generations: usize) {
    const COURSE: usize = 200;
    let count = AtomicUsize::new(0);
    let stopwatch = Stopwatch::new(Api::Chat, move |_| match count.fetch_add(1, Ordering::Relaxed) + 1 {
        number if number >= generations => say("Done."),
        number if number % COURSE == 0 => new_course("Go on."),
        number => read(&format!("{}.txt", number % COURSE)),
    });
    let (rig, run) = (&stopwatch.rig, "run go --no-goal --id long -c limits.calls=20000");
    // Reading a file again within a course would count as spinning.
    for index in 0..COURSE {
        rig.write(format!("{index}.txt"), sample(index));
    }
    let (steps, tenth) = (stopwatch.run(run, 0).steps, generations / 10);
    show(&format!("read step, first {tenth} generations"), median(steps[..tenth].iter().copied()));
    show(&format!("read step, last {tenth} of {generations}"), median(steps[steps.len() - tenth..].iter().copied()));
    let restart = |_| {
        rig.ok("send long again");
        stopwatch.run(run, 0).start
    };
    show("restart to first request, 200 generations into a course", median((0..11).map(restart)));
    show("cold start to first request", median((0..11).map(|_| stopwatch.run("run go --no-goal", 0).start)));
    for command in ["status long", "log long", "log long --json", "report long", "fork long"] {
        show(command, median((0..3).map(|_| timed(&mut rig.command(command), 0))));
    }
}

pub fn status(tasks: usize) {
    let rig = Stopwatch::new(Api::Chat, |_| say("Done.")).rig;
    for _ in 0..tasks {
        timed(&mut rig.command("run go --no-goal"), 0);
    }
    show(&format!("status over {tasks} tasks"), median((0..5).map(|_| timed(&mut rig.command("status"), 0))));
}

pub fn search_all(project: &Path) {
    const NEEDLE: &str = "fn needle_[0-9]+";
    let stopwatch = Stopwatch::inside(project, |request| match request.answers() {
        // A command waits for the first snapshot, which would otherwise share the cores with the search.
        0 => shell("true"),
        index @ 1..=3 => search(&format!("{NEEDLE}|absent_{index}")),
        _ => say("Done.").on(&["src/0/0.rs"]),
    });
    show("search step over every file", median(stopwatch.run("run go --no-goal", 0).steps.into_iter().skip(1)));
    if is_installed("rg") {
        let ripgrep = |_| timed(Command::new("rg").args([NEEDLE, "."]).current_dir(project), 0);
        show("ripgrep", median((0..3).map(ripgrep)));
    }
}
