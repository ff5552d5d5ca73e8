//! What people see of a task, in forms that every interface shares.

mod feed;
pub mod phrases;
mod report;

pub use feed::{Feed, Update};
pub use report::{Recheck, Report, Round, TimeSpent, receipt_text};
