//! Pull requests, with the programs that people really use. `.ci/outside/forges` installs those and runs these.
#![cfg(test)]

mod gh;
mod gitea;
mod github;
mod lfs;
#[allow(unused, reason = "shared with the end-to-end tests")]
#[path = "../end_to_end/rig.rs"]
mod rig;
#[allow(unused, reason = "shared with the end-to-end tests")]
#[path = "../end_to_end/words.rs"]
mod words;
