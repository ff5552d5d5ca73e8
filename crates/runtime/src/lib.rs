//! Drives tasks: ownership, commits, effects, configuration and control.
//!
//! Every interface goes through [`Home`], which has the one set of commands and the one status view.

mod agents;
mod checkup;
mod config;
mod door;
mod driver;
mod error;
mod feed;
pub mod goal_line;
mod home;
mod instructions;
mod kit;
pub mod phrases;
mod report;
mod setup;
mod skills;
mod supervisor;
mod tasks;
mod team;
mod text;
mod workspace_file;

pub use checkup::{Finding, Health};
pub use config::{Config, Overrides};
pub use door::Request;
pub use driver::{Driver, Mailbox};
pub use error::{Error, Result};
pub use feed::{Feed, Update};
pub use home::{Home, TaskStatus};
pub use report::{Recheck, Report, Round, TimeSpent, receipt_text};
pub use setup::{Changes, NewTask};
pub use supervisor::{News, Supervisor};
pub use text::read_text;

use baton_kernel::Time;

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}
