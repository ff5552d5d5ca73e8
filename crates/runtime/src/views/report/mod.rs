//! The page to read in the morning: what was proved, changed and spent, and what needs a person.

mod markdown;
mod time_spent;

pub use markdown::receipt_text;
pub use time_spent::TimeSpent;

use baton_kernel::{Event, Exit, Proof, Receipt, RoundEnd, Span};
use baton_transcript::clip;
use baton_workspace::FileChange;
use schemars::JsonSchema;
use serde::Serialize;

use self::time_spent::Stopwatch;
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::{Error, Home, Result, TaskStatus, phrases};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    #[serde(flatten)]
    pub task: TaskStatus,
    pub objective: String,
    pub needs: Vec<String>,
    pub receipt: Option<Receipt>,
    /// Since the goal began: up to the receipt, or else up to now. None without a goal.
    pub changes: Option<Vec<FileChange>>,
    /// Why the changes could not be listed.
    pub changes_error: Option<String>,
    pub rounds: Vec<Round>,
    pub restarts: u64,
    pub time: TimeSpent,
    pub recheck: Option<Recheck>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Round {
    pub round: u32,
    pub end: RoundEnd,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Recheck {
    pub proofs: Vec<Proof>,
    /// What differs from the workspace of the receipt.
    pub changed: Vec<FileChange>,
    /// Every command passed and nothing differs.
    pub holds: bool,
}

/// What differs between a snapshot and a later one, or the files as they are now.
fn changes(resources: &mut Resources, from: &str, to: Option<&str>) -> Result<Vec<FileChange>> {
    let policy = resources.policy(&None);
    let to = to.map_or_else(|| resources.snapshots.take(&policy), |to| Ok(to.to_string()))?;
    Ok(resources.snapshots.changes(&policy, from, &to)?)
}

impl Home {
    /// Reads the whole log, and may take a snapshot. Blocks.
    pub fn report(&self, id: &str) -> Result<Report> {
        let (task, setup) = self.load(id)?;
        let status = TaskStatus::of(id, &task, &setup, self.is_driven(id));
        let (mut rounds, mut restarts, mut stopwatch) = (Vec::new(), 0, Stopwatch::default());
        let mut history = self.history(id, 0);
        while let Some(record) = history.next_stored()? {
            stopwatch.note(&record);
            match record.event {
                Event::RoundEnded { round, end, code, detail } => {
                    let detail = code.map_or(detail.clone(), |code| format!("{code}: {detail}"));
                    rounds.push(Round { round, end, detail: clip(&detail, 2000).into() })
                }
                Event::Restarted => restarts += 1,
                _ => {}
            }
        }
        let receipt = task.receipt().cloned();
        let until = receipt.as_ref().map(|receipt| receipt.workspace.as_str());
        let changes = task.baseline().map(|from| changes(&mut self.resources(id, &setup)?, from, until)).transpose();
        Ok(Report {
            objective: task.objective().to_string(),
            needs: phrases::needs(&status),
            time: stopwatch.stop(&status),
            changes_error: changes.as_ref().err().map(Error::to_string),
            changes: changes.unwrap_or_default(),
            task: status,
            receipt,
            rounds,
            restarts,
            recheck: None,
        })
    }

    /// The diff of the changes that the report lists, up to `bytes` of it. Blocks.
    pub fn diff(&self, id: &str, bytes: usize) -> Result<String> {
        let (task, setup) = self.load(id)?;
        let Some(from) = task.baseline() else { return Ok(String::new()) };
        let mut resources = self.resources(id, &setup)?;
        let to = match task.receipt() {
            Some(receipt) => receipt.workspace.clone(),
            None => resources.inspect(Some(from), &[], None)?.workspace,
        };
        let file = tempfile::NamedTempFile::new_in(&resources.folder).in_task(id)?;
        Ok(resources.diff(from, &to, file.path(), bytes)?.0)
    }

    /// Runs the receipt's commands again, confined as before, and compares the workspace with the receipt's.
    pub async fn recheck(&self, id: &str) -> Result<Recheck> {
        const TIMEOUT: Span = Span::minutes(120);
        let (task, setup) = self.load(id)?;
        let receipt = task.receipt().ok_or_else(|| Error::Usage(format!("task {id} has no receipt to recheck")))?;
        let mut resources = self.resources(id, &setup)?;
        let changed = changes(&mut resources, &receipt.workspace, None)?;
        let mut proofs = Vec::new();
        for proof in &receipt.proofs {
            let name = format!("recheck-{:x}", fastrand::u64(..));
            let ended = resources.run(name.clone(), proof.command.clone(), &None, Some(TIMEOUT), true);
            let (exit, output) = tokio::select! {
                ended = ended => ended,
                _ = tokio::signal::ctrl_c() => (Exit::Cancelled, String::new()),
            };
            resources.commands.end(&name).await;
            if exit == Exit::Cancelled {
                return Err(Error::Failed("the recheck was interrupted".into()));
            }
            proofs.push(Proof { exit, output, ..proof.clone() });
        }
        let holds = changed.is_empty() && proofs.iter().all(|proof| proof.exit == Exit::Code(0));
        Ok(Recheck { proofs, changed, holds })
    }
}
