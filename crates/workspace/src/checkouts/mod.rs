//! Isolated checkouts: a working copy of somebody's files, and the way back.
//!
//! ```text
//! open ──close──► merged, and removed; or kept
//!  ▲  └─conflict─► handed back ─┐
//!  └────────────────────────────┘
//! ```
//!
//! Each step ends by saving a record, and a step whose record is missing is done again from its start.

mod apply;
mod close;
mod closed;
mod contents;
mod copy;
mod environment;
pub(crate) mod history;
mod ignored;
mod inventory;
mod items;
mod leftovers;
mod merge;
mod names;
mod of_commit;
mod open;
mod opened;
pub(crate) mod place;
mod rebuild;
pub(crate) mod record;
mod remove;
mod repoint;
mod repository;

pub use close::{Closing, OnConflict};
pub use closed::{Closed, KeptBecause, Leftovers};
pub use opened::{Carried, Dependencies, Opened};
