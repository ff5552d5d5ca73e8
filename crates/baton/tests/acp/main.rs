//! `baton acp` as an editor meets it: the real binary, on pipes, against a scripted model.
#![cfg(test)]

mod conversation;
mod editor;
mod lifetime;
mod official_client;
#[allow(dead_code)]
#[path = "../end_to_end/rig.rs"]
mod rig;
#[allow(dead_code)]
#[path = "../end_to_end/words.rs"]
mod words;
mod work;
