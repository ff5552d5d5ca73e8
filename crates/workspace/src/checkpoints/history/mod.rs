//! Each repository's branches, tags, stashes and settings as they were at a start, with the objects that they need.

mod changes;
mod objects;
mod record;
mod recover;
mod settings;

pub use changes::HistoryChange;
pub use record::{History, keep_all};
pub use recover::RestoredRef;
