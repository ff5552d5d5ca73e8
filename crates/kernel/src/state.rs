//! The live facts of a task. These types are the stored format: a change to one needs a migration.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use baton_transcript::{ToolCall, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table::Row;
use crate::tools::GoalVerify;
use crate::{
    CallId, CallKind, Cause, DialogId, Folder, GoalSpec, Item, JobId, JobKind, Outcome, Proof, QuestionId, Receipt,
    Role, Span, Ticket, Time, TimerId,
};

/// The small facts that change at nearly every step.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Head {
    pub created: Time,
    pub updated: Time,
    pub last: Counters,
    /// How many rows the state has, since a lost one need not contradict the others.
    pub rows: usize,
    pub hold: Option<Hold>,
    pub archived: bool,
    /// A process took the task up and has not let go.
    pub attended: bool,
    pub boot: String,
    /// Every command is being ended.
    pub sweeping: bool,
    pub pushes: u32,
    pub spend_by_agent: BTreeMap<String, Spend>,
    pub cool_downs: BTreeMap<String, Time>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub seq: u64,
    pub ticket: u64,
    pub dialog: u64,
    pub call: u64,
    pub job: u64,
    pub timer: u64,
    pub question: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Hold {
    Paused { since: Ticket },
    Stopped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// Generations; retries are free.
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Millionths of a dollar, for the answers whose price is known.
    pub cost_micros: u64,
    pub unpriced_calls: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Taskdoc {
    pub constraints: String,
    pub progress: String,
    pub checklist: Vec<Item>,
}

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
    /// A digest of the latest generation's calls and results, and how often it has come in a row.
    pub repeats: (u64, u32),
    pub checkout: Option<Checkout>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Generation {
    Streaming { attempt: Ticket },
    Acting(Acting),
}

/// A generation that has its answer and is working through the calls.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Acting {
    /// What the first step is waiting for.
    pub waiting: Option<Waiting>,
    pub follow_up: bool,
    pub ends_turn: bool,
    pub truncated: bool,
    /// Why the remaining calls are not run.
    pub skip: Option<String>,
    pub cut: bool,
    pub handoff: Option<String>,
    pub digest: u64,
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
}

#[derive(Serialize, Deserialize)]
pub(crate) enum CheckoutStage {
    Opening,
    Open,
    /// `result` settles its call once the changes have been merged or set aside.
    Closing {
        merge: bool,
        begun: bool,
        result: Option<(CallId, Outcome, String)>,
    },
}

/// A tool call that has no result yet.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub dialog: DialogId,
    pub index: usize,
    pub call: ToolCall,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Trigger {
    pub dialog: DialogId,
    pub cause: Cause,
    pub text: String,
    /// The job or timer whose end this reports. It is in flight until the trigger is taken.
    pub work: Option<Work>,
}

/// An input or result that no finished generation has seen. A new course must carry it over.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unseen {
    pub dialog: DialogId,
    /// The call that this is the result of.
    pub call: Option<String>,
    pub text: String,
}

/// What calls, jobs and timers have in common.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Work {
    pub owner: DialogId,
    pub label: String,
    pub since: Time,
    pub ticket: Ticket,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub work: Work,
    pub kind: CallKind,
    pub callee: DialogId,
    /// The number of the caller's generation that made it.
    pub batch: u64,
    pub request: String,
    pub isolate: bool,
}

/// A call that has ended, until its caller takes the batch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Settled {
    pub call: Call,
    pub outcome: Outcome,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub work: Work,
    pub kind: JobKind,
    pub command: String,
    pub folder: Folder,
    pub timeout: Option<Span>,
    /// False after a reboot, which may have wiped the mark of its start.
    pub may_start: bool,
    pub silence: Option<Silence>,
    /// Its owner is to be woken once it is found to be printing.
    pub check_in_due: bool,
    /// How far its owner has read the output.
    pub read_bytes: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Silence {
    pub since: Time,
    pub bytes: u64,
    pub owner_told: bool,
}

