//! The page to read in the morning: what was proved, changed and spent, and what needs a person.
//!
//! A report is of one goal. Only a task with no goal to report on gets one of itself as a whole.

mod file_diffs;
mod goals;
mod losses;
mod markdown;
mod range;
mod receipt;
mod remarks;
mod rounds;
mod time_spent;

pub use file_diffs::FileDiff;
pub use goals::{Effort, GoalEnd, GoalSummary};
pub use losses::Losses;
pub use range::{DiffForm, DiffGaps, DiffQuery};
pub use receipt::receipt_text;
pub use remarks::{Body, NextStep, Remark};
pub use rounds::Round;
pub use time_spent::TimeSpent;

use baton_kernel::{ClosedQuestion, Delivery, Item, Proof, Receipt, Rechecked, RoundEnd, Scores, Time};
use baton_workspace::FileChange;
use schemars::JsonSchema;
use serde::Serialize;

use self::goals::{Goal, Goals};
use self::range::changes;
use crate::{Error, Home, Result, TaskStatus, now, phrases};

/// GitHub takes 65,536 characters.
const PULL_REQUEST_BYTES: usize = 60_000;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    /// The whole task, as it is now.
    #[serde(flatten)]
    pub task: TaskStatus,
    pub needs: Vec<String>,
    /// When the report was made, if what it is about may still change.
    pub as_of: Option<Time>,
    /// The goal that the other fields are about. With none, they are about the whole task.
    pub reported_goal: Option<GoalSummary>,
    pub objective: String,
    pub approved_plan: Option<String>,
    pub receipt: Option<Receipt>,
    /// Where that receipt's files went.
    pub delivered: Option<Delivery>,
    pub scores: Option<Scores>,
    /// The latest recheck of that receipt, before this report.
    pub last_recheck: Option<Rechecked>,
    /// The checkpoints that a person has restored since that receipt.
    pub restored_since: Vec<String>,
    /// When each earlier receipt of this goal was given. The goal was then reopened, or its terms changed.
    pub void_receipts: Vec<Time>,
    /// The questions that took their default because nobody answered.
    pub unconfirmed: Vec<ClosedQuestion>,
    pub losses: Losses,
    /// The first error of each notification that failed, in the whole task.
    pub notification_errors: Vec<String>,
    /// From the start to where the task left the files. None until the first snapshot is taken.
    pub changes: Option<Vec<FileChange>>,
    /// Why the changes could not be listed.
    pub changes_error: Option<String>,
    pub checklist: Vec<Item>,
    pub rounds: Vec<Round>,
    #[serde(flatten)]
    pub effort: Effort,
    pub other_goals: Vec<GoalSummary>,
    pub recheck: Option<Recheck>,
}

impl Report {
    /// It is about the goal that the task has now, or about a task with none.
    pub fn is_current(&self) -> bool {
        let status = &self.task.status;
        self.reported_goal.as_ref().is_none_or(|goal| status.goal.is_some() && goal.number == status.goals)
    }

    /// Which goal it is about, unless that goes without saying.
    pub fn scope(&self) -> Option<String> {
        let goal = self.reported_goal.as_ref().filter(|_| !self.is_current() || !self.other_goals.is_empty())?;
        Some(format!("Goal {} of {}, {}", goal.number, self.other_goals.len() + 1, goal.end.word()))
    }

    /// The task has had other goals, or has spent on talk outside this one.
    pub fn leaves_some_out(&self) -> bool {
        !self.other_goals.is_empty() || self.effort.spend != self.task.status.usage
    }

    /// Whether the task still rests on this receipt, so that its commands can be run again.
    pub fn can_recheck(&self) -> bool {
        self.is_current() && self.task.status.receipt().is_some()
    }

    /// Whether any file changed at all, where that is known.
    pub fn files_changed(&self) -> Option<String> {
        let in_receipt = || Some(self.receipt.as_ref()?.findings.as_ref()?.changed_files);
        self.changes.as_ref().map(Vec::len).or_else(in_receipt).map(phrases::files_changed)
    }

    /// What the models said of the work.
    pub fn accounts(&self) -> Vec<Remark> {
        if let Some(receipt) = &self.receipt {
            return remarks::accounts(receipt);
        }
        let answer = self.is_current().then_some(self.task.status.answer.as_str());
        Remark::quoting("Main said last", answer).into_iter().collect()
    }

    /// What is not proved.
    pub fn doubts(&self) -> Vec<Remark> {
        let rechecked = self.last_recheck.iter().filter(|_| self.recheck.is_none()).flat_map(|last| &last.proofs);
        let failed = rechecked.filter(|proof| !proof.run.passed()).map(|proof| &proof.command);
        let mut doubts =
            Vec::from_iter(Remark::listing("The receipt no longer holds. At its last recheck, these failed", failed));
        let restored = "The files may no longer be those of the receipt. Since then you have restored";
        doubts.extend(Remark::listing(restored, &self.restored_since));
        match &self.receipt {
            Some(receipt) => doubts.extend(remarks::doubts(receipt)),
            None => doubts.extend(remarks::unconfirmed(&self.unconfirmed)),
        }
        if self.receipt.is_none() && self.is_current() {
            doubts.extend(remarks::neighbours(&self.task.status.neighbours));
        }
        for at in &self.void_receipts {
            doubts.push(Remark::new(format!("The receipt of {at} is void: the goal was opened again"), Body::Nothing));
        }
        doubts
    }

    pub fn refusals(&self) -> Vec<Remark> {
        let refused = self.rounds.iter().filter(|round| round.end == RoundEnd::Refused);
        refused.map(|round| round.remark(&self.task.id)).collect()
    }

    pub fn other_rounds(&self) -> Vec<Remark> {
        let others = self.rounds.iter().filter(|round| round.end != RoundEnd::Refused);
        others.map(|round| round.remark(&self.task.id)).collect()
    }

