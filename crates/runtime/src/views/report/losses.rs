//! What was the person's before the task began and is now changed or gone, with the commands that bring it back.

use baton_kernel::{Task, TaskState};
use schemars::JsonSchema;
use serde::Serialize;

use super::goals::Goal;
use super::remarks::{Body, Remark};
use crate::config::setup::Setup;
use crate::views::phrases::plural;
use crate::{Home, Result};

const MOST_NAMED: usize = 200;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Losses {
    /// The checkpoint that holds what was lost.
    pub start: String,
    /// The files whose content no commit held, and that the task changed or deleted.
    pub overwritten: Vec<String>,
    /// The folders of installed packages that are gone. No checkpoint holds them.
    pub dependencies: Vec<String>,
    /// Branches, tags and stashes that were deleted or rewritten, and changes to git's own settings.
    pub repository: Vec<String>,
    /// Why these could not be found out.
    pub error: Option<String>,
}

impl Losses {
    pub fn remarks(&self, id: &str) -> Vec<Remark> {
        let unknown = Remark::listing("Whether anything was lost is unknown", &self.error);
        let packages =
            Remark::listing("These packages are gone and were not kept, so install them again", &self.dependencies);
        let repository = repository_remark(id, &self.start, &self.repository);
        [self.overwritten_remark(id), packages, repository, unknown].into_iter().flatten().collect()
    }

    fn overwritten_remark(&self, id: &str) -> Option<Remark> {
        let (paths, restore) = (&self.overwritten, format!("baton restore {id} {}", self.start));
        let label = format!("The task overwrote or deleted uncommitted work in {}", plural(paths.len(), "file"));
        if paths.len() > MOST_NAMED {
            let purpose = "To put every file back, which also undoes the task's work";
            return Some(Remark::new(label, Body::Nothing).with_step(purpose, restore));
        }
        let remark = Remark::listing(label, paths)?;
        let end_of_options = if paths.iter().any(|path| path.starts_with('-')) { " --" } else { "" };
        // Only a NUL cannot be quoted, and no path has one.
        let Ok(paths) = shlex::try_join(paths.iter().map(String::as_str)) else { return Some(remark) };
        Some(
            remark.with_step(
                "To put them back, at the top of the workspace",
                format!("{restore}{end_of_options} {paths}"),
            ),
        )
    }
}

/// `start` is a checkpoint's name or its tree.
pub(super) fn repository_remark(id: &str, start: &str, changes: &[String]) -> Option<Remark> {
    let remark = Remark::listing("The git repository has changed since the start", changes)?;
    Some(remark.with_step(
        "To bring back branches, tags and stashes, and undo all changes to files",
        format!("baton restore {id} {start} --git"),
    ))
}

impl Home {
    /// In the range of the goal or, with none, of the whole task. Blocks.
    pub(super) fn losses(&self, id: &str, goal: Option<&Goal>, task: &Task, setup: &Setup) -> Losses {
        let found = self.find_losses(id, goal, task, setup);
        found.unwrap_or_else(|error| Losses { error: Some(error.to_string()), ..Losses::default() })
    }

    fn find_losses(&self, id: &str, goal: Option<&Goal>, task: &Task, setup: &Setup) -> Result<Losses> {
        // Such a task cannot write what is the person's.
        if setup.branch.is_some() {
            return Ok(Losses::default());
        }
        let range = self.range(id, goal, task);
        let mut resources = self.resources(id, setup)?;
        let Some(tree) = range.start(&resources)? else { return Ok(Losses::default()) };
        let Some(start) = resources.snapshots.start_name(&tree)? else { return Ok(Losses::default()) };
        let end = range.end(&mut resources)?;
        let policy = resources.policy(&None);
        let snapshots = &resources.snapshots;
        let repository = match goal.and_then(|goal| goal.receipt.as_ref()?.findings.as_ref()) {
            Some(findings) => findings.repository.clone(),
            None => snapshots.history_changes(&policy, &start)?.iter().map(ToString::to_string).collect(),
        };
        let overwritten = snapshots.overwritten_work(&policy, &start, &end)?;
        let dependencies = snapshots.missing_dependencies(&policy, &start)?;
        Ok(Losses { start, overwritten, dependencies, repository, error: None })
    }

    /// The losses to name when a run or a restore ends, less those that its receipt names. Once history is
    /// restored, what still differs in the repository stays so. It does not read the log. Blocks.
    pub fn closing_remarks(&self, id: &str, is_history_restored: bool) -> Result<Vec<Remark>> {
        let (task, setup) = self.load(id)?;
        let goal =
            task.goal_spec().map(|_| Goal { is_current: true, receipt: task.receipt().cloned(), ..Goal::default() });
        let mut losses = self.find_losses(id, goal.as_ref(), &task, &setup)?;
        if is_history_restored || task.status().state == TaskState::Achieved {
            losses.repository.clear();
        }
        Ok(losses.remarks(id))
    }
}
