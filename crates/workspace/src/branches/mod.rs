//! A task on a branch: its own checkout of one of the person's commits, and the commits that its snapshots become.
//!
//! ```text
//! base commit ──checkout, setup──► base snapshot ──the team's work──► snapshot
//!      └─────────────────── + what differs between the two ───────────────┴──► the commit
//! ```
//!
//! Nothing is read from the checkout's own repository, so what agents committed there reaches nobody.

mod commits;
mod conflicts;
mod deliver;
mod ledger;
mod origin;
mod own;
mod travel;

pub use deliver::NewCommit;
pub use origin::Origin;
pub use own::OWN_CHECKOUT;
pub use travel::{OpenCheckouts, Packed, travels};
