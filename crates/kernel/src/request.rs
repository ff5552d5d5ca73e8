//! What a person can ask of a task. A request happens whole, or is refused and changes nothing.

use serde::{Deserialize, Serialize};

use crate::{DialogId, GoalSpec, Handle, Measure, QuestionId, Settings};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a request is rare, and is never kept")]
pub enum Request {
    Say(Words),
    /// A message to one dialog of a task that is not achieved.
    Send {
        to: DialogId,
        text: String,
    },
    Answer {
        question: Option<QuestionId>,
        text: String,
    },
    /// Approves the plan that main has proposed.
    Approve,
    /// Changes the goal, and lifts no hold.
    SetGoal(GoalChange),
    Resume(Resume),
    Pause,
    Interrupt {
        dialog: DialogId,
    },
    Stop,
    Cancel {
        handle: Handle,
    },
    Archive,
    /// Shows the task again, and starts nothing.
    Unarchive,
    /// Tests the receipt against the files as they are now.
    Recheck(Recheck),
    /// The runtime has put files back for the person. No paths means all.
    Restored {
        checkpoint: String,
        paths: Vec<String>,
    },
    /// This task is a fresh copy of another.
    Fork,
    /// The person leaves, so what an idle task has left running is ended.
    Leave,
}

/// Each is named for what a failure leads to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Recheck {
    /// Runs every command of the receipt, and only reports.
    Report,
    /// Runs the checks if the files have changed.
    Block,
    /// As `Block`, for a person who wants the work to go on.
    Reopen,
}

/// What a person types in a conversation, with no address.
///
/// It answers the oldest open question that they have seen, and blank words take that question's default.
/// Otherwise it goes to main, and after an achieved goal the talk goes on without one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Words {
    pub text: String,
    /// The latest question that was shown before the words were typed.
    pub seen: Option<QuestionId>,
}

/// Lifts every hold and block, after the changes that it carries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resume {
    pub settings: Option<Settings>,
    pub goal: GoalChange,
    pub words: Option<Words>,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoalChange {
    pub objective: Option<String>,
    pub checks: Vec<String>,
    /// Giving these also accepts the protected files as they are now.
    pub protect: Vec<String>,
    pub no_review: bool,
    pub plan: bool,
    pub measure: Option<Measure>,
    /// Drops the goal. An objective is then only a message to main.
    pub no_goal: bool,
}

impl From<GoalSpec> for GoalChange {
    fn from(GoalSpec { objective, checks, protect, review, plan, measure }: GoalSpec) -> Self {
        Self { objective: Some(objective), checks, protect, no_review: !review, plan, measure, no_goal: false }
    }
}

/// Why a request changed nothing, in one line for the person.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct Refusal(pub String);
