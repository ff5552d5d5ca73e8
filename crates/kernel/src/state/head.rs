//! The one row that is about the task as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::AskedTurn;
use crate::{Occasion, Spend, Ticket, Time};

/// The small facts that change at nearly every step.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Head {
    pub created: Time,
    pub updated: Time,
    pub last: Counters,
    /// How many rows the state has, since a lost one need not contradict the others.
    pub rows: usize,
    pub hold: Option<Hold>,
    pub archived: bool,
    /// A process took the task up and has not let go.
    pub has_driver: bool,
    pub boot: String,
    /// Every command is being ended.
    pub ending_commands: bool,
    pub diligence_pushes: u32,
    pub checkpoint: Option<PendingCheckpoint>,
    pub has_start_checkpoint: bool,
    /// The team may have changed files since the task last came to rest.
    pub has_unsaved_files: bool,
    /// The notification that is being sent.
    pub notifying: Option<u64>,
    pub spend_by_agent: BTreeMap<String, Spend>,
    pub cool_downs: BTreeMap<String, Time>,
    /// In the order in which they are taken. Only the last can be open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<AskedTurn>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub seq: u64,
    pub ticket: u64,
    pub dialog: u64,
    pub call: u64,
    pub job: u64,
    pub timer: u64,
    pub question: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Hold {
    Paused { since: Ticket },
    Stopped,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PendingCheckpoint {
    pub attempt: Ticket,
    pub occasion: Occasion,
    /// The step that it is taken for.
    pub step: Option<Ticket>,
}
