//! Groups of tasks that share a starting commit, a number of places and a budget. There are two endings: each task of
//! a backlog delivers its own branch, and of several attempts only the winner delivers.
//!
//! A group stores little. Its tasks are ordinary ones, made when they first get a place, and what to do next is read
//! off their state, so a restart needs no path of its own.
//!
//! | Under `groups/ID/` | What it is |
//! |---|---|
//! | `group.json` | The record, which is replaced whole under `edit.lock` |
//! | `members/NAME` | The objective of the task `ID.NAME` |
//! | `lock` | Locked by the group's driver, and holds its process id |
//! | `spent` | What its tasks have spent, as news between processes |
//! | `jobs/`, `checkouts/` | For the checks on the base commit and the measuring of finalists |

mod conflicts;
mod control;
mod driver;
mod elsewhere;
mod issues;
mod markdown;
mod member;
mod open;
mod purse;
mod record;
mod report;
mod seat;
mod served;
mod status;
mod trials;

pub use conflicts::Conflict;
pub use driver::{GroupDriver, GroupNews};
pub use elsewhere::NamedIssue;
pub use issues::Issue;
pub use open::{GroupOptions, NewGroup, Work};
pub use purse::Purse;
pub use report::{GroupReport, MemberReport};
pub(crate) use served::ServedGroups;
pub use status::{GroupKind, GroupState, GroupStatus, MemberOutcome, MemberStatus, Target};
