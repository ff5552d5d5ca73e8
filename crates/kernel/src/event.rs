//! The task's log. Transcripts are a view of it; no rule ever reads it.

use std::fmt;

use baton_transcript::{Answer, Charge, Message, ToolOutput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AwaitedTurn, BlockCode, CallId, Candidate, Cause, Delivery, DialogId, GoalSpec, Item, JobId, QuestionId, Receipt,
    Rechecked, Time, TimerId, Told, Verdict,
};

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
#[allow(clippy::large_enum_variant, reason = "an event is small beside the text that it holds")]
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
    Told(Told),
    Answered {
        answer: Answer,
        /// None only where format 1 knew no price.
        cost_micros: Option<u64>,
        /// The model's price is unknown, and a high one was assumed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_upper_bound: bool,
    },
    /// A request cost something and gave no answer: it failed, was dropped, or only kept a cache warm.
    Charged {
        agent: String,
        charge: Charge,
    },
    /// The service refused an image, so no later request holds those that came before this.
    ImagesDropped,
    ToolFinished {
        index: usize,
        tool: String,
        output: ToolOutput,
        /// The rule that refused the call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<RefusalCode>,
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
    CheckoutClosed {
        end: CheckoutEnd,
        note: String,
    },
    JobStarted {
        handle: JobId,
        kind: JobKind,
        command: String,
        /// It is one run of a goal's measure.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_measure: bool,
    },
    JobBackgrounded {
        handle: JobId,
    },
    JobEnded {
        handle: JobId,
        kind: JobKind,
        exit: Exit,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_measure: bool,
    },
    /// The task `by` has ended the command, to have the repository or the machine to itself.
    JobDisplaced {
        handle: JobId,
        by: String,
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
        /// It is a plan, which waits for approval.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_plan: bool,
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
    /// The items that were added or changed. A new goal after an achieved one starts with none.
    ChecklistChanged {
        items: Vec<Item>,
    },
    GoalSet {
        goal: Option<GoalSpec>,
    },
    /// Round 1 marks the beginning of a goal.
    RoundStarted {
        round: u32,
    },
    VerdictGiven {
        verdict: Verdict,
        summary: String,
    },
    VerificationStarted,
    /// Files changed after they had been checked.
    VerificationRestarted {
        changed: Vec<String>,
    },
    /// The checks that follow run on the starting tree.
    ComparisonStarted,
    VerificationVoided,
    RoundEnded {
        round: u32,
        end: RoundEnd,
        /// Why the claim was refused.
        #[serde(default)]
        code: Option<RefusalCode>,
        detail: String,
    },
    Achieved {
        receipt: Receipt,
    },
    /// The receipt's commit is on the branch, or has been pushed.
    Delivered {
        delivery: Delivery,
    },
    PlanApproved {
        plan: String,
    },
    /// The spread is the standard deviation of one run, if there was more than one.
    StartMeasured {
        score: f64,
        spread: Option<f64>,
    },
    CandidateJudged {
        candidate: Candidate,
    },
    /// A candidate was thrown away, and these files are as the best has them again.
    PutBack {
        paths: Vec<String>,
    },
    Rechecked {
        result: Rechecked,
    },
    /// The receipt no longer held, and a person resumed the task.
    GoalReopened,
    Checkpointed {
        name: String,
        /// The files that could not be kept, each with the reason.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        not_kept: Vec<String>,
    },
    CheckpointFailed {
        error: String,
    },
    /// No paths means all.
    Restored {
        checkpoint: String,
        paths: Vec<String>,
    },
    /// `about` is the `seq` of the event that the person has not been told of.
    NotificationFailed {
        about: u64,
        error: String,
    },
    /// That task is at work in the same folder.
    NeighbourMet {
        task: String,
    },
    TurnAwaited {
        #[serde(flatten)]
        awaited: AwaitedTurn,
    },
    /// That task was told to wait, so this one sends nothing to the provider either.
    CoolDownShared {
        provider: String,
        until: Time,
        task: String,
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
    Unarchived,
    Forked,
    /// The last driver did not let go in good order.
    Restarted,
}

impl Event {
    /// The part that a model sees.
    pub fn message(&self) -> Option<Message<'_>> {
        match self {
            Self::Told(told) => Some(Message::Told(&told.text)),
            Self::Answered { answer, .. } => Some(Message::Answer(answer)),
            Self::ToolFinished { index, output, .. } => Some(Message::Result { index: *index, output }),
            _ => None,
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

impl Outcome {
    /// The callee finished, and the text is its own.
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Replied | Self::DirectFallback)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replied => "replied",
            Self::DirectFallback => "ended without a reply",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Superseded => "superseded",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckoutEnd {
    Merged,
    /// The merge met a conflict, which the callee is to resolve.
    HandedBack,
    /// Nothing was applied, and the changes are kept aside.
    Kept,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefusalCode {
    DepthLimit,
    ThreadBusy,
    WorkInFlight,
    OpenItemsRemain,
    EvidenceRequired,
    ProtectedChanged,
    CheckFailed,
    EvidenceFailed,
    FilesKeepChanging,
    ReviewRejected,
    PlanNotApproved,
    /// The files could not be made into a commit, or its setup failed.
    CommitFailed,
    MeasureFailed,
    TargetMissed,
}

impl fmt::Display for RefusalCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
