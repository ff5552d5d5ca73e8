//! All that a person can ask of a task, through any interface.

mod goal_line;
pub mod slash;
mod slash_help;

use baton_kernel::{DialogId, Handle, QuestionId, Words};
use serde::{Deserialize, Serialize};

use crate::config::setup::TaskOptions;

/// A request is checked whole, and is then one input of the kernel. One that is refused changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Words in a conversation. The kernel decides whether they are an answer or a message.
    Say(Words),
    /// A message to one dialog. An achieved task refuses it.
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
    /// Reads the configuration again, applies the options, lifts every hold and block, and says the words.
    Resume {
        options: Box<TaskOptions>,
        words: Option<Words>,
    },
    Pause,
    Interrupt {
        dialog: DialogId,
    },
    Stop,
    Cancel {
        handle: Handle,
    },
    Archive,
    Unarchive,
    /// Runs the receipt's commands again, and only reports.
    Recheck,
    /// Files have been put back, which main must hear of. No paths means all.
    Restored {
        checkpoint: String,
        paths: Vec<String>,
    },
}

impl Request {
    pub fn resume(options: TaskOptions) -> Self {
        Self::Resume { options: options.into(), words: None }
    }

    /// All that the log says of a request, since the rest may be private.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Say(_) => "say",
            Self::Send { .. } => "send",
            Self::Answer { .. } => "answer",
            Self::Approve => "approve",
            Self::Resume { .. } => "resume",
            Self::Pause => "pause",
            Self::Interrupt { .. } => "interrupt",
            Self::Stop => "stop",
            Self::Cancel { .. } => "cancel",
            Self::Archive => "archive",
            Self::Unarchive => "unarchive",
            Self::Recheck => "recheck",
            Self::Restored { .. } => "restored",
        }
    }
}
