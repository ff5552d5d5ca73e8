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
//! Any failure refuses the claim and ends the round.

mod commands;
mod compare;
mod recheck;
mod review;
mod scratch;
mod services;

use crate::state::{
    Approval, Batch, BlockCause, Claim, Goal, JudgedOn, PastRefusal, Phase, ProtectedAs, Stage, Verification,
};
use crate::{
    Cause, DialogId, Effect, Event, FindingsQuery, How, Inspect, Inspection, Occasion, ProtectedChange, Protection,
    Receipt, RefusalCode, RoundEnd, Task, Ticket, wording,
};

const MOST_RESTARTS: u32 = 2;
const REMEMBERED_REFUSALS: usize = 10;
/// How many paths a list in a receipt or a prompt keeps.
const LISTED_PATHS: usize = 100;

impl Task {
    pub(crate) fn verification(&self) -> Option<&Verification> {
        match &self.goal.as_ref()?.stage {
            Stage::Verifying(verification) => Some(verification),
            Stage::Working | Stage::Closing { .. } | Stage::Achieved => None,
        }
    }

    fn verifying(&self) -> (&Goal, &Verification) {
        self.goal.as_ref().zip(self.verification()).expect("a verification is under way")
    }

    fn verification_mut(&mut self) -> &mut Verification {
        let Stage::Verifying(verification) = &mut self.goal_mut().stage else {
            unreachable!("a verification is under way")
        };
        verification
    }

