//! What a person asks for means the same through every interface, and happens whole or not at all.
#![cfg(test)]

#[allow(unused, reason = "shared with other test binaries")]
#[path = "../acp/editor.rs"]
mod editor;
mod faults;
mod interfaces;
#[allow(unused, reason = "shared with other test binaries")]
#[path = "../end_to_end/rig.rs"]
mod rig;
mod scenarios;
#[allow(unused, reason = "shared with other test binaries")]
#[path = "../web/served.rs"]
mod served;
mod trail;
#[allow(unused, reason = "shared with other test binaries")]
#[path = "../end_to_end/words.rs"]
mod words;
