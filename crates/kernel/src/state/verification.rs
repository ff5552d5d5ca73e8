//! A verification that is under way.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::tools::Evidence;
use crate::{Comparison, DialogId, JobId, Piece, Proof, Recheck, Service, Side, Span, Ticket, Time};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Verification {
    pub claim: Claim,
    pub purpose: Purpose,
    pub phase: Phase,
    /// The effect that the phase waits for.
    pub pending: Option<Ticket>,
    /// How often it has begun again because files changed.
    pub restarts: u32,
    /// The tree at the claim, before any command could write to it.
    pub claimed_tree: Option<String>,
    /// The tree at the latest look at the workspace.
    pub tree: String,
    /// The tree at the latest look at the checkout of its commit.
    pub commits_tree: String,
    pub proofs: Vec<Proof>,
    /// Of the last batch that passed.
    pub checks_began: Option<Time>,
    pub checks_took: Span,
    /// The services that were ended, to be started before the next command.
    pub services_to_start: Vec<Service>,
    /// The files that changed while services started, or while the checks ran beside them.
    pub written_beside_services: BTreeSet<String>,
    /// The first of the files that evidence wrote or, in a recheck, that differ from the receipt's.
    pub changed: BTreeSet<String>,
    pub scratch: Option<Scratch>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) enum Purpose {
    #[default]
    Receipt,
    /// A receipt is tested, instead of a claim.
    Recheck(Recheck),
    /// The start of a goal that is a number is measured.
    Start,
    /// A candidate is checked, and measured against the best.
    Trial(Submission),
}

/// The verdict that a candidate came with.
#[derive(Serialize, Deserialize)]
pub(crate) struct Submission {
    pub is_claim: bool,
    pub next_step: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub summary: String,
    pub caveats: Option<String>,
    pub evidence: Vec<Evidence>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    FirstLook,
    /// Services that are older than the files are being started again.
    Services {
        then: Batch,
    },
    /// What they wrote while they started is no command's doing.
    LookAfterServices {
        then: Batch,
    },
    CheckOut(Side),
    LookAtCommit,
    Commands(Pass),
    LookAfterCommands(Pass),
    Measuring {
        comparison: Comparison,
        running: Option<JobId>,
        /// The one that is running.
        side: Side,
    },
    /// The checks run on the starting tree, until a deadline that is set once its checkout is open.
    Comparing {
        running: Option<JobId>,
        until: Option<Time>,
    },
    LookForReview,
    Review {
        brief: Vec<Piece>,
        reviewer: Option<DialogId>,
        failures: u32,
    },
    LastLook {
        approval: Option<Approval>,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Batch {
    Evidence,
    Checks,
}

/// One run through a batch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pass {
    pub batch: Batch,
    pub proofs: Vec<Proof>,
    pub running: Option<JobId>,
    pub began: Time,
    /// In a second pass, the files that the first one altered.
    pub altered_before: Option<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Approval {
    pub reason: String,
    pub caveats: Option<String>,
}

/// A throwaway checkout.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scratch {
    pub name: String,
    /// A few lines that tell its folder. None while it is opening.
    pub opened: Option<Result<String, String>>,
}
