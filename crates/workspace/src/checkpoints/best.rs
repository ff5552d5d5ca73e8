//! The best version of a goal that is a number, and going back to it.

use std::fs::File;

use baton_sandbox::Policy;

use super::list::{BEST, Checkpoint, Keep, List, NewCheckpoint};
use crate::snapshots::{Snapshot, Snapshots};
use crate::{At, Error, Result};

impl Snapshots {
    /// Pins a snapshot as `best`. Those before it become `best.1`, `best.2` and so on.
    pub fn keep_as_best(&self, policy: &Policy, tree: &str) -> Result<Checkpoint> {
        let store = self.open(policy)?;
        let mut list = List::read(&store.path)?;
        if let Some(best) = list.find(BEST).ok().filter(|best| best.checkpoint.tree == tree) {
            return Ok(best.checkpoint.clone());
        }
        let new = NewCheckpoint { label: BEST, reason: "it scored best", keep: Keep::Always };
        list.add(&store, &new, &Snapshot { tree: tree.into(), ..Snapshot::default() }, None)
    }

    /// Leaves what `tree` adds to the best where agents can read it, as `NAME.patch`.
    pub fn offer_as_patch(&self, policy: &Policy, tree: &str, name: &str) -> Result<()> {
        let path = self.unmerged_dir().join(format!("{name}.patch"));
        let mut file = File::create(&path).at(&path)?;
        self.write_patch(policy, &self.find(BEST)?.tree, tree, &mut file).map(drop)
    }

    /// Makes the workspace hold a checkpoint's tree.
    pub fn put_back(&self, policy: &Policy, tree: &str) -> Result<()> {
        if self.take(policy)? != tree
            && let Some(skipped) = self.restore(policy, tree, &[])?.skipped.first()
        {
            return Err(Error::Invalid(format!("a file could not be put back: {skipped}")));
        }
        Ok(())
    }
}
