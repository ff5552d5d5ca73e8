//! The crate as the runtime uses it, on real files with the sandbox on.
#![cfg(test)]

mod checkout_content;
mod checkout_rig;
mod checkouts;
mod crashes;
mod rig;
mod snapshots;
mod tools;
