//! Why a model is called.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CallId, Handle, JobId, QuestionId, TimerId};

/// The new fact that a generation was opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Person,
    /// A question to a person went unanswered, and its default stands.
    DefaultAnswer {
        question: QuestionId,
    },
    /// The runtime has something to say, such as the reviewer's brief.
    Prompt,
    Assignment {
        handle: CallId,
    },
    Question {
        handle: CallId,
    },
    FollowUp,
    /// All calls made by that generation have settled.
    Batch {
        generation: u64,
    },
    JobSettled {
        handle: JobId,
    },
    ServiceEnded {
        handle: JobId,
    },
    Timer {
        handle: TimerId,
    },
    Overdue {
        handle: JobId,
    },
    LongRunning {
        handle: JobId,
    },
    Round,
    VerdictRequest,
    Diligence,
    NewCourse,
    Retry,
    Resume,
}

impl Cause {
    /// The call that this asks the dialog to answer.
    pub(crate) fn owed(self) -> Option<CallId> {
        match self {
            Self::Assignment { handle } | Self::Question { handle } => Some(handle),
            _ => None,
        }
    }

    /// The job or timer whose end this reports.
    pub(crate) fn settled(self) -> Option<Handle> {
        match self {
            Self::JobSettled { handle } => Some(Handle::Job(handle)),
            Self::Timer { handle } => Some(Handle::Timer(handle)),
            _ => None,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person => f.write_str("a person's input"),
            Self::DefaultAnswer { question } => write!(f, "the default answer to {question}"),
            Self::Prompt => f.write_str("a prompt from the runtime"),
            Self::Assignment { handle } => write!(f, "assignment {handle}"),
            Self::Question { handle } => write!(f, "question {handle}"),
            Self::FollowUp => f.write_str("tool results"),
            Self::Batch { .. } => f.write_str("the results of its calls"),
            Self::JobSettled { handle } | Self::ServiceEnded { handle } => write!(f, "the end of {handle}"),
            Self::Timer { handle } => write!(f, "the end of {handle}"),
            Self::Overdue { handle } => write!(f, "{handle} is silent"),
            Self::LongRunning { handle } => write!(f, "{handle} is still running"),
            Self::Round => f.write_str("a new round"),
            Self::VerdictRequest => f.write_str("a request for a verdict"),
            Self::Diligence => f.write_str("a reminder to finish"),
            Self::NewCourse => f.write_str("a fresh context"),
            Self::Retry => f.write_str("a retry"),
            Self::Resume => f.write_str("a resume after a cut"),
        }
    }
}
