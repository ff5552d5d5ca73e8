//! What snapshots alone would miss: changes to protected files, changes in ignored places, and stale builds.
//!
//! Everything here is measured against a start: the tree of a snapshot, and a note of the ignore rules and the time.

mod builds;
mod changes;
mod clock;
mod exempt;
mod ignored;
mod protected;
mod rewritten;
mod start;
mod summary;
mod survey;
mod touched;
mod watch;

pub use changes::{How, ProtectedChange};
pub use protected::{Protected, require_covered_file};
pub use summary::{IgnoredChanges, IgnoredGroup};
