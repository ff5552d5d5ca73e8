//! A task's log, divided among its goals.
//!
//! A goal begins with its round 1, just after the `GoalSet` that names it. Any other `GoalSet` changes the goal or
//! drops it. A reopened goal is the same goal, with its receipt void. What happens with no goal belongs to the task
//! alone.

use std::collections::{BTreeMap, HashMap};

use baton_kernel::{
    ClosedQuestion, Delivery, DialogId, Event, Exit, Item, JobId, JobKind, LEAD, QuestionId, Receipt, Rechecked,
    Record, RefusalCode, Span, Spend, TaskState, Time,
};
use baton_transcript::{Charge, title};
use schemars::JsonSchema;
use serde::Serialize;

use super::rounds::Round;
use super::time_spent::{Lap, Stopwatch, TimeSpent};
use crate::views::checklist::Checklist;
use crate::views::phrases::{cost, duration, plural};
use crate::{TaskStatus, now};

/// What went into a goal, or into a whole task.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Effort {
    pub spend: Spend,
    pub spend_by_agent: BTreeMap<String, Spend>,
    pub time: TimeSpent,
    pub restarts: u64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GoalSummary {
    /// Counts from 1.
    pub number: u32,
    /// On one line.
    pub title: String,
    pub end: GoalEnd,
    pub rounds: u32,
    pub spend: Spend,
    pub time: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GoalEnd {
    Achieved,
    Dropped,
    Unfinished,
}

impl GoalEnd {
    pub fn word(self) -> &'static str {
        match self {
            Self::Achieved => "achieved",
            Self::Dropped => "dropped",
            Self::Unfinished => "unfinished",
        }
    }
}

impl GoalSummary {
    /// Such as `achieved · 2 rounds · 14 calls · $0.31 · 4m 10s`.
    pub fn figures(&self) -> String {
        let (rounds, calls) = (plural(self.rounds, "round"), plural(self.spend.calls, "call"));
        format!("{} · {rounds} · {calls} · {} · {}", self.end.word(), cost(&self.spend), duration(self.time))
    }
}

#[derive(Clone, Default)]
pub struct Goal {
    pub number: u32,
    pub objective: String,
    /// The task has neither dropped it nor gone on from it.
    pub is_current: bool,
    pub receipt: Option<Receipt>,
    /// Of that receipt.
    pub delivery: Option<Delivery>,
    pub approved_plan: Option<String>,
    /// The latest recheck of that receipt.
    pub last_recheck: Option<Rechecked>,
    /// The checkpoints that a person has restored since that receipt.
    pub restored_since: Vec<String>,
    /// When each receipt was given that no longer stands.
    pub void_receipts: Vec<Time>,
    pub unconfirmed: Vec<ClosedQuestion>,
    pub last_round: u32,
    pub rounds: Vec<Round>,
    pub checklist: Vec<Item>,
    pub effort: Effort,
}

impl Goal {
    fn void_receipt(&mut self) {
        self.void_receipts.extend(self.receipt.take().map(|receipt| receipt.at));
        self.delivery = None;
        self.last_recheck = None;
        self.restored_since.clear();
    }

    pub fn summary(&self) -> GoalSummary {
        let end = match &self.receipt {
            Some(_) => GoalEnd::Achieved,
            None if self.is_current => GoalEnd::Unfinished,
            None => GoalEnd::Dropped,
        };
        GoalSummary {
            number: self.number,
            title: title(&self.objective),
            end,
            rounds: self.last_round,
            spend: self.effort.spend,
            time: self.effort.time.total,
        }
    }
}

#[derive(Default)]
pub struct Goals {
    pub all: Vec<Goal>,
    pub whole_task: Effort,
    /// In the whole task.
    pub unconfirmed: Vec<ClosedQuestion>,
    pub notification_errors: Vec<String>,
    open_questions: HashMap<QuestionId, String>,
    last_failed_check: Option<JobId>,
    checklist: Checklist,
    stopwatch: Stopwatch,
    dialogs: HashMap<DialogId, Dialog>,
    /// The objective that the last event set. The next event shows whether it is a new goal's.
    just_set: Option<String>,
}

struct Dialog {
    agent: String,
    generation: u64,
}

impl Goals {
    pub fn note(&mut self, record: &Record) {
        let lap = self.stopwatch.note(record);
        self.add_time(lap);
        if let Some(objective) = self.just_set.take() {
            if matches!(record.event, Event::RoundStarted { round: 1 }) {
                self.begin_goal(objective);
            } else {
                self.change_goal(objective);
            }
        }
        self.note_effort(record);
        self.note_mishap(record);
        self.note_goal(&record.event);
        self.checklist.note(&record.event);
    }

    /// Brings the goals up to the present, after the last event.
    pub fn finish(&mut self, task: &TaskStatus) {
        if let Some(objective) = self.just_set.take() {
            self.change_goal(objective);
        }
        self.keep_checklist();
        let state = task.status.state;
        if !matches!(state, TaskState::Achieved | TaskState::Idle) {
            let is_down = state == TaskState::Running && !task.driven;
            let lap = if is_down { self.stopwatch.down_until(now()) } else { self.stopwatch.run_until(now()) };
            self.add_time(lap);
        }
    }

    /// The current goal or, with none, the last that was achieved.
    pub fn latest(&self) -> Option<&Goal> {
        self.all.iter().rfind(|goal| goal.is_current || goal.receipt.is_some())
    }

    fn current(&mut self) -> Option<&mut Goal> {
        self.all.last_mut().filter(|goal| goal.is_current)
    }

