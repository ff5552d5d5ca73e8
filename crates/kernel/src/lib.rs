//! The rules of one task: apply an input at a given time, name the next deadline, explain the
//! status, check the invariants. No I/O, clock, randomness or hash-order iteration.

mod event;
mod explain;
mod ids;
mod invariants;
mod io;
mod rules;
mod settings;
mod state;
mod status;
mod table;
mod task;
mod time;
mod tools;
mod wording;

pub use event::{CallKind, Cause, Event, Exit, JobKind, Outcome, Proof, Receipt, Record, Role, RoundEnd};
pub use ids::{CallId, DialogId, Handle, JobId, QuestionId, Ticket, TimerId};
pub use io::{Activity, Command, Effect, Folder, Input, Inspection, Page, Refusal, Transition};
pub use settings::{Agent, GoalSpec, LEAD, Limits, MESSAGE_BYTES, REVIEWER, Settings};
pub use state::{BlockCode, Spend, Taskdoc};
pub use status::{
    Blocked, DialogState, DialogStatus, GoalStatus, InFlight, PartialResult, Phase, QuestionStatus, Rest, RetryStatus,
    Status, TaskState, WorkKind,
};
pub use table::RowUpdate;
pub use task::Task;
pub use time::{Span, Time};
pub use tools::{EXTERNAL_TOOL_PREFIX, Item, ItemStatus, Verdict, WORK_TOOLS, offered_tools, tool_schema};
pub use wording::{DIFF_PATH, INLINE_DIFF_BYTES};
