//! The person's repository and their forge, as a task on a branch meets them.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{Delivery, Ticket};

use crate::Checked;
use crate::dice::Dice;

#[derive(Default)]
pub struct Repository {
    /// The tree of the last receipt, which is what the runtime commits.
    pub verified: Option<String>,
    /// The tree at the tip of each branch that the task has moved.
    pub tips: BTreeMap<String, String>,
    /// The branches that somebody else has made or moved.
    foreign: BTreeSet<String>,
    /// The tree that each branch's pull request shows.
    pub pushed: BTreeMap<String, String>,
    /// How each attempt's commands ended. After a crash they are picked up, and not run again.
    publications: BTreeMap<Ticket, Result<(), String>>,
    /// The branches with a pull request that the task has had every chance to hear of.
    opened: BTreeSet<String>,
}

impl Repository {
    /// Asking again adds nothing.
    pub fn deliver(&mut self, dice: &mut Dice, branch: &str) -> Checked<Result<Delivery, String>> {
        let tree = self.verified.clone().ok_or("a delivery with no receipt")?;
        if dice.fault(5) {
            self.foreign.insert(branch.into());
        }
        if self.foreign.contains(branch) || dice.fault(10) {
            return Ok(Err(format!("{branch} cannot be moved")));
        }
        self.tips.insert(branch.into(), tree.clone());
        Ok(Ok(Delivery { branch: branch.into(), commit: format!("commit of {tree}"), tree, ..Delivery::default() }))
    }

    /// The person's command opens a pull request each time that it runs.
    pub fn publish(
        &mut self,
        dice: &mut Dice,
        attempt: Ticket,
        delivery: &Delivery,
    ) -> Checked<Result<Delivery, String>> {
        let Delivery { branch, tree, pull_request, .. } = delivery;
        require!(self.tips.get(branch) == Some(tree), "a commit is pushed that is not on {branch}");
        if !self.publications.contains_key(&attempt) {
            let result = if dice.fault(20) { Err("no route".into()) } else { Ok(()) };
            if result.is_ok() {
                require!(pull_request.is_some() || self.opened.insert(branch.clone()), "a second pull request");
                self.pushed.insert(branch.clone(), tree.clone());
            }
            self.publications.insert(attempt, result);
        }
        let pull_request = pull_request.clone().or_else(|| Some(format!("pull request of {branch}")));
        Ok(self.publications[&attempt].clone().map(|()| Delivery { is_pushed: true, pull_request, ..delivery.clone() }))
    }

    /// A task that was told to give up a pull request, or is a fork, need not ask how one under way has ended.
    pub fn excuse_unheard_pull_request(&mut self, heard: Option<&Delivery>) {
        self.opened.retain(|branch| heard.is_some_and(|it| it.branch == *branch && it.pull_request.is_some()));
    }
}
