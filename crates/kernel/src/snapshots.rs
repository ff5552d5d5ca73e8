//! What the kernel asks about the workspace, and what it hears. A *tree* is the hash of a snapshot.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Folder, JobId, Time};

/// Why a checkpoint is taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Occasion {
    /// A goal begins, or a task without one is about to change its first file.
    Start,
    /// The person accepts the protected files as they are.
    Accept,
    BeforeCommand {
        command: String,
    },
    Claim,
    /// Main submits files for a goal that is a number.
    Candidate {
        round: u32,
    },
    /// The files that a goal that is a number starts from are its first best.
    FirstBest,
    /// This tree is the best, and the files go back to it.
    Best {
        tree: String,
    },
    RoundEnd {
        round: u32,
    },
    /// The end of the round that achieves the goal.
    Receipt {
        round: u32,
    },
    /// The task comes to rest.
    Stop,
}

#[derive(Clone, Debug, Default)]
pub struct Checkpoint {
    pub name: String,
    pub tree: String,
    /// The files that could not be kept, each with the reason.
    pub not_kept: Vec<String>,
    /// The files that were put back.
    pub moved: Vec<String>,
}

/// A verification's look at the workspace. It first ends what commands have left running, so that nothing moves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspect {
    pub folder: Folder,
    /// These stay.
    pub services: Vec<JobId>,
    pub checkpoint: Option<Occasion>,
    /// The tree to list the differences from.
    pub since: Option<String>,
    pub protection: Option<Protection>,
    /// Commands come next, and must not trust what was built since this starting tree.
    pub outdate_builds_since: Option<String>,
    pub findings: Option<FindingsQuery>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Protection {
    pub globs: Vec<String>,
    /// The tree that holds the files as they must stay.
    pub tree: String,
    /// A verification's first look notes the files' stamps. Later ones find any that was touched since.
    pub is_first_look: bool,
}

/// Asks for all that has changed since the goal began.
#[derive(Clone, Debug, PartialEq)]
pub struct FindingsQuery {
    pub start: String,
    /// When the commands that decide the claim began.
    pub checks_began: Option<Time>,
    /// Where they ran.
    pub checked_in: Folder,
    /// For a reviewer: the diff, and the scripts outside the workspace that these commands name.
    pub evidence_for_review: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Inspection {
    pub tree: String,
    pub created: Vec<String>,
    /// The files that were there before, and have been altered or deleted.
    pub altered: Vec<String>,
    /// Builds were marked as out of date, so a service may be running a stale one.
    pub has_outdated_builds: bool,
    /// An ignored file that was written during the goal has been deleted since the commands began.
    pub has_lost_ignored_files: bool,
    pub protected: Vec<ProtectedChange>,
    /// The commands that had left something running.
    pub ended: Vec<JobId>,
    /// Where each service listens.
    pub ports: BTreeMap<JobId, Vec<u16>>,
    pub findings: Findings,
    /// The changed files and the start of the diff.
    pub diff: String,
    pub diff_is_whole: bool,
    /// Content by path.
    pub scripts: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProtectedChange {
    pub path: String,
    pub how: How,
    /// Where agents can read what the file held.
    pub original: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum How {
    Added,
    Modified,
    Deleted,
    /// Written or moved during the verification, though it may be as it was.
    Touched,
}

/// What has changed besides the diff.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// How many files differ from the start.
    pub changed_files: usize,
    /// Ignored files that have changed: a line for each, or for each folder where they are many.
    pub ignored: Vec<String>,
    /// Branches, tags and stashes that were deleted or rewritten, and changes to git's own settings.
    pub repository: Vec<String>,
    /// Written while the checks ran, and put back. The checks may have seen other content.
    pub rewritten: Vec<String>,
}
