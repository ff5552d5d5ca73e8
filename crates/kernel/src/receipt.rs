//! The record of an achieved goal. A receipt names one tree, and every check passed on that tree.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DialogId, Exit, Findings, JobId, Scores, Span, Spend, Time};

/// What the runtime itself saw before it called a goal achieved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Receipt {
    pub objective: String,
    /// Main's own account, which proves nothing.
    pub summary: String,
    /// What main says is not proved.
    pub caveats: Option<String>,
    /// The person's checks, and then main's evidence.
    pub proofs: Vec<Proof>,
    /// The globs of the files that stayed as the person had them.
    pub protected: Vec<String>,
    /// The reviewer's reason for approving; none if the person chose no review.
    pub review: Option<String>,
    pub review_caveats: Option<String>,
    /// The snapshot that the goal began on.
    pub start: Option<String>,
    /// The snapshot on which every check passed.
    pub workspace: String,
    /// None in a receipt of format 1.
    pub findings: Option<Findings>,
    /// The first of the files that the checks write, and how many there are.
    pub outputs: Vec<String>,
    pub output_count: usize,
    /// The services that ran beside the commands.
    pub services: Vec<Service>,
    /// The questions that took their default because nobody answered.
    pub unconfirmed: Vec<ClosedQuestion>,
    /// The tasks that were at work in the same folder, whose changes may be among the files.
    pub neighbours: Vec<String>,
    /// For a goal that is a number.
    pub scores: Option<Scores>,
    pub rounds: u32,
    /// What this goal cost.
    pub spend: Spend,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    /// What main offered the command as evidence of; none for a person's check.
    pub claim: Option<String>,
    pub command: String,
    #[serde(flatten)]
    pub run: CommandRun,
    /// The same check on the tree that the goal began on.
    #[serde(default)]
    pub before: Option<CommandRun>,
    /// It has also failed on these very files.
    #[serde(default)]
    pub flaky: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandRun {
    pub exit: Exit,
    /// A digest.
    pub output: String,
    /// Holds the whole output.
    #[serde(default)]
    pub job: Option<JobId>,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.exit == Exit::Code(0)
    }
}

/// Enough of a service to start it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Service {
    pub command: String,
    pub timeout: Option<Span>,
    /// False for one that newer files do not age, such as a database.
    pub restart: bool,
    pub ports: Vec<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClosedQuestion {
    pub dialog: DialogId,
    pub question: String,
    pub answer: String,
}

/// A receipt's files, as a commit on the person's branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub branch: String,
    pub commit: String,
    /// The receipt's snapshot.
    pub tree: String,
    /// This commit has been pushed, and is part of a pull request.
    pub is_pushed: bool,
    /// Its address or, if the command that opened it printed none, that command's last line.
    pub pull_request: Option<String>,
}

/// What running a receipt's commands again has shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rechecked {
    pub proofs: Vec<Proof>,
    /// The snapshot of the files as they are now.
    pub workspace: String,
    /// The first of the files that differ from the receipt's, the checks' own output aside.
    pub changed: Vec<String>,
}

impl Rechecked {
    pub fn passed(&self) -> bool {
        self.proofs.iter().all(|proof| proof.run.passed())
    }

    /// Every command passed, and on the receipt's very files.
    pub fn holds(&self) -> bool {
        self.passed() && self.changed.is_empty()
    }
}
