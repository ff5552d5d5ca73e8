//! Calls between dialogs: the results and refusals of the tools that make and answer them.

use super::list;
use crate::{CallId, DialogId};

pub const NO_TASKS: &str = "`tasks` is empty.";
pub const NOBODY_TO_ASK_BACK: &str = "You have no open assignment, so nobody to ask back.";
pub const CANCELLED_BY_PERSON: &str = "A person cancelled it.";
pub const ALREADY_MERGING: &str = "Its changes were already being merged.";

pub fn too_deep(depth: u32) -> String {
    format!("delegation goes only {depth} levels deep. Do this work yourself.")
}

pub fn unknown_agent(name: &str, callable: &[&str]) -> String {
    format!("Nothing was started: `agent` must be one of {}, not {name:?}.", callable.join(", "))
}

pub fn thread_busy(thread: &DialogId) -> String {
    format!("{thread} is working for another dialog. Nothing was started.")
}

pub fn delegated(calls: &[(CallId, DialogId)]) -> String {
    let calls: Vec<String> = calls.iter().map(|(handle, callee)| format!("{handle} ({callee})")).collect();
    format!("Started {}. You will be woken with the results.", calls.join(", "))
}

pub fn count_out_of_range(most: u32) -> String {
    format!("`count` must be from 1 to {most}.")
}

pub fn fresh_looks_started(handles: &[CallId]) -> String {
    format!("Started {}. You will be woken with the answers.", list(handles))
}

pub fn asked_back(caller: &DialogId, handle: CallId) -> String {
    format!("Asked {caller} as {handle}. You will be woken with the answer.")
}

pub fn no_such_obligation(owed: &[CallId]) -> String {
    if owed.is_empty() {
        return "Nobody is waiting for a reply from you. Answer a person in plain text.".into();
    }
    format!("`to` must name a call that you owe a reply to: {}.", list(owed))
}

pub fn answered(handle: CallId) -> String {
    format!("Answered {handle}.")
}

pub fn answered_one_of_several(handle: CallId, open: &[CallId]) -> String {
    format!("{} Still waiting for your answer: {}.", answered(handle), list(open))
}

pub fn replied(handle: CallId) -> String {
    format!("Replied to {handle}.")
}

pub fn replaced_by(handle: CallId) -> String {
    format!("Replaced by {handle}.")
}

pub fn cancelled_by(caller: &DialogId) -> String {
    format!("Cancelled by {caller}.")
}

pub fn changes_set_aside(checkout: &str) -> String {
    format!("None of its changes were applied; any are kept in $BATON_UNMERGED/{checkout}.patch.")
}

pub fn no_checkout_for_callee(error: &str) -> String {
    format!("No checkout could be made: {error}")
}

pub fn own_call_in_flight(handle: CallId) -> String {
    format!("{handle} is in flight. You will be woken with the result.")
}

pub fn others_call_in_flight(handle: CallId, caller: &DialogId) -> String {
    format!("{handle} is in flight, and its result will go to {caller}.")
}

pub fn call_is_your_request(handle: CallId, request: &str) -> String {
    format!("{handle} has no output: it is what you were asked.\n{request}")
}
