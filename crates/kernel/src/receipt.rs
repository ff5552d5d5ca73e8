//! The record of an achieved goal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Exit, Spend, Time};

/// What the runtime itself saw before it called a goal achieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub objective: String,
    /// Main's own account, which proves nothing.
    pub summary: String,
    pub proofs: Vec<Proof>,
    /// The reviewer's reason for approving; none if the person chose no review.
    pub review: Option<String>,
    /// The snapshot that the goal began on.
    #[serde(default)]
    pub start: Option<String>,
    /// The snapshot on which every check passed.
    pub workspace: String,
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
    pub exit: Exit,
    pub output: String,
}
