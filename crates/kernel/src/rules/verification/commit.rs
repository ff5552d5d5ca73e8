//! Baton checks what it hands over. On a branch that is a commit, so the checks run in a fresh checkout of it.
//!
//! ```text
//! the evidence has passed ─► the commit is checked out ─► look there ─► checks ─► look there
//! ```
//!
//! There are two such checkouts, which are kept so that builds are incremental. With a number, one holds the best.

use crate::state::{Batch, Phase, Slot};
use crate::{Effect, Folder, RefusalCode, Side, Task, Ticket};

impl Slot {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::First => "commit-1",
            Self::Second => "commit-2",
        }
    }
}

impl Task {
    pub(super) fn checkout_of(&self, side: Side) -> String {
        let best = self.verifying().0.best_slot;
        if side == Side::Best { best } else { best.other() }.name().into()
    }

    pub(super) fn folder_of_batch(&self, batch: Batch) -> Folder {
        (batch == Batch::Checks && self.is_on_branch()).then(|| self.checkout_of(Side::Candidate))
    }

    pub(super) fn check_out(&mut self, side: Side) {
        let tree = match side {
            Side::Best => self.best_tree(),
            Side::Candidate => self.verifying().1.tree.clone(),
        };
        let attempt = self.await_effect();
        self.emit(Effect::CheckOut { attempt, name: self.checkout_of(side), tree });
    }

    pub(crate) fn checked_out(&mut self, attempt: Ticket, result: Result<(), String>) {
        if !self.effect_arrived(attempt) {
            return;
        }
        let Phase::CheckOut(side) = self.verifying().1.phase else { unreachable!("no checkout was asked for") };
        match (result, side) {
            (Ok(()), Side::Candidate) => self.enter(Phase::LookAtCommit),
            (Ok(()), Side::Best) => self.begin_measuring(),
            (Err(error), _) if self.is_achieved() => self.block_on_workspace(&error),
            // That is no fault of the candidate's.
            (Err(error), Side::Best) if self.scores().is_some() => self.block_on_workspace(&error),
            (Err(error), _) => self.refuse_claim(RefusalCode::CommitFailed, &error),
        }
    }
}
