//! The snapshots between which a task made its changes, and what differs between them.
//!
//! The report and the diff share one range: from the start of the goal or, with none, of the task, to where the task
//! left the files. What a person did afterwards is not in it.

use std::io::Write;

use baton_kernel::{Activity, Task};
use baton_workspace::FileChange;

use super::choose;
use super::goals::Goal;
use crate::config::setup::Setup;
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::{Error, Home, Result};

/// Which diff a person wants. What is left out is as in the report.
#[derive(Clone, Debug, Default)]
pub struct DiffQuery {
    pub goal: Option<u32>,
    /// The name of a checkpoint.
    pub from: Option<String>,
    pub to: Option<String>,
    pub form: DiffForm,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DiffForm {
    /// What `git apply` takes.
    #[default]
    Patch,
    /// A line for each file.
    Stat,
}

/// What a diff does not show.
#[derive(Clone, Debug, Default)]
pub struct DiffGaps {
    /// Changed files whose content was not kept.
    pub not_kept: Vec<String>,
    /// The diff ends at a checkpoint, and the task worked on after it until it lost its driver.
    pub ends_early: bool,
}

/// The two snapshots that a query means.
pub(super) struct Ends {
    pub resources: Resources,
    pub start: String,
    pub end: String,
    pub ends_early: bool,
}

/// What differs between a snapshot and a later one, or the files as they are now.
pub(super) fn changes(resources: &mut Resources, from: &str, to: Option<&str>) -> Result<Vec<FileChange>> {
    let policy = resources.policy(&None);
    let to = to.map_or_else(|| resources.snapshots.take(&policy), |to| Ok(to.to_string()))?;
    Ok(resources.snapshots.changes(&policy, from, &to)?)
}

/// The range of one goal or, with none, of the whole task. Its ends are hashes of snapshots.
pub(super) struct Range<'a> {
    goal: Option<&'a Goal>,
    task: &'a Task,
    is_driven: bool,
}

impl Range<'_> {
    /// None until the first snapshot is taken.
    pub(super) fn start(&self, resources: &Resources) -> Result<Option<String>> {
        let Some(goal) = self.goal else {
            return Ok(resources.snapshots.checkpoints()?.into_iter().next().map(|first| first.tree));
        };
        if goal.is_current {
            return Ok(self.task.baseline().map(String::from));
        }
        let unknown = |why: &str| Error::Usage(format!("goal {} {why}", goal.number));
        let logged = goal.receipt.as_ref().ok_or_else(|| unknown("was dropped, with no snapshot of its end"))?;
        // A format 1 log has no starts, but the state knows that of the last receipt.
        let receipt = self.task.last_receipt().filter(|last| last.at == logged.at && logged.start.is_none());
        let start = receipt.unwrap_or(logged).start.clone();
        start.map(Some).ok_or_else(|| unknown("is older than the recording of a goal's start"))
    }

    /// Where the task left the files. It takes a snapshot if the work goes on.
    pub(super) fn end(&self, resources: &mut Resources) -> Result<String> {
        if let Some(receipt) = self.goal.and_then(|goal| goal.receipt.as_ref()) {
            return Ok(receipt.workspace.clone());
        }
        let is_at_work = self.is_driven && self.is_under_way();
        if let Some(latest) = resources.snapshots.latest_of_task()?.filter(|_| !is_at_work) {
            // Format 1 recorded no end, so the files themselves are all that there is to go by.
            let is_old_start = resources.config.is_format_1 && Some(latest.tree.as_str()) == self.task.baseline();
            if !is_old_start {
                return Ok(latest.tree);
            }
        }
        let policy = resources.policy(&None);
        Ok(resources.snapshots.take(&policy)?)
    }

    fn is_under_way(&self) -> bool {
        let is_achieved = self.goal.is_some_and(|goal| goal.receipt.is_some());
        !is_achieved && !matches!(self.task.activity(), Activity::AtRest(_))
    }
}

impl Home {
    pub(super) fn range<'a>(&self, id: &str, goal: Option<&'a Goal>, task: &'a Task) -> Range<'a> {
        Range { goal, task, is_driven: self.is_driven(id) }
    }

    /// What the goal changed or, with none, the whole task. None until the first snapshot is taken.
    pub(super) fn changes_of(
        &self,
        id: &str,
        goal: Option<&Goal>,
        task: &Task,
        setup: &Setup,
    ) -> Result<Option<Vec<FileChange>>> {
        let range = self.range(id, goal, task);
        let mut resources = self.resources(id, setup)?;
        let Some(start) = range.start(&resources)? else { return Ok(None) };
        let end = range.end(&mut resources)?;
        changes(&mut resources, &start, Some(&end)).map(Some)
    }

    /// None until the first snapshot is taken.
    pub(super) fn ends(&self, id: &str, query: &DiffQuery) -> Result<Option<Ends>> {
        let (task, setup) = self.load(id)?;
        let goals = self.goals(&self.status_of(id, &task, &setup))?;
        let range = self.range(id, choose(&goals, id, query.goal)?, &task);
        let mut resources = self.resources_with_checkpoints(id, &task, &setup)?;
        let tree_of = |name: &str| resources.find_checkpoint(name).map(|checkpoint| checkpoint.tree);
        let named_end = query.to.as_deref().map(tree_of).transpose()?;
        let start = match &query.from {
            Some(name) => Some(tree_of(name)?),
            None => range.start(&resources)?,
        };
        let Some(start) = start else { return Ok(None) };
        let ends_early = named_end.is_none() && range.is_under_way() && !range.is_driven;
        let end = named_end.map_or_else(|| range.end(&mut resources), Ok)?;
        Ok(Some(Ends { resources, start, end, ends_early }))
    }

    /// A diff with keys masked, up to `bytes` of it. Blocks.
    pub fn diff_of(&self, id: &str, query: &DiffQuery, bytes: usize) -> Result<String> {
        let Some(Ends { mut resources, start, end, .. }) = self.ends(id, query)? else { return Ok(String::new()) };
        let file = tempfile::NamedTempFile::new_in(&resources.folder).in_task(id)?;
        Ok(resources.diff(&start, &end, file.path(), bytes)?.0)
    }

    /// Writes a diff with the files' exact bytes, keys included, so it is for the person alone. Blocks.
    pub fn write_diff(&self, id: &str, query: &DiffQuery, output: &mut dyn Write) -> Result<DiffGaps> {
        let Some(Ends { resources, start, end, ends_early }) = self.ends(id, query)? else {
            return Ok(DiffGaps::default());
        };
        // The patch is for the person's folder, wherever the task worked.
        let policy = resources.origin.clone();
        let not_kept = match query.form {
            DiffForm::Patch => resources.snapshots.write_patch(&policy, &start, &end, output)?,
            DiffForm::Stat => resources.snapshots.write_stat(&policy, &start, &end, output)?,
        };
        Ok(DiffGaps { not_kept, ends_early })
    }
}
