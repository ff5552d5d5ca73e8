//! Rounds: what happens when main has nothing to do, and how a round ends.
//!
//! ```text
//! working ──`achieved`──► verifying ──► achieved
//!    │ ▲                      │ refused
//!    │ └──── closing ◄────────┘
//!    └──`continue`, or no verdict──▲
//! ```
//!
//! Closing takes a checkpoint, to see whether the round got anywhere.

use baton_transcript::{RESULT_BYTES, clip};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::steps::{Acted, Done, Refused};
use crate::sizes::{COMMAND_BYTES, usable};
use crate::state::{BlockCause, Claim, Fingerprint, Goal, JudgedOn, ProtectedAs, Purpose, Stage, Submission};
use crate::tools::GoalVerify;
use crate::{
    Cause, DialogId, Event, ItemStatus, Occasion, Piece, Receipt, RefusalCode, RoundEnd, Task, Verdict, wording,
};

const MOST_EVIDENCE: usize = 50;
/// How many of the latest candidates a round's prompt lists.
const ROUND_LEDGER: usize = 10;

impl Task {
    pub(crate) fn goal_mut(&mut self) -> &mut Goal {
        self.goal.as_mut().expect("the task has a goal")
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        self.goal.as_ref()?.receipt.as_ref()
    }

    pub(crate) fn is_achieved(&self) -> bool {
        self.receipt().is_some()
    }

    pub(crate) fn note_action(&mut self, id: &DialogId) {
        if id.is_main() && self.goal.as_ref().is_some_and(|goal| !goal.acted) {
            self.goal_mut().acted = true;
        }
    }

    pub(crate) fn goal_verify(&mut self, claim: GoalVerify) -> Acted {
        let goal = self.goal.as_ref().ok_or(wording::NO_GOAL)?;
        if claim.verdict != Verdict::Continue {
            self.require_nothing_in_flight()?;
        }
        if claim.verdict == Verdict::Achieved {
            if self.is_planning() {
                return Err(RefusalCode::PlanNotApproved.because(wording::PLAN_NOT_APPROVED));
            }
            let open: Vec<&str> = self.open_items().map(|item| item.id.as_str()).collect();
            if !open.is_empty() {
                return Err(RefusalCode::OpenItemsRemain.because(&wording::open_items_remain(&open)));
            }
            if goal.spec.checks.is_empty() && goal.spec.measure.is_none() && claim.evidence().is_empty() {
                return Err(RefusalCode::EvidenceRequired.because(wording::EVIDENCE_REQUIRED));
            }
            if claim.evidence().len() > MOST_EVIDENCE {
                return Err(wording::too_much_evidence(MOST_EVIDENCE).into());
            }
            claim.evidence().iter().try_for_each(|evidence| usable("`command`", &evidence.command, COMMAND_BYTES))?;
        }
        let summary = clip(&claim.summary, RESULT_BYTES).into_owned();
        self.announce(Event::VerdictGiven { verdict: claim.verdict, summary: summary.clone() });
        let caveats = claim.caveats.as_ref().map(|text| clip(text, RESULT_BYTES).into_owned());
        self.goal_mut().verdict = Some(GoalVerify { summary, caveats, ..claim });
        Ok(Done::EndsTurn(wording::VERDICT_RECEIVED.into()))
    }

