//! Checking a claim. The rule: a receipt names one tree, and every check passed on that tree.
//!
//! ```text
//! first look ─► evidence ─► look ─► checks ─► look ─► services end ─► last look ─► receipt
//!     ▲                                                   │               ▲  │
//!     │                     with a reviewer:  checks on the starting tree ─► review
//!     └─────────────────────────── a file changed after the checks ──────────┘
//! ```
//!
//! Each look ends what commands have left running, takes a snapshot, and finds protected files that were touched.
//! Any failure refuses the claim and ends the round. A candidate's trial has no evidence, and ends with its measuring.

mod commands;
mod commit;
mod compare;
mod look;
mod measure;
mod recheck;
mod review;
mod scratch;
mod services;

use crate::state::{Approval, BlockCause, Claim, Goal, JudgedOn, PastRefusal, Phase, Purpose, Stage, Verification};
use crate::{
    Cause, DialogId, Effect, Event, Inspection, Judgement, Receipt, RefusalCode, RoundEnd, Side, Task, Ticket, wording,
};

const MOST_RESTARTS: u32 = 2;
const REMEMBERED_REFUSALS: usize = 10;
/// How many paths a list in a receipt or a prompt keeps.
const LISTED_PATHS: usize = 100;

impl Task {
    pub(crate) fn verification(&self) -> Option<&Verification> {
        match &self.goal.as_ref()?.stage {
            Stage::Verifying(verification) => Some(verification),
            Stage::Working | Stage::Closing { .. } | Stage::Settling(_) | Stage::Achieved => None,
        }
    }

    pub(crate) fn verifying(&self) -> (&Goal, &Verification) {
        self.goal.as_ref().zip(self.verification()).expect("a verification is under way")
    }

    pub(crate) fn verification_mut(&mut self) -> &mut Verification {
        let Stage::Verifying(verification) = &mut self.goal_mut().stage else {
            unreachable!("a verification is under way")
        };
        verification
    }

    pub(crate) fn start_verification(&mut self, claim: Claim, purpose: Purpose) {
        self.goal_mut().stage = Stage::Verifying(Box::new(Verification { claim, purpose, ..Verification::default() }));
        self.announce(Event::VerificationStarted);
        self.touch(&DialogId::main());
    }

    fn enter(&mut self, phase: Phase) {
        self.verification_mut().phase = phase;
        self.touch(&DialogId::main());
    }

    /// A hold is on the team's work, and a recheck is none of that.
    pub(crate) fn may_verify(&self) -> bool {
        self.head.hold.is_none() || self.is_achieved()
    }

    /// Starts what the phase calls for, unless that is under way.
    pub(crate) fn verify(&mut self) {
        let (_, verification) = self.verifying();
        if verification.pending.is_some() || self.files_may_change() || self.blocks.has(&BlockCause::Workspace) {
            return;
        }
        if self.lacks_a_turn() {
            return;
        }
        match verification.phase {
            Phase::Services { then } => self.start_next_service(then),
            Phase::Commands(_) => self.run_next_command(),
            Phase::CheckOut(side) => self.check_out(side),
            Phase::Measuring { .. } => self.measure_next(),
            Phase::Comparing { .. } => self.compare_next_check(),
            Phase::Review { .. } => self.open_review(),
            Phase::FirstLook
            | Phase::LookAfterServices { .. }
            | Phase::LookAtCommit
            | Phase::LookAfterCommands(_)
            | Phase::LookForReview
            | Phase::LastLook { .. } => self.look(),
        }
    }

    /// A cancelled command, a merge or a dialog that a person spoke to could still write under the checks.
    pub(crate) fn files_may_change(&self) -> bool {
        self.is_ending_commands() || self.others_may_change_files()
    }

    pub(crate) fn others_may_change_files(&self) -> bool {
        let mut others = self.dialogs.iter().filter(|(id, _)| !id.is_main());
        others.any(|(id, dialog)| !self.is_quiet(id) || self.has_in_flight(id) || dialog.checkout.is_some())
    }

    fn look(&mut self) {
        let inspect = self.what_to_look_at();
        let attempt = self.await_effect();
        self.emit(Effect::Inspect { attempt, inspect });
    }

    fn await_effect(&mut self) -> Ticket {
        let attempt = self.ticket();
        self.verification_mut().pending = Some(attempt);
        attempt
    }

    /// False for the late result of an effect that nothing waits for any more.
    pub(crate) fn effect_arrived(&mut self, attempt: Ticket) -> bool {
        let is_awaited = self.verification().is_some_and(|verification| verification.pending == Some(attempt));
        if is_awaited {
            self.verification_mut().pending = None;
        }
        is_awaited
    }

    /// The effect is asked for again when the verification goes on.
    pub(crate) fn abort_verifications_effect(&mut self) {
        if let Some(attempt) = self.verification().and_then(|verification| verification.pending) {
            self.verification_mut().pending = None;
            self.emit(Effect::Abort { attempt });
        }
    }

    /// The commands have passed on a tree that stood still.
    fn conclude_commands(&mut self) {
        self.end_services();
        if matches!(self.verifying().1.purpose, Purpose::Trial(_)) {
            return self.enter(Phase::CheckOut(Side::Best));
        }
        let has_review = self.verifying().0.spec.review;
        self.enter(if has_review {
            Phase::Comparing { running: None, until: None }
        } else {
            Phase::LastLook { approval: None }
        });
    }

