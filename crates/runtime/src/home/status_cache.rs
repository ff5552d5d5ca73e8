//! What a task's store says of it, and a copy of that which is read without opening the store.
//!
//! The copy starts with a hash of itself, of Baton's version and of the store's [`Stamp`]. So one that is torn, damaged
//! or out of date is passed over, and it needs neither a sync nor a lock.

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::Duration;

use baton_kernel::{Status, Task};
use baton_store::{Stamp, Store};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::config::setup::{SETUP_KEY, Setup, stored};
use crate::error::{InTask, remove_if_present};
use crate::{Home, Result};

const FILE: &str = "status-cache";
/// Two writes within this time can leave a file with the same stamp.
const COARSEST_FILE_TIME: Duration = Duration::from_secs(2);

/// The part of a task's status that follows from its store alone.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredStatus {
    pub status: Status,
    pub workspace: PathBuf,
    pub model: String,
    pub seq: u64,
    pub is_over: bool,
}

impl StoredStatus {
    pub fn of(task: &Task, setup: &Setup) -> Self {
        Self {
            status: task.status(),
            workspace: setup.workspace.clone(),
            model: setup.overrides.model().to_string(),
            seq: task.last_seq(),
            is_over: task.is_over(),
        }
    }

    fn load(id: &str, store: &Store) -> Result<Self> {
        Ok(Self::of(&store.load().in_task(id)?, &stored(store, id, SETUP_KEY)?))
    }

    fn read_copy(folder: &Path, stamp: Stamp) -> Option<Self> {
        let text = fs::read_to_string(folder.join(FILE)).ok()?;
        let (_, json) = text.split_once('\n').filter(|(first_line, json)| *first_line == hash(stamp, json))?;
        serde_json::from_str(json).ok()
    }

    fn write_copy(&self, folder: &Path, stamp: Stamp) {
        let write = || {
            let json = serde_json::to_string(self)?;
            fs::write(folder.join(FILE), format!("{}\n{json}", hash(stamp, &json)))
        };
        if let Err(error) = write() {
            tracing::debug!(folder = %folder.display(), %error, "cannot keep a copy of the status");
        }
    }
}

fn hash(stamp: Stamp, json: &str) -> String {
    let mut hasher = Xxh3Default::new();
    (env!("CARGO_PKG_VERSION"), stamp, json).hash(&mut hasher);
    hasher.digest().to_string()
}

impl Home {
    /// Makes the copy if no writer has, as after an upgrade or in a folder that was copied in.
    pub(super) fn stored_status(&self, id: &str) -> Result<StoredStatus> {
        let folder = self.folder(id)?;
        let stamp = Stamp::of(&folder);
        if let Some(copy) = stamp.and_then(|stamp| StoredStatus::read_copy(&folder, stamp)) {
            return Ok(copy);
        }
        let is_old = |stamp: &Stamp| stamp.modified.elapsed().is_ok_and(|age| age > COARSEST_FILE_TIME);
        let old_stamp = stamp.filter(is_old);
        let status = StoredStatus::load(id, &self.read(id)?)?;
        if let Some(stamp) = old_stamp.filter(|stamp| Stamp::of(&folder) == Some(*stamp)) {
            status.write_copy(&folder, stamp);
        }
        Ok(status)
    }

    /// Closes a store, and leaves a copy of its status. Only the holder of the task's lock may call this.
    pub(crate) fn close_store(&self, id: &str, store: Store) -> Result<()> {
        let folder = self.folder(id)?;
        if Stamp::of(&folder).is_some_and(|stamp| StoredStatus::read_copy(&folder, stamp).is_some()) {
            return store.close().in_task(id);
        }
        // Closing may leave the stamp as it was, and a crash may follow.
        remove_if_present(&folder.join(FILE));
        // The task in memory will not do, since it knows that it is being driven.
        let status = StoredStatus::load(id, &store);
        store.close().in_task(id)?;
        if let (Ok(status), Some(stamp)) = (status, Stamp::of(&folder)) {
            status.write_copy(&folder, stamp);
        }
        Ok(())
    }
}
