//! Rounds: what happens when main has nothing to do, and how a round ends.
//!
//! ```text
//! working ──`achieved`──► verifying ──► achieved
//!    │ ▲                      │ refused
//!    │ └──── closing ◄────────┘
//!    └──`continue`, or no verdict──▲
//! ```
//!
//! Closing takes a snapshot, to see whether the round got anywhere.

use baton_transcript::{RESULT_BYTES, clip};
use xxhash_rust::xxh3::xxh3_128;

use super::limits::{COMMAND_BYTES, usable};
use super::steps::{Acted, Done};
use crate::state::{BlockCause, Fingerprint, Goal, Stage};
use crate::tools::GoalVerify;
use crate::{
    Cause, DialogId, Effect, Event, Inspection, ItemStatus, Piece, Receipt, RefusalCode, RoundEnd, Task, Ticket,
    Verdict, wording,
};

const MOST_EVIDENCE: usize = 50;

impl Task {
    pub(crate) fn goal_mut(&mut self) -> &mut Goal {
        self.goal.as_mut().expect("the task has a goal")
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        if let Stage::Achieved(receipt) = &self.goal.as_ref()?.stage { Some(receipt) } else { None }
    }

    pub(crate) fn is_achieved(&self) -> bool {
        self.receipt().is_some()
    }

