//! How a person sets, changes and drops goals, and what follows an achieved one.
//!
//! ```text
//! none ──objective──► working ──receipt──► achieved ──new objective──► working, on the next goal
//!                      │   ▲──other terms, same objective──┘ └──words, or no goal──► none
//!                      └──any change keeps its starting point and its rounds
//! ```
//!
//! The goal after an achieved one keeps its checks and protected files as guards, and is reviewed by default.

use crate::sizes::{COMMAND_BYTES, usable};
use crate::state::{Achievement, BlockCause, Dossier, Goal, ProtectedAs, Said};
use crate::wording::why;
use crate::{Cause, DialogId, Event, GoalChange, GoalSpec, MESSAGE_BYTES, Measure, Receipt, Task, wording};

impl Task {
    /// The goal that a change would leave, or why it would be refused.
    pub fn goal_after(&self, change: &GoalChange) -> Result<Option<GoalSpec>, String> {
        let current = self.goal_spec();
        let objective = change.objective.as_deref().map(str::trim).or(current.map(|goal| goal.objective.as_str()));
        let Some(objective) = objective.filter(|_| !change.no_goal) else {
            if !change.checks.is_empty() || !change.protect.is_empty() {
                return Err("checks and protected files need a goal".into());
            }
            if change.plan || change.measure.is_some() {
                return Err("a plan or a measure needs a goal".into());
            }
            if self.is_planning() {
                return Err("the goal cannot be dropped while its plan is not approved; start a new task".into());
            }
            return Ok(None);
        };
        usable("the objective", objective, MESSAGE_BYTES)?;
        for check in &change.checks {
            usable("a check", check, COMMAND_BYTES)?;
        }
        if let Some(measure) = &change.measure {
            check_measure(measure)?;
        }
        let (plan, measure) = (change.plan, change.measure.clone());
        let mut spec = GoalSpec { objective: objective.into(), review: true, plan, measure, ..GoalSpec::default() };
        if let Some(goal) = current.filter(|_| self.continues_goal(objective)) {
            spec.checks = given_or_kept(&change.checks, &goal.checks);
            spec.protect = given_or_kept(&change.protect, &goal.protect);
            spec.review = goal.review;
            if spec.plan && !goal.plan {
                return Err("the work on this goal has begun, so it is too late for a plan".into());
            }
            spec.plan = goal.plan;
            spec.measure = spec.measure.or_else(|| goal.measure.clone());
        } else {
            if spec.plan && self.has_work_under_way() {
                return Err("work is under way that would go on beside the plan; let it end, or cancel it".into());
            }
            let achieved = current.or(self.goal_history.achieved.as_ref().map(|achieved| &achieved.spec));
            spec.checks = with_guards(&change.checks, achieved.map_or(&[], |goal| &goal.checks));
            spec.protect = with_guards(&change.protect, achieved.map_or(&[], |goal| &goal.protect));
        }
        spec.review &= !change.no_review;
        Ok(Some(spec))
    }

    /// A goal with this objective would be the current one, changed.
    fn continues_goal(&self, objective: &str) -> bool {
        self.goal_spec().is_some_and(|goal| !self.is_achieved() || goal.objective == objective)
    }

    /// None drops the goal.
    pub(crate) fn set_goal(&mut self, spec: Option<GoalSpec>) {
        if spec.as_ref() == self.goal_spec() {
            return;
        }
        let main = DialogId::main();
        self.void_verification(why::GOAL_CHANGED);
        self.triggers.take_where(&main, |trigger| matches!(trigger.cause, Cause::Round | Cause::VerdictRequest));
        self.unblock_main();
        self.unblock(&BlockCause::StaleReceipt);
        self.unblock(&BlockCause::Measure);
        self.announce(Event::GoalSet { goal: spec.clone() });
        self.touch_all();
        let Some(spec) = spec else { return self.put_goal_behind() };
        self.note_news(&main);
        let continues = self.continues_goal(&spec.objective);
        let is_planning = if continues { self.is_planning() } else { spec.plan };
        // Any question of main's would pass for a plan, though it was asked of something else.
        if is_planning && !(continues && self.objective() == spec.objective) {
            self.withdraw_questions(&main);
        }
        self.trigger(&main, Cause::Person, wording::goal(&spec, is_planning));
        if continues {
            self.goal_mut().start_over(spec);
        } else {
            self.put_goal_behind();
            self.begin_goal(spec);
        }
    }

    fn put_goal_behind(&mut self) {
        if self.is_settling() {
            self.abort_checkpoint();
        }
        let Some(Goal { spec, receipt: Some(receipt), .. }) = self.goal.take() else { return };
        let until = self.ticket();
        self.goal_history.achieved = Some(Achievement { spec, receipt, until });
        self.clear_progress();
        *self.dossier = Dossier::default();
    }

    /// From here on, the protected files must stay as they are now.
    pub(crate) fn accept_protected_files(&mut self) {
        let is_under_way = |goal: &Goal| goal.baseline.is_some() && goal.receipt.is_none();
        if self.goal.as_ref().is_some_and(|goal| is_under_way(goal) && !goal.spec.protect.is_empty()) {
            self.void_verification(why::PROTECTED_ACCEPTED);
            self.goal_mut().protected = ProtectedAs::Now;
            self.note(&DialogId::main(), wording::notice(wording::PROTECTED_ACCEPTED));
        }
    }

    fn begin_goal(&mut self, spec: GoalSpec) {
        self.goal_history.count += 1;
        self.fingerprints.take_all(&());
        self.check_outputs.take_all(&());
        self.dossier.refusals.clear();
        self.dossier.checks_before.clear();
        // One that is under way may show the files as they were before the last goal ended.
        self.abort_checkpoint();
        self.announce(Event::RoundStarted { round: 1 });
        *self.goal = Some(Goal::new(spec, self.spend()));
    }

    /// The current goal's receipt or, if it has none, that of the last goal that was achieved.
    pub fn last_receipt(&self) -> Option<&Receipt> {
        self.receipt().or(self.goal_history.achieved.as_ref().map(|achieved| &achieved.receipt))
    }

    /// What the person has said to main since the last achieved goal was put behind.
    pub(crate) fn said_of_this_goal(&self) -> impl Iterator<Item = &Said> {
        let since = self.goal_history.achieved.as_ref().map(|achieved| achieved.until).unwrap_or_default();
        self.said.iter().filter(move |(at, _)| **at > since).map(|(_, said)| said)
    }
}

fn check_measure(measure: &Measure) -> Result<(), String> {
    usable("the measure", &measure.command, COMMAND_BYTES)?;
    if measure.target.is_some_and(|target| !target.is_finite()) {
        return Err("the target must be a finite number".into());
    }
    if measure.samples == Some(0) {
        return Err("a measure needs at least one sample".into());
    }
    Ok(())
}

fn given_or_kept(given: &[String], kept: &[String]) -> Vec<String> {
    if given.is_empty() { kept.to_vec() } else { given.to_vec() }
}

fn with_guards(given: &[String], guards: &[String]) -> Vec<String> {
    given.iter().chain(guards.iter().filter(|guard| !given.contains(guard))).cloned().collect()
}