    pub(crate) fn require_nothing_in_flight(&self) -> Result<(), Refused> {
        let ids = self.dialogs.keys();
        let in_flight: Vec<_> = ids.iter().flat_map(|id| self.in_flight(id)).collect();
        if in_flight.is_empty() {
            return Ok(());
        }
        Err(RefusalCode::WorkInFlight.because(&wording::work_in_flight(&in_flight)))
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
        if self.awaits_branch() {
            return;
        }
        let main = DialogId::main();
        let is_free = self.head.hold.is_none() && self.is_quiet(&main) && !self.is_held(&main);
        let Some(goal) = self.goal.as_ref() else {
            if is_free {
                self.push_for_diligence();
            }
            return;
        };
        if let Some(occasion) = self.checkpoint_owed_to_goal().filter(|_| !self.is_settling()) {
            return self.take_checkpoint(occasion, None);
        }
        if self.awaits_plans_checkout() {
            return self.open_plans_checkout();
        }
        match &goal.stage {
            Stage::Working if self.must_measure_start() && !self.running.contains(&main) => self.measure_start(),
            Stage::Working if is_free => self.read_goal_table(),
            Stage::Closing { .. } => self.take_checkpoint(Occasion::RoundEnd { round: goal.round }, None),
            Stage::Settling(it) => self.take_checkpoint(Occasion::Best { tree: it.tree.clone() }, None),
            Stage::Verifying(_) if self.may_verify() => self.verify(),
            Stage::Working | Stage::Verifying(_) | Stage::Achieved => {}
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
        let judged_on = if has_in_flight { JudgedOn::Nothing } else { JudgedOn::Checkpoint };
        match self.goal_mut().verdict.take() {
            Some(claim) => match claim.verdict {
                Verdict::Continue if has_in_flight && !acted => self.goal_mut().only_waiting = true,
                Verdict::Continue if has_in_flight || self.scores().is_none() => {
                    self.end_round(RoundEnd::Continued, None, &claim.next_step.unwrap_or(claim.summary), judged_on);
                }
                Verdict::Continue | Verdict::Achieved => self.submit(claim),
                Verdict::Blocked => {
                    self.end_round(RoundEnd::Declared, None, &claim.summary, JudgedOn::Nothing);
                    self.block(BlockCause::Declared, claim.summary);
                }
            },
            None if !verdict_requested => {
                self.goal_mut().verdict_requested = true;
                self.trigger(&main, Cause::VerdictRequest, [wording::notice(wording::VERDICT_REQUEST)]);
            }
            // Only a trial can end a goal that is a number, and main would never ask for one.
            None if !has_in_flight && self.is_out_of_patience() => {
                let submission = Submission { is_claim: false, next_step: String::new() };
                let claim = Claim { summary: wording::NO_VERDICT.into(), ..Claim::default() };
                self.start_verification(claim, Purpose::Trial(submission));
            }
            None => self.end_round(RoundEnd::Unverified, None, "", judged_on),
        }
    }

    fn submit(&mut self, GoalVerify { verdict, summary, caveats, evidence, next_step }: GoalVerify) {
        let next_step = next_step.unwrap_or_else(|| summary.clone());
        let submission = Submission { is_claim: verdict == Verdict::Achieved, next_step };
        let purpose = if self.scores().is_some() { Purpose::Trial(submission) } else { Purpose::Receipt };
        // Only a claim's evidence has been found fit to run.
        let evidence = evidence.filter(|_| verdict == Verdict::Achieved).unwrap_or_default();
        self.start_verification(Claim { summary, caveats, evidence }, purpose);
    }

    pub(crate) fn end_round(&mut self, end: RoundEnd, code: Option<RefusalCode>, detail: &str, judged_on: JudgedOn) {
        let detail = clip(detail, RESULT_BYTES).into_owned();
        let goal = self.goal_mut();
        goal.stage = Stage::Closing { why: wording::round_ended(end, code, &detail), judged_on };
        let round = goal.round;
        self.announce(Event::RoundEnded { round, end, code, detail });
        self.touch(&DialogId::main());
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
        // Main has just been told how the last round's candidate did.
        let earlier = self.candidates().partition_point(|candidate| candidate.round + 1 < round);
        why.extend(self.standing_of_scores(&self.candidates()[..earlier], ROUND_LEDGER));
        why
    }

    pub(crate) fn goal_checkpointed(&mut self, occasion: &Occasion, tree: String, moved: &[String]) {
        let goal = self.goal_mut();
        match (occasion, &mut goal.stage) {
            (Occasion::Start, _) if goal.baseline.is_none() => {
                goal.baseline = Some(tree.clone());
                self.note_state_of_work(&tree);
            }
            (Occasion::Accept, _) if goal.protected == ProtectedAs::Now => goal.protected = ProtectedAs::InTree(tree),
            (Occasion::RoundEnd { .. }, Stage::Closing { why, judged_on }) => {
                let (why, judged_on) = (wording::notice(why), std::mem::take(judged_on));
                goal.stage = Stage::Working;
                match judged_on {
                    JudgedOn::Checkpoint => self.judge_progress(&tree),
                    JudgedOn::Claim(claimed) => {
                        self.judge_progress(&claimed);
                        self.note_state_of_work(&tree);
                    }
                    JudgedOn::Nothing => {}
                }
                self.trigger(&DialogId::main(), Cause::Round, [why]);
            }
            (Occasion::Best { .. }, Stage::Settling(_)) => self.settled(moved),
            // The goal was changed while this was being taken.
            _ => {}
        }
    }

    fn judge_progress(&mut self, tree: &str) {
        let has_message = self.triggers.of(&DialogId::main()).any(|(_, trigger)| trigger.cause == Cause::Person);
        let made_progress = self.note_state_of_work(tree) || has_message;
        let goal = self.goal_mut();
        goal.stalled_rounds = if made_progress { 0 } else { goal.stalled_rounds + 1 };
        let stalled = goal.stalled_rounds;
        if stalled >= self.settings.limits.stalled_rounds {
            self.block(BlockCause::NoProgress, wording::stalled(stalled));
        }
    }

    /// True if this goal has not been in that state before.
    fn note_state_of_work(&mut self, tree: &str) -> bool {
        let closed: Vec<&str> =
            self.items().filter(|item| item.status != ItemStatus::Open).map(|item| item.id.as_str()).collect();
        let state = fingerprint(&(tree, closed, self.goal.as_ref().map(|goal| &goal.passed_evidence)));
        let is_new = !self.fingerprints.has(&state);
        self.fingerprints.insert(state, Fingerprint);
        is_new
    }

    fn push_for_diligence(&mut self) {
        let main = DialogId::main();
        let has_begun = self.dialogs[&main].number > 0;
        if self.head.diligence_pushes < self.settings.limits.diligence && has_begun && !self.has_in_flight(&main) {
            self.head.diligence_pushes += 1;
            // The person asked for these, and has bounded them.
            self.excuse_next_generation(&main);
            self.trigger(&main, Cause::Diligence, [wording::notice(wording::DILIGENCE)]);
        }
    }
}

pub(crate) fn fingerprint(facts: &impl Serialize) -> String {
    format!("{:x}", xxh3_128(serde_json::json!(facts).to_string().as_bytes()))
}
