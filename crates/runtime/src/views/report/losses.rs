//! What was the person's before the task began and is now changed or gone, with the commands that bring it back.

use baton_kernel::Receipt;
use baton_workspace::Checkpoint;
use schemars::JsonSchema;
use serde::Serialize;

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
    /// Branches, tags and stashes that were deleted or rewritten, and changes to git's own settings.
    pub repository: Vec<String>,
    /// Why these could not be found out.
    pub error: Option<String>,
}

impl Losses {
    pub fn remarks(&self, id: &str) -> Vec<Remark> {
        let unknown = Remark::listing("Whether anything was lost is unknown", &self.error);
        let remarks = [self.overwritten_remark(id), repository_remark(id, &self.start, &self.repository), unknown];
        remarks.into_iter().flatten().collect()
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
        Some(remark.with_step("To put them back as they were", format!("{restore}{end_of_options} {paths}")))
    }
}

/// `start` is a checkpoint's name or its tree.
pub(super) fn repository_remark(id: &str, start: &str, changes: &[String]) -> Option<Remark> {
    let remark = Remark::listing("The git repository has changed since the start", changes)?;
    Some(remark.with_step("To bring back branches, tags and stashes", format!("baton restore {id} {start} --git")))
}

fn has_label(checkpoint: &Checkpoint, label: &str) -> bool {
    checkpoint.name.split('.').next() == Some(label)
}

impl Home {
    /// Since the start with the tree `start` or, with none, since the task's first. Blocks.
    pub(super) fn losses(&self, id: &str, setup: &Setup, start: Option<&str>, receipt: Option<&Receipt>) -> Losses {
        let found = self.find_losses(id, setup, start, receipt);
        found.unwrap_or_else(|error| Losses { error: Some(error.to_string()), ..Losses::default() })
    }

    fn find_losses(&self, id: &str, setup: &Setup, start: Option<&str>, receipt: Option<&Receipt>) -> Result<Losses> {
        let mut resources = self.resources(id, setup)?;
        let checkpoints = resources.snapshots.checkpoints()?;
        let mut starts = checkpoints.iter().filter(|checkpoint| has_label(checkpoint, "start"));
        let start = match start {
            Some(tree) => starts.rfind(|start| start.tree == tree),
            None => starts.next(),
        };
        let Some(start) = start else { return Ok(Losses::default()) };
        // What a restore saved is the person's doing.
        let last = checkpoints.iter().rfind(|checkpoint| !has_label(checkpoint, "restore")).unwrap_or(start);
        let end = receipt.map_or(&last.tree, |receipt| &receipt.workspace);
        let policy = resources.policy(&None);
        let snapshots = &resources.snapshots;
        let repository = match receipt.and_then(|receipt| receipt.findings.as_ref()) {
            Some(findings) => findings.repository.clone(),
            None => snapshots.history_changes(&policy, &start.name)?.iter().map(ToString::to_string).collect(),
        };
        let overwritten = snapshots.overwritten_work(&policy, &start.name, end)?;
        Ok(Losses { start: start.name.clone(), overwritten, repository, error: None })
    }

    /// The losses to name when a run ends, less those that its receipt names. Blocks.
    pub fn closing_remarks(&self, id: &str) -> Result<Vec<Remark>> {
        let (task, setup) = self.load(id)?;
        let mut losses = self.losses(id, &setup, task.baseline(), task.receipt());
        if task.receipt().is_some() {
            losses.repository.clear();
        }
        Ok(losses.remarks(id))
    }
}
