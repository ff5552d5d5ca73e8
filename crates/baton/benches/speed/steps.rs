//! A start, and a step: the time from a model's answer to the next request.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use baton_scripted::{Request, Server};

use crate::rig::Rig;
use crate::words::*;
use crate::{is_installed, median, show, timed};

pub const STEPS: usize = 100;
pub const FILLING_STEPS: usize = 90;
const STARTS: usize = 21;

/// A source file of about 2 kB.
pub fn sample(index: usize) -> String {
    format!("file {index}\n{}", "let total = price * count + shipping_cost;\n".repeat(47))
}

/// A rig that notes when each request arrived and when it was answered.
pub struct Stopwatch {
    pub rig: Rig,
    marks: Arc<Mutex<Vec<(Instant, Instant)>>>,
}

pub struct Times {
    /// From the launch to the first request.
    pub start: Duration,
    pub steps: Vec<Duration>,
    /// From the last answer to the exit.
    pub end: Duration,
}

impl Stopwatch {
    pub fn new(api: Api, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let marks = Arc::<Mutex<Vec<_>>>::default();
        let noted = marks.clone();
        let server = Server::start(move |request| {
            let reply = script(request);
            noted.lock().unwrap().push((request.arrived, Instant::now()));
            reply
        });
        let rig = Rig::around(api, server.unwrap());
        for index in 0..STEPS {
            rig.write(format!("{index}.txt"), sample(index));
        }
        Self { rig, marks }
    }

    /// Works in `project`, not in a small one of its own.
    pub fn inside(project: &Path, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let mut stopwatch = Self::new(Api::Chat, script);
        stopwatch.rig.project = project.into();
        stopwatch
    }

    /// Runs `baton`, which must end with `code`.
    pub fn run(&self, arguments: &str, code: i32) -> Times {
        let began = Instant::now();
        timed(&mut self.rig.command(arguments), code);
        let marks = std::mem::take(&mut *self.marks.lock().unwrap());
        let end = marks.last().unwrap().1.elapsed();
        assert_eq!(self.rig.model.complaints(), Vec::<String>::new());
        let steps = marks.windows(2).map(|pair| pair[1].0.saturating_duration_since(pair[0].1)).collect();
        Times { start: marks[0].0 - began, steps, end }
    }
}

type Step = fn(usize) -> Reply;

const KINDS: [(&str, Step); 4] = [
    ("read", |index| read(&format!("{index}.txt"))),
    ("shell", |index| shell(&format!("cat {index}.txt"))),
    ("search", |index| search(&format!("^file {index}$"))),
    ("edit", |index| edit(&format!("{index}.txt"), "file", "changed")),
];

fn repeating(api: Api, count: usize, step: Step) -> Stopwatch {
    Stopwatch::new(api, move |request| if request.answers() < count { step(request.answers()) } else { say("Done.") })
}

pub fn by_wire_format() {
    for api in Api::ALL {
        let idle = repeating(api, 0, KINDS[0].1);
        let starts = (0..STARTS).map(|_| idle.run("run go --no-goal", 0).start);
        show(&format!("{}: launch to first request", api.name()), median(starts));
        for (kind, step) in KINDS {
            show(
                &format!("{}: {kind} step", api.name()),
                median(repeating(api, STEPS, step).run("run go --no-goal", 0).steps),
            );
        }
    }
}

pub fn syncs() {
    if !is_installed("strace") {
        return println!("  needs strace");
    }
    let count = |steps: usize, step: Step| {
        let rig = repeating(Api::Chat, steps, step).rig;
        let (baton, trace) = (rig.command("run go --no-goal"), rig.root.path().join("trace"));
        let mut strace = Command::new("strace");
        strace.args(["-f", "-e", "trace=fsync,fdatasync,syncfs,sync", "-o"]).arg(&trace);
        strace.arg(baton.get_program()).args(baton.get_args()).current_dir(&rig.project).env_clear();
        timed(strace.envs(baton.get_envs().filter_map(|(name, value)| Some((name, value?)))), 0);
        rig.read(trace).matches("sync(").count()
    };
    let bare = count(0, KINDS[0].1);
    println!("  {:<58}{bare:>10}", "a whole run of one answer");
    for (kind, step) in KINDS {
        println!("  {:<58}{:>10.2}", format!("each {kind} step"), (count(STEPS, step) - bare) as f64 / STEPS as f64);
    }
}

pub fn with_long_history() {
    let stopwatch = Stopwatch::new(Api::Chat, |request| match request.answers() {
        index @ ..FILLING_STEPS => read(&format!("long-{index}.txt")),
        index @ ..120 => read(&format!("{}.txt", index - FILLING_STEPS)),
        _ => say("Done."),
    });
    for index in 0..FILLING_STEPS {
        stopwatch.rig.write(format!("long-{index}.txt"), format!("{}\n", "x".repeat(99)).repeat(440));
    }
    let steps = stopwatch.run("run go --no-goal -c providers.on-chat.context_tokens=9000000", 0).steps;
    show("read step with 4 MB of history, sending included", median(steps.into_iter().skip(FILLING_STEPS)));
}

/// The failure lies far from both ends of the log, where only a digest finds it.
pub fn digest(bytes: usize) {
    const FAILURE: &str = "error[E0308]: mismatched types";
    let stopwatch = Stopwatch::new(Api::Chat, |request| match request.answers() {
        0 => shell("true"),
        index @ 1..=3 => shell(&format!("cat ../build.log; echo run {index}")),
        _ => say("Done.").on(&[FAILURE]),
    });
    let (mut dice, mut quarter) = (fastrand::Rng::with_seed(1), String::new());
    while quarter.len() < bytes / 4 {
        let name: String = (0..dice.usize(3..30)).map(|_| dice.lowercase()).collect();
        quarter += &match dice.u8(..3) {
            0 => format!("   Compiling {name} v0.{}.0\n", dice.u8(..)),
            1 => format!("test {name}::case_{} ... ok\n", dice.u16(..)),
            _ => format!("INFO served /{name} in {} ms\n", dice.u16(..)),
        };
    }
    stopwatch.rig.write("../build.log", format!("{quarter}{FAILURE}\n{quarter}{quarter}{quarter}"));
    let steps = stopwatch.run("run go --no-goal", 0).steps;
    show(&format!("shell step that prints {:.1} MB", bytes as f64 / 1e6), median(steps.into_iter().skip(1)));
}