    /// What else happened that no diff shows.
    pub fn circumstances(&self) -> Vec<Remark> {
        let mut all = self.receipt.as_ref().map(remarks::circumstances).unwrap_or_default();
        let fate = if self.task.status.undelivered.is_empty() { "were sent later" } else { "are not all sent yet" };
        all.extend(Remark::listing(format!("Notifications that failed, and {fate}"), &self.notification_errors));
        all
    }

    /// Why there is no receipt.
    pub fn why_unproved(&self) -> &'static str {
        match &self.reported_goal {
            Some(goal) if goal.end == GoalEnd::Dropped => "The goal was dropped",
            Some(_) => "The goal has not been verified",
            None => "The task has no goal",
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Recheck {
    pub proofs: Vec<Proof>,
    /// What differs from the workspace of the receipt.
    pub changed: Vec<FileChange>,
    /// Every command passed and nothing differs.
    pub holds: bool,
}

impl Recheck {
    pub fn verdict(&self) -> &'static str {
        if self.holds { "The receipt still holds" } else { "The receipt no longer holds" }
    }
}

/// The goal with this number or, with none, the one that a report is of by default.
fn choose<'a>(goals: &'a Goals, id: &str, number: Option<u32>) -> Result<Option<&'a Goal>> {
    let Some(number) = number else { return Ok(goals.latest()) };
    match goals.all.iter().find(|goal| goal.number == number) {
        Some(goal) => Ok(Some(goal)),
        None => {
            let had = phrases::plural(goals.all.len(), "goal");
            Err(Error::Usage(format!("task {id} has no goal {number}; it has had {had}")))
        }
    }
}

impl Home {
    /// The report of the goal with this number or, with none, of the current goal or else the last achieved one.
    /// Reads the whole log, and may take a snapshot. Blocks.
    pub fn report_of(&self, id: &str, goal: Option<u32>) -> Result<Report> {
        let (task, setup) = self.load(id)?;
        let status = self.status_of(id, &task, &setup);
        let goals = self.goals(&status)?;
        let chosen = choose(&goals, id, goal)?;
        let others = goals.all.iter().filter(|other| chosen.is_none_or(|goal| goal.number != other.number));
        let changes = self.changes_of(id, chosen, &task, &setup);
        let whole_task = Report {
            needs: phrases::needs(&status),
            as_of: chosen.is_none_or(|goal| goal.is_current && goal.receipt.is_none()).then(now),
            reported_goal: None,
            objective: task.objective().to_string(),
            approved_plan: None,
            receipt: None,
            delivered: None,
            scores: None,
            last_recheck: None,
            restored_since: Vec::new(),
            void_receipts: Vec::new(),
            unconfirmed: goals.unconfirmed.clone(),
            losses: if changes.is_ok() { self.losses(id, chosen, &task, &setup) } else { Losses::default() },
            notification_errors: goals.notification_errors.clone(),
            changes_error: changes.as_ref().err().map(Error::to_string),
            changes: changes.unwrap_or_default(),
            checklist: status.status.taskdoc.checklist.clone(),
            rounds: Vec::new(),
            effort: goals.whole_task.clone(),
            other_goals: others.map(Goal::summary).collect(),
            recheck: None,
            task: status,
        };
        let Some(goal) = chosen else { return Ok(whole_task) };
        let current_scores = whole_task.task.status.goal.as_ref().filter(|_| goal.is_current).map(|it| &it.scores);
        Ok(Report {
            approved_plan: goal.approved_plan.clone(),
            delivered: goal.delivery.clone(),
            scores: goal.receipt.as_ref().map(|receipt| &receipt.scores).or(current_scores).cloned().flatten(),
            reported_goal: Some(goal.summary()),
            objective: goal.objective.clone(),
            receipt: goal.receipt.clone(),
            last_recheck: goal.last_recheck.clone(),
            restored_since: goal.restored_since.clone(),
            void_receipts: goal.void_receipts.clone(),
            unconfirmed: goal.unconfirmed.clone(),
            checklist: goal.checklist.clone(),
            rounds: goal.rounds.clone(),
            effort: goal.effort.clone(),
            ..whole_task
        })
    }

    /// The report of the last goal that was achieved, less all that commands printed. Blocks.
    pub(crate) fn pull_request_body(&self, id: &str) -> Result<String> {
        let goals = self.goals(&self.status(id)?)?;
        let achieved = goals.all.iter().rfind(|goal| goal.receipt.is_some()).map(|goal| goal.number);
        let body = markdown::ForPullRequest(&self.report_of(id, achieved)?).to_string();
        Ok(baton_transcript::clip(&body, PULL_REQUEST_BYTES).into())
    }

    /// Reads the log only as far as the status goes, so that the two agree while the task moves on.
    fn goals(&self, task: &TaskStatus) -> Result<Goals> {
        let mut goals = Goals::default();
        let mut history = self.history(&task.id, 0);
        while let Some(record) = history.next_stored()?
            && record.seq <= task.seq
        {
            goals.note(&record);
        }
        goals.finish(task);
        Ok(goals)
    }

    /// Has the verifier run the receipt's commands again, and compares the workspace with the receipt's.
    pub async fn recheck(&self, id: &str) -> Result<Recheck> {
        let result = self.run_recheck(id).await?;
        let (task, setup) = self.load(id)?;
        let mut changed = Vec::new();
        if let Some(receipt) = task.last_receipt().filter(|_| !result.changed.is_empty()) {
            changed = changes(&mut self.resources(id, &setup)?, &receipt.workspace, Some(&result.workspace))?;
        }
        Ok(Recheck { holds: result.holds(), proofs: result.proofs, changed })
    }
}
