//! `baton serve`: the real binary, driven over HTTP and by a real browser.
//!
//! `.ci/outside/browser` runs the tests that need Chromium. docs/performance.md has the commands for the measurements.
#![cfg(test)]

mod api;
mod branches;
mod browser;
mod checkpoints;
mod chromium;
mod figures;
mod forms;
mod groups;
mod guard;
mod picture;
#[allow(dead_code)]
#[path = "../end_to_end/rig.rs"]
mod rig;
mod scenes;
mod served;
mod supervision;
mod truth;
#[allow(dead_code)]
#[path = "../end_to_end/words.rs"]
mod words;
