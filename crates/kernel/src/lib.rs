//! The rules of one task: apply an input at a given time, name the next deadline, explain the
//! status, check the invariants. No I/O, clock, randomness or hash-order iteration.

mod cause;
mod event;
mod explain;
mod ids;
mod invariants;
mod io;
mod pieces;
mod receipt;
mod request;
mod rules;
mod settings;
mod spend;
mod state;
mod status;
mod table;
mod task;
mod time;
mod tools;
mod wording;

pub use cause::Cause;
pub use event::{CallKind, Event, Exit, JobKind, Outcome, Record, RefusalCode, Role, RoundEnd};
pub use ids::{CallId, DialogId, Handle, JobId, QuestionId, Ticket, TimerId};
pub use io::{Attempt, Effect, Fate, Folder, Input, Inspection, JobActivity, Page, Transition};
pub use pieces::{Piece, PlacedPiece, Source, Told};
pub use receipt::{Proof, Receipt};
pub use request::{GoalChange, Refusal, Request, Resume, Words};
pub use settings::{Agent, GoalSpec, LEAD, Limit, Limits, MESSAGE_BYTES, REVIEWER, Settings};
pub use spend::Spend;
pub use state::BlockCode;
pub use status::{
    Activity, Blocked, DialogState, DialogStatus, GoalStatus, InFlight, PartialResult, Phase, QuestionStatus, Rest,
    RetryStatus, Status, TaskState, Taskdoc, WorkKind,
};
pub use table::RowUpdate;
pub use task::{DialogFacts, Task};
pub use time::{Span, Time};
pub use tools::{EXTERNAL_TOOL_PREFIX, Item, ItemStatus, Verdict, WORK_TOOLS, offered_tools, tool_schema};
pub use wording::{DIFF_PATH, INLINE_DIFF_BYTES};
