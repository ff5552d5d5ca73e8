//! A repository's branches, tags and stashes as they were at a start, with the objects that they need.

mod changes;
mod objects;
mod record;
mod recover;

pub use changes::HistoryChange;
pub use record::History;
pub use recover::RestoredRef;
