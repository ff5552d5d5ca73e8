//! Listing a task's checkpoints, and putting files back as one has them.

use std::path::{Path, PathBuf};

use baton_kernel::{Activity, Task};
use baton_workspace::{Checkpoint, Restored, RestoredRef, Snapshots};
use schemars::JsonSchema;
use serde::Serialize;

use super::socket::{self, Access};
use crate::config::setup::Setup;
use crate::driver::resources::Resources;
use crate::error::as_usage;
use crate::{Error, Home, LockedTask, Request, Result};

/// What a person wants back.
#[derive(Clone, Debug)]
pub struct Restore {
    pub checkpoint: String,
    /// No paths means all. A relative one starts at the current folder if that is in the workspace, else at its top.
    pub paths: Vec<PathBuf>,
    /// The branches, tags and stashes too.
    pub with_history: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RestoreOutcome {
    pub files: Restored,
    pub refs: Vec<RestoredRef>,
    /// Why main could not be told. The files are back all the same.
    pub notice_error: Option<String>,
}

impl Home {
    /// The oldest first.
    pub fn checkpoints(&self, id: &str) -> Result<Vec<Checkpoint>> {
        let (task, setup) = self.load(id)?;
        Ok(self.resources_with_checkpoints(id, &task, &setup)?.snapshots.checkpoints()?)
    }

    /// As [`Self::checkpoints`], but cheap enough for every event: it names no trees of a task from before checkpoints.
    pub fn recorded_checkpoints(&self, id: &str) -> Result<Vec<Checkpoint>> {
        Ok(Snapshots::new(self.folder(id)?, self.path().into()).checkpoints()?)
    }

    /// The task's resources, once the trees of a task from before checkpoints have names.
    pub(crate) fn resources_with_checkpoints(&self, id: &str, task: &Task, setup: &Setup) -> Result<Resources> {
        let mut resources = self.resources(id, setup)?;
        resources.name_old_trees(task)?;
        Ok(resources)
    }

    /// Saves the files as they are, puts back those of a checkpoint, and tells main. Refused while agents work. Blocks.
    pub async fn restore(&self, id: &str, restore: &Restore) -> Result<RestoreOutcome> {
        let lock = match socket::lock_or_connect(id, &self.existing(id)?).await? {
            Access::Locked(lock) => Some(lock),
            Access::Connected(_) => None,
        };
        let (task, setup) = self.load(id)?;
        task.check_restore()?;
        // Only the lock keeps work from starting, so another process's task must be waiting for a person.
        if lock.is_none() && !matches!(task.activity(), Activity::AtRest(_)) {
            return Err(Error::Usage(format!("agents are at work on these files; `baton stop {id}` ends that")));
        }
        let mut resources = self.resources_with_checkpoints(id, &task, &setup)?;
        if setup.branch.is_some() && !resources.snapshots.has_own_checkout() {
            let instead = format!("`baton diff {id} --to {}` gives those files as a patch", restore.checkpoint);
            return Err(Error::Usage(format!("task {id} works on a branch, and has no checkout now; {instead}")));
        }
        let checkpoint = resources.find_checkpoint(&restore.checkpoint)?.name;
        let paths = workspace_paths(&setup.workspace, &restore.paths)?;
        let policy = resources.policy(&None);
        // History comes first, since the repository decides which files are tracked and which are ignored.
        let mut refs = Vec::new();
        if restore.with_history {
            refs = resources.snapshots.restore_refs(&policy, &checkpoint).map_err(as_usage)?;
        }
        let files = match resources.snapshots.restore(&policy, &checkpoint, &paths) {
            Ok(files) => files,
            Err(error) if refs.is_empty() => return Err(as_usage(error)),
            Err(error) => return Err(Error::Failed(format!("git's history is back, but the files are not: {error}"))),
        };
        let paths = paths.iter().map(|path| path.to_string_lossy().into()).collect();
        let notice = Request::Restored { checkpoint, paths };
        let told = match lock {
            Some(lock) => async { LockedTask::load(self, id, lock)?.store_request(notice).await }.await,
            None => self.request(id, notice).await,
        };
        self.wake_server(id);
        Ok(RestoreOutcome { files, refs, notice_error: told.err().map(|error| error.to_string()) })
    }
}

impl Resources {
    /// The checkpoint that a person has named.
    pub(crate) fn find_checkpoint(&self, name: &str) -> Result<Checkpoint> {
        self.snapshots.find(name).map_err(as_usage)
    }
}

/// The paths that a person typed, from the top of the workspace. One that lies outside stays as it is.
fn workspace_paths(workspace: &Path, typed: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if !workspace.is_dir() {
        let shown = workspace.display();
        return Err(Error::Usage(format!("the workspace {shown} is gone; make that folder again to restore into it")));
    }
    let here = std::env::current_dir().unwrap_or_default();
    let base = if here.starts_with(workspace) { &here } else { workspace };
    Ok(typed.iter().map(|path| from_top(workspace, &base.join(path)).unwrap_or_else(|| path.clone())).collect())
}

/// Follows the symlinks that lead to the workspace, and none inside it: an agent may have put one where a folder was.
fn from_top(workspace: &Path, path: &Path) -> Option<PathBuf> {
    let is_workspace = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == workspace);
    let top = path.ancestors().filter(is_workspace).last()?;
    let below = path.strip_prefix(top).ok()?;
    Some(if below.as_os_str().is_empty() { ".".into() } else { below.into() })
}
