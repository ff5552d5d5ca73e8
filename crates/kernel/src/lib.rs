//! The rules of one task: apply an input at a given time, name the next deadline, explain the
//! status, check the invariants. No I/O, clock, randomness or hash-order iteration.

mod cause;
mod destructive;
mod event;
mod explain;
mod ids;
mod invariants;
mod io;
mod likeness;
mod noise;
mod pieces;
mod receipt;
mod request;
mod rules;
mod scores;
mod settings;
mod sizes;
mod snapshots;
mod spend;
mod state;
mod status;
mod table;
mod task;
mod time;
mod tools;
mod turn;
mod wording;

pub use baton_transcript::EXTERNAL_TOOL_PREFIX;
pub use cause::Cause;
pub use event::{CallKind, CheckoutEnd, Event, Exit, JobKind, Outcome, Record, RefusalCode, Role, RoundEnd};
pub use ids::{CallId, DialogId, Handle, JobId, QuestionId, Ticket, TimerId};
pub use io::{
    Attempt, Author, Effect, Fate, Folder, Input, JobActivity, OutputQuery, Page, Surroundings, TaskCopy, Transition,
};
pub use noise::{Comparison, Next, Noise, Side, mean};
pub use pieces::{Piece, PlacedPiece, Source, Told};
pub use receipt::{ClosedQuestion, CommandRun, Delivery, Proof, Receipt, Rechecked, Service};
pub use request::{GoalChange, Recheck, Refusal, Request, Resume, Words};
pub use scores::{Candidate, Direction, Judgement, Measure, Scores, Version, score_in, show_score};
pub use settings::{Agent, BranchSettings, GoalSpec, KeepWarm, LEAD, Limit, Limits, MESSAGE_BYTES, REVIEWER, Settings};
pub use snapshots::{
    Checkpoint, Findings, FindingsQuery, How, Inspect, Inspection, Occasion, ProtectedChange, Protection,
};
pub use spend::{Allowance, Spend};
pub use state::BlockCode;
pub use status::{
    Activity, Blocked, DialogState, DialogStatus, GoalStatus, InFlight, PartialResult, Phase, QuestionStatus, Rest,
    RetryStatus, Status, TaskState, Taskdoc, Undelivered, WorkKind,
};
pub use table::RowUpdate;
pub use task::{DialogFacts, Task};
pub use time::{Span, Time};
pub use tools::{Item, ItemStatus, Verdict, WORK_TOOLS, offered_tools, tool_schema};
pub use turn::{AwaitedTurn, Displacement, Turn};
pub use wording::{DIFF_PATH, INLINE_DIFF_BYTES};