    fn begin_goal(&mut self, objective: String) {
        self.leave_goal();
        self.all.push(Goal { number: self.all.len() as u32 + 1, objective, is_current: true, ..Goal::default() });
    }

    /// An achieved goal whose terms change has to be proved again.
    fn change_goal(&mut self, objective: String) {
        if let Some(goal) = self.current() {
            goal.objective = objective;
            goal.void_receipt();
        }
    }

    fn leave_goal(&mut self) {
        if let Some(goal) = self.current() {
            goal.is_current = false;
        }
    }

    fn keep_checklist(&mut self) {
        let items = self.checklist.items().to_vec();
        if let Some(goal) = self.current() {
            goal.checklist = items;
        }
    }

    fn note_mishap(&mut self, record: &Record) {
        match &record.event {
            Event::JobEnded { handle, kind: JobKind::Check, exit, .. } if *exit != Exit::Code(0) => {
                self.last_failed_check = Some(*handle);
            }
            Event::NotificationFailed { error, .. } => self.notification_errors.push(error.clone()),
            Event::QuestionAsked { id, text, .. } => {
                self.open_questions.insert(*id, text.clone());
            }
            Event::QuestionClosed { id, text, by_default } => {
                if let (Some(question), Some(answer), true) = (self.open_questions.remove(id), text, by_default) {
                    let closed = ClosedQuestion { dialog: record.dialog.clone(), question, answer: answer.clone() };
                    if let Some(goal) = self.current() {
                        goal.unconfirmed.push(closed.clone());
                    }
                    self.unconfirmed.push(closed);
                }
            }
            _ => {}
        }
    }

    fn note_goal(&mut self, event: &Event) {
        if let Event::GoalSet { goal } = event {
            self.keep_checklist();
            match goal {
                Some(goal) => self.just_set = Some(goal.objective.clone()),
                None => self.leave_goal(),
            }
        }
        // The next goal may have been set before the last was delivered.
        if let Event::Delivered { delivery } = event
            && let Some(goal) = self.all.iter_mut().rfind(|goal| goal.receipt.is_some())
        {
            goal.delivery = Some(delivery.clone());
        }
        let last_failed_check = self.last_failed_check;
        let Some(goal) = self.current() else { return };
        match event {
            Event::RoundStarted { round } => goal.last_round = *round,
            Event::RoundEnded { round, end, code, detail } => {
                let command_failed = matches!(code, Some(RefusalCode::CheckFailed | RefusalCode::EvidenceFailed));
                let job = last_failed_check.filter(|_| command_failed);
                goal.rounds.push(Round { round: *round, end: *end, code: *code, detail: detail.clone(), job });
            }
            Event::Rechecked { result } => goal.last_recheck = Some(result.clone()),
            Event::Restored { checkpoint, .. } if goal.receipt.is_some() => {
                goal.restored_since.push(checkpoint.clone())
            }
            Event::PlanApproved { plan } => goal.approved_plan = Some(plan.clone()),
            Event::GoalReopened => goal.void_receipt(),
            // Format 1 counted a receipt's spend from the start of the task.
            Event::Achieved { receipt } => goal.receipt = Some(Receipt { spend: goal.effort.spend, ..receipt.clone() }),
            _ => {}
        }
    }

    fn note_effort(&mut self, record: &Record) {
        match &record.event {
            Event::DialogOpened { agent, .. } => {
                self.dialogs.insert(record.dialog.clone(), Dialog { agent: agent.clone(), generation: 0 });
            }
            Event::GenerationStarted { number, .. } => {
                let dialog = self.dialog(&record.dialog);
                // A retry repeats its number, and is free.
                if dialog.generation != *number {
                    dialog.generation = *number;
                    self.add_spend(&record.dialog, Spend { calls: 1, ..Spend::default() });
                }
            }
            Event::Answered { answer, cost_micros, is_upper_bound } => {
                let charge = Charge {
                    usage: answer.usage,
                    cost_micros: cost_micros.unwrap_or(0),
                    is_upper_bound: *is_upper_bound,
                };
                self.add_spend(&record.dialog, Spend { unpriced_calls: cost_micros.is_none().into(), ..charge.into() });
            }
            Event::Charged { agent, charge } => self.add_agents_spend(agent, (*charge).into()),
            Event::Restarted => {
                for effort in self.efforts() {
                    effort.restarts += 1;
                }
            }
            _ => {}
        }
    }

    fn dialog(&mut self, id: &DialogId) -> &mut Dialog {
        self.dialogs.entry(id.clone()).or_insert_with(|| Dialog { agent: LEAD.into(), generation: 0 })
    }

    /// The task's, and the current goal's until it is achieved.
    fn efforts(&mut self) -> impl Iterator<Item = &mut Effort> {
        let goal = self.all.last_mut().filter(|goal| goal.is_current && goal.receipt.is_none());
        goal.map(|goal| &mut goal.effort).into_iter().chain([&mut self.whole_task])
    }

    fn add_spend(&mut self, dialog: &DialogId, spend: Spend) {
        let agent = self.dialog(dialog).agent.clone();
        self.add_agents_spend(&agent, spend);
    }

    fn add_agents_spend(&mut self, agent: &str, spend: Spend) {
        for effort in self.efforts() {
            effort.spend += spend;
            *effort.spend_by_agent.entry(agent.into()).or_default() += spend;
        }
    }

    /// The time for which a receipt stands is nobody's work, even if the goal is rechecked or reopened later.
    fn add_time(&mut self, lap: Lap) {
        if self.current().is_some_and(|goal| goal.receipt.is_some()) {
            return;
        }
        for effort in self.efforts() {
            effort.time.add(lap);
        }
    }
}
