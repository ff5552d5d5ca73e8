//! What became of the branches, tags and stashes of a start, and bringing them back.

use baton_sandbox::Policy;

use super::history::{HistoryChange, RestoredRef};
use super::kept::Kept;
use super::list::List;
use crate::snapshots::{Snapshots, real_folder};
use crate::{Error, Result};

impl Snapshots {
    /// How the repository differs now from what it was at `start`, a name or a hash. New commits and refs are no
    /// change. Nothing is known of a task from before checkpoints.
    pub fn history_changes(&self, policy: &Policy, start: &str) -> Result<Vec<HistoryChange>> {
        let store = self.open(policy)?;
        let list = List::read(&store.path)?;
        let Some(start) = list.find_start(start) else { return Ok(Vec::new()) };
        match Kept::of(&store, start)?.history {
            Some(history) => history.changes(&store, &real_folder(policy)?),
            None => Ok(Vec::new()),
        }
    }

    /// Brings back the missing branches, tags and stashes of the start at or before the checkpoint `name`, making a
    /// repository if there is none. One that has moved stays, and its old value is put under `refs/baton/`.
    pub fn restore_refs(&self, policy: &Policy, name: &str) -> Result<Vec<RestoredRef>> {
        let folder = real_folder(policy)?;
        let mut list = List::read(&self.store_path())?;
        let name = list.find_start(name).map_or_else(|| list.find(name), Ok)?.checkpoint.name.clone();
        while list.records.pop_if(|last| last.checkpoint.name != name).is_some() {}
        let mut history = None;
        if let Some(start) = list.starts().next_back() {
            history = Kept::of(&self.open(policy)?, start)?.history;
        }
        let history = history.ok_or_else(|| Error::Invalid(format!("no git history was kept for `{name}`")))?;
        // The sandbox opens a `.git` above the workspace only while it is sound. A killed git would leave locks there.
        let policy = history.prepare(policy, &folder)?;
        history.restore(&self.without_cancel().open(&policy)?, &policy, &folder)
    }
}
