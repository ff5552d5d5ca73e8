//! Why a task is blocked or a request went unanswered, for the person.

use crate::{JobId, Limit, Limits, Span};

pub const CUT_BY_RESTART: &str = "cut by a restart";
pub const REVIEWER_ENDED_TURN: &str = "it ended its turn without calling `review`";

pub fn limit_spent(limit: Limit, limits: &Limits) -> String {
    format!("{limit} = {} is spent", limits.value_times(limit, 1))
}

pub fn stalled(rounds: u32) -> String {
    format!("{rounds} rounds in a row changed no file, closed no item and proved nothing new")
}

pub fn job_is_silent(handle: JobId, label: &str, silence: Span) -> String {
    format!("{handle} ({label}) has printed nothing for {}", silence.rounded())
}

pub fn outage_goes_on(length: Span, failure: &str) -> String {
    format!("no answer for {}, still retrying: {failure}", length.rounded())
}

pub fn outage_too_long(limit: Span, failure: &str) -> String {
    format!("no answer to be had within limits.outage ({limit}): {failure}")
}

pub fn no_review(tries: u32, why: &str) -> String {
    format!("the reviewer gave no verdict in {tries} tries: {why}")
}

pub fn start_not_measured(why: &str) -> String {
    format!("the start, which lacks your uncommitted work, cannot be measured: {why}")
}

pub fn no_snapshot(error: &str) -> String {
    format!("no snapshot of the workspace: {error}")
}

pub fn no_own_checkout(error: &str) -> String {
    format!("the task's checkout cannot be made: {error}")
}

pub fn no_plans_checkout(error: &str) -> String {
    format!("no checkout to plan in can be made: {error}")
}

pub fn no_turn(error: &str) -> String {
    format!("cannot take turns with other tasks: {error}")
}
