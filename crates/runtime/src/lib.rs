//! Drives tasks: ownership, commits, effects, configuration and control.
//!
//! Every interface goes through [`Home`], which has the one set of requests and the one status view.

mod config;
mod driver;
mod error;
mod home;
mod team;
mod views;

pub use config::setup::{NewTask, TaskOptions};
pub use config::text::read_text;
pub use config::{Config, Overrides, goal_line};
pub use driver::{Driver, Mailbox};
pub use error::{Error, Result};
pub use home::doctor::{Finding, Health};
pub use home::socket::Request;
pub use home::supervisor::{News, Supervisor};
pub use home::{Home, TaskStatus};
pub use views::*;

use baton_kernel::Time;

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}