/// A cancelled command whose processes may still be there.
#[derive(Serialize, Deserialize)]
pub(crate) struct Dying {
    pub owner: DialogId,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Timer {
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Question {
    pub dialog: DialogId,
    pub text: String,
    pub default: Option<String>,
}

/// A person's message to main.
#[derive(Serialize, Deserialize)]
pub(crate) struct Said {
    /// The question that it answers, which a model wrote.
    pub question: Option<String>,
    pub text: String,
}

/// A state of the work on which some round has ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fingerprint;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Alarm {
    Timer(TimerId),
    Question(QuestionId),
    Foreground(JobId),
    Silence(JobId),
    CheckIn(JobId),
    Retry(DialogId),
    Outage(DialogId),
}

/// In the order in which status prefers them: those that need a person come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum BlockCause {
    Budget,
    Workspace,
    Provider(DialogId),
    Review,
    Declared,
    NoProgress,
    Outage(DialogId),
    Silence(JobId),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Block {
    pub code: BlockCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlockCode {
    WaitTimeout,
    NoProgress,
    Budget,
    Provider,
    Declared,
    /// The workspace could not be read.
    Workspace,
}

impl fmt::Display for BlockCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Goal {
    pub spec: GoalSpec,
    /// The workspace as it was when the goal began; none until that snapshot is in.
    pub baseline: Option<String>,
    /// The snapshot that is being taken.
    pub inspection: Option<Ticket>,
    pub stage: Stage,
    pub round: u32,
    pub verdict: Option<GoalVerify>,
    pub verdict_requested: bool,
    /// In this round, main wrote a file, started background work or closed an item.
    pub acted: bool,
    /// Main's turn ended on a `continue` that was only waiting.
    pub only_waiting: bool,
    pub stalled_rounds: u32,
    pub passed_evidence: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Stage {
    Working,
    /// The round is over and its fingerprint is being taken. `why` opens the next.
    Closing {
        why: String,
    },
    Verifying(Verification),
    Achieved(Receipt),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Verification {
    pub claim: GoalVerify,
    pub proofs: Vec<Proof>,
    pub check: Check,
}

/// The parts of a verification, in order.
#[derive(Serialize, Deserialize)]
pub(crate) enum Check {
    Protected,
    Commands {
        running: Option<JobId>,
    },
    /// The commands may have changed files, so the snapshot that counts is taken after them.
    Snapshot,
    Review {
        workspace: String,
        brief: String,
        reviewer: Option<DialogId>,
        failures: u32,
    },
}

macro_rules! rows {
    ($($row:ty: $key:ty, by $group:ty = $by:expr;)*) => {$(
        impl Row for $row {
            type Key = $key;
            type Group = $group;
            fn group(&self) -> $group {
                let by: fn(&Self) -> $group = $by;
                by(self)
            }
        }
    )*};
}

rows! {
    Dialog: DialogId, by Option<(String, String)> = |row| Some((row.agent.clone(), row.thread.clone()?));
    Step: Ticket, by DialogId = |row| row.dialog.clone();
    Trigger: Ticket, by DialogId = |row| row.dialog.clone();
    Unseen: Ticket, by DialogId = |row| row.dialog.clone();
    Call: CallId, by DialogId = |row| row.work.owner.clone();
    Settled: CallId, by DialogId = |row| row.call.work.owner.clone();
    Job: JobId, by DialogId = |row| row.work.owner.clone();
    Dying: JobId, by DialogId = |row| row.owner.clone();
    Timer: TimerId, by DialogId = |row| row.work.owner.clone();
    Question: QuestionId, by DialogId = |row| row.dialog.clone();
    Time: Alarm, by Time = |due| *due;
    Block: BlockCause, by BlockCode = |row| row.code;
    Said: Ticket, by () = |_| ();
    Fingerprint: String, by () = |_| ();
}