    pub(crate) fn start_verification(&mut self, claim: Claim) {
        self.goal_mut().stage = Stage::Verifying(Box::new(Verification { claim, ..Verification::default() }));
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
            Phase::Comparing { .. } => self.compare_next_check(),
            Phase::Review { .. } => self.open_review(),
            Phase::FirstLook
            | Phase::LookAfterServices { .. }
            | Phase::LookAfterCommands(_)
            | Phase::LookForReview
            | Phase::LastLook { .. } => self.look(),
        }
    }

    /// A cancelled command, a merge or a dialog that a person spoke to could still write under the checks.
    fn files_may_change(&self) -> bool {
        self.is_ending_commands() || self.others_may_change_files()
    }

    pub(crate) fn others_may_change_files(&self) -> bool {
        let mut others = self.dialogs.iter().filter(|(id, _)| !id.is_main());
        others.any(|(id, dialog)| !self.is_quiet(id) || self.has_in_flight(id) || dialog.checkout.is_some())
    }

    fn look(&mut self) {
        let (goal, verification) = self.verifying();
        let query = |evidence_for_review| {
            let start = goal.baseline.clone()?;
            Some(FindingsQuery { start, checks_began: verification.checks_began, evidence_for_review })
        };
        let commands_follow = verification.recheck.is_none()
            && match &verification.phase {
                Phase::LookAfterCommands(pass) => pass.batch == Batch::Evidence,
                phase => matches!(phase, Phase::FirstLook),
            };
        let mut inspect = Inspect {
            services: self.live_services(),
            since: Some(verification.tree.clone()),
            protection: protection(goal, verification),
            clear_bytecode_since: goal.baseline.clone().filter(|_| commands_follow),
            ..Inspect::default()
        };
        match verification.phase {
            Phase::FirstLook => {
                inspect.since = goal.receipt.as_ref().map(|receipt| receipt.workspace.clone());
                inspect.checkpoint = verification.recheck.is_none().then_some(Occasion::Claim);
            }
            Phase::LookForReview => {
                let commands = verification.claim.evidence.iter().map(|evidence| evidence.command.clone());
                inspect.findings = query(Some(commands.collect()));
            }
            Phase::LastLook { .. } => {
                inspect.checkpoint = Some(Occasion::Receipt { round: goal.round });
                inspect.findings = query(None);
            }
            _ => {}
        }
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

    pub(crate) fn inspected(&mut self, attempt: Ticket, result: Result<Inspection, String>) {
        if !self.effect_arrived(attempt) {
            return;
        }
        let mut seen = match result {
            Ok(seen) => seen,
            Err(error) => return self.block_on_workspace(&error),
        };
        if !seen.ended.is_empty() && !self.is_achieved() {
            self.note(&DialogId::main(), wording::leftovers_ended(&seen.ended));
        }
        self.note_services(&seen.ports);
        self.leave_out_check_outputs(&mut seen);
        let verification = self.verification_mut();
        verification.claimed_tree.get_or_insert_with(|| seen.tree.clone());
        let tree_before = std::mem::replace(&mut verification.tree, seen.tree.clone());
        if !seen.protected.is_empty() {
            return self.refuse_claim(RefusalCode::ProtectedChanged, &wording::protected_changed(&seen.protected));
        }
        let changed: Vec<String> = seen.created.iter().chain(&seen.altered).cloned().collect();
        match std::mem::take(&mut verification.phase) {
            Phase::FirstLook if verification.recheck.is_some() => self.begin_rechecking(changed),
            Phase::FirstLook => self.prepare_batch(Batch::Evidence),
            Phase::LookAfterServices { then } => {
                self.count_services_as_current();
                self.run_batch(then, None);
            }
            Phase::LookAfterCommands(pass) => self.judge_pass(pass, &tree_before, seen),
            Phase::LookForReview | Phase::LastLook { .. } if !changed.is_empty() => self.verify_again(&changed),
            Phase::LookForReview => self.brief_reviewer(&seen),
            Phase::LastLook { approval } => self.achieve(approval, seen),
            Phase::Services { .. } | Phase::Commands(_) | Phase::Comparing { .. } | Phase::Review { .. } => {
                unreachable!("no look was asked for")
            }
        }
    }

    /// What the person's checks write is no change, even where it is a new file among the protected ones.
    fn leave_out_check_outputs(&self, seen: &mut Inspection) {
        let verification = self.verifying().1;
        let follows_checks =
            matches!(&verification.phase, Phase::LookAfterCommands(pass) if pass.batch == Batch::Checks);
        let is_output = |path: &String| self.check_outputs.has(path);
        seen.protected.retain(|ProtectedChange { path, how, .. }| {
            *how != How::Added || !(is_output(path) || (follows_checks && seen.created.contains(path)))
        });
        seen.created.retain(|path| !is_output(path));
        seen.altered.retain(|path| !is_output(path));
        seen.findings.rewritten.retain(|path| !is_output(path) && !verification.changed.contains(path));
        seen.findings.rewritten.truncate(LISTED_PATHS);
    }

    /// The commands have passed on a tree that stood still.
    fn conclude_commands(&mut self) {
        self.end_services();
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

    fn return_to_first_look(&mut self) {
        self.verification_mut().proofs.clear();
        self.enter(Phase::FirstLook);
    }

    /// Anything may have happened to the files between two commands while a person held the task.
    pub(crate) fn restart_held_commands(&mut self) {
        let Some(verification) = self.verification() else { return };
        let is_among_commands = matches!(
            verification.phase,
            Phase::Services { .. } | Phase::LookAfterServices { .. } | Phase::Commands(_) | Phase::LookAfterCommands(_)
        );
        if is_among_commands && self.running_check().is_none() {
            self.abort_verifications_effect();
            self.return_to_first_look();
        }
    }

    fn refuse_claim(&mut self, code: RefusalCode, detail: &str) {
        self.discard_scratch();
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
        if self.verification().is_none() {
            return;
        }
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
        self.trigger(&DialogId::main(), Cause::Prompt, [wording::claim_not_verified(why)]);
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
            rounds: goal.round,
            spend: self.spend() - goal.spend_before,
            at: self.now,
        };
        self.goal_mut().receipt = Some(receipt.clone());
        self.rest_on_receipt();
        // Nothing is left for a spent budget to hold up.
        self.unblock(&BlockCause::Budget);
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

/// After a receipt the files are the person's again, so a recheck protects none.
fn protection(goal: &Goal, verification: &Verification) -> Option<Protection> {
    if goal.spec.protect.is_empty() || verification.recheck.is_some() {
        return None;
    }
    let tree = match &goal.protected {
        ProtectedAs::InTree(tree) => tree.clone(),
        ProtectedAs::AtStart | ProtectedAs::Now => goal.baseline.clone()?,
    };
    let is_first_look = matches!(verification.phase, Phase::FirstLook);
    Some(Protection { globs: goal.spec.protect.clone(), tree, is_first_look })
}
