//! The task's log. Transcripts are a view of it; no rule ever reads it.

use std::fmt;

use baton_transcript::{Answer, Message, ToolOutput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BlockCode, CallId, DialogId, GoalSpec, Handle, Item, JobId, QuestionId, Spend, Time, TimerId, Verdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// Counts up from 1 with no gaps.
    pub seq: u64,
    pub at: Time,
    /// Whom the event is about: the speaker, the caller or the owner. Main stands for the task.
    pub dialog: DialogId,
    pub course: u32,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    DialogOpened {
        agent: String,
        role: Role,
        parent: Option<DialogId>,
        title: String,
    },
    DialogClosed,
    CourseStarted {
        forced: bool,
    },
    /// A retry has the number of the generation that it repeats.
    GenerationStarted {
        number: u64,
        causes: Vec<Cause>,
    },
    Told {
        text: String,
    },
    Answered {
        answer: Answer,
        cost_micros: Option<u64>,
    },
    ToolFinished {
        index: usize,
        tool: String,
        output: ToolOutput,
    },
    GenerationEnded,
    /// The generation ended with no answer.
    GenerationFailed {
        message: String,
        retry_at: Option<Time>,
    },
    CallMade {
        handle: CallId,
        kind: CallKind,
        callee: DialogId,
        request: String,
    },
    CallSettled {
        handle: CallId,
        callee: DialogId,
        outcome: Outcome,
        text: String,
    },
    JobStarted {
        handle: JobId,
        kind: JobKind,
        command: String,
    },
    JobBackgrounded {
        handle: JobId,
    },
    JobEnded {
        handle: JobId,
        kind: JobKind,
        exit: Exit,
    },
    TimerSet {
        handle: TimerId,
        until: Time,
        reason: String,
    },
    TimerEnded {
        handle: TimerId,
        cancelled: bool,
    },
    QuestionAsked {
        id: QuestionId,
        text: String,
        default: Option<String>,
    },
    /// With no text, the question was withdrawn or a message ended the wait.
    QuestionClosed {
        id: QuestionId,
        text: Option<String>,
        by_default: bool,
    },
    MessageSent {
        text: String,
    },
    ChecklistChanged {
        items: Vec<Item>,
    },
    GoalSet {
        goal: Option<GoalSpec>,
    },
    RoundStarted {
        round: u32,
    },
    VerdictGiven {
        verdict: Verdict,
        summary: String,
    },
    VerificationStarted,
    VerificationVoided,
    RoundEnded {
        round: u32,
        end: RoundEnd,
        detail: String,
    },
    Achieved {
        receipt: Receipt,
    },
    Blocked {
        code: BlockCode,
        message: String,
    },
    Unblocked {
        code: BlockCode,
    },
    Paused,
    Interrupted,
    Stopped,
    Resumed,
    Archived,
    Forked,
    /// The last driver did not let go in good order.
    Restarted,
}

impl Event {
    /// The part that a model sees.
    pub fn message(&self) -> Option<Message<'_>> {
        match self {
            Self::Told { text } => Some(Message::Told(text)),
            Self::Answered { answer, .. } => Some(Message::Answer(answer)),
            Self::ToolFinished { index, output, .. } => Some(Message::Result { index: *index, output }),
            _ => None,
        }
    }
}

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
            Self::Batch { generation } => write!(f, "the results of its calls in generation {generation}"),
            Self::JobSettled { handle } | Self::ServiceEnded { handle } => write!(f, "the end of {handle}"),
            Self::Timer { handle } => write!(f, "the end of {handle}"),
            Self::Overdue { handle } => write!(f, "{handle} is silent"),
            Self::LongRunning { handle } => write!(f, "{handle} is still running"),
            Self::Round => f.write_str("a new round"),
            Self::VerdictRequest => f.write_str("a request for a verdict"),
            Self::Diligence => f.write_str("a diligence push"),
            Self::NewCourse => f.write_str("a new course"),
            Self::Retry => f.write_str("a retry"),
            Self::Resume => f.write_str("a resume after a cut"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Main,
    Callee,
    FreshLook,
    Reviewer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Assignment,
    Question,
    FreshLook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Replied,
    /// The callee ended its turn in plain text, which stands in for a reply.
    DirectFallback,
    Failed,
    Cancelled,
    Superseded,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replied => "replied",
            Self::DirectFallback => "direct fallback",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Superseded => "superseded",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Foreground,
    Background,
    Service,
    /// A check or an evidence command, run by the runtime.
    Check,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
    Lost,
    NotStarted(String),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("killed at its timeout"),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Lost => f.write_str("outcome lost: it may have run, in whole or in part, and was not run again"),
            Self::NotStarted(why) => write!(f, "could not start: {why}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoundEnd {
    Continued,
    Unverified,
    Refused,
    Declared,
}

/// What the runtime itself saw before it called a goal achieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub objective: String,
    /// Main's own account, which proves nothing.
    pub summary: String,
    pub proofs: Vec<Proof>,
    /// The reviewer's reason for approving; none if the person chose no review.
    pub review: Option<String>,
    pub workspace: String,
    pub rounds: u32,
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
