//! The snapshots between which a task made its changes, and what differs between them.

use baton_kernel::Task;
use baton_workspace::FileChange;

use super::choose;
use super::goals::Goal;
use crate::config::setup::Setup;
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::{Error, Home, Result};

/// What differs between a snapshot and a later one, or the files as they are now.
pub(super) fn changes(resources: &mut Resources, from: &str, to: Option<&str>) -> Result<Vec<FileChange>> {
    let policy = resources.policy(&None);
    let to = to.map_or_else(|| resources.snapshots.take(&policy), |to| Ok(to.to_string()))?;
    Ok(resources.snapshots.changes(&policy, from, &to)?)
}

/// The snapshots between which a goal made its changes.
struct Bounds<'a> {
    start: &'a str,
    /// None while the work goes on.
    end: Option<&'a str>,
}

impl<'a> Bounds<'a> {
    /// None until the goal's first snapshot is taken.
    fn of(goal: &'a Goal, task: &'a Task) -> Result<Option<Self>> {
        let end = goal.receipt.as_ref().map(|receipt| receipt.workspace.as_str());
        if goal.is_current {
            return Ok(task.baseline().map(|start| Self { start, end }));
        }
        let unknown = |why: &str| Error::Usage(format!("goal {} {why}", goal.number));
        let logged = goal.receipt.as_ref().ok_or_else(|| unknown("was dropped, with no snapshot of its end"))?;
        // A format 1 log has no starts, but the state knows that of the last receipt.
        let receipt = task.last_receipt().filter(|last| last.at == logged.at && logged.start.is_none());
        let start = receipt.unwrap_or(logged).start.as_deref();
        Ok(Some(Self { start: start.ok_or_else(|| unknown("is older than the recording of a goal's start"))?, end }))
    }
}

impl Home {
    /// What the goal changed or, with none, the whole task. None until the first snapshot is taken.
    pub(super) fn changes_of(
        &self,
        id: &str,
        goal: Option<&Goal>,
        task: &Task,
        setup: &Setup,
    ) -> Result<Option<Vec<FileChange>>> {
        let Some(goal) = goal else { return Ok(None) };
        let Some(Bounds { start, end }) = Bounds::of(goal, task)? else { return Ok(None) };
        changes(&mut self.resources(id, setup)?, start, end).map(Some)
    }

    /// The diff of the changes that the report lists, up to `bytes` of it. Blocks.
    pub fn diff_of(&self, id: &str, goal: Option<u32>, bytes: usize) -> Result<String> {
        let (task, setup) = self.load(id)?;
        let goals = self.goals(&self.status_of(id, &task, &setup))?;
        let Some(goal) = choose(&goals, id, goal)? else { return Ok(String::new()) };
        let Some(Bounds { start, end }) = Bounds::of(goal, &task)? else { return Ok(String::new()) };
        let mut resources = self.resources(id, &setup)?;
        let end = match end {
            Some(end) => end.to_string(),
            None => {
                let policy = resources.policy(&None);
                resources.snapshots.take(&policy)?
            }
        };
        let file = tempfile::NamedTempFile::new_in(&resources.folder).in_task(id)?;
        Ok(resources.diff(start, &end, file.path(), bytes)?.0)
    }
}
