//! When the files are saved. One checkpoint is taken at a time, and whoever needs another asks again after it.
//!
//! ```text
//! none ──an occasion──► being taken ──taken, failed or aborted──► none
//! ```
//!
//! | Occasion | What waits for it |
//! |---|---|
//! | A goal begins, or the first change is due | Every step that may change files |
//! | A command looks destructive, or is a service | That step |
//! | A round ends | The next round |
//! | A candidate has been judged, and the files go back to the best | The end of the round |
//! | The task comes to rest | The driver, before it leaves |
//!
//! The runtime takes more while models think. No rule depends on those.

use baton_transcript::{ToolCall, headline, parse_arguments};

use crate::destructive::looks_destructive;
use crate::state::{BlockCause, Hold, PendingCheckpoint, ProtectedAs, Saved, Step};
use crate::tools::{Shell, is_edit};
use crate::wording::why;
use crate::{
    Activity, Checkpoint, DialogId, EXTERNAL_TOOL_PREFIX, Effect, Event, JobKind, Occasion, Refusal, Task, Ticket,
    wording,
};

pub(crate) fn may_change_files(call: &ToolCall) -> bool {
    is_edit(call) || call.name == "shell" || call.name.starts_with(EXTERNAL_TOOL_PREFIX)
}

impl Task {
    pub(crate) fn take_checkpoint(&mut self, occasion: Occasion, step: Option<Ticket>) {
        let is_stopped = self.head.hold == Some(Hold::Stopped) && occasion != Occasion::Stop;
        let has_no_files = self.lacks_own_checkout() || self.blocks.has(&BlockCause::Workspace);
        if self.head.checkpoint.is_some() || is_stopped || has_no_files {
            return;
        }
        let attempt = self.ticket();
        self.head.checkpoint = Some(PendingCheckpoint { attempt, occasion: occasion.clone(), step });
        self.emit(Effect::Checkpoint { attempt, occasion });
    }

    /// The checkpoint that the goal cannot go on without.
    pub(crate) fn checkpoint_owed_to_goal(&self) -> Option<Occasion> {
        let goal = self.goal.as_ref()?;
        if goal.baseline.is_none() {
            return Some(Occasion::Start);
        }
        (goal.protected == ProtectedAs::Now).then_some(Occasion::Accept)
    }

    /// Asks for the checkpoint that must come before a step. True if the step has to wait.
    pub(crate) fn checkpoint_before(&mut self, ticket: Ticket) -> bool {
        let step = &self.steps[&ticket];
        if !may_change_files(&step.call) {
            return false;
        }
        let start = (!self.head.has_start_checkpoint).then_some(Occasion::Start);
        match self.checkpoint_owed_to_goal().or(start).or_else(|| self.checkpoint_owed_to(step)) {
            Some(occasion @ Occasion::BeforeCommand { .. }) => self.take_checkpoint(occasion, Some(ticket)),
            Some(occasion) => self.take_checkpoint(occasion, None),
            None => return false,
        }
        true
    }

    /// A service's tree tells a verification whether the service is older than the files.
    fn checkpoint_owed_to(&self, step: &Step) -> Option<Occasion> {
        if step.call.name != "shell" || step.saved != Saved::NotYet || self.folder_of(&step.dialog).is_some() {
            return None;
        }
        let Shell { command, service, .. } = parse_arguments("shell", &step.call.arguments).ok()?;
        let is_due = (service == Some(true) && self.goal.is_some()) || looks_destructive(&command);
        is_due.then(|| Occasion::BeforeCommand { command: headline(&command) })
    }

    pub(crate) fn note_files_may_have_changed(&mut self) {
        if !self.head.has_unsaved_files && !self.is_achieved() {
            self.head.has_unsaved_files = true;
        }
    }

    /// This marks where the task left the files, so that what a person does afterwards is not taken for its work.
    pub(crate) fn checkpoint_at_rest(&mut self) {
        let may_act = self.driven || self.head.hold == Some(Hold::Stopped);
        if may_act && self.head.has_unsaved_files && self.running.is_empty() && self.rest().is_some() {
            self.take_checkpoint(Occasion::Stop, None);
        }
    }

    pub(crate) fn abort_checkpoint(&mut self) {
        if let Some(PendingCheckpoint { attempt, .. }) = self.head.checkpoint.take() {
            self.emit(Effect::Abort { attempt });
        }
    }

    pub(crate) fn checkpointed(&mut self, attempt: Ticket, result: Result<Checkpoint, String>) {
        if self.head.checkpoint.as_ref().is_none_or(|pending| pending.attempt != attempt) {
            return;
        }
        let Some(PendingCheckpoint { occasion, step, .. }) = self.head.checkpoint.take() else { return };
        self.touch_running();
        let is_for_goal = self.goal.is_some() && !matches!(occasion, Occasion::BeforeCommand { .. } | Occasion::Stop);
        let taken = match result {
            Ok(Checkpoint { name, tree, not_kept, moved }) => {
                self.announce(Event::Checkpointed { name, not_kept });
                Some((tree, moved))
            }
            Err(error) if is_for_goal => return self.block_on_workspace(&error),
            // The command may be the very one that frees a full disk.
            Err(error) => {
                self.announce(Event::CheckpointFailed { error });
                None
            }
        };
        self.head.has_start_checkpoint |= occasion == Occasion::Start;
        match (occasion, taken) {
            (Occasion::BeforeCommand { .. }, taken) => {
                if let Some(step) = step.and_then(|step| self.steps.get_mut(&step)) {
                    step.saved = taken.map_or(Saved::Failed, |(tree, _)| Saved::As(tree));
                }
            }
            (Occasion::Stop, _) => self.head.has_unsaved_files = false,
            (occasion, Some((tree, moved))) if is_for_goal => self.goal_checkpointed(&occasion, tree, &moved),
            _ => {}
        }
    }

    pub(crate) fn block_on_workspace(&mut self, error: &str) {
        self.block(BlockCause::Workspace, wording::no_snapshot(error));
    }

    /// Whether a person may put files back now.
    pub fn check_restore(&self) -> Result<(), Refusal> {
        let has_commands = self.jobs.iter().any(|(_, job)| job.kind != JobKind::Service);
        if has_commands || (self.driven && (self.is_busy() || self.activity() == Activity::Working)) {
            return Err(Refusal("agents are at work on these files; `baton stop` the task first".into()));
        }
        Ok(())
    }

    /// A restore wakes nobody. Main hears of it when it next runs.
    pub(crate) fn restored(&mut self, checkpoint: String, paths: Vec<String>) {
        self.void_verification(why::FILES_RESTORED);
        self.note(&DialogId::main(), wording::restored(&checkpoint, &paths));
        self.announce(Event::Restored { checkpoint, paths });
    }
}
