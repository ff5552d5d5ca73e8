//! Running a batch of commands: main's evidence first, and the person's checks last.
//!
//! ```text
//! first pass ──nothing that was there is altered──► the batch has passed
//!     └──a file was altered──► second pass ──only the same files again──▲
//! ```
//!
//! Deleting an ignored file that agents wrote calls for a second pass too, since the first may have rested on it.
//! What the checks create, or alter in both passes, is their output, and counts as no change for the rest of the goal.

use std::collections::BTreeSet;

use baton_transcript::{Digest, digest};

use super::LISTED_PATHS;
use crate::rules::goal::fingerprint;
use crate::rules::jobs::{DEFAULT_TIMEOUT, NewJob};
use crate::state::{Batch, BlockCause, CheckOutput, Fingerprint, Job, Pass, Phase};
use crate::{Author, CommandRun, DialogId, Exit, Inspection, JobId, JobKind, Proof, RefusalCode, Side, Task, wording};

/// A receipt keeps this much of each command's output.
const PROOF_BYTES: usize = 8000;
/// What a shell exits with when it cannot find a program, or cannot run it.
const CANNOT_RUN: [Exit; 2] = [Exit::Code(126), Exit::Code(127)];

impl Task {
    /// A batch's commands, each with the claim that it is evidence of.
    fn commands_of(&self, batch: Batch) -> Vec<(Option<&String>, &String)> {
        let (goal, verification) = self.verifying();
        match batch {
            Batch::Evidence => verification.claim.evidence.iter().map(|it| (Some(&it.claim), &it.command)).collect(),
            Batch::Checks => goal.spec.checks.iter().map(|check| (None, check)).collect(),
        }
    }

    pub(super) fn prepare_batch(&mut self, batch: Batch) {
        // With no check to run in it, a commit must still be possible.
        if self.commands_of(batch).is_empty() && self.folder_of_batch(batch).is_none() {
            self.move_past(batch);
        } else if self.retire_old_services() {
            self.enter(Phase::Services { then: batch });
        } else {
            self.begin_batch(batch);
        }
    }

    pub(super) fn begin_batch(&mut self, batch: Batch) {
        match self.folder_of_batch(batch) {
            Some(_) => self.enter(Phase::CheckOut(Side::Candidate)),
            None => self.run_batch(batch, None),
        }
    }

    pub(super) fn run_batch(&mut self, batch: Batch, altered_before: Option<BTreeSet<String>>) {
        self.enter(Phase::Commands(Pass { batch, proofs: Vec::new(), running: None, began: self.now, altered_before }));
    }

    fn move_past(&mut self, batch: Batch) {
        match batch {
            Batch::Evidence => self.prepare_batch(Batch::Checks),
            Batch::Checks if self.is_achieved() => self.finish_recheck(),
            Batch::Checks => self.conclude_commands(),
        }
    }

    pub(super) fn run_next_command(&mut self) {
        let Phase::Commands(pass @ Pass { running: None, .. }) = &self.verifying().1.phase else { return };
        // A claim falls with its first failure. A recheck reports on every command.
        let has_fallen = !self.is_achieved() && pass.proofs.iter().any(|proof| !proof.run.passed());
        let next = self.commands_of(pass.batch).get(pass.proofs.len()).map(|(_, command)| command.to_string());
        let author = if pass.batch == Batch::Checks { Author::Person } else { Author::Evidence };
        let folder = self.folder_of_batch(pass.batch);
        let Some(command) = next.filter(|_| !has_fallen) else {
            if let Phase::Commands(pass) = std::mem::take(&mut self.verification_mut().phase) {
                self.enter(Phase::LookAfterCommands(pass));
            }
            return;
        };
        let check = NewJob { author, folder, timeout: Some(DEFAULT_TIMEOUT), ..NewJob::new(JobKind::Check, command) };
        let job = self.start_job(&DialogId::main(), check);
        self.set_running_check(Some(job));
    }

    pub(crate) fn running_check(&self) -> Option<JobId> {
        match self.verification()?.phase {
            Phase::Commands(Pass { running, .. })
            | Phase::Comparing { running, .. }
            | Phase::Measuring { running, .. } => running,
            _ => None,
        }
    }

    pub(crate) fn set_running_check(&mut self, job: Option<JobId>) {
        if let Phase::Commands(Pass { running, .. })
        | Phase::Comparing { running, .. }
        | Phase::Measuring { running, .. } = &mut self.verification_mut().phase
        {
            *running = job;
        }
    }

