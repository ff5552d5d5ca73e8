//! Deadlines, the blocks that hold a task up, and what a person has yet to be told.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table::Row;
use crate::{DialogId, JobId, Limit, QuestionId, Time, TimerId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Alarm {
    Timer(TimerId),
    Question(QuestionId),
    Foreground(JobId),
    Silence(JobId),
    CheckIn(JobId),
    Retry(DialogId),
    Outage(DialogId),
    KeepWarm(DialogId),
    Notification(u64),
    TimeLimit,
}

impl Row for Time {
    type Key = Alarm;
    type Group = Time;
    fn group(&self) -> Time {
        *self
    }
}

/// In the order in which status prefers them: those that need a person come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum BlockCause {
    Budget,
    Workspace,
    Provider(DialogId),
    Review,
    Check,
    Measure,
    StaleReceipt,
    Delivery,
    Declared,
    NoProgress,
    Outage(DialogId),
    Silence(JobId),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Block {
    pub code: BlockCode,
    pub message: String,
    #[serde(default)]
    pub limit: Option<Limit>,
}

impl Row for Block {
    type Key = BlockCause;
    type Group = BlockCode;
    fn group(&self) -> BlockCode {
        self.code
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlockCode {
    WaitTimeout,
    NoProgress,
    Budget,
    Provider,
    Declared,
    /// The workspace could not be read.
    Workspace,
    /// A check's program cannot be found or run.
    Check,
    /// The files have changed since the receipt, and a check fails on them.
    StaleReceipt,
    /// The measure gives no score on the starting files.
    Measure,
    /// The goal is achieved, but its commit or pull request could not be made.
    Delivery,
}

impl fmt::Display for BlockCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Keyed by the `seq` of its event. It stays until the person's command has taken it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notification {
    pub failures: u32,
    pub error: Option<String>,
}

impl Row for Notification {
    type Key = u64;
    type Group = ();
    fn group(&self) {}
}
