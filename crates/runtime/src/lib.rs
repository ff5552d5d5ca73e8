//! Drives tasks: ownership, commits, effects, configuration and control.
//!
//! Every interface goes through [`Home`], which has the one set of requests and the one status view.

mod config;
mod driver;
mod error;
mod group;
mod home;
mod request;
mod team;
mod views;

pub use baton_workspace::{Checkpoint, Restored, RestoredRef};
pub use config::Config;
pub use config::branch::BranchOptions;
pub use config::init::WrittenSettings;
pub use config::measure::MeasureOptions;
pub use config::overrides::Overrides;
pub use config::setup::{NewTask, TaskOptions};
pub use config::text::read_text;
pub use driver::{Arrival, Driver, Gate, LockedTask, Mailbox, now};
pub use error::{Error, Result};
pub use group::{
    Conflict, GroupDriver, GroupKind, GroupNews, GroupOptions, GroupReport, GroupState, GroupStatus, Issue,
    MemberOutcome, MemberReport, MemberStatus, NamedIssue, NewGroup, Purse, Target, Work,
};
pub use home::Home;
pub use home::checkpoints::{Restore, RestoreOutcome};
pub use home::doctor::{Finding, Health};
pub use home::gc::{Freed, GcMode};
pub use home::neighbours::HeldTurn;
pub use home::status::TaskStatus;
pub use home::supervisor::{News, Supervisor};
pub use request::{Request, slash};
pub use views::*;
