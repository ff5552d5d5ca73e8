//! A restart is one more input: every effect that the state still waits on is asked for again.
//!
//! ```text
//! undriven ──`Drive`──► driven ──`Release`, or a crash──► undriven
//!    └──`Moved`: its agents will be told, and its verification is void
//! ```
//!
//! A streaming answer is abandoned, a file tool is repeated, and a command is picked up where it is.

use crate::state::{Alarm, Generation, Waiting};
use crate::wording::why;
use crate::{
    Attempt, Cause, DialogId, Effect, Event, JobId, JobKind, Role, Span, Surroundings, Task, TaskCopy, wording,
};

impl Task {
    pub(crate) fn recover(&mut self, boot: String, surroundings: Surroundings) {
        self.driven = true;
        self.head.turns.clear();
        if self.now < self.head.updated {
            self.set_deadlines_back(self.head.updated - self.now);
        }
        if *self.surroundings != surroundings {
            *self.surroundings = surroundings;
        }
        if std::mem::replace(&mut self.head.has_driver, true) {
            self.announce(Event::Restarted);
        }
        // A reboot may have wiped the mark of a command's start.
        if std::mem::replace(&mut self.head.boot, boot) != self.head.boot {
            for job in self.jobs.keys() {
                self.jobs[&job].may_start = false;
            }
        }
        for id in self.dialogs.keys() {
            self.recover_generation(&id);
            self.request_checkout_work(&id);
        }
        for job in self.jobs.keys() {
            self.recover_job(job);
        }
        for job in self.dying.keys() {
            self.emit(Effect::EndCommand { job });
        }
        if self.head.ending_commands {
            self.emit(Effect::EndAllCommands);
        }
        self.abort_checkpoint();
        self.abort_verifications_effect();
        self.request_scratch();
        self.recover_branch();
        self.retry_notifications();
        self.touch_all();
    }

    /// A move wakes nobody. Each agent hears of it when it next runs.
    pub(crate) fn moved(&mut self, copy: TaskCopy) {
        // What it has seen so far, it has seen of other files.
        self.void_verification(why::MOVED);
        for id in self.dialogs.keys() {
            // Every file has just been written, and none of that is a change that the dialog has missed.
            self.dialogs[&id].opened = self.now;
            if matches!(self.dialogs[&id].role, Role::Main | Role::Callee) {
                self.note(&id, wording::task_moved());
                if copy == TaskCopy::Behind {
                    self.note(&id, wording::steps_lost());
                }
            }
        }
    }

    fn recover_generation(&mut self, id: &DialogId) {
        let waiting = match &self.dialogs[id].generation {
            None => return,
            Some(Generation::Acting(acting)) => acting.waiting,
            Some(Generation::Streaming { .. }) => {
                self.abandon_generation(id, wording::CUT_BY_RESTART, None);
                return self.trigger(id, Cause::Resume, []);
            }
        };
        match (waiting, self.first_step(id)) {
            _ if self.awaits_external_tool(id) => self.finish_act(id, Err(wording::MAY_HAVE_RUN.into())),
            (Some(Waiting::Tool), Some((step, _))) => self.run_tool(id, step, Attempt::Repeated),
            (Some(Waiting::Output), _) => self.acting_mut(id).waiting = None,
            (Some(Waiting::Tool | Waiting::Command(_)) | None, _) => {}
        }
    }

    fn recover_job(&mut self, handle: JobId) {
        self.run_command(handle);
        let job = &self.jobs[&handle];
        let is_watched = matches!(job.kind, JobKind::Background | JobKind::Check);
        // A command that ended while nobody drove the task gets a moment to say so before a deadline rings.
        let soonest = self.now + Span::seconds(1);
        if let Some(silence) = job.silence {
            self.emit(Effect::Watch { job: handle, bytes: silence.bytes });
        } else if is_watched && !self.alarms.has(&Alarm::Silence(handle)) {
            self.alarms.insert(Alarm::Silence(handle), soonest);
        }
        for alarm in [Alarm::Foreground(handle), Alarm::Silence(handle), Alarm::CheckIn(handle)] {
            if self.alarms.get(&alarm).is_some_and(|due| *due < soonest) {
                self.alarms.insert(alarm, soonest);
            }
        }
    }
}
