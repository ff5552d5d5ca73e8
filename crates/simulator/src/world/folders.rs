//! The folders that work goes on in, and which of them may be used when.

use baton_kernel::{CheckoutEnd, Event, Fate, Folder, Input, Inspect, Inspection, Occasion, Record, Surroundings};
use baton_kernel::{Checkpoint, Effect, Exit, Rest, Task, Ticket};

use super::{ACCEPTED, World, unless_broken};
use crate::Checked;
use crate::dice::Dice;

/// Who puts a task's checkout away.
#[derive(Clone, Copy, PartialEq)]
pub enum Tidier {
    /// Of any task that is finished.
    Gc,
    /// Also of one that rests on a receipt.
    LeavingDriver,
}

impl World {
    /// Takes in what the runtime reads off the task, and what the person has seen of a plan.
    pub fn notice(&mut self, records: &[Record]) {
        let is_new_goal = records.iter().any(|record| record.event == Event::RoundStarted { round: 1 });
        for record in records {
            match &record.event {
                Event::GoalSet { goal: Some(goal) } if is_new_goal => self.is_planning = goal.plan,
                Event::JobEnded { handle, exit: Exit::Cancelled, .. } => drop(self.cancelled.insert(*handle)),
                Event::PlanApproved { .. } => self.is_planning = false,
                Event::Achieved { receipt } => self.repository.verified = Some(receipt.workspace.clone()),
                _ => {}
            }
        }
    }

    pub(super) fn require_folder(&self, folder: &Folder) -> Checked {
        let exists = match folder {
            Some(name) => {
                self.checkouts.contains(name)
                    || self.scratches.contains(name)
                    || self.workspace.commits.contains_key(name)
            }
            None => self.has_workspace,
        };
        require!(exists, "work in the missing checkout {folder:?}");
        Ok(())
    }

    /// For a tool, a command or a merge.
    pub(super) fn require_leave_to_work_in(&self, folder: &Folder) -> Checked {
        require!(folder.is_some() || !self.is_planning, "work in the workspace before the plan is approved");
        self.require_folder(folder)
    }

    /// No throwaway checkout is still opening, to be discarded.
    pub fn is_tidy(&self) -> bool {
        !self.pending.iter().any(|(_, effect)| matches!(effect, Effect::OpenScratch { .. }))
    }

    /// Once the task is finished.
    pub fn require_no_checkouts(&self) -> Checked {
        let left = self.checkouts.iter().chain(&self.scratches).next();
        require!(left.is_none(), "the checkout {left:?} was left behind");
        Ok(())
    }

    pub fn may_put_away(&self, task: &Task, tidier: Tidier) -> bool {
        let is_idle = task.goal_spec().is_none() && task.rest() == Some(Rest::Idle);
        let rests_on_receipt = task.receipt().is_some() && task.rest().is_some();
        let is_collected = (task.is_over() || is_idle) && task.can_spare_own_checkout();
        self.is_on_branch && (is_collected || (tidier == Tidier::LeavingDriver && rests_on_receipt))
    }

    pub fn put_away(&mut self) {
        self.has_workspace = false;
        self.workspace.commits.clear();
    }

    pub(super) fn open_own_checkout(&mut self, dice: &mut Dice, attempt: Ticket) -> Input {
        let result = unless_broken(dice, Surroundings::default());
        if result.is_ok() && !std::mem::replace(&mut self.has_workspace, true) {
            self.workspace.renew_stamps();
        }
        Input::OwnCheckoutOpened { attempt, result }
    }

    pub(super) fn checkpoint(&mut self, dice: &mut Dice, occasion: Occasion) -> Checked<Result<Checkpoint, String>> {
        self.require_folder(&None)?;
        let result = unless_broken(dice, ());
        let moved = if result.is_ok() { self.put_back(&occasion)? } else { Vec::new() };
        let name = if occasion == Occasion::Accept { ACCEPTED } else { "saved" }.into();
        self.occasions.push(occasion);
        let tree = self.workspace.snapshot();
        Ok(result.map(|()| Checkpoint { name, tree, moved, ..Checkpoint::default() }))
    }

    fn put_back(&mut self, occasion: &Occasion) -> Checked<Vec<String>> {
        let Occasion::Best { tree } = occasion else { return Ok(Vec::new()) };
        require!(self.is_on_branch, "files are put back in the person's own folder");
        let is_at_work = |(_, effect): &(_, Effect)| matches!(effect, Effect::RunTool { folder: None, .. });
        require!(!self.pending.iter().any(is_at_work), "files are put back under an agent's hands");
        Ok(self.workspace.put_back(tree))
    }

    pub(super) fn inspect(&mut self, inspect: Inspect) -> Checked<Inspection> {
        self.require_folder(&inspect.folder)?;
        if let Some(occasion) = &inspect.checkpoint {
            self.put_back(occasion)?;
        }
        self.is_among_checks &= inspect.checkpoint.is_none() && inspect.findings.is_none();
        if inspect.folder.is_none() {
            self.workspace.last_look = self.workspace.now.clone();
        }
        // What changes beside a service may be its output.
        let is_beside_services =
            !inspect.services.is_empty() && inspect.checkpoint.is_none() && inspect.findings.is_none();
        let seen = self.workspace.within(&inspect.folder.clone(), |workspace| workspace.inspect(inspect));
        if self.is_among_checks || is_beside_services {
            self.changed_among_checks.extend(seen.created.iter().chain(&seen.altered).cloned());
        }
        Ok(seen)
    }

    pub(super) fn close_checkout(
        &mut self,
        dice: &mut Dice,
        name: &str,
        into: &Folder,
        fate: Fate,
    ) -> Checked<CheckoutEnd> {
        // It was closed before a crash.
        if !self.checkouts.contains(name) {
            return Ok(CheckoutEnd::Kept);
        }
        let end = match fate {
            Fate::Merge | Fate::MergeAgain if !dice.fault(30) => CheckoutEnd::Merged,
            Fate::Merge => return Ok(CheckoutEnd::HandedBack),
            Fate::MergeAgain | Fate::SetAside => CheckoutEnd::Kept,
        };
        self.checkouts.remove(name);
        if end == CheckoutEnd::Merged {
            self.require_leave_to_work_in(into)?;
            if into.is_none() {
                self.workspace.write_any(dice);
            }
        }
        Ok(end)
    }
}
