//! What must hold of every stored state. A task that breaks one of these is set aside, never repaired.

use crate::state::{Alarm, BlockCause, Dialog, Purpose, Stage, Waiting};
use crate::{CallId, Cause, DialogId, JobKind, Task};

macro_rules! require {
    ($holds:expr, $($diagnostic:tt)*) => {
        if !$holds {
            return Err(format!($($diagnostic)*));
        }
    };
}

impl Task {
    /// The error says which fact contradicts which. This looks at everything, so no step calls it.
    pub fn check_invariants(&self) -> Result<(), String> {
        require!(self.dialogs.has(&DialogId::main()), "the main dialog is missing");
        self.check_goal()?;
        self.check_owners()?;
        self.check_triggers()?;
        self.check_calls()?;
        self.check_commands()?;
        self.check_alarms()?;
        self.dialogs.iter().try_for_each(|(id, dialog)| self.check_dialog(id, dialog))
    }

    fn check_goal(&self) -> Result<(), String> {
        let Some(goal) = self.goal.as_ref() else { return Ok(()) };
        let needs_receipt = match &goal.stage {
            Stage::Achieved => true,
            Stage::Verifying(verification) => matches!(verification.purpose, Purpose::Recheck(_)),
            Stage::Working | Stage::Closing { .. } | Stage::Settling(_) => false,
        };
        require!(needs_receipt == goal.receipt.is_some(), "the goal's stage and its receipt disagree");
        Ok(())
    }

    fn check_owners(&self) -> Result<(), String> {
        let owners = (self.steps.iter().map(|(_, step)| ("a tool call", &step.dialog)))
            .chain(self.triggers.iter().map(|(_, trigger)| ("a trigger", &trigger.dialog)))
            .chain(self.unseen.iter().map(|(_, unseen)| ("an unseen input", &unseen.dialog)))
            .chain(self.notes.iter().map(|(_, note)| ("a note", &note.dialog)))
            .chain(self.calls.iter().flat_map(|(_, call)| [("a call", &call.work.owner), ("a call", &call.callee)]))
            .chain(self.settled.iter().map(|(_, settled)| ("a result", &settled.call.work.owner)))
            .chain(self.jobs.iter().map(|(_, job)| ("a job", &job.work.owner)))
            .chain(self.timers.iter().map(|(_, timer)| ("a timer", &timer.work.owner)))
            .chain(self.questions.iter().map(|(_, question)| ("a question", &question.dialog)))
            .chain(self.reviewer().map(|id| ("the verification", id)));
        for (what, id) in owners {
            require!(self.dialogs.has(id), "{what} names the missing dialog {id}");
        }
        Ok(())
    }

    fn is_callee_of(&self, id: &DialogId, handle: CallId) -> bool {
        self.calls.get(&handle).is_some_and(|call| call.callee == *id)
    }

    fn check_dialog(&self, id: &DialogId, dialog: &Dialog) -> Result<(), String> {
        require!(self.settings.agents.contains_key(&dialog.agent), "{id} has the unknown agent {}", dialog.agent);
        for handle in self.owed(id) {
            require!(self.is_callee_of(id, handle), "{id} owes a reply to {handle}, which is not open");
        }
        let waiting = self.acting(id).and_then(|acting| acting.waiting);
        require!(self.acting(id).is_some() == self.steps.has_any_of(id), "{id}'s generation and tool calls disagree");
        if let Some(Waiting::Command(job)) = waiting {
            require!(self.jobs.has(&job), "{id} waits for {job}, which is not running");
        }
        let is_between_generations = dialog.turn.is_some() && dialog.generation.is_none();
        require!(!is_between_generations || self.triggers.has_any_of(id), "{id} is in a turn that nothing carries on");
        Ok(())
    }

    fn check_triggers(&self) -> Result<(), String> {
        for (_, trigger) in self.triggers.iter() {
            let (id, cause) = (&trigger.dialog, trigger.cause);
            let is_founded = match cause {
                Cause::Assignment { handle } | Cause::Question { handle } => self.is_callee_of(id, handle),
                Cause::Batch { generation } => self.settled.of(id).any(|(_, settled)| settled.call.batch == generation),
                Cause::Overdue { handle } | Cause::LongRunning { handle } => self.jobs.has(&handle),
                Cause::Round | Cause::VerdictRequest => self.goal.is_some(),
                _ => true,
            };
            require!(is_founded, "{id} has a trigger for nothing: {cause}");
        }
        Ok(())
    }

    fn check_calls(&self) -> Result<(), String> {
        for (handle, call) in self.calls.iter() {
            let callee = &call.callee;
            let is_owed = self.owed(callee).contains(handle)
                || self.triggers.of(callee).any(|(_, trigger)| trigger.cause.owed() == Some(*handle));
            require!(is_owed || self.is_closing(*handle), "{handle} is open, but {callee} owes no reply to it");
        }
        for (handle, settled) in self.settled.iter() {
            let (caller, generation) = (&settled.call.work.owner, settled.call.batch);
            let will_arrive = self.triggers.of(caller).any(|(_, trigger)| trigger.cause == Cause::Batch { generation })
                || self.calls.of(caller).any(|(_, call)| call.batch == generation)
                || (self.dialogs[caller].number == generation && self.acting(caller).is_some());
            require!(will_arrive, "the result of {handle} would never reach {caller}");
        }
        Ok(())
    }

    fn check_commands(&self) -> Result<(), String> {
        let check = self.running_check();
        require!(check.is_none_or(|job| self.jobs.has(&job)), "the verification waits for a check that is not running");
        for (handle, job) in self.jobs.iter() {
            let is_awaited = match job.kind {
                JobKind::Foreground => {
                    self.acting(&job.work.owner).and_then(|acting| acting.waiting) == Some(Waiting::Command(*handle))
                }
                JobKind::Check => check == Some(*handle),
                JobKind::Background | JobKind::Service => true,
            };
            require!(is_awaited, "nothing waits for {handle}");
        }
        Ok(())
    }

    fn check_alarms(&self) -> Result<(), String> {
        for (alarm, _) in self.alarms.iter() {
            let is_founded = match alarm {
                Alarm::Timer(id) => self.timers.has(id),
                Alarm::Question(id) => self.questions.has(id),
                Alarm::Foreground(id) => self.jobs.get(id).is_some_and(|job| job.kind == JobKind::Foreground),
                Alarm::Silence(id) | Alarm::CheckIn(id) => self.jobs.has(id),
                Alarm::Retry(id) | Alarm::Outage(id) | Alarm::KeepWarm(id) => self.dialogs.has(id),
                Alarm::Notification(seq) => self.notifications.has(seq),
                Alarm::TimeLimit => true,
            };
            require!(is_founded, "the deadline {alarm:?} is for nothing");
        }
        for (id, _) in self.timers.iter() {
            require!(self.alarms.has(&Alarm::Timer(*id)), "{id} has no deadline");
        }
        for (cause, _) in self.blocks.iter() {
            let is_founded = match cause {
                BlockCause::Provider(id) | BlockCause::Outage(id) => self.dialogs.has(id),
                BlockCause::Silence(id) => self.jobs.has(id),
                BlockCause::StaleReceipt => self.is_achieved(),
                _ => true,
            };
            require!(is_founded, "the block {cause:?} is for nothing");
        }
        Ok(())
    }
}
