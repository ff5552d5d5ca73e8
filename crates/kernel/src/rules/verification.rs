//! Checking a claim: protected files, the person's checks, the evidence, and then a reviewer.

use baton_transcript::{RESULT_BYTES, clip};

use super::courses::persons_messages;
use super::jobs::DEFAULT_TIMEOUT;
use super::steps::{Acted, Done};
use crate::state::{BlockCause, Check, Goal, Stage, Verification};
use crate::tools::{GoalVerify, Review};
use crate::{
    Cause, DialogId, Event, Exit, Inspection, JobKind, Piece, Proof, REVIEWER, Receipt, RefusalCode, Role, RoundEnd,
    Task, wording,
};

const REVIEW_TRIES: u32 = 2;
/// A receipt keeps this much of each passing command's output.
const PROOF_BYTES: usize = 8000;

impl Verification {
    /// The next command to run, with the claim that it is evidence of.
    fn next_command<'a>(&'a self, checks: &'a [String]) -> Option<(Option<&'a String>, &'a String)> {
        let evidence = self.claim.evidence().iter().map(|evidence| (Some(&evidence.claim), &evidence.command));
        checks.iter().map(|check| (None, check)).chain(evidence).nth(self.proofs.len())
    }
}

impl Task {
    pub(crate) fn verification(&self) -> Option<(&Goal, &Verification)> {
        let goal = self.goal.as_ref()?;
        if let Stage::Verifying(verification) = &goal.stage { Some((goal, verification)) } else { None }
    }

    fn verification_mut(&mut self) -> &mut Verification {
        let Stage::Verifying(verification) = &mut self.goal_mut().stage else {
            unreachable!("nothing is being verified")
        };
        verification
    }

    pub(crate) fn reviewer(&self) -> Option<&DialogId> {
        if let Check::Review { reviewer, .. } = &self.verification()?.1.check { reviewer.as_ref() } else { None }
    }

    pub(crate) fn review_brief(&self) -> &[Piece] {
        match self.verification() {
            Some((_, Verification { check: Check::Review { brief, .. }, .. })) => brief,
            _ => &[],
        }
    }

    pub(crate) fn start_verification(&mut self, claim: GoalVerify) {
        let goal = self.goal_mut();
        let check = if goal.spec.protect.is_empty() { Check::Commands { running: None } } else { Check::Protected };
        goal.stage = Stage::Verifying(Verification { claim, proofs: Vec::new(), check });
        self.announce(Event::VerificationStarted);
        self.touch(&DialogId::main());
    }

    /// Starts the next part of the verification, if the last is over.
    pub(crate) fn verify(&mut self) {
        let Some((goal, verification)) = self.verification() else { return };
        let main = DialogId::main();
        match &verification.check {
            Check::Commands { running: Some(_) } | Check::Review { reviewer: Some(_), .. } => {}
            _ if self.files_may_change() => {}
            Check::Protected => self.inspect(false),
            Check::Snapshot => self.inspect(goal.spec.review),
            Check::Commands { running: None } => {
                self.verification_mut().check = match verification.next_command(&goal.spec.checks) {
                    Some((_, command)) => {
                        let job = self.start_job(&main, JobKind::Check, command.clone(), Some(DEFAULT_TIMEOUT));
                        Check::Commands { running: Some(job) }
                    }
                    None => Check::Snapshot,
                };
                self.touch(&main);
            }
            Check::Review { .. } if self.blocks.has(&BlockCause::Review) => {}
            Check::Review { brief, .. } => {
                let brief = brief.clone();
                let id = self.open_dialog(Role::Reviewer, REVIEWER, None, Some(&main), "Review the claim");
                self.trigger(&id, Cause::Prompt, brief);
                if let Check::Review { reviewer, .. } = &mut self.verification_mut().check {
                    *reviewer = Some(id);
                }
            }
        }
    }

    /// A cancelled command, a merge or a dialog that a person spoke to could still write under the checks.
    fn files_may_change(&self) -> bool {
        let mut others = self.dialogs.iter().filter(|(id, _)| !id.is_main());
        self.is_ending_commands()
            || others.any(|(id, dialog)| !self.is_quiet(id) || self.has_in_flight(id) || dialog.checkout.is_some())
    }

