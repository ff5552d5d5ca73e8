//! Taking checkpoints: those that the kernel asks for, and more in the background while models think.

use std::time::Duration;

use baton_kernel::{Checkpoint, Input, Occasion, Task, TaskState, Ticket};
use baton_sandbox::Policy;
use baton_workspace::{Cancel, Keep, NewCheckpoint, Snapshots};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::blocking;
use crate::Driver;
use crate::driver::resources::Resources;

/// A person who stops a task must not wait for a long snapshot.
const STOP_PATIENCE: Duration = Duration::from_secs(3);
/// An answer that comes sooner than this leaves no time to save anything.
const LEAST_THINKING: Duration = Duration::from_millis(200);
/// Background checkpoints take at most a twentieth of the time.
const REST_FACTOR: u32 = 19;
const CANDIDATE: &str = "candidate-";

/// Blocks.
pub fn take(snapshots: &Snapshots, policy: &Policy, occasion: &Occasion) -> baton_workspace::Result<Checkpoint> {
    let (label, reason, keep) = match occasion {
        Occasion::Start => return take_start(snapshots, policy),
        Occasion::FirstBest => return take_best(snapshots, policy, &snapshots.take(policy)?),
        Occasion::Best { tree } => return take_best(snapshots, policy, tree),
        Occasion::Candidate { round } => {
            (format!("{CANDIDATE}{round}"), format!("main submitted it in round {round}"), Keep::WhileRecent)
        }
        Occasion::Accept => ("accepted".into(), "the protected files were accepted".into(), Keep::Always),
        Occasion::BeforeCommand { command } => {
            let taken = snapshots.checkpoint_before_command(policy, &format!("before: {command}"))?;
            return Ok(Checkpoint { name: taken.name, tree: taken.tree, ..Checkpoint::default() });
        }
        Occasion::Claim => ("claim".into(), "main claimed the goal".into(), Keep::WhileRecent),
        Occasion::RoundEnd { round } => (format!("round-{round}"), format!("round {round} ended"), Keep::WhileRecent),
        Occasion::Receipt { round } => (format!("round-{round}"), "the verification ended".into(), Keep::Always),
        Occasion::Stop => ("stop".into(), "the task came to rest".into(), Keep::WhileRecent),
    };
    let taken = snapshots.checkpoint(policy, &NewCheckpoint { label: &label, reason: &reason, keep })?;
    if *occasion == Occasion::Accept {
        snapshots.note_start(policy, &taken.tree)?;
    }
    if matches!(occasion, Occasion::Candidate { .. }) {
        snapshots.offer_as_patch(policy, &taken.tree, &label)?;
    }
    Ok(Checkpoint { name: taken.name, tree: taken.tree, ..Checkpoint::default() })
}

fn take_best(snapshots: &Snapshots, policy: &Policy, tree: &str) -> baton_workspace::Result<Checkpoint> {
    let best = snapshots.keep_as_best(policy, tree)?;
    snapshots.put_back(policy, tree)?;
    // Read off the candidate, since a crash may have come after the files went back.
    let candidate = snapshots.checkpoints()?.into_iter().rfind(|checkpoint| checkpoint.name.starts_with(CANDIDATE));
    let changes = candidate.map(|candidate| snapshots.changed_paths(policy, &candidate.tree, tree)).transpose()?;
    let moved = changes.into_iter().flatten().map(|(path, _)| path).collect();
    Ok(Checkpoint { name: best.name, tree: best.tree, not_kept: Vec::new(), moved })
}

fn take_start(snapshots: &Snapshots, policy: &Policy) -> baton_workspace::Result<Checkpoint> {
    let start = snapshots.start(policy, "before any change")?;
    snapshots.note_start(policy, &start.checkpoint.tree)?;
    let not_kept = start.not_kept.iter().map(ToString::to_string).collect();
    Ok(Checkpoint { name: start.checkpoint.name, tree: start.checkpoint.tree, not_kept, moved: Vec::new() })
}

