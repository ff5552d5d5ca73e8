//! No goal is achieved unless its checks, evidence and review really passed after the person's last word.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{Event, Exit, GoalSpec, Input, ItemStatus, JobId, JobKind, Record};
use serde_json::Value;

use super::transcript::Transcript;
use crate::Checked;

/// What has been seen since main last claimed the goal.
#[derive(Default)]
struct Claim {
    evidence: Vec<String>,
    running: BTreeMap<JobId, String>,
    passed: Vec<String>,
    /// The latest snapshot, if no command has ended since and no protected file had changed.
    snapshot: Option<String>,
    is_approved: bool,
}

#[derive(Default)]
pub struct Proofs {
    pub goal: Option<GoalSpec>,
    pub is_achieved: bool,
    claim: Option<Claim>,
    open_items: BTreeSet<String>,
}

impl Proofs {
    pub fn input(&mut self, input: &Input) {
        let Some(claim) = &mut self.claim else { return };
        match input {
            Input::CommandEnded { job, exit, .. } => {
                let Some(command) = claim.running.remove(job) else { return };
                claim.passed.extend((*exit == Exit::Code(0)).then_some(command));
                claim.snapshot = None;
            }
            Input::Inspected { result: Ok(inspection), .. } => {
                claim.snapshot = inspection.protected_changed.is_empty().then(|| inspection.workspace.clone());
            }
            Input::Answered { dialog, answer, .. } if dialog.as_str().starts_with("reviewer") => {
                let mut reviews = answer.calls.iter().filter(|call| call.name == "review");
                claim.is_approved |= reviews.any(|call| call.arguments.contains("\"approved\":true"));
            }
            _ => {}
        }
    }

    pub fn record(&mut self, record: &Record, said: &Transcript) -> Checked {
        match (&record.event, &mut self.claim) {
            (Event::GoalSet { goal }, _) => {
                self.goal.clone_from(goal);
                self.is_achieved = false;
                self.claim = None;
            }
            (Event::ChecklistChanged { items }, _) => {
                for item in items {
                    if item.status == ItemStatus::Open {
                        self.open_items.insert(item.id.clone());
                    } else {
                        self.open_items.remove(&item.id);
                    }
                }
            }
            (Event::MessageSent { .. }, _) if record.dialog.is_main() => self.claim = None,
            (Event::ToolFinished { index, tool, output, .. }, _) if tool == "goal_verify" && !output.is_error => {
                let verdict: Value = serde_json::from_str(&said.calls[*index].arguments)?;
                let evidence = verdict["evidence"].as_array().into_iter().flatten();
                let evidence = evidence.filter_map(|one| one["command"].as_str().map(String::from)).collect();
                self.claim = (verdict["verdict"] == "achieved").then(|| Claim { evidence, ..Claim::default() });
            }
            (Event::GenerationStarted { .. }, _) => {
                require!(!self.is_achieved, "a generation after the goal was achieved");
                self.claim.take_if(|_| record.dialog.is_main());
            }
            (
                Event::MessageSent { .. } | Event::QuestionClosed { text: Some(_), by_default: false, .. },
                Some(claim),
            ) => {
                *claim = Claim { evidence: std::mem::take(&mut claim.evidence), ..Claim::default() };
            }
            (Event::JobStarted { handle, kind: JobKind::Check, command }, Some(claim)) => {
                claim.running.insert(*handle, command.clone());
            }
            (Event::JobEnded { handle, .. }, Some(claim)) => drop(claim.running.remove(handle)),
            (Event::Achieved { receipt }, claim) => {
                let (goal, claim) = self.goal.as_ref().zip(claim.take()).ok_or("achieved with no standing claim")?;
                let commands: Vec<_> = goal.checks.iter().chain(&claim.evidence).cloned().collect();
                require!(
                    !commands.is_empty() && commands == claim.passed,
                    "achieved, but not all of {commands:?} passed"
                );
                require!(claim.snapshot.as_ref() == Some(&receipt.workspace), "achieved with no clean snapshot");
                require!(claim.is_approved || !goal.review, "achieved with no approval");
                require!(self.open_items.is_empty(), "achieved with open items");
                self.is_achieved = true;
            }
            _ => {}
        }
        Ok(())
    }
}
