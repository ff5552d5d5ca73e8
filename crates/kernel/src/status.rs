//! The one view of a task that every interface shows. It is computed from state and never stored.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AwaitedTurn, BlockCode, BranchSettings, CallId, Delivery, DialogId, GoalSpec, Handle, Item, JobId, Limit, Limits,
    Outcome, QuestionId, Receipt, Role, Scores, Spend, Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub state: TaskState,
    pub activity: Activity,
    pub title: String,
    pub created: Time,
    pub updated: Time,
    pub archived: bool,
    pub goal: Option<GoalStatus>,
    /// How many goals the task has had, the current one included.
    pub goals: u32,
    pub blocked: Option<Blocked>,
    pub branch: Option<BranchSettings>,
    /// The latest.
    pub delivery: Option<Delivery>,
    /// What has not settled.
    pub in_flight: Vec<InFlight>,
    pub services: Vec<InFlight>,
    pub awaited_turn: Option<AwaitedTurn>,
    /// The tasks that have been at work in the same folder during this goal.
    pub neighbours: Vec<String>,
    /// Parents come before their callees. A dialog that has finished is in the log only.
    pub dialogs: Vec<DialogStatus>,
    pub questions: Vec<QuestionStatus>,
    /// The notifications whose command has failed so far.
    pub undelivered: Vec<Undelivered>,
    pub taskdoc: Taskdoc,
    pub usage: Spend,
    pub usage_by_agent: BTreeMap<String, Spend>,
    pub limits: Limits,
    /// What main said last.
    pub answer: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Taskdoc {
    pub constraints: String,
    pub progress: String,
    pub checklist: Vec<Item>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    #[default]
    Malformed,
    Achieved,
    Blocked,
    Stopped,
    Paused,
    Asking,
    Running,
    Waiting,
    Idle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalStatus {
    pub phase: Phase,
    pub round: u32,
    #[serde(flatten)]
    pub spec: GoalSpec,
    pub stalled_rounds: u32,
    /// Main is asleep until its work in flight ends.
    pub deferred: bool,
    pub verifying: bool,
    /// A snapshot of the workspace is being taken. Tools that change files wait for the first one.
    pub snapshotting: bool,
    /// No plan has been approved yet, and one must be.
    pub planning: bool,
    pub approved_plan: Option<String>,
    pub scores: Option<Scores>,
    pub receipt: Option<Receipt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Active,
    Paused,
    Blocked,
    Achieved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Blocked {
    pub code: BlockCode,
    pub message: String,
    /// The job or the provider coming back is enough.
    pub lifts_itself: bool,
    /// The job that has gone silent.
    pub job: Option<JobId>,
    /// The limit that is spent.
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InFlight {
    pub handle: Handle,
    pub kind: WorkKind,
    pub owner: DialogId,
    pub callee: Option<DialogId>,
    pub label: String,
    pub since: Time,
    /// When a timer fires or a job times out.
    pub until: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkKind {
    Call,
    Question,
    FreshLook,
    Job,
    Check,
    Service,
    Timer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DialogStatus {
    pub id: DialogId,
    pub agent: String,
    pub role: Role,
    pub parent: Option<DialogId>,
    pub depth: u32,
    pub thread: Option<String>,
    pub title: String,
    pub state: DialogState,
    /// The tool call under way. A running dialog with none is thinking.
    pub tool: Option<String>,
    pub generation: u64,
    pub course: u32,
    pub isolated: bool,
    pub calls: usize,
    pub fresh_looks: usize,
    pub jobs: usize,
    pub timers: usize,
    pub owes: Vec<CallId>,
    /// Calls that have settled and that it has not seen yet.
    pub results: Vec<PartialResult>,
    pub retry: Option<RetryStatus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DialogState {
    Running,
    Queued,
    Asking,
    Held,
    Idle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PartialResult {
    pub handle: CallId,
    pub callee: DialogId,
    pub outcome: Outcome,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RetryStatus {
    pub at: Time,
    pub failures: u32,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QuestionStatus {
    pub id: QuestionId,
    pub dialog: DialogId,
    pub text: String,
    pub default: Option<String>,
    /// It is a plan, which `approve` accepts. An answer is feedback.
    pub is_plan: bool,
    /// When the default is used.
    pub until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Undelivered {
    /// Of the event that it is about.
    pub seq: u64,
    pub error: String,
}

/// The one answer to "is it finished?".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// A model, a tool, a snapshot or a verification is at work, or will be as soon as the task is driven.
    Working,
    /// Only a job or a deadline is pending, which will let some dialog go on.
    Waiting,
    /// Nothing is known of a malformed task.
    #[default]
    Unknown,
    #[serde(untagged)]
    AtRest(Rest),
}

/// Why nothing more can happen without a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rest {
    Achieved,
    Blocked,
    /// Paused, stopped or interrupted.
    Held,
    Asking,
    Idle,
}

impl Status {
    pub fn receipt(&self) -> Option<&Receipt> {
        self.goal.as_ref()?.receipt.as_ref()
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for DialogState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
