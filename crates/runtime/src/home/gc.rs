//! Freeing the space that finished tasks hold.

use baton_kernel::{Rest, Span, Task};

use super::socket::{self, Access};
use crate::{Home, Result, now};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GcMode {
    Free,
    /// Only estimates.
    DryRun,
}

/// What was freed of one task, or would be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freed {
    /// Of checkpoints.
    pub bytes: u64,
    /// Throwaway checkouts that a crash left behind, and the one that a task on a branch worked in.
    pub checkouts: usize,
}

impl Home {
    /// Thins out the checkpoints of each finished task that has not changed for `older_than`, and that nobody drives.
    /// Gives each such task's id and outcome, since one that fails must not keep the others' space. Blocks.
    pub async fn gc(&self, older_than: Span, mode: GcMode) -> Vec<(String, Result<Freed>)> {
        let mut outcomes = Vec::new();
        for id in self.task_ids() {
            if let Some(outcome) = self.gc_task(&id, older_than, mode).await.transpose() {
                outcomes.push((id, outcome));
            }
        }
        outcomes
    }

    /// None if the task is to be left alone.
    async fn gc_task(&self, id: &str, older_than: Span, mode: GcMode) -> Result<Option<Freed>> {
        let is_due = |task: &Task| is_finished(task) && now() - task.status().updated >= older_than;
        if !is_due(&self.load(id)?.0) {
            return Ok(None);
        }
        let Access::Locked(_lock) = socket::lock_or_connect(id, &self.existing(id)?).await? else { return Ok(None) };
        // It may have moved on before the lock was ours.
        let (task, setup) = self.load(id)?;
        if !is_due(&task) {
            return Ok(None);
        }
        let mut resources = self.resources_with_checkpoints(id, &task, &setup)?;
        let policy = resources.policy(&None);
        // An older Baton may have finished the task after its start was given a name.
        if let Some(receipt) = task.last_receipt()
            && !resources.snapshots.checkpoints()?.iter().any(|checkpoint| checkpoint.tree == receipt.workspace)
        {
            resources.snapshots.keep_tree(&policy, &receipt.workspace, "receipt", "the goal was achieved")?;
        }
        let puts_away = resources.snapshots.has_own_checkout() && task.can_spare_own_checkout();
        let checkouts = resources.stray_checkouts(&task)?.len() + usize::from(puts_away);
        let bytes = match mode {
            GcMode::DryRun => resources.snapshots.gc_dry_run(&policy)?,
            GcMode::Free => {
                resources.remove_spent_checkouts(&task)?;
                if puts_away {
                    resources.put_away();
                }
                resources.snapshots.gc(&policy)?
            }
        };
        Ok(Some(Freed { bytes, checkouts }))
    }
}

/// Achieved, stopped, or idle with no goal. A task that is paused, blocked or asking waits for its person.
fn is_finished(task: &Task) -> bool {
    let is_stopped = task.is_stopped() && task.rest().is_some();
    task.is_over() || is_stopped || (task.goal_spec().is_none() && task.rest() == Some(Rest::Idle))
}
