//! The crate as the runtime uses it, on real files with the sandbox on.
#![cfg(test)]

mod builds;
mod checkout_content;
mod checkout_rig;
mod checkouts;
mod checkpoints;
mod crashes;
mod guard;
mod history;
mod installed;
mod restoring;
mod rewrites;
mod rig;
mod snapshots;
mod storage;
mod tools;
