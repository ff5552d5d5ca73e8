//! What people see of a task, in forms that every interface shares.

mod advice;
mod checklist;
pub(crate) mod commits;
mod drafts;
mod feed;
pub mod phrases;
mod report;
mod standing;
mod time_use;
mod tools;

pub use advice::Advice;
pub use checklist::Checklist;
pub use drafts::{Draft, Drafts};
pub use feed::{Feed, Update};
pub use report::{
    Body, DiffForm, DiffGaps, DiffQuery, Effort, FileDiff, GoalEnd, GoalSummary, Losses, NextStep, Recheck, Remark,
    Report, Round, TimeSpent, receipt_text,
};
pub use time_use::{Actor, Switch, TimeUse};
pub use tools::ShownTool;
