//! Testing a receipt against the files as they are now. No model is called.
//!
//! ```text
//! achieved ──recheck──► its commands run ──pass──► achieved
//!                              └──fail──► blocked, with its receipt ──resume──► working, in the next round
//! ```

use crate::state::{Batch, BlockCause, Claim, Purpose, Stage, Verification};
use crate::tools::Evidence;
use crate::wording::why;
use crate::{Cause, DialogId, Event, Recheck, Rechecked, Task, wording};

impl Task {
    pub(crate) fn recheck(&mut self, recheck: Recheck) -> Result<(), String> {
        let receipt = self.receipt().ok_or("the task has no receipt to recheck")?;
        // A commit does not change, so all that can be amiss is its delivery.
        if self.is_on_branch() && recheck != Recheck::Report {
            // One that is stuck cannot go on from where it is, since its checkouts may have been put away.
            if self.blocks.has(&BlockCause::Workspace) {
                self.void_verification(why::RESUMED);
            }
            self.unblock(&BlockCause::Delivery);
            return Ok(());
        }
        // Evidence may have been true only of its moment, so it decides only where the person gave no check.
        let runs_evidence = recheck == Recheck::Report || receipt.proofs.iter().all(|proof| proof.claim.is_some());
        let evidence = receipt
            .proofs
            .iter()
            .filter(|_| runs_evidence)
            .filter_map(|proof| Some(Evidence { claim: proof.claim.clone()?, command: proof.command.clone() }));
        let verification = Verification {
            claim: Claim { evidence: evidence.collect(), ..Claim::default() },
            purpose: Purpose::Recheck(recheck),
            services_to_start: receipt.services.clone(),
            ..Verification::default()
        };
        self.void_verification(why::ANOTHER_RECHECK);
        self.goal_mut().stage = Stage::Verifying(Box::new(verification));
        self.touch(&DialogId::main());
        Ok(())
    }

    pub(crate) fn is_rechecking(&self) -> bool {
        self.is_achieved() && self.verification().is_some()
    }

    /// A recheck has failed or cannot read the files, or the receipt could not be delivered.
    pub(crate) fn is_receipt_in_doubt(&self) -> bool {
        [BlockCause::StaleReceipt, BlockCause::Workspace, BlockCause::Delivery].iter().any(|it| self.blocks.has(it))
    }

    pub(super) fn begin_rechecking(&mut self, recheck: Recheck, changed: Vec<String>) {
        let is_in_doubt = !changed.is_empty() || self.blocks.has(&BlockCause::StaleReceipt);
        if !is_in_doubt && recheck != Recheck::Report {
            self.goal_mut().stage = Stage::Achieved;
            return;
        }
        self.announce(Event::VerificationStarted);
        self.note_changed(changed);
        self.prepare_batch(Batch::Evidence);
    }

    pub(super) fn finish_recheck(&mut self) {
        let (_, verification) = self.verifying();
        let Purpose::Recheck(recheck) = verification.purpose else { unreachable!("no recheck is under way") };
        let result = Rechecked {
            proofs: self.proofs(),
            workspace: verification.tree.clone(),
            changed: verification.changed.iter().cloned().collect(),
        };
        let failure = result.proofs.iter().find(|proof| !proof.run.passed()).map(wording::receipt_is_stale);
        self.rest_on_receipt();
        self.announce(Event::Rechecked { result });
        match (failure, recheck) {
            (None, _) => self.unblock(&BlockCause::StaleReceipt),
            (Some(failure), Recheck::Block) => self.block(BlockCause::StaleReceipt, failure),
            (Some(failure), Recheck::Reopen) => self.reopen_goal(&failure),
            (Some(_), Recheck::Report) => {}
        }
    }

    /// The receipt stays in the log.
    pub(crate) fn reopen_goal(&mut self, why: &str) {
        self.void_verification(why::GOAL_REOPENED);
        self.unblock(&BlockCause::StaleReceipt);
        let goal = self.goal_mut();
        goal.start_over(goal.spec.clone());
        // What has happened to the files since the receipt was not the team's doing.
        self.accept_protected_files();
        self.announce(Event::GoalReopened);
        self.note_news(&DialogId::main());
        self.trigger(&DialogId::main(), Cause::Round, [wording::goal_reopened(why)]);
    }
}