    pub(crate) fn awaits_baseline(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.baseline.is_none())
    }

    pub(crate) fn note_action(&mut self, id: &DialogId) {
        if id.is_main() && self.goal.as_ref().is_some_and(|goal| !goal.acted) {
            self.goal_mut().acted = true;
        }
    }

    pub(crate) fn goal_verify(&mut self, claim: GoalVerify) -> Acted {
        let goal = self.goal.as_ref().ok_or("This task has no goal. Finish by answering in plain text.")?;
        if claim.verdict != Verdict::Continue {
            let ids = self.dialogs.keys();
            let in_flight: Vec<_> = ids.iter().flat_map(|id| self.in_flight(id)).collect();
            if !in_flight.is_empty() {
                return Err(RefusalCode::WorkInFlight.because(&wording::work_in_flight(&in_flight)));
            }
        }
        if claim.verdict == Verdict::Achieved {
            let open = wording::list(self.open_items().map(|item| &item.id));
            if !open.is_empty() {
                return Err(
                    RefusalCode::OpenItemsRemain.because(&format!("{open}. Finish each, or drop it with a reason."))
                );
            }
            if goal.spec.checks.is_empty() && claim.evidence().is_empty() {
                return Err(RefusalCode::EvidenceRequired.because(wording::EVIDENCE_REQUIRED));
            }
            if claim.evidence().len() > MOST_EVIDENCE {
                return Err(format!("`evidence` holds at most {MOST_EVIDENCE} commands.").into());
            }
            claim.evidence().iter().try_for_each(|evidence| usable("`command`", &evidence.command, COMMAND_BYTES))?;
        }
        let summary = clip(&claim.summary, RESULT_BYTES).into_owned();
        self.announce(Event::VerdictGiven { verdict: claim.verdict, summary: summary.clone() });
        self.goal_mut().verdict = Some(GoalVerify { summary, ..claim });
        Ok(Done::EndsTurn("Verdict received. Baton acts on it now.".into()))
    }

    /// A verdict given without knowing what main is about to be told no longer stands.
    pub(crate) fn lapse_verdict(&mut self, id: &DialogId) -> Option<Piece> {
        self.goal.as_ref().filter(|goal| id.is_main() && (goal.verdict.is_some() || goal.only_waiting))?;
        let goal = self.goal_mut();
        goal.only_waiting = false;
        goal.verdict.take().map(|_| wording::notice(wording::VERDICT_LAPSED))
    }

    /// Moves the goal on as far as the state allows. It runs after every input, so it must do nothing twice.
    pub(crate) fn pursue_goal(&mut self) {
        let main = DialogId::main();
        let is_free = self.head.hold.is_none() && self.is_quiet(&main) && !self.is_held(&main);
        let Some(goal) = self.goal.as_ref() else {
            if is_free {
                self.push_for_diligence();
            }
            return;
        };
        match &goal.stage {
            _ if goal.baseline.is_none() => self.inspect(false),
            Stage::Working if is_free => self.read_goal_table(),
            Stage::Closing { .. } => self.inspect(false),
            Stage::Verifying(_) if self.head.hold.is_none() => self.verify(),
            Stage::Working | Stage::Verifying(_) | Stage::Achieved(_) => {}
        }
    }

    /// Main's turn has ended, and nothing is waiting for it.
    fn read_goal_table(&mut self) {
        let main = DialogId::main();
        let has_in_flight = self.has_in_flight(&main);
        let defers =
            |goal: &Goal| goal.verdict.is_none() && has_in_flight && (self.settings.defer || goal.only_waiting);
        let Some(goal) = self.goal.as_ref().filter(|goal| !defers(goal)) else { return };
        let (acted, verdict_requested) = (goal.acted, goal.verdict_requested);
        match self.goal_mut().verdict.take() {
            Some(claim) => match claim.verdict {
                Verdict::Continue if has_in_flight && !acted => self.goal_mut().only_waiting = true,
                Verdict::Continue => {
                    self.end_round(RoundEnd::Continued, None, &claim.next_step.unwrap_or(claim.summary))
                }
                Verdict::Achieved => self.start_verification(claim),
                Verdict::Blocked => {
                    self.end_round(RoundEnd::Declared, None, &claim.summary);
                    self.block(BlockCause::Declared, claim.summary);
                }
            },
            None if !verdict_requested => {
                self.goal_mut().verdict_requested = true;
                self.trigger(&main, Cause::VerdictRequest, [wording::notice(wording::VERDICT_REQUEST)]);
            }
            None => self.end_round(RoundEnd::Unverified, None, ""),
        }
    }

    pub(crate) fn end_round(&mut self, end: RoundEnd, code: Option<RefusalCode>, detail: &str) {
        let main = DialogId::main();
        let detail = clip(detail, RESULT_BYTES).into_owned();
        let why = wording::round_ended(end, code, &detail);
        let round = self.goal_mut().round;
        self.announce(Event::RoundEnded { round, end, code, detail });
        if end == RoundEnd::Declared || self.has_in_flight(&main) {
            self.goal_mut().stage = Stage::Working;
            self.trigger(&main, Cause::Round, [wording::notice(&why)]);
        } else {
            self.goal_mut().stage = Stage::Closing { why };
            self.touch(&main);
        }
    }

    /// The round counts from the moment that main is told of it.
    pub(crate) fn open_round(&mut self, mut why: Vec<Piece>) -> Vec<Piece> {
        let goal = self.goal_mut();
        goal.round += 1;
        goal.verdict_requested = false;
        goal.acted = false;
        let (round, stalled) = (goal.round, goal.stalled_rounds);
        self.announce(Event::RoundStarted { round });
        let open: Vec<_> = self.open_items().collect();
        why.push(wording::round(round, &open, stalled, &self.spend(), &self.settings.limits));
        why
    }

    /// Asks for a snapshot, unless one is being taken or cannot be.
    pub(crate) fn inspect(&mut self, diff: bool) {
        if self.goal.as_ref().is_some_and(|goal| goal.inspection.is_some()) || self.blocks.has(&BlockCause::Workspace) {
            return;
        }
        let attempt = self.ticket();
        let goal = self.goal_mut();
        goal.inspection = Some(attempt);
        let protect = if matches!(goal.stage, Stage::Verifying(_)) { goal.spec.protect.clone() } else { Vec::new() };
        let baseline = goal.baseline.clone();
        self.emit(Effect::Inspect { attempt, baseline, protect, diff });
    }

    pub(crate) fn inspected(&mut self, attempt: Ticket, result: Result<Inspection, String>) {
        if self.goal.as_ref().is_none_or(|goal| goal.inspection != Some(attempt)) {
            return;
        }
        let goal = self.goal_mut();
        goal.inspection = None;
        let inspection = match result {
            Ok(inspection) => inspection,
            Err(error) => return self.block(BlockCause::Workspace, format!("no snapshot of the workspace: {error}")),
        };
        match &mut goal.stage {
            _ if goal.baseline.is_none() => {
                goal.baseline = Some(inspection.workspace.clone());
                self.is_new_fingerprint(&inspection.workspace);
                self.touch_all();
            }
            Stage::Closing { why } => {
                let why = std::mem::take(why);
                self.judge_progress(&inspection.workspace, why);
            }
            Stage::Verifying(_) => self.verification_inspected(inspection),
            Stage::Working | Stage::Achieved(_) => {}
        }
    }

    fn judge_progress(&mut self, workspace: &str, why: String) {
        let main = DialogId::main();
        let has_message = self.triggers.of(&main).any(|(_, trigger)| trigger.cause == Cause::Person);
        let made_progress = self.is_new_fingerprint(workspace) || has_message;
        let goal = self.goal_mut();
        goal.stage = Stage::Working;
        goal.stalled_rounds = if made_progress { 0 } else { goal.stalled_rounds + 1 };
        let stalled = goal.stalled_rounds;
        if stalled >= self.settings.limits.stalled_rounds {
            let message = format!("{stalled} rounds in a row changed no file, closed no item and proved nothing new");
            self.block(BlockCause::NoProgress, message);
        }
        self.trigger(&main, Cause::Round, [wording::notice(&why)]);
    }

    fn is_new_fingerprint(&mut self, workspace: &str) -> bool {
        let closed = self.items().filter(|item| item.status != ItemStatus::Open);
        let closed: Vec<&str> = closed.map(|item| item.id.as_str()).collect();
        let facts = serde_json::json!([workspace, closed, self.goal.as_ref().map(|goal| &goal.passed_evidence)]);
        let fingerprint = format!("{:x}", xxh3_128(facts.to_string().as_bytes()));
        let is_new = !self.fingerprints.has(&fingerprint);
        self.fingerprints.insert(fingerprint, Fingerprint);
        is_new
    }

    fn push_for_diligence(&mut self) {
        let main = DialogId::main();
        let has_begun = self.dialogs[&main].number > 0;
        if self.head.diligence_pushes < self.settings.limits.diligence && has_begun && !self.has_in_flight(&main) {
            self.head.diligence_pushes += 1;
            self.trigger(&main, Cause::Diligence, [wording::notice(wording::DILIGENCE)]);
        }
    }
}
