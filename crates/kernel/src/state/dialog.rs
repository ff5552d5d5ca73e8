//! A dialog, its open generation, and what it has yet to see.

use std::collections::BTreeMap;

use baton_transcript::ToolCall;
use serde::{Deserialize, Serialize};

use super::Work;
use crate::table::Row;
use crate::{CallId, Cause, DialogId, Fate, Folder, JobId, Outcome, Piece, Role, Span, Ticket, Time};

#[derive(Serialize, Deserialize)]
pub(crate) struct Dialog {
    pub agent: String,
    pub role: Role,
    pub thread: Option<String>,
    /// Who gave the latest assignment.
    pub parent: Option<DialogId>,
    pub depth: u32,
    pub title: String,
    pub opened: Time,
    /// The number of the latest generation.
    pub number: u64,
    /// The latest generation got no answer, so the next has the same number.
    pub unanswered: bool,
    pub generation: Option<Generation>,
    /// Set from a turn's first generation to its last; gives its place in the queue.
    pub turn: Option<Ticket>,
    pub course: Course,
    /// The assignment that it has seen and owes a reply to.
    pub assignment: Option<CallId>,
    /// The questions that it has seen and owes an answer to, and when it saw each.
    pub questions: Vec<(CallId, Ticket)>,
    pub last_text: String,
    pub interrupted: bool,
    pub retry: Option<Retry>,
    /// Requests in a row that failed for their content, and not for an outage.
    #[serde(default)]
    pub setbacks: u32,
    #[serde(default)]
    pub novelty: Novelty,
    #[serde(default)]
    pub cache: Cache,
    pub checkout: Option<Checkout>,
    /// The folder that it was last told of.
    #[serde(default)]
    pub known_folder: Folder,
}

/// What has been new to a dialog lately.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Novelty {
    /// A hash of each of its latest calls with its result, the oldest first.
    pub recent: Vec<u32>,
    /// How many of those, from the oldest on, it may have once more as neither news nor a repeat.
    #[serde(default)]
    pub excused: usize,
    pub course_had_news: bool,
    pub is_next_fresh: bool,
    /// Stale generations since the last news.
    pub stale: u32,
    /// What it has been repeating.
    pub cycle: Vec<String>,
    /// The length of its last long timer, if nothing new has come since.
    pub last_watch: Option<Span>,
}

/// The service's cache of a dialog's course.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Cache {
    pub used: Time,
    pub refreshes: u32,
}

impl Row for Dialog {
    type Key = DialogId;
    type Group = Option<(String, String)>;
    fn group(&self) -> Option<(String, String)> {
        Some((self.agent.clone(), self.thread.clone()?))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Generation {
    Streaming { attempt: Ticket },
    Acting(Acting),
}

/// A generation that has its answer and is working through the calls.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Acting {
    /// What the first step is waiting for.
    pub waiting: Option<Waiting>,
    pub follow_up: bool,
    /// It needs a follow-up only if nothing else will wake the dialog.
    pub kept_books: bool,
    pub ends_turn: bool,
    pub truncated: bool,
    pub wrote_call_as_text: bool,
    /// Why the remaining calls are not run.
    pub skip: Option<String>,
    pub cut: bool,
    /// A result holds text that looks like one of the runtime's tags.
    pub saw_false_tag: bool,
    pub handoff: Option<String>,
    /// The result of each call that started background work, by a hash of the call.
    pub started: BTreeMap<u64, String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Waiting {
    Tool,
    Output,
    Command(JobId),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Course {
    pub number: u32,
    /// The opening has been told.
    pub opened: bool,
    /// The size after the first answer; none until there is one.
    pub base_tokens: Option<u64>,
    pub used_tokens: u64,
    pub handoff_requested: bool,
    pub handoff: Option<String>,
    /// A finished generation, in this course or an earlier one, has seen everything before this.
    pub seen_until: Ticket,
    /// The service has rejected a request of this course for good.
    #[serde(default)]
    pub was_rejected: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Retry {
    pub since: Time,
    pub failures: u32,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Checkout {
    pub name: String,
    pub origin: Folder,
    pub stage: CheckoutStage,
    /// Tells its folder, and what was carried over.
    #[serde(default)]
    pub description: String,
    /// The reply whose merge met a conflict, which went back to the callee.
    #[serde(default)]
    pub first_reply: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum CheckoutStage {
    Opening,
    Open,
    /// `ending` settles its call once the changes have been merged or set aside.
    Closing {
        fate: Fate,
        begun: bool,
        ending: Option<Ending>,
    },
}

/// How an assignment ends.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    pub handle: CallId,
    pub outcome: Outcome,
    pub text: String,
}

/// A tool call that has no result yet.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub dialog: DialogId,
    pub index: usize,
    pub call: ToolCall,
    #[serde(default)]
    pub saved: Saved,
}

/// Whether the files were saved right before a step.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Saved {
    #[default]
    NotYet,
    As(String),
    Failed,
}

impl Row for Step {
    type Key = Ticket;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.dialog.clone()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Trigger {
    pub dialog: DialogId,
    pub cause: Cause,
    pub pieces: Vec<Piece>,
    /// The job or timer whose end this reports. It is in flight until the trigger is taken.
    pub work: Option<Work>,
}

impl Row for Trigger {
    type Key = Ticket;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.dialog.clone()
    }
}

/// Something for a dialog to hear when it next runs, which is no reason to wake it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Note {
    pub dialog: DialogId,
    pub piece: Piece,
}

impl Row for Note {
    type Key = Ticket;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.dialog.clone()
    }
}

/// An input or result that no finished generation has seen. A new course must carry it over.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unseen {
    pub dialog: DialogId,
    pub pieces: Vec<Piece>,
}

impl Row for Unseen {
    type Key = Ticket;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.dialog.clone()
    }
}
