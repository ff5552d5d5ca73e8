//! Each receipt reaches the branch that the person named, once, or the person is told why not.

use std::collections::BTreeSet;

use baton_kernel::{BranchSettings, Event, Record};

use crate::Checked;
use crate::world::World;

#[derive(Default)]
pub struct Handovers {
    /// The tree of the last receipt.
    verified: Option<String>,
    /// The objective that the last receipt is for, until the goal changes.
    achieved: Option<String>,
    /// Other terms or a failed recheck have taken that receipt away. A delivery that is under way may still end.
    is_withdrawn: bool,
    /// Where the last receipt has been said to be: the branch, and whether in its pull request.
    reported: BTreeSet<(String, bool)>,
    names: BTreeSet<String>,
    has_wanted_pull_request: bool,
}

impl Handovers {
    pub fn configure(&mut self, branch: &BranchSettings) {
        self.names.extend(branch.name.clone());
        self.has_wanted_pull_request |= branch.pull_request;
    }

    pub fn record(&mut self, record: &Record) -> Checked {
        match &record.event {
            Event::Achieved { receipt } => {
                let is_same_tree = self.verified.as_ref() == Some(&receipt.workspace);
                // The person may have added commits since, so a goal that changed files is always handed over.
                if !is_same_tree || receipt.start.as_ref() != Some(&receipt.workspace) {
                    self.reported.clear();
                }
                self.verified = Some(receipt.workspace.clone());
                self.achieved = Some(receipt.objective.clone());
                self.is_withdrawn = false;
            }
            Event::GoalSet { goal } => {
                let achieved = self.achieved.take();
                self.is_withdrawn |= goal.as_ref().is_some_and(|goal| Some(&goal.objective) == achieved.as_ref());
            }
            Event::GoalReopened => self.is_withdrawn = true,
            Event::Delivered { delivery } => {
                let branch = &delivery.branch;
                require!(self.verified.as_ref() == Some(&delivery.tree), "{branch} holds other files than the receipt");
                require!(self.names.contains(branch), "nobody named the branch {branch}");
                require!(self.has_wanted_pull_request || !delivery.is_pushed, "nobody asked for a pull request");
                require!(self.reported.insert((branch.clone(), delivery.is_pushed)), "a receipt was delivered twice");
            }
            _ => {}
        }
        Ok(())
    }

    /// For a task that says that it has nothing left to do.
    pub fn check_done(&self, branch: &BranchSettings, world: &World) -> Checked {
        let owed = self.verified.as_ref().filter(|_| !self.is_withdrawn);
        let (Some(name), Some(tree)) = (&branch.name, owed) else { return Ok(()) };
        require!(world.repository.tips.get(name) == Some(tree), "the receipt is not on {name}, and nobody is told");
        let is_pushed = world.repository.pushed.get(name) == Some(tree);
        require!(is_pushed || !branch.pull_request, "the receipt is in no pull request, and nobody is told");
        Ok(())
    }
}
