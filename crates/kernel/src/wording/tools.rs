//! The results and refusals of tools, apart from those on calls and jobs.

use baton_transcript::headline;

use super::list;
use crate::{Handle, QuestionId};

pub const COURSE_BEGUN: &str = "The new course has begun.";
pub const SECTION_REPLACED: &str = "The section is replaced.";
pub const NO_GOAL: &str = "This task has no goal. Finish by answering in plain text.";
pub const VERDICT_RECEIVED: &str = "Verdict received. Baton acts on it now.";
pub const REVIEW_RECEIVED: &str = "Review received.";
pub const REVIEW_IS_OVER: &str = "The review is over.";

pub fn no_such_tool(name: &str, offered: &[&str]) -> String {
    format!("You have no tool `{}`. Yours are: {}.", headline(name), offered.join(", "))
}

pub fn skipped(why: &str) -> String {
    format!("Skipped, because {why}.")
}

pub fn empty(what: &str) -> String {
    format!("{what} is empty.")
}

pub fn too_long(what: &str, bytes: usize, most: usize) -> String {
    format!("{what} is too long: {bytes} bytes, and the limit is {most}. Put long text in a file.")
}

pub fn wait_out_of_range(argument: &str, most_seconds: f64) -> String {
    format!("`{argument}` must be above 0 and at most {most_seconds}.")
}

pub fn already_ended(handle: Handle) -> String {
    format!("{handle} had already ended. You will be told how.")
}

pub fn not_yours(handle: Handle) -> String {
    format!("{handle} is not running, or is not yours.")
}

pub fn cancelled(handle: Handle, fate_of_changes: Option<String>) -> String {
    format!("Cancelled {handle}.{}", fate_of_changes.map(|fate| format!(" {fate}")).unwrap_or_default())
}

pub fn unknown_handle(handle: Handle) -> String {
    format!("{handle} is not a job or call of this task.")
}

pub fn asked_person(id: QuestionId) -> String {
    format!("Asked as {id}. You will be woken with the answer.")
}

pub fn items_open(open: usize, all: usize) -> String {
    format!("{open} of {all} items are open.")
}

pub fn checklist_unchanged(why: String) -> String {
    format!("Nothing changed: {why}")
}

pub fn too_many_items(most: usize) -> String {
    format!("a checklist holds at most {most} items.")
}

pub fn dropped_without_reason(id: &str) -> String {
    format!("item {id} can be dropped only with the reason in `note`.")
}

pub fn reworded(text: String) -> String {
    format!("reworded: {text}")
}

pub fn open_items_remain(ids: &[&str]) -> String {
    format!("{}. Finish each, or drop it with a reason.", list(ids))
}

pub fn too_much_evidence(most: usize) -> String {
    format!("`evidence` holds at most {most} commands.")
}

pub fn no_copy_to_run_in(error: &str) -> String {
    format!("No copy of the files could be made to run this in: {error}")
}
