//! `cargo bench -p baton-fleet`, with `temporal` and `weed` on `PATH`. A word after `--` picks groups.
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "a benchmark fails loudly and prints its figures"
)]

#[path = "../tests/fleet/chaos.rs"]
mod chaos;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/fleet/rig.rs"]
mod rig;
#[path = "../tests/fleet/servers.rs"]
mod servers;
#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../../baton/tests/end_to_end/words.rs"]
mod words;

use std::time::{Duration, Instant};

use baton_scripted::{Request, Server};
use rustix::process::Signal;

use self::rig::{Rig, until};
use self::words::*;

fn main() {
    let chaos = || println!("{}", chaos::run(200, 2));
    let groups: [(&str, fn()); 4] = [("takeover", takeover), ("bytes", bytes), ("scaling", scaling), ("chaos", chaos)];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            run();
        }
    }
}

/// From the loss of a worker to the next one's first request to the model.
fn takeover() {
    for (fate, signal) in [("killed", Signal::KILL), ("frozen", Signal::STOP)] {
        let job = background(r#"while [ -d "$OUTSIDE" ]; do sleep 1; done"#);
        let rig = Rig::new(lead([job, claim()])).with_s3();
        let one = rig.worker("one", "");
        rig.submit(&["wick"], EASY);
        rig.reaches("waiting");
        one.process.signal(signal);
        let (lost, _two) = (Instant::now(), rig.worker("two", ""));
        rig.reaches("achieved");
        println!("{fate}: {:.1} s", (rig.model.requests()[1].arrived - lost).as_secs_f64());
    }
}

/// Each generation writes a file. After 10 and after 1,000, one generation has a turn and an upload to itself.
fn bytes() {
    let script = |request: &Request| {
        let step = request.answers() + 1;
        let work = write(&format!("rows/{}", step % 20), &format!("Row {step} is dug.\n").repeat(20));
        if [10, 11, 1000, 1001].contains(&step) { work.and(ask_human(&format!("After {step}?"))) } else { work }
    };
    let rig = Rig::around(Server::start(script).unwrap());
    let _one = rig.worker("one", "");
    rig.submit(&["wick"], &format!("{EASY} -c limits.calls=2000 -c limits.cost_usd=100000"));
    let stored_after = |step: u64| {
        while rig.model.count() < step {
            let calls = rig.model.count();
            until("a generation", || rig.model.count() > calls);
        }
        rig.shows("a question", |task| task["usage"]["calls"] == step && task["worker"].is_null());
        let bytes: u64 = rig.shell("find store -type f -exec cat {} + | wc -c").trim().parse().unwrap();
        rig.ok("answer night.wick Yes");
        bytes
    };
    for step in [10, 1000] {
        let (before, after) = (stored_after(step), stored_after(step + 1));
        println!("after {step} generations: {before} bytes so far, and {} for one more", after - before);
    }
}

fn scaling() {
    let script = |request: &Request| {
        let step = request.answers();
        if step < 9 { write(&format!("row-{step}"), "dug") } else { claim() }.after(Duration::from_secs(1))
    };
    let names: Vec<String> = (0..12).map(|number| format!("t{number}")).collect();
    let [one, four] = [1, 4].map(|count| {
        let rig = Rig::around(Server::start(script).unwrap()).with_s3();
        let start = |number| {
            let worker = rig.worker(&format!("w{number}"), "--jobs 1");
            until("a worker", || rig.shell(&format!("cat w{number}.log")).contains("takes"));
            worker
        };
        let _workers: Vec<_> = (0..count).map(start).collect();
        let began = Instant::now();
        rig.submit(&names, EASY);
        while rig.model.count() < 10 * names.len() as u64 {
            let calls = rig.model.count();
            until("a generation", || rig.model.count() > calls);
        }
        until("the receipts", || rig.tasks().iter().filter(|task| task["state"] == "achieved").count() == names.len());
        began.elapsed().as_secs_f64()
    });
    println!("12 tasks of 10 answers: {one:.1} s on one worker, {four:.1} s on four, {:.2} times as fast", one / four);
}
