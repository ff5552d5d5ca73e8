//! What to run, and how it ended.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    /// In bash syntax.
    pub command: String,
    /// The command runs in this policy's folder.
    pub policy: Arc<Policy>,
    pub timeout: Option<Duration>,
    /// False when a start may have left no mark, as after a reboot.
    pub may_start: bool,
    pub author: Author,
    /// Laid over all other variables.
    pub variables: Vec<(String, OsString)>,
}

/// Whose command it is, and so how far it is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Author {
    /// It gets no secret variables.
    Agent,
    /// An agent's, given as proof. It also fails if a pipe hid the failure of an earlier stage.
    Evidence,
    /// A check or a setup. It runs as typed and keeps the secret variables, but for the providers' keys.
    Person,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    /// It may have run, and nobody saw how it ended.
    Lost,
    NotStarted(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ended {
    pub exit: Exit,
    /// A digest, as plain text.
    pub output: String,
    /// False if the digest leaves out more than colours and overwritten progress.
    pub is_whole: bool,
    pub total_bytes: u64,
}
