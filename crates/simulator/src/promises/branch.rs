//! Each receipt reaches the branch that the person named, once, or the person is told why not.

use std::collections::BTreeSet;

use baton_kernel::{BranchSettings, Event, Record};

use crate::Checked;
use crate::world::World;

#[derive(Default)]
pub struct Handovers {
    /// The tree of the last receipt.
    verified: Option<String>,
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
            Event::Achieved { receipt } if self.verified.as_ref() != Some(&receipt.workspace) => {
                self.verified = Some(receipt.workspace.clone());
                self.reported.clear();
            }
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
        let (Some(name), Some(tree)) = (&branch.name, &self.verified) else { return Ok(()) };
        require!(world.repository.tips.get(name) == Some(tree), "the receipt is not on {name}, and nobody is told");
        let is_pushed = world.repository.pushed.get(name) == Some(tree);
        require!(is_pushed || !branch.pull_request, "the receipt is in no pull request, and nobody is told");
        Ok(())
    }
}