impl Resources {
    /// `cancel` ends it early.
    pub fn checkpoint(
        &mut self,
        task: &Task,
        attempt: Ticket,
        occasion: Occasion,
        cancel: Cancel,
    ) -> impl Future<Output = Input> + use<> {
        let snapshots = self.snapshots.with_cancel(cancel.clone());
        let policy = self.policy(&None);
        let is_hurried = occasion == Occasion::Stop && task.status().state == TaskState::Stopped;
        async move {
            let mut taking = std::pin::pin!(blocking(move || take(&snapshots, &policy, &occasion)));
            let taken = tokio::select! {
                taken = &mut taking => taken,
                () = tokio::time::sleep(STOP_PATIENCE), if is_hurried => {
                    cancel.cancel();
                    taking.await
                }
            };
            Input::Checkpointed { attempt, result: taken.map_err(|error| error.to_string()) }
        }
    }

    /// A task of format 1 has trees but no checkpoints, and its trees must be pinned before any is thinned out. Blocks.
    pub fn name_old_trees(&mut self, task: &Task) -> baton_workspace::Result<()> {
        let Some(baseline) = task.baseline() else { return Ok(()) };
        if !self.config.is_format_1 || !self.snapshots.checkpoints()?.is_empty() {
            return Ok(());
        }
        let policy = self.policy(&None);
        self.snapshots.keep_tree(&policy, baseline, "start", "before any change")?;
        if let Some(receipt) = task.receipt() {
            let label = format!("round-{}", receipt.rounds);
            self.snapshots.keep_tree(&policy, &receipt.workspace, &label, "the verification ended")?;
        }
        Ok(())
    }
}

/// At most one checkpoint for each time that a model is asked.
pub struct Background {
    /// When the next is wanted.
    due: Option<Instant>,
    not_before: Instant,
    cancel: Cancel,
    /// Gives the time that it took.
    taking: JoinSet<Duration>,
}

impl Background {
    pub fn new() -> Self {
        Self { due: None, not_before: Instant::now(), cancel: Cancel::default(), taking: JoinSet::new() }
    }

    pub(super) fn note_thinking(&mut self) {
        self.due = Some(Instant::now() + LEAST_THINKING);
    }

    /// Resolves when the next one may begin.
    pub async fn is_due(&mut self) {
        if let Some(Ok(took)) = self.taking.join_next().await {
            self.not_before = Instant::now() + took * REST_FACTOR;
        }
        match self.due {
            Some(due) => tokio::time::sleep_until(due.max(self.not_before)).await,
            None => std::future::pending().await,
        }
    }

    /// Something that a step waits for needs the store.
    pub(super) fn give_way(&self) {
        self.cancel.cancel();
    }

    pub async fn finish(&mut self) {
        self.give_way();
        while self.taking.join_next().await.is_some() {}
    }
}

impl Driver {
    pub(super) fn checkpoint(&mut self, attempt: Ticket, occasion: Occasion) {
        let cancel = self.begin_snapshot(attempt);
        self.work.spawn(self.resources.checkpoint(&self.task, attempt, occasion, cancel));
    }

    pub(super) fn begin_snapshot(&mut self, attempt: Ticket) -> Cancel {
        self.background.give_way();
        self.open_snapshots.entry(attempt).or_default().clone()
    }

    pub(in crate::driver) fn checkpoint_in_background(&mut self) {
        self.background.due = None;
        self.background.cancel = Cancel::default();
        let snapshots = self.resources.snapshots.with_cancel(self.background.cancel.clone());
        let policy = self.resources.policy(&None);
        self.background.taking.spawn_blocking(move || {
            let began = Instant::now();
            let new = NewCheckpoint { label: "auto", reason: "a model was thinking", keep: Keep::WhileRecent };
            // A task that has only read has no start, and nothing to save.
            let has_begun = snapshots.checkpoints().is_ok_and(|taken| !taken.is_empty());
            if has_begun && let Err(error) = snapshots.checkpoint(&policy, &new) {
                tracing::debug!(%error, "no checkpoint was taken in the background");
            }
            began.elapsed()
        });
    }
}