    /// What has been proved so far was proved of other files.
    fn verify_again(&mut self, changed: &[String]) {
        let verification = self.verification_mut();
        if verification.restarts == MOST_RESTARTS {
            return self.refuse_claim(RefusalCode::FilesKeepChanging, &wording::files_keep_changing(changed));
        }
        verification.restarts += 1;
        self.announce(Event::VerificationRestarted { changed: changed.iter().take(LISTED_PATHS).cloned().collect() });
        self.return_to_first_look();
    }

    /// A command that a reboot has cut says nothing of a candidate, and a refusal would throw that away.
    fn try_again_after_loss(&mut self) -> bool {
        let verification = self.verification_mut();
        let may_try = matches!(verification.purpose, Purpose::Start | Purpose::Trial(_));
        if !may_try || verification.restarts == MOST_RESTARTS {
            return false;
        }
        verification.restarts += 1;
        self.return_to_first_look();
        true
    }

    fn return_to_first_look(&mut self) {
        self.verification_mut().proofs.clear();
        self.enter(Phase::FirstLook);
    }

    /// Anything may have happened to the files between two commands while a person held the task.
    pub(crate) fn restart_held_commands(&mut self) {
        let Some(verification) = self.verification() else { return };
        let is_among_commands = !matches!(
            verification.phase,
            Phase::FirstLook
                | Phase::Comparing { .. }
                | Phase::LookForReview
                | Phase::Review { .. }
                | Phase::LastLook { .. }
        );
        if is_among_commands && self.running_check().is_none() {
            self.abort_verifications_effect();
            self.return_to_first_look();
        }
    }

    fn refuse_claim(&mut self, code: RefusalCode, detail: &str) {
        match self.verifying().1.purpose {
            Purpose::Start => return self.start_failed(detail),
            Purpose::Trial(_) => return self.end_trial(self.candidate(Judgement::Refused(code)), detail),
            Purpose::Receipt | Purpose::Recheck(_) => self.discard_scratch(),
        }
        if matches!(code, RefusalCode::ReviewRejected | RefusalCode::CheckFailed | RefusalCode::ProtectedChanged) {
            self.disown_gains(code);
        }
        let (goal, verification) = self.verifying();
        let refusal = PastRefusal { round: goal.round, code, detail: wording::in_brief(detail) };
        let judged_on = verification.claimed_tree.clone().map_or(JudgedOn::Checkpoint, JudgedOn::Claim);
        let refusals = &mut self.dossier.refusals;
        refusals.push(refusal);
        refusals.drain(..refusals.len().saturating_sub(REMEMBERED_REFUSALS));
        self.note_result(&DialogId::main(), "the claim", detail);
        self.end_round(RoundEnd::Refused, Some(code), detail, judged_on);
    }

    /// Calls off a verification. After a claim, main is told and its round goes on.
    pub(crate) fn void_verification(&mut self, why: &str) {
        let Some(verification) = self.verification() else { return };
        let is_of_start = matches!(verification.purpose, Purpose::Start);
        self.abort_verifications_effect();
        if let Some(job) = self.running_check() {
            self.cancel_job(job, None);
        }
        self.dismiss_reviewer();
        self.discard_scratch();
        self.unblock(&BlockCause::Review);
        self.announce(Event::VerificationVoided);
        if self.is_achieved() {
            return self.rest_on_receipt();
        }
        let goal = self.goal_mut();
        goal.stage = Stage::Working;
        goal.verdict_requested = false;
        if !is_of_start {
            self.trigger(&DialogId::main(), Cause::Prompt, [wording::claim_not_verified(why)]);
        }
    }

    fn achieve(&mut self, approval: Option<Approval>, seen: Inspection) {
        let (goal, verification) = self.verifying();
        let (review, review_caveats) = approval.map(|approval| (approval.reason, approval.caveats)).unzip();
        let receipt = Receipt {
            objective: goal.spec.objective.clone(),
            summary: verification.claim.summary.clone(),
            caveats: verification.claim.caveats.clone(),
            proofs: self.proofs(),
            protected: goal.spec.protect.clone(),
            review,
            review_caveats: review_caveats.flatten(),
            start: goal.baseline.clone(),
            workspace: seen.tree,
            findings: Some(seen.findings),
            outputs: self.listed_outputs(),
            output_count: self.check_outputs.len(),
            services: verification.services_to_start.clone(),
            unconfirmed: self.dossier.defaults.clone(),
            neighbours: self.dossier.neighbours.clone(),
            scores: goal.scores.clone(),
            rounds: goal.round,
            spend: self.spend() - goal.spend_before,
            at: self.now,
        };
        self.outdate_delivery(&receipt);
        self.branch.verified.clone_from(&receipt.workspace);
        self.goal_mut().receipt = Some(receipt.clone());
        self.rest_on_receipt();
        // Nothing is left for a spent budget to hold up.
        self.unblock(&BlockCause::Budget);
        self.unblock(&BlockCause::Delivery);
        self.head.has_unsaved_files = false;
        self.announce(Event::Achieved { receipt });
    }

    fn rest_on_receipt(&mut self) {
        let main = DialogId::main();
        self.goal_mut().stage = Stage::Achieved;
        self.unblock(&BlockCause::Workspace);
        self.end_all_commands(None);
        self.triggers.take_all(&main);
        self.notes.take_all(&main);
        self.stop_keeping_warm(&main);
    }

    fn listed_outputs(&self) -> Vec<String> {
        self.check_outputs.iter().take(LISTED_PATHS).map(|(path, _)| path.clone()).collect()
    }
}
