//! `--seed N` shows the trace of one seed; `--seeds FROM..TO` runs many.

#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::ops::Range;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use baton_simulator::{Tally, simulate};

static SEED: AtomicU64 = AtomicU64::new(0);

fn main() -> ExitCode {
    let Some((seeds, shows_trace)) = arguments() else {
        eprintln!("usage: baton-simulator --seed N | --seeds FROM..TO");
        return ExitCode::from(2);
    };
    std::panic::set_hook(Box::new(|panic| println!("seed {}: {panic}", SEED.load(Relaxed))));
    let (mut tally, mut failures) = (Tally::default(), 0);
    for seed in seeds.clone() {
        SEED.store(seed, Relaxed);
        let outcome = simulate(seed, &mut tally, &mut |line| {
            if shows_trace {
                println!("{line}");
            }
        });
        if let Err(broken) = outcome {
            println!("seed {seed}: {broken}");
            failures += 1;
        }
    }
    println!("{failures} of {} seeds failed; {tally:?}", seeds.count());
    ExitCode::from(u8::from(failures > 0))
}

fn arguments() -> Option<(Range<u64>, bool)> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [flag, value] = arguments.as_slice() else { return None };
    match (flag.as_str(), value.split_once("..")) {
        ("--seed", None) => value.parse().ok().and_then(|seed: u64| Some((seed..seed.checked_add(1)?, true))),
        ("--seeds", Some((from, to))) => Some((from.parse().ok()?..to.parse().ok()?, false)),
        _ => None,
    }
}
