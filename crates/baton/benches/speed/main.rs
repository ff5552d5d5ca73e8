//! `cargo bench`: the real binary with its defaults, against the scripted model. A word after `--` picks groups.
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "a benchmark fails loudly and prints its figures"
)]

mod keeping;
mod large;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/end_to_end/rig.rs"]
mod rig;
mod steps;
#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../../tests/end_to_end/words.rs"]
mod words;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

fn main() {
    let groups: [(&str, fn()); 9] = [
        ("steps", steps::by_wire_format),
        ("syncs", steps::syncs),
        ("history", steps::with_long_history),
        ("fan-out", large::fan_out),
        ("long-task", large::long_task),
        ("many-tasks", large::many_tasks),
        ("repository", large::repository),
        ("checkpoint", keeping::checkpoint),
        ("checkout", keeping::checkout),
    ];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            run();
        }
    }
}

/// A debug build only shows that the benchmark runs, for which a small size is enough.
const fn scaled(size: usize) -> usize {
    if cfg!(debug_assertions) { size / 50 } else { size }
}

/// Leaves git and the disk nothing to do during a measurement.
fn commit_all(rig: &rig::Rig) {
    let commit = "git add . && git -c user.name=Test -c user.email=test@example.invalid -c gc.auto=0 commit -qm Grow";
    timed(
        Command::new("sh").args(["-c", &format!("{commit} && git repack -qad && sync")]).current_dir(&rig.project),
        0,
    );
}

fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times: Vec<Duration> = times.into_iter().collect();
    times.sort();
    times[times.len() / 2]
}

fn show(what: &str, time: Duration) {
    println!("  {what:<58}{:>10.2} ms", time.as_secs_f64() * 1e3);
}

/// How long a command takes to end with `code`.
fn timed(command: &mut Command, code: i32) -> Duration {
    let began = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert_eq!(status.code(), Some(code), "{command:?}");
    began.elapsed()
}

fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}
