//! A receipt names one tree, and every check passed on that tree, after the person's last word.

use std::collections::BTreeSet;

use baton_kernel::{BlockCode, Event, GoalSpec, Input, ItemStatus, JobId, JobKind, Receipt, Record, Request};
use serde_json::Value;

use super::transcript::Transcript;
use crate::Checked;
use crate::world::{ACCEPTED, World};

/// What has been seen since main last claimed the goal.
#[derive(Default)]
struct Claim {
    evidence: Vec<String>,
    jobs: BTreeSet<JobId>,
    /// A reviewer has approved since the last command began.
    is_approved: bool,
    /// Main made none: a target or spent patience has sent the best to review.
    is_for_best: bool,
}

#[derive(Default)]
pub struct Proofs {
    pub goal: Option<GoalSpec>,
    pub is_achieved: bool,
    claim: Option<Claim>,
    open_items: BTreeSet<String>,
    /// The person has accepted the protected files, or reopened the goal.
    may_accept: bool,
    /// The tree that holds the protected files as they must stay, if that is not the start.
    accepted: Option<String>,
    has_failed_recheck: bool,
}

impl Proofs {
    pub fn input(&mut self, input: &Input, records: &[Record]) -> Checked {
        match input {
            Input::Request(Request::SetGoal(goal)) => self.may_accept |= !goal.protect.is_empty(),
            Input::Request(Request::Resume(resume)) => self.may_accept |= !resume.goal.protect.is_empty(),
            // What has passed so far, has passed on another machine's files.
            Input::Moved(_) => self.claim.iter_mut().for_each(|claim| claim.jobs.clear()),
            Input::Checkpointed { result: Ok(checkpoint), .. }
                if checkpoint.name == ACCEPTED && !records.is_empty() =>
            {
                require!(std::mem::take(&mut self.may_accept), "protected files were accepted, and by nobody");
                self.accepted = Some(checkpoint.tree.clone());
            }
            _ => {}
        }
        Ok(())
    }

    pub fn record(&mut self, record: &Record, said: &Transcript, world: &World) -> Checked {
        match &record.event {
            Event::GoalSet { goal } => {
                self.goal.clone_from(goal);
                self.is_achieved = false;
                self.claim = None;
            }
            Event::RoundStarted { round: 1 } | Event::PlanApproved { .. } => self.accepted = None,
            Event::VerificationStarted if self.goal.as_ref().is_some_and(|goal| goal.measure.is_some()) => {
                self.claim.get_or_insert_with(|| Claim { is_for_best: true, ..Claim::default() });
            }
            Event::ChecklistChanged { items } => {
                for item in items {
                    if item.status == ItemStatus::Open {
                        self.open_items.insert(item.id.clone());
                    } else {
                        self.open_items.remove(&item.id);
                    }
                }
            }
            Event::GenerationStarted { .. } => require!(!self.is_achieved, "a generation after the goal was achieved"),
            Event::Achieved { receipt } => {
                self.check_receipt(receipt, world)?;
                self.is_achieved = true;
                self.has_failed_recheck = false;
            }
            Event::Rechecked { result } => {
                for proof in &result.proofs {
                    let has_passed = proof.run.job.is_some_and(|job| world.passed.contains_key(&job));
                    require!(has_passed || !proof.run.passed(), "a recheck passed `{}` unseen", proof.command);
                }
                self.has_failed_recheck = !result.passed();
            }
            Event::Blocked { code: BlockCode::StaleReceipt, .. } => {
                require!(self.has_failed_recheck, "a receipt is called stale, and no recheck has failed");
            }
            Event::GoalReopened => {
                require!(self.has_failed_recheck, "a goal was reopened, and no recheck has failed");
                self.is_achieved = false;
                self.may_accept = true;
            }
            _ => {}
        }
        self.follow_claim(record, said)
    }

