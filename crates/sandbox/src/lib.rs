//! What commands and file tools may touch.
//!
//! A [`Policy`] says whose work this is. It resolves to rules over real paths, which the file tools check in process
//! and the operating system enforces on commands.

mod git;
mod own_cache;
mod places;
mod pnpm;
mod policy;
mod programs;
mod resolve;
mod rules;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use seatbelt as system;

use std::io;
use std::process::Command;

pub use policy::{Denied, Policy, Settings, hide_from_all};
pub use programs::{Reach, path_outside};
pub use system::level;

/// The operating system has no way to confine a command.
#[derive(Debug, thiserror::Error)]
#[error("Commands cannot be confined here: {0}. To run them unconfined, set `sandbox.enabled = false` in config.toml.")]
pub struct Unsupported(&'static str);

impl From<Unsupported> for io::Error {
    fn from(error: Unsupported) -> Self {
        Self::new(io::ErrorKind::Unsupported, error)
    }
}

/// A policy in the form that the operating system takes. Worth keeping for as long as it [is current](Self::is_current).
pub struct Confinement(Option<system::Confinement>);

impl Confinement {
    pub fn new(policy: &Policy) -> io::Result<Self> {
        if policy.settings().enabled {
            places::create_missing(policy);
            if let Err(error) = own_cache::prepare(policy) {
                tracing::debug!(%error, "could not prepare Baton's own cache folder");
            }
        }
        Self::without_making_caches(policy)
    }

    /// For a command that needs no package cache. It spares the search for the programs that have one.
    pub fn without_making_caches(policy: &Policy) -> io::Result<Self> {
        policy.settings().enabled.then(|| system::Confinement::new(policy)).transpose().map(Self)
    }

    /// False once the folders that this was built from have changed.
    pub fn is_current(&self) -> bool {
        self.0.as_ref().is_none_or(system::Confinement::is_current)
    }

    /// See [`Policy::confine`].
    pub fn apply(&self, command: &mut Command) {
        if let Some(confinement) = &self.0 {
            confinement.apply(command);
        }
    }
}
