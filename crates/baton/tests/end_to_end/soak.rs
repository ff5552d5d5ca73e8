//! Days of work in minutes: `cargo test -p baton soak -- --ignored --nocapture`.
#![cfg(target_os = "linux")]

use std::sync::Mutex;
use std::time::Instant;

use baton_scripted::{Request, Server};

use crate::rig::{Rig, files_under};
use crate::words::*;

/// Side by side, so that their back-offs overlap.
const WORKERS: usize = 20;
const COURSES_EACH: usize = 5;
const GENERATIONS_A_COURSE: usize = 200;
const GENERATIONS: usize = WORKERS * COURSES_EACH * GENERATIONS_A_COURSE;
const FAULT_PERCENT: u8 = 10;
const SAMPLES: usize = 10;

fn work(request: &Request) -> Reply {
    let heard = request.heard();
    let course = (2..=COURSES_EACH).find(|course| heard.contains(&format!("Begin course {course}."))).unwrap_or(1);
    match request.answers() + 1 {
        GENERATIONS_A_COURSE if course == COURSES_EACH => reply("Counted."),
        GENERATIONS_A_COURSE => new_course(&format!("Begin course {}.", course + 1)),
        step if step % 20 == 0 => shell(&format!("echo {step}")),
        step => Reply::call("read", json!({"path": "rows.txt", "offset": step, "limit": 1})),
    }
}

fn with_faults(reply: Reply, dice: &mut fastrand::Rng) -> Reply {
    match (dice.u8(..100) < FAULT_PERCENT, dice.u8(..100)) {
        (false, _) => reply,
        // Rare, since every worker waits out the cool-down.
        (true, 0) => Reply::fault(529, "overloaded_error", "Overloaded."),
        (true, 1..50) => Reply::fault(500, "api_error", "Something broke."),
        (true, _) => reply.cut(),
    }
}

fn peak_memory_kb(rig: &Rig, process: u32) -> u64 {
    let status = rig.read(format!("/proc/{process}/status"));
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn store_kb(rig: &Rig) -> u64 {
    files_under(&rig.home).iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum::<u64>() / 1000
}

#[test]
#[ignore = "takes minutes"]
fn memory_stays_flat_and_storage_grows_with_the_work() {
    let (gate, dice) = (Gate::default(), Mutex::new(fastrand::Rng::with_seed(3)));
    let cast = lead([delegate(&["counter: count the rows"; WORKERS]), claim().behind(&gate)])
        .improvised("counter", move |request| with_faults(work(request), &mut dice.lock().unwrap()))
        .part("reviewer", [approve()]);
    let rig = Rig::around(Api::Chat, Server::start(move |request| cast.answer(request)).unwrap());
    rig.shell(&format!("seq {GENERATIONS_A_COURSE} > rows.txt"));

    let (began, run) =
        (Instant::now(), rig.run(&format!("--check true -c limits.calls=30000 -c limits.parallel={WORKERS}")));
    let generations = || rig.status()["usage"]["calls"].as_u64().unwrap_or(0) as usize;
    let samples: [(u64, u64); SAMPLES] = std::array::from_fn(|index| {
        let mark = GENERATIONS / SAMPLES * (index + 1);
        // Each request is at most one generation, so status is asked only now and then.
        while let (requests, missing @ 1..) = (rig.model.count(), mark.saturating_sub(generations())) {
            rig.until(|| rig.model.count() >= requests + missing.min(200) as u64);
        }
        let (memory_kb, store_kb, time) = (peak_memory_kb(&rig, run.id()), store_kb(&rig), began.elapsed());
        println!("{mark:>6} generations {time:>7.1?}  peak memory {memory_kb:>6} kB  store {store_kb:>6} kB");
        (memory_kb, store_kb)
    });
    gate.open();
    run.exits(0);

    println!("{} requests for {} generations", rig.model.count(), generations());
    assert_eq!((&rig.status()["state"], generations()), (&json!("achieved"), GENERATIONS + 3));
    let [_, early, _, _, _, middle, _, _, _, end] = samples;
    assert!(end.0 < middle.0 * 11 / 10, "memory grows with the history");
    assert!(end.1 - middle.1 < (middle.1 - early.1) * 12 / 10, "storage grows faster than the work");
}