    fn follow_claim(&mut self, Record { dialog, event, .. }: &Record, said: &Transcript) -> Checked {
        match (event, &mut self.claim) {
            (Event::ToolFinished { index, tool, output, .. }, _) if tool == "goal_verify" && !output.is_error => {
                let verdict: Value = serde_json::from_str(&said.calls[*index].arguments)?;
                let evidence = verdict["evidence"].as_array().into_iter().flatten();
                let evidence = evidence.filter_map(|one| one["command"].as_str().map(String::from)).collect();
                self.claim = (verdict["verdict"] == "achieved").then(|| Claim { evidence, ..Claim::default() });
            }
            (Event::ToolFinished { index, tool, output, .. }, Some(claim)) if tool == "review" && !output.is_error => {
                let review: Value = serde_json::from_str(&said.calls[*index].arguments)?;
                claim.is_approved = review["approved"] == true;
            }
            (Event::GenerationStarted { .. } | Event::MessageSent { .. }, _) if dialog.is_main() => self.claim = None,
            (Event::Achieved { .. }, _) => self.claim = None,
            (
                Event::MessageSent { .. }
                | Event::QuestionClosed { text: Some(_), by_default: false, .. }
                | Event::Restored { .. },
                Some(claim),
            ) => claim.jobs.clear(),
            (Event::JobStarted { handle, kind: JobKind::Check, .. }, Some(claim)) => {
                claim.jobs.insert(*handle);
                claim.is_approved = false;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_receipt(&self, receipt: &Receipt, world: &World) -> Checked {
        let (goal, claim) = self.goal.as_ref().zip(self.claim.as_ref()).ok_or("achieved with no standing claim")?;
        require!(claim.is_approved || !goal.review, "achieved with no approval");
        require!(self.open_items.is_empty() || claim.is_for_best, "achieved with open items");
        let commands: Vec<_> = goal.checks.iter().chain(&claim.evidence).collect();
        let proved: Vec<_> = receipt.proofs.iter().map(|proof| &proof.command).collect();
        require!(!commands.is_empty() || goal.measure.is_some(), "the receipt proves nothing");
        require!(commands == proved, "the receipt proves {proved:?}, and not {commands:?}");

        let files = &world.workspace.last_look;
        require!(files.tree() == receipt.workspace, "the receipt names another tree than the last that was seen");
        let is_output = |path: &&str| receipt.outputs.iter().any(|output| output == path);
        for output in &receipt.outputs {
            require!(world.changed_among_checks.contains(output), "{output} is called the checks' output");
        }
        for proof in &receipt.proofs {
            let job = proof.run.job.filter(|job| claim.jobs.contains(job)).ok_or("a proof is older than its claim")?;
            let run = world.passed.get(&job).filter(|run| run.command == proof.command);
            let run = run.ok_or_else(|| format!("{job} did not pass in the workspace"))?;
            let commit = (world.is_on_branch && proof.claim.is_none()).then_some(&receipt.workspace);
            require!(run.commit.as_ref() == commit, "{job} ran on {:?}, and not on {commit:?}", run.commit);
            let mut changed = [&run.found, &run.left].into_iter().flat_map(|then| files.differing_from(then));
            let changed = changed.find(|path| !is_output(path)).filter(|_| proof.claim.is_none());
            require!(changed.is_none(), "{changed:?} has changed since {job} began");
            // On a branch, no two folders have the same stamps.
            let last = if world.is_on_branch { &run.left } else { files };
            for path in goal.protect.iter().map(String::as_str) {
                require!(run.found.stamps.get(path) == last.stamps.get(path), "{path} was touched since {job} began");
            }
        }
        let reference = self.accepted.as_ref().or(receipt.start.as_ref()).ok_or("the receipt has no start")?;
        let changed = files.differing_from(&world.workspace.trees[reference]);
        require!(goal.protect.iter().all(|path| !changed.contains(&path.as_str())), "a protected file has changed");
        Ok(())
    }
}
