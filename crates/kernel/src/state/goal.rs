//! The goal, its verification, and what earlier goals have left.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::table::Row;
use crate::tools::GoalVerify;
use crate::{DialogId, GoalSpec, Item, JobId, Piece, Proof, Receipt, Spend, Ticket};

#[derive(Serialize, Deserialize)]
pub(crate) struct Goal {
    pub spec: GoalSpec,
    /// What the task had spent when this goal began.
    pub spend_before: Spend,
    /// The workspace as it was when the goal began; none until that snapshot is in.
    pub baseline: Option<String>,
    /// The snapshot that is being taken.
    pub inspection: Option<Ticket>,
    pub stage: Stage,
    pub round: u32,
    pub verdict: Option<GoalVerify>,
    pub verdict_requested: bool,
    /// In this round, main wrote a file, started background work or closed an item.
    pub acted: bool,
    /// Main's turn ended on a `continue` that was only waiting.
    pub only_waiting: bool,
    pub stalled_rounds: u32,
    pub passed_evidence: BTreeSet<String>,
}

impl Goal {
    pub fn new(spec: GoalSpec, spend_before: Spend) -> Self {
        Self {
            spec,
            spend_before,
            baseline: None,
            inspection: None,
            stage: Stage::Working,
            round: 1,
            verdict: None,
            verdict_requested: false,
            acted: false,
            only_waiting: false,
            stalled_rounds: 0,
            passed_evidence: BTreeSet::new(),
        }
    }

    /// Takes other terms, and keeps the starting point and the round.
    pub fn start_over(&mut self, spec: GoalSpec) {
        *self = Self { baseline: self.baseline.take(), round: self.round, ..Self::new(spec, self.spend_before) };
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Stage {
    Working,
    /// The round is over and its fingerprint is being taken. `why` opens the next.
    Closing {
        why: String,
    },
    Verifying(Verification),
    Achieved(Receipt),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Verification {
    pub claim: GoalVerify,
    pub proofs: Vec<Proof>,
    pub check: Check,
}

/// The parts of a verification, in order.
#[derive(Serialize, Deserialize)]
pub(crate) enum Check {
    Protected,
    Commands {
        running: Option<JobId>,
    },
    /// The commands may have changed files, so the snapshot that counts is taken after them.
    Snapshot,
    Review {
        workspace: String,
        brief: Vec<Piece>,
        reviewer: Option<DialogId>,
        failures: u32,
    },
}

/// A state of the work on which some round has ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fingerprint;

impl Row for Fingerprint {
    type Key = String;
    type Group = ();
    fn group(&self) {}
}

/// What the rules need of the goals so far. The rest of each is in the log.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct GoalHistory {
    /// How many goals have begun.
    pub count: u32,
    /// The latest achieved goal that is no longer the current one.
    pub achieved: Option<Achievement>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Achievement {
    pub spec: GoalSpec,
    pub receipt: Receipt,
    /// What the person said before this was about that goal.
    pub until: Ticket,
}

/// The parts of the Taskdoc that are text.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sections {
    pub constraints: String,
    pub progress: String,
}

/// Each item has a row, keyed by its place, so that ticking one stores only that one.
impl Row for Item {
    type Key = usize;
    type Group = String;
    fn group(&self) -> String {
        self.id.clone()
    }
}
