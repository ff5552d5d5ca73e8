//! The crate as the runtime uses it, on real files with the sandbox on.
#![cfg(test)]

mod checkouts;
mod crashes;
mod guard;
mod rewrites;
mod rig;
mod snapshots;
mod tools;
