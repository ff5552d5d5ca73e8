//! What became of the repositories of a start, and bringing back what they have lost.

use baton_sandbox::Policy;

use super::history::{HistoryChange, RestoredRef};
use super::kept::Kept;
use super::list::List;
use crate::snapshots::{Snapshots, real_folder};
use crate::{Error, Result};

impl Snapshots {
    /// How the repositories differ now from what they were at `start`, a name or a hash. New commits and refs are no
    /// change. Nothing is known of a task from before checkpoints.
    pub fn history_changes(&self, policy: &Policy, start: &str) -> Result<Vec<HistoryChange>> {
        let store = self.open(policy)?;
        let list = List::read(&store.path)?;
        let Some(start) = list.find_start(start) else { return Ok(Vec::new()) };
        let mut changes = Vec::new();
        for history in Kept::of(&store, start)?.into_histories() {
            changes.extend(history.changes(&store, &real_folder(policy)?)?);
        }
        Ok(changes)
    }

    /// Brings back the missing branches, tags, stashes and settings of the start at or before the checkpoint `name`,
    /// making a repository where there is none. What has changed stays, and its old value is put beside it.
    pub fn restore_refs(&self, policy: &Policy, name: &str) -> Result<Vec<RestoredRef>> {
        let folder = real_folder(policy)?;
        let mut list = List::read(&self.store_path())?;
        let name = list.find_start(name).map_or_else(|| list.find(name), Ok)?.checkpoint.name.clone();
        while list.records.pop_if(|last| last.checkpoint.name != name).is_some() {}
        let histories = match list.starts().next_back() {
            Some(start) => Kept::of(&self.open(policy)?, start)?.into_histories(),
            None => Vec::new(),
        };
        if histories.is_empty() {
            return Err(Error::Invalid(format!("no git history was kept for `{name}`")));
        }
        let mut policy = policy.clone();
        let mut restored = Vec::new();
        let mut first_error = None;
        for history in histories {
            // The sandbox opens a `.git` above the workspace only while it is sound. A killed git would leave locks.
            let outcome = history.prepare(&policy, &folder).and_then(|widened| {
                policy = widened;
                history.restore(&self.without_cancel().open(&policy)?, &policy, &folder)
            });
            // One repository that cannot come back must not hold up the others.
            match outcome {
                Ok(refs) => restored.extend(refs),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(restored), Err)
    }
}
