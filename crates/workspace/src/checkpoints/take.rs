//! Taking, naming and finding checkpoints.

use std::path::{Path, PathBuf};
use std::time::Duration;

use baton_sandbox::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ignored::{self, Ignored};
use super::kept::Kept;
use super::list::{AUTO, Checkpoint, Keep, List, NewCheckpoint, Record, START};
use super::not_kept::{self, NotKept};
use super::{history, keeper, overwritten, thin};
use crate::snapshots::{LargeFiles, Snapshot, Snapshots, Store, blobs, real_folder, require_hash};
use crate::{Error, Result, private};

/// The first change waits for the start, so that copies only so much, and searches only so long.
const START_COPY_BYTES: u64 = 2 << 30;
const START_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Start {
    pub checkpoint: Checkpoint,
    /// What a restore could not bring back.
    pub not_kept: Vec<NotKept>,
}

impl Snapshots {
    /// Takes a checkpoint of the workspace. If the latest has the same label and tree, or the label is `auto` and
    /// nothing changed, that one is given back.
    pub fn checkpoint(&self, policy: &Policy, new: &NewCheckpoint) -> Result<Checkpoint> {
        new.validate()?;
        let store = self.open(policy)?;
        let snapshot = store.snapshot(policy, LargeFiles::Placeholders)?;
        List::read(&store.path)?.add_unless_repeated(&store, &real_folder(policy)?, new, &snapshot, Kept::default())
    }

    /// Takes the pinned checkpoint `start`, which is also the baseline. Beside its tree it keeps ignored files and the
    /// history of each repository.
    pub fn start(&self, policy: &Policy, reason: &str) -> Result<Start> {
        let new = NewCheckpoint { label: START, reason, keep: Keep::Always };
        let folder = real_folder(policy)?;
        let store = self.open(policy)?;
        store.forget_baseline(policy)?;
        let snapshot = store.snapshot(policy, LargeFiles::Placeholders)?;
        let mut list = List::read(&store.path)?;
        if let Some(latest) = list.repeated(&new, &snapshot.tree).filter(|latest| latest.kept.is_some()) {
            return Ok(Start { checkpoint: latest.checkpoint.clone(), not_kept: Kept::of(&store, latest)?.not_kept });
        }
        let Ignored { mut files, repositories, dependencies, mut not_kept } =
            ignored::find(&store, policy, &folder, &snapshot, START_PATIENCE)?;
        let private = private::among(&folder, files.iter().map(PathBuf::as_path));
        files.extend(snapshot.too_large.iter().cloned());
        let mut kept = keeper::keep(&store, policy, &folder, files, START_COPY_BYTES)?;
        kept.not_kept.append(&mut not_kept);
        kept.private = &private | &snapshot.private;
        kept.dependencies = dependencies.into_iter().map(Into::into).collect();
        history::keep_all(&store, policy, &folder, &repositories, &mut kept)?;
        not_kept::shorten(&mut kept.not_kept);
        let checkpoint = list.add(&store, &new, &snapshot, Some(kept.save(&store)?))?;
        Ok(Start { checkpoint, not_kept: kept.not_kept })
    }

    /// Names a tree that the store holds, and pins it. Asking again gives the same checkpoint.
    pub fn keep_tree(&self, policy: &Policy, tree: &str, label: &str, reason: &str) -> Result<Checkpoint> {
        let new = NewCheckpoint { label, reason, keep: Keep::Always };
        new.validate()?;
        require_hash(tree)?;
        let store = self.open(policy)?;
        let mut list = List::read(&store.path)?;
        let is_same =
            |record: &&Record| record.label == label && record.checkpoint.tree == tree && record.keep == Keep::Always;
        if let Some(record) = list.records.iter().find(is_same) {
            return Ok(record.checkpoint.clone());
        }
        if blobs::sizes(&store, &[&format!("{tree}^{{tree}}")])?.iter().all(Option::is_none) {
            return Err(Error::Invalid(format!("the task has no snapshot {tree}")));
        }
        let snapshot = Snapshot { tree: tree.into(), ..Snapshot::default() };
        list.add(&store, &new, &snapshot, None)
    }

    /// The oldest first. This never waits for a snapshot.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        Ok(List::read(&self.store_path())?.records.into_iter().map(|record| record.checkpoint).collect())
    }

    /// The latest checkpoint that is not a `restore`.
    pub fn latest_of_task(&self) -> Result<Option<Checkpoint>> {
        Ok(List::read(&self.store_path())?.latest_of_task().map(|record| record.checkpoint.clone()))
    }

    /// The name of the newest start with that tree.
    pub fn start_name(&self, tree: &str) -> Result<Option<String>> {
        Ok(List::read(&self.store_path())?.find_start(tree).map(|start| start.checkpoint.name.clone()))
    }

    /// The checkpoint of that name, or the newest whose tree has that hash.
    pub fn find(&self, name_or_tree: &str) -> Result<Checkpoint> {
        Ok(List::read(&self.store_path())?.find(name_or_tree)?.checkpoint.clone())
    }
}

impl List {
    /// Adds a checkpoint of `folder` in the course of a task, and thins the list.
    pub(super) fn add_unless_repeated(
        &mut self,
        store: &Store,
        folder: &Path,
        new: &NewCheckpoint,
        snapshot: &Snapshot,
        mut kept: Kept,
    ) -> Result<Checkpoint> {
        if new.label != AUTO {
            overwritten::note_kept_files(store, self, folder)?;
        }
        let repeated = self.repeated(new, &snapshot.tree);
        if let Some(latest) = repeated.filter(|_| kept.files.is_empty()) {
            return Ok(latest.checkpoint.clone());
        }
        kept.private.extend(snapshot.private.iter().cloned());
        let kept = kept.save_if_any(store)?;
        if let Some(latest) = repeated.filter(|latest| latest.kept == kept) {
            return Ok(latest.checkpoint.clone());
        }
        let checkpoint = self.add(store, new, snapshot, kept)?;
        // The checkpoint stands, and the next one tries again.
        match thin::if_due(store, self) {
            Ok(()) | Err(Error::Cancelled) => {}
            Err(error) => tracing::warn!(%error, "could not thin the checkpoints"),
        }
        Ok(checkpoint)
    }
}
