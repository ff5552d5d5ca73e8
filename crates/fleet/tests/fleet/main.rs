//! The real binary against real servers. `.ci/outside/fleet` installs those, and runs the tests that need them.
#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "a test fails loudly")]

mod chaos;
mod control;
mod mistakes;
mod moves;
mod rig;
mod servers;
#[allow(dead_code, unused_imports, reason = "shared with baton's tests")]
#[path = "../../../baton/tests/end_to_end/words.rs"]
mod words;

#[test]
#[ignore = "needs temporal and weed"]
fn every_task_gets_one_branch_and_one_receipt_whatever_fails() {
    println!("{}", chaos::run(15, 1));
}
