//! What requests give in their paths, queries and bodies.
//!
//! A body refuses unknown fields, since a misspelt one must not be taken as left out.

use std::path::PathBuf;

use baton_kernel::{DialogId, Handle, JobId, QuestionId};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub struct Task {
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Group {
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Course {
    pub id: String,
    pub dialog: DialogId,
    pub course: u32,
}

#[derive(Deserialize, JsonSchema)]
pub struct Job {
    pub id: String,
    pub job: JobId,
}

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    /// Archived tasks too.
    pub all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct After {
    /// The `seq` of the last event that the caller has.
    pub after: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct LogPage {
    /// The `seq` of the last event that the caller has.
    pub after: Option<u64>,
    /// Only this dialog's events.
    pub dialog: Option<DialogId>,
    /// At most 1000.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Offset {
    /// In bytes: 0, or the `next` of the page before.
    pub offset: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct WhichGoal {
    /// Counts from 1. With none: the current goal, or else the last achieved one.
    pub goal: Option<u32>,
}

/// An end that is left out is as in the goal's report.
#[derive(Deserialize, JsonSchema)]
pub struct WhichDiff {
    pub goal: Option<u32>,
    /// The name of a checkpoint.
    pub from: Option<String>,
    /// The name of a checkpoint.
    pub to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restoration {
    pub checkpoint: String,
    /// From the top of the workspace. None means all.
    #[serde(default)]
    pub paths: Vec<PathBuf>,
    /// Git's branches, tags, stashes, hooks and settings too.
    #[serde(default)]
    pub git: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub text: String,
    /// Main, if left out.
    pub to: Option<DialogId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub text: String,
    /// Needed only when several are open.
    pub question: Option<QuestionId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interruption {
    /// Main, if left out.
    pub dialog: Option<DialogId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancellation {
    /// One of `in_flight` or `services` in the status, such as `job-1`.
    pub handle: Handle,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Copy {
    /// The id of the copy.
    pub id: Option<String>,
}
