//! Checkpoints: snapshots with a name, a time and a reason, and the way back to them.
//!
//! Their list lives in the snapshot store, so any process can read it. What an entry names is durable before it is.

mod before_command;
mod best;
mod history;
mod ignored;
mod journals;
mod keeper;
mod kept;
mod list;
mod not_kept;
mod overwritten;
mod packs;
mod put_back;
mod refs;
mod restore;
mod take;
mod thin;

pub use history::{HistoryChange, RestoredRef};
pub use list::{Checkpoint, Keep, NewCheckpoint};
pub use not_kept::{NotKept, NotKeptReason};
pub use put_back::{SkipReason, Skipped};
pub use restore::Restored;
pub use take::Start;
