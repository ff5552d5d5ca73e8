//! A verification's looks at the files: what each asks for, and what follows from what it saw.
//!
//! ```text
//! asked for ──► seen ──► the next phase
//!     │           ├──a protected file has changed──► the claim is refused
//!     │           └──a file has changed since the checks──► the first look again
//!     └──the files cannot be read──► blocked
//! ```

use super::LISTED_PATHS;
use crate::state::{Batch, Phase, ProtectedAs, Purpose};
use crate::{
    DialogId, FindingsQuery, Folder, How, Inspect, Inspection, Occasion, ProtectedChange, Protection, RefusalCode,
    Side, Task, Ticket, wording,
};

impl Task {
    fn folder_to_look_at(&self) -> Folder {
        match &self.verifying().1.phase {
            Phase::LookAtCommit => self.folder_of_batch(Batch::Checks),
            Phase::LookAfterCommands(pass) => self.folder_of_batch(pass.batch),
            _ => None,
        }
    }

    pub(super) fn what_to_look_at(&self) -> Inspect {
        let (goal, verification) = self.verifying();
        let query = |evidence_for_review| {
            let (start, checked_in) = (goal.baseline.clone()?, self.folder_of_batch(Batch::Checks));
            Some(FindingsQuery { start, checks_began: verification.checks_began, checked_in, evidence_for_review })
        };
        let commands_follow = !self.is_achieved()
            && match &verification.phase {
                Phase::LookAfterCommands(pass) => {
                    pass.batch == Batch::Evidence && !goal.spec.checks.is_empty() && !self.is_on_branch()
                }
                phase => matches!(phase, Phase::FirstLook | Phase::LookAtCommit),
            };
        let folder = self.folder_to_look_at();
        // Only the best was measured, so whatever evidence or a reviewer's time did to its files is undone.
        let is_of_best = folder.is_none() && goal.scores.is_some() && matches!(verification.purpose, Purpose::Receipt);
        let mut inspect = Inspect {
            services: self.live_services(),
            since: Some(if folder.is_some() { &verification.commits_tree } else { &verification.tree }.clone()),
            checkpoint: is_of_best.then(|| Occasion::Best { tree: self.best_tree() }),
            protection: self.protection(),
            outdate_builds_since: goal.baseline.clone().filter(|_| commands_follow),
            findings: None,
            folder,
        };
        match verification.phase {
            Phase::FirstLook => {
                inspect.since = goal.receipt.as_ref().map(|receipt| receipt.workspace.clone());
                inspect.checkpoint = match verification.purpose {
                    Purpose::Receipt => inspect.checkpoint.or(Some(Occasion::Claim)),
                    Purpose::Trial(_) => Some(Occasion::Candidate { round: goal.round }),
                    Purpose::Start => Some(Occasion::FirstBest),
                    Purpose::Recheck(_) => None,
                };
            }
            Phase::LookAtCommit => inspect.since = None,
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
        inspect
    }

    /// After a receipt the files are the person's again, so a recheck protects none.
    fn protection(&self) -> Option<Protection> {
        let (goal, verification) = self.verifying();
        let is_first_look = match verification.phase {
            Phase::FirstLook | Phase::LookAtCommit => true,
            // The stamps are now those of the commit's checkout, and any change here starts the verification again.
            Phase::LookForReview | Phase::LastLook { .. } if self.is_on_branch() => return None,
            _ => false,
        };
        if goal.spec.protect.is_empty() || matches!(verification.purpose, Purpose::Recheck(_) | Purpose::Start) {
            return None;
        }
        let tree = match &goal.protected {
            ProtectedAs::InTree(tree) => tree.clone(),
            ProtectedAs::AtStart | ProtectedAs::Now => goal.baseline.clone()?,
        };
        Some(Protection { globs: goal.spec.protect.clone(), tree, is_first_look })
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
        if seen.has_outdated_builds {
            self.count_services_as_old();
        }
        self.note_services_output(&seen);
        self.leave_out_check_outputs(&mut seen);
        let is_of_commit = self.folder_to_look_at().is_some();
        let verification = self.verification_mut();
        verification.claimed_tree.get_or_insert_with(|| seen.tree.clone());
        let tree_before = verification.tree.clone();
        *if is_of_commit { &mut verification.commits_tree } else { &mut verification.tree } = seen.tree.clone();
        if !seen.protected.is_empty() {
            return self.refuse_claim(RefusalCode::ProtectedChanged, &wording::protected_changed(&seen.protected));
        }
        let changed: Vec<String> = seen.created.iter().chain(&seen.altered).cloned().collect();
        match std::mem::take(&mut verification.phase) {
            Phase::FirstLook => self.begin_with(&seen.tree, changed),
            Phase::LookAfterServices { then } => {
                self.count_services_as_current();
                self.begin_batch(then);
            }
            Phase::LookAtCommit => self.run_batch(Batch::Checks, None),
            Phase::LookAfterCommands(pass) => self.judge_pass(pass, &tree_before, seen),
            Phase::LookForReview | Phase::LastLook { .. } if !changed.is_empty() => self.verify_again(&changed),
            Phase::LookForReview => self.brief_reviewer(&seen),
            Phase::LastLook { approval } => self.achieve(approval, seen),
            Phase::Services { .. }
            | Phase::CheckOut(_)
            | Phase::Commands(_)
            | Phase::Measuring { .. }
            | Phase::Comparing { .. }
            | Phase::Review { .. } => unreachable!("no look was asked for"),
        }
    }

    fn begin_with(&mut self, tree: &str, changed: Vec<String>) {
        match self.verifying().1.purpose {
            Purpose::Receipt => self.prepare_batch(Batch::Evidence),
            Purpose::Recheck(recheck) => self.begin_rechecking(recheck, changed),
            Purpose::Start => {
                self.end_services();
                self.enter(Phase::CheckOut(Side::Best));
            }
            Purpose::Trial(_) if tree == self.best_tree() => self.settle(wording::NOTHING_SUBMITTED.into()),
            Purpose::Trial(_) => self.prepare_batch(Batch::Checks),
        }
    }

    /// What the person's checks write is no change, even where it is a new file among the protected ones.
    fn leave_out_check_outputs(&self, seen: &mut Inspection) {
        let verification = self.verifying().1;
        let follows_checks =
            matches!(&verification.phase, Phase::LookAfterCommands(pass) if pass.batch == Batch::Checks);
        // On a branch the checks write elsewhere, and all that is in the task's own checkout will be committed.
        let is_where_checks_run = self.folder_to_look_at() == self.folder_of_batch(Batch::Checks);
        let is_output = |path: &String| self.check_outputs.has(path);
        if is_where_checks_run {
            seen.protected.retain(|ProtectedChange { path, how, .. }| {
                *how != How::Added || !(is_output(path) || (follows_checks && seen.created.contains(path)))
            });
            seen.created.retain(|path| !is_output(path));
            seen.altered.retain(|path| !is_output(path));
        }
        seen.findings.rewritten.retain(|path| !is_output(path) && !verification.changed.contains(path));
        seen.findings.rewritten.truncate(LISTED_PATHS);
    }
}