    pub(crate) fn check_ended(&mut self, command: String, exit: Exit, output: &str) {
        let (goal, verification) = self.verification().expect("a check runs only during a verification");
        let claim = verification.next_command(&goal.spec.checks).and_then(|(claim, _)| claim.cloned());
        if exit != Exit::Code(0) {
            let code = if claim.is_some() { RefusalCode::EvidenceFailed } else { RefusalCode::CheckFailed };
            return self.end_round(RoundEnd::Refused, Some(code), &format!("`{command}`: {exit}\n{output}"));
        }
        if claim.is_some() {
            self.goal_mut().passed_evidence.insert(command.clone());
        }
        let verification = self.verification_mut();
        verification.proofs.push(Proof { claim, command, exit, output: clip(output, PROOF_BYTES).into_owned() });
        verification.check = Check::Commands { running: None };
    }

    /// A check that was stopped runs again when the task goes on.
    pub(crate) fn check_cancelled(&mut self) {
        self.verification_mut().check = Check::Commands { running: None };
    }

    pub(crate) fn verification_inspected(&mut self, inspection: Inspection) {
        if !inspection.protected_changed.is_empty() {
            let files = wording::list(&inspection.protected_changed);
            return self.end_round(
                RoundEnd::Refused,
                Some(RefusalCode::ProtectedChanged),
                &format!("{files}. Restore them."),
            );
        }
        let Some((goal, verification)) = self.verification() else { return };
        self.verification_mut().check = match verification.check {
            Check::Protected => Check::Commands { running: None },
            Check::Snapshot if goal.spec.review => {
                let said = persons_messages(self.said_of_this_goal().collect(), 2 * RESULT_BYTES);
                let brief =
                    wording::review_brief(&goal.spec, said, verification, &self.taskdoc().checklist, &inspection);
                Check::Review { workspace: inspection.workspace, brief, reviewer: None, failures: 0 }
            }
            Check::Snapshot => return self.achieve(inspection.workspace, None),
            Check::Commands { .. } | Check::Review { .. } => unreachable!("no snapshot was asked for"),
        };
    }

    pub(crate) fn review(&mut self, id: &DialogId, Review { approved, reason }: Review) -> Acted {
        let Some((_, Verification { check: Check::Review { workspace, .. }, .. })) = self.verification() else {
            return Err("The review is over.".into());
        };
        let reason = clip(&reason, RESULT_BYTES).into_owned();
        if approved {
            self.achieve(workspace.clone(), Some(reason));
        } else {
            self.end_round(RoundEnd::Refused, Some(RefusalCode::ReviewRejected), &reason);
        }
        self.acting_mut(id).skip = Some("the review was over".into());
        Ok(Done::EndsTurn("Review received.".into()))
    }

    pub(crate) fn review_failed(&mut self, why: &str) {
        let Check::Review { reviewer, failures, .. } = &mut self.verification_mut().check else { return };
        *failures += 1;
        let gives_up = *failures == REVIEW_TRIES;
        if gives_up {
            // A person who resumes gets as many tries again.
            *failures = 0;
        }
        if let Some(id) = reviewer.take() {
            self.abort(&id);
        }
        if gives_up {
            self.block(BlockCause::Review, format!("the reviewer gave no verdict in {REVIEW_TRIES} tries: {why}"));
        }
    }

    /// Calls off a verification. Main is told, and its round goes on.
    pub(crate) fn void_verification(&mut self, why: &str) {
        let Some((_, verification)) = self.verification() else { return };
        match &verification.check {
            Check::Commands { running: Some(job) } => self.cancel_job(*job, None),
            Check::Review { reviewer: Some(id), .. } => self.abort(&id.clone()),
            Check::Protected | Check::Commands { .. } | Check::Snapshot | Check::Review { .. } => {}
        }
        let goal = self.goal_mut();
        goal.stage = Stage::Working;
        goal.inspection = None;
        goal.verdict_requested = false;
        self.unblock(&BlockCause::Review);
        self.announce(Event::VerificationVoided);
        let text = format!("Your claim was not verified, because {why}. Give a verdict again when it is due.");
        self.trigger(&DialogId::main(), Cause::Prompt, [wording::notice(&text)]);
    }

    fn achieve(&mut self, workspace: String, review: Option<String>) {
        let (goal, verification) = self.verification().expect("only a verification achieves a goal");
        let receipt = Receipt {
            objective: goal.spec.objective.clone(),
            summary: verification.claim.summary.clone(),
            proofs: verification.proofs.clone(),
            review,
            start: goal.baseline.clone(),
            workspace,
            rounds: goal.round,
            spend: self.spend() - goal.spend_before,
            at: self.now,
        };
        self.goal_mut().stage = Stage::Achieved(receipt.clone());
        self.end_all_commands(None);
        self.triggers.take_all(&DialogId::main());
        self.announce(Event::Achieved { receipt });
    }
}
