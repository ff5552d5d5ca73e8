//! What is remembered about an open checkout.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::closed::Closed;
use super::history::History;
use super::opened::{Carried, Opened};
use super::place::{self, Place, below};
use crate::snapshots::{Entry, LATEST};
use crate::{At, Result, disk};

/// Format 1 stored only `base` and `history`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The caller's snapshot that the checkout's changes are counted from. Pruning the store spares it.
    pub base: String,
    pub history: Option<History>,
    /// Outer ones first.
    pub submodules: Vec<History>,
    /// The way from the top of the repository to the working folder.
    pub prefix: PathBuf,
    /// From 1. None in format 1, whose checkouts got no dependencies and so still need to reach the source's.
    pub slot: Option<u32>,
    pub scratch: Option<Scratch>,
    pub of_commit: Option<OfCommit>,
    /// It is still being filled, or a crash cut that short.
    pub is_unfinished: bool,
    /// What changed after this is the callee's doing.
    pub ready_at: Option<SystemTime>,
    /// The unignored files that the setup command changed, as it left them.
    pub set_up: BTreeMap<String, Option<Entry>>,
    pub carried: Carried,
    /// Real paths in the source that may be read from the checkout.
    pub lent: Vec<PathBuf>,
    /// Relative to the top.
    pub cargo_target: PathBuf,
    /// The environment that Poetry keeps for the source, outside it.
    pub poetry_environment: Option<PathBuf>,
    pub handed_back: Option<HandedBack>,
}

/// Marks a throwaway checkout.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Scratch {
    pub start: Option<String>,
}

/// Marks a checkout of one of the person's commits.
#[derive(Clone, Serialize, Deserialize)]
pub struct OfCommit {
    /// The commit whose dependencies it has.
    pub installed_for: Option<String>,
    /// Ignored besides what the commit ignores. They start at the top.
    pub excluded: Vec<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HandedBack {
    pub attempt: u32,
    pub outcome: Closed,
}

impl Record {
    /// The record of a checkout that was opened whole.
    pub fn load(place: &Place) -> Result<Option<Self>> {
        Ok(place::load::<Self>(&place.opened_file())?.filter(|record| !record.is_unfinished))
    }

    /// The working folder.
    pub fn folder(&self, place: &Place) -> PathBuf {
        below(&place.top(), &self.prefix)
    }

    /// Where the listings of the working folder's snapshots lie.
    pub fn listings(&self, place: &Place) -> PathBuf {
        below(&place.records(), &self.prefix)
    }

    /// Drops the listing that the folder's next snapshot would build on. Pruning the store does not look for one
    /// below a checkout's records, which is where a subfolder's lies.
    pub fn forget_listing(&self, place: &Place) -> Result<()> {
        if self.prefix.as_os_str().is_empty() {
            return Ok(());
        }
        let listing = self.listings(place).join(LATEST);
        disk::if_present(disk::remove(&listing)).map(drop).at(&listing)
    }

    pub fn histories(&self) -> impl DoubleEndedIterator<Item = &History> {
        self.history.iter().chain(&self.submodules)
    }

    pub fn opened(&self, place: &Place) -> Opened {
        Opened { folder: self.folder(place), top: place.top(), carried: self.carried.clone(), slot: self.slot }
    }
}
