//! The page to read in the morning: what was proved, changed and spent, and what needs a person.
//!
//! A report is of one goal. Only a task with no goal to report on gets one of itself as a whole.

mod goals;
mod markdown;
mod range;
mod receipt;
mod time_spent;

pub use goals::{Effort, GoalEnd, GoalSummary, Round};
pub use range::{DiffForm, DiffGaps, DiffQuery};
pub use receipt::receipt_text;
pub use time_spent::TimeSpent;

use baton_kernel::{Item, Proof, Receipt};
use baton_workspace::FileChange;
use schemars::JsonSchema;
use serde::Serialize;

use self::goals::{Goal, Goals};
use self::range::changes;
use crate::{Error, Home, Result, TaskStatus, phrases};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    /// The whole task, as it is now.
    #[serde(flatten)]
    pub task: TaskStatus,
    pub needs: Vec<String>,
    /// The goal that the other fields are about. With none, they are about the whole task.
    pub reported_goal: Option<GoalSummary>,
    pub objective: String,
    pub receipt: Option<Receipt>,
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
            reported_goal: None,
            objective: task.objective().to_string(),
            receipt: None,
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
        Ok(Report {
            reported_goal: Some(goal.summary()),
            objective: goal.objective.clone(),
            receipt: goal.receipt.clone(),
            checklist: goal.checklist.clone(),
            rounds: goal.rounds.clone(),
            effort: goal.effort.clone(),
            ..whole_task
        })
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
