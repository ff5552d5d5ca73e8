//! The checkout that a task on a branch works in: making it, putting it away, and making it again.

use baton_sandbox::Policy;

use super::Origin;
use super::ledger::Ledger;
use crate::checkouts::place::Place;
use crate::checkouts::record::Record;
use crate::{Dependencies, Opened, Result, Snapshots};

/// To snapshots and checkpoints, this checkout is the workspace.
pub const OWN_CHECKOUT: &str = "work";

impl Snapshots {
    /// Checks out `commit`, unless the task has its checkout. After a delivery the branch's tip stands in for it, with
    /// whatever the person has added. Run the setup next, and then [`Self::finish_own_checkout`].
    pub fn open_own_checkout(&self, origin: &Policy, commit: &str, dependencies: Dependencies) -> Result<Opened> {
        let (place, _lock) = Place::lock(self, OWN_CHECKOUT)?;
        if let Some(record) = Record::load(&place)? {
            return Ok(record.opened(&place));
        }
        let mut ledger = Ledger::load(&place)?;
        match &mut ledger.delivered {
            None => ledger.base_commit = commit.into(),
            Some(delivered) if ledger.left.is_none() => {
                let tip = Origin::new(origin.folder()).tip(&delivered.branch)?;
                if let Some(tip) = tip.filter(|tip| *tip != delivered.commit) {
                    delivered.commit = tip;
                    delivered.tree = None;
                }
                ledger.base_commit.clone_from(&delivered.commit);
                ledger.base_tree = None;
            }
            Some(_) => {}
        }
        ledger.save(&place)?;
        self.write_commit(&place, origin, &ledger.base_commit, dependencies)
    }

    /// Notes the files that changes are counted from, and brings back the work that was put away. Gives the commit.
    pub fn finish_own_checkout(&self, origin: &Policy) -> Result<String> {
        let (place, _lock) = Place::lock(self, OWN_CHECKOUT)?;
        let (mut ledger, own) = (Ledger::load(&place)?, self.checkout_policy(OWN_CHECKOUT, origin));
        if let Some(left) = ledger.left.take() {
            self.put_back(&own, &left)?;
        } else if ledger.base_tree.is_none() {
            ledger.base_tree = Some(self.take(&own)?);
        } else {
            return Ok(ledger.base_commit);
        }
        ledger.save(&place)?;
        Ok(ledger.base_commit)
    }

    /// The snapshot that the next commit's changes are counted from. None for a task that is on no branch.
    pub fn committed_tree(&self) -> Result<Option<String>> {
        let ledger = Ledger::load(&Place::new(self, OWN_CHECKOUT))?;
        Ok(ledger.delivered.and_then(|tip| tip.tree).or(ledger.base_tree))
    }

    pub fn has_own_checkout(&self) -> bool {
        self.checkout_path(OWN_CHECKOUT).is_dir()
    }

    /// Removes the task's checkout and those of its commits. Work that no commit holds is kept as a checkpoint.
    pub fn put_away(&self, origin: &Policy) -> Result<()> {
        if !self.has_own_checkout() {
            return Ok(());
        }
        let (place, _lock) = Place::lock(self, OWN_CHECKOUT)?;
        let mut ledger = Ledger::load(&place)?;
        if Record::load(&place)?.is_some() && ledger.base_tree.is_some() && ledger.left.is_none() {
            let own = self.checkout_policy(OWN_CHECKOUT, origin);
            let tree = self.take(&own)?;
            let is_delivered = ledger.delivered.as_ref().is_some_and(|delivered| delivered.holds(&tree));
            if !is_delivered && ledger.base_tree.as_ref() != Some(&tree) {
                self.keep_tree(&own, &tree, "put-away", "the checkout was removed")?;
                ledger.left = Some(tree);
                ledger.save(&place)?;
            }
        }
        self.remove_commit_checkouts(&place)
    }
}