    pub(crate) fn check_ended(&mut self, handle: JobId, job: Job, exit: Exit, output: &Digest) {
        self.set_running_check(None);
        if exit == Exit::Lost && self.try_again_after_loss() {
            return;
        }
        let run = CommandRun { exit, output: digest(&output.text, PROOF_BYTES), job: Some(handle) };
        if job.author == Author::Measure {
            return self.measure_ended(&job.command, &run);
        }
        let Phase::Commands(pass) = &self.verifying().1.phase else {
            self.dossier.checks_before.insert(job.command, run);
            return;
        };
        let claim = self.commands_of(pass.batch)[pass.proofs.len()].0.cloned();
        if claim.is_some() && run.passed() {
            self.goal_mut().passed_evidence.insert(job.command.clone());
        }
        let flaky = run.passed() && self.fingerprints.has(&failure(&job.command, &self.verifying().1.tree));
        if let Phase::Commands(pass) = &mut self.verification_mut().phase {
            pass.proofs.push(Proof { claim, command: job.command, run, before: None, flaky });
        }
    }

    pub(super) fn judge_pass(&mut self, pass: Pass, tree_before: &str, seen: Inspection) {
        let Pass { batch, proofs, altered_before, began, .. } = pass;
        let is_recurring = |path: &String| altered_before.as_ref().is_some_and(|before| before.contains(path));
        let (recurring, altered): (Vec<_>, Vec<_>) = seen.altered.into_iter().partition(is_recurring);
        let written = seen.created.into_iter().chain(recurring.iter().cloned());
        match batch {
            Batch::Checks => {
                for path in written {
                    self.check_outputs.insert(path, CheckOutput);
                }
            }
            Batch::Evidence if self.is_achieved() => {}
            Batch::Evidence => self.note_changed(written.chain(altered.iter().cloned())),
        }
        // A file that only the first pass altered, as a formatter does, is a real change.
        let all_is_output = altered.is_empty() && altered_before.as_ref().is_none_or(|it| it.len() == recurring.len());
        if batch == Batch::Checks && all_is_output {
            self.count_services_as_current();
        }
        if self.is_achieved() {
            self.note_changed(altered);
        } else if let Some(failed) = proofs.iter().find(|proof| !proof.run.passed()) {
            return self.refuse_failure(failed, tree_before);
        } else if (!altered.is_empty() || seen.has_lost_ignored_files) && altered_before.is_none() {
            return self.run_batch(batch, Some(altered.into_iter().collect()));
        } else if !all_is_output && self.folder_of_batch(batch).is_some() {
            let changed: Vec<String> = altered.into_iter().chain(altered_before.unwrap_or_default()).collect();
            return self.refuse_claim(RefusalCode::CheckFailed, &wording::checks_alter_commit(&changed));
        } else if !altered.is_empty() || (!all_is_output && self.has_old_services()) {
            let changed: Vec<String> = altered.into_iter().chain(altered_before.unwrap_or_default()).collect();
            return self.verify_again(&changed);
        }
        let took = self.now - began;
        let verification = self.verification_mut();
        verification.proofs.extend(proofs);
        verification.checks_began = Some(began);
        verification.checks_took = took;
        if batch == Batch::Checks {
            self.goal_mut().unrunnable_check = None;
        }
        self.move_past(batch);
    }

    pub(super) fn note_changed(&mut self, paths: impl IntoIterator<Item = String>) {
        let changed = &mut self.verification_mut().changed;
        let room = LISTED_PATHS.saturating_sub(changed.len());
        changed.extend(paths.into_iter().take(room));
    }

    fn refuse_failure(&mut self, failed: &Proof, tree_before: &str) {
        // The command may have written files of its own, so the next claim can meet either tree.
        for tree in [tree_before.to_string(), self.verifying().1.tree.clone()] {
            self.fingerprints.insert(failure(&failed.command, &tree), Fingerprint);
        }
        if failed.claim.is_some() {
            return self.refuse_claim(RefusalCode::EvidenceFailed, &wording::failed_command(failed));
        }
        self.refuse_claim(RefusalCode::CheckFailed, &wording::failed_check(failed, self.is_on_branch()));
        let unrunnable = CANNOT_RUN.contains(&failed.run.exit).then(|| failed.command.clone());
        let last_time = std::mem::replace(&mut self.goal_mut().unrunnable_check, unrunnable.clone());
        if unrunnable.is_some() && unrunnable == last_time {
            self.block(BlockCause::Check, wording::unrunnable_check(failed));
        }
    }

    /// The person's checks, each with its result on the starting tree, and then the evidence.
    pub(super) fn proofs(&self) -> Vec<Proof> {
        let mut proofs = self.verifying().1.proofs.clone();
        proofs.sort_by_key(|proof| proof.claim.is_some());
        for proof in proofs.iter_mut().filter(|proof| proof.claim.is_none()) {
            proof.before = self.dossier.checks_before.get(&proof.command).cloned();
        }
        proofs
    }
}

/// Marks that a command has failed on a tree.
fn failure(command: &str, tree: &str) -> String {
    fingerprint(&("failed", command, tree))
}
