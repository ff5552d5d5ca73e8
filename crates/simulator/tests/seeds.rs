#![allow(clippy::print_stdout)]

use baton_simulator::{Tally, simulate};

fn run(seeds: impl IntoIterator<Item = u64>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds {
        // Shown only if the test fails, which a panic in the kernel also does.
        println!("cargo run -p baton-simulator -- --seed {seed}");
        assert_eq!(simulate(seed, &mut tally, &mut |_| {}).map_err(|broken| broken.to_string()), Ok(()), "seed {seed}");
    }
    tally
}

#[test]
fn the_promises_hold() {
    let tally = run(0..150);
    assert!(tally.restarts > 100 && tally.forks > 10 && tally.goals_achieved > 75, "{tally:?}");
    assert!(tally.deliveries > 30 && tally.plans_approved > 10 && tally.candidates > 30, "{tally:?}");
    assert!(tally.allowances_raised > 30, "{tally:?}");
}

#[test]
fn no_checkpoint_is_asked_of_a_checkout_that_was_put_away() {
    run([20_229, 74_450]);
}

#[test]
fn a_seed_replays() {
    let trace = |seed| {
        let mut lines = Vec::new();
        simulate(seed, &mut Tally::default(), &mut |line| lines.push(line.to_string())).unwrap();
        lines
    };
    assert_eq!(trace(7), trace(7));
    assert_ne!(trace(7), trace(8));
}
