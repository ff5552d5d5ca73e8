//! Deadlines, and the blocks that hold a task up.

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
}

impl fmt::Display for BlockCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
