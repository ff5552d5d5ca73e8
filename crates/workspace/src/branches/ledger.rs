//! What is remembered of a task's branch, with or without its checkout.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::checkouts::place::{self, Place};
use crate::{Error, Result};

/// It lies among the checkout's records, so pruning the store spares every snapshot that it names.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub base_commit: String,
    /// The snapshot of that commit's checkout. None until the setup has run.
    pub base_tree: Option<String>,
    pub delivered: Option<Tip>,
    /// Saved before the branch is moved, so that a crash cannot make our own move look like the person's.
    pub intended: Option<Tip>,
    /// The snapshot of a checkout that was put away with work that no commit holds.
    pub left: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tip {
    pub branch: String,
    pub commit: String,
    /// The snapshot that was delivered. None once the person has added commits.
    pub tree: Option<String>,
}

impl Tip {
    pub fn holds(&self, tree: &str) -> bool {
        self.tree.as_deref() == Some(tree)
    }
}

fn file(place: &Place) -> PathBuf {
    place.records().join("branch.json")
}

impl Ledger {
    pub fn load(place: &Place) -> Result<Self> {
        Ok(place::load(&file(place))?.unwrap_or_default())
    }

    pub fn save(&self, place: &Place) -> Result<()> {
        place::save(&file(place), self)
    }

    pub fn base_tree(&self) -> Result<&str> {
        self.base_tree.as_deref().ok_or_else(|| Error::Invalid("the task's checkout was never ready".into()))
    }
}
