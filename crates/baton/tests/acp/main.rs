//! `baton acp` as an editor meets it: the real binary, on pipes, against a scripted model.
#![cfg(test)]

mod conversation;
mod editor;
mod lifetime;
mod official_client;
#[allow(unused, reason = "shared with other test binaries")]
#[path = "../end_to_end/rig.rs"]
mod rig;
mod servers;
#[allow(unused, reason = "shared with other test binaries")]
#[path = "../extensions/shed.rs"]
mod shed;
#[allow(unused, reason = "shared with other test binaries")]
#[path = "../end_to_end/words.rs"]
mod words;
mod work;
