//! `baton chat` through pipes and in a real terminal, and the recipes for running unattended.
#![cfg(test)]

mod piped;
#[allow(dead_code)]
#[path = "../end_to_end/rig.rs"]
mod rig;
mod terminal;
mod tmux;
mod unattended;
#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/words.rs"]
mod words;
