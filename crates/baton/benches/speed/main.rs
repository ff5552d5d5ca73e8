//! `cargo bench`: the real binary with its defaults, against the scripted model.
//!
//! Words after `--` pick rows: `diff` runs that row at each of its sizes, and `diff/10000` at one.
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "a benchmark fails loudly and prints its figures"
)]

mod keeping;
mod large;
mod projects;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/end_to_end/rig.rs"]
mod rig;
mod steps;
mod verifying;
#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../../tests/end_to_end/words.rs"]
mod words;

use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use projects::Projects;

const FILES: &[usize] = &[10_000, 100_000];

/// A name, the sizes to run at, and what runs at one of them.
type Row<'a> = (&'a str, &'a [usize], &'a dyn Fn(usize));

fn main() -> ExitCode {
    let projects = Projects::default();
    let rows: &[Row] = &[
        ("steps", &[steps::STEPS], &|_| steps::by_wire_format()),
        ("syncs", &[steps::STEPS], &|_| steps::syncs()),
        ("history", &[steps::FILLING_STEPS], &|_| steps::with_long_history()),
        ("digest", &[6_400_000, 64_000_000], &steps::digest),
        ("fan-out", &[100, 1000], &large::fan_out),
        ("long-task", &[10_000], &large::long_task),
        ("status", &[100, 1000], &large::status),
        ("search", FILES, &|files| large::search_all(&projects.of(files))),
        ("checkpoint", FILES, &|files| keeping::checkpoint(&projects.of(files))),
        ("diff", FILES, &|files| keeping::diff(&projects.of(files))),
        ("restore", FILES, &|files| keeping::restore(&projects.of(files))),
        ("verification", FILES, &|files| verifying::own_cost(&projects.of(files))),
        ("checkout", FILES, &|files| keeping::checkout(&projects.of(files))),
        ("dependencies", &[3_000, 30_000], &keeping::checkout_with_dependencies),
        ("backlog", &[3, 30], &verifying::backlog),
        ("ignored", &[30_000, 300_000], &verifying::ignored_files),
    ];
    let sized = rows.iter().flat_map(|(name, sizes, run)| sizes.iter().map(move |size| (*name, *size, run)));
    let is_named = |word: &str, name: &str, size: usize| word == name || word == format!("{name}/{size}");
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(word) = wanted.iter().find(|word| !sized.clone().any(|(name, size, _)| is_named(word, name, size))) {
        let names: Vec<_> = sized.map(|(name, size, _)| format!("{name}/{size}")).collect();
        eprintln!("There is no row `{word}`. The rows are {}.", names.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, size, run) in sized {
        if wanted.is_empty() || wanted.iter().any(|word| is_named(word, name, size)) {
            println!("\n{name}/{size}");
            // A debug build only shows that the benchmark runs, for which a small size is enough.
            run(if cfg!(debug_assertions) { size.div_ceil(50) } else { size });
        }
    }
    ExitCode::SUCCESS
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
