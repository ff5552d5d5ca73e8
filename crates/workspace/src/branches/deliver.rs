//! Putting verified snapshots on the person's branch: once, and never over a commit that is not ours.

use std::collections::HashSet;
use std::path::PathBuf;

use baton_sandbox::Policy;

use super::ledger::{Ledger, Tip};
use super::{OWN_CHECKOUT, Origin};
use crate::checkouts::place::Place;
use crate::{Error, Result, Snapshots};

pub struct NewCommit {
    /// A snapshot.
    pub tree: String,
    pub message: String,
}

impl Snapshots {
    /// Commits each of `steps` and then `last`, and moves the branch there. Gives its tip. Asking again adds nothing.
    pub fn deliver(&self, origin: &Policy, branch: &str, steps: &[NewCommit], last: &NewCommit) -> Result<String> {
        let (place, _lock) = Place::lock(self, OWN_CHECKOUT)?;
        let (repository, mut ledger) = (Origin::new(origin.folder()), Ledger::load(&place)?);
        if let Some(intended) = &ledger.intended
            && repository.tip(&intended.branch)?.as_ref() == Some(&intended.commit)
        {
            ledger.delivered = ledger.intended.take();
        }
        let found = repository.tip(branch)?;
        let ours = ledger.delivered.as_ref().filter(|tip| tip.branch == branch).map(|tip| &tip.commit);
        if found.is_some() && found.as_ref() != ours {
            let how = if ours.is_some() { "has been moved" } else { "has been made" };
            return Err(Error::Invalid(format!("the branch {branch} {how} by somebody else, and was left as it is")));
        }
        let commit = match ledger.delivered.iter().chain(&ledger.intended).find(|tip| tip.holds(&last.tree)) {
            Some(made) => made.commit.clone(),
            None => self.commit_all(&place, origin, &ledger, steps, last)?,
        };
        let tip = Tip { branch: branch.into(), commit: commit.clone(), tree: Some(last.tree.clone()) };
        if found.as_ref() != Some(&commit) {
            ledger.intended = Some(tip.clone());
            ledger.save(&place)?;
            repository.move_branch(branch, found.as_deref(), &commit)?;
        }
        Ledger { delivered: Some(tip), intended: None, ..ledger }.save(&place)?;
        Ok(commit)
    }

    fn commit_all(
        &self,
        place: &Place,
        origin: &Policy,
        ledger: &Ledger,
        steps: &[NewCommit],
        last: &NewCommit,
    ) -> Result<String> {
        let repository = Origin::new(origin.folder());
        let delivered = ledger.delivered.as_ref();
        let done = steps.iter().rposition(|step| delivered.is_some_and(|tip| tip.holds(&step.tree)));
        let reviewed = self.new_files(origin, ledger, &last.tree)?;
        let mut parent = delivered.map_or(&ledger.base_commit, |tip| &tip.commit).clone();
        for commit in steps[done.map_or(0, |done| done + 1)..].iter().chain([last]) {
            // Only the last was reviewed. A file that came and went may be a `.env`, so its step joins the next.
            if !self.new_files(origin, ledger, &commit.tree)?.is_subset(&reviewed) {
                continue;
            }
            let tree = self.git_tree(place, origin, ledger, &commit.tree)?;
            if tree != repository.git("rev-parse", &[&format!("{parent}^{{tree}}")]).line()? {
                parent = repository.commit(&tree, &parent, &commit.message)?;
            }
        }
        Ok(parent)
    }

    fn new_files(&self, origin: &Policy, ledger: &Ledger, tree: &str) -> Result<HashSet<PathBuf>> {
        let changes = self.work_in(origin, ledger, tree)?.into_iter();
        Ok(changes.filter(|change| change.before.is_none()).map(|change| change.path).collect())
    }
}
