//! Commands.
//!
//! ```text
//! foreground ──slow──► background ──► ended: its owner is told
//! service, check ─────────┴──cancelled──► dying ──its processes are gone──► gone
//! ```

use super::limits::{COMMAND_BYTES, span, usable};
use super::steps::{Acted, Done};
use crate::state::{Alarm, Dying, Job, Trigger, Waiting};
use crate::tools::Shell;
use crate::{Cause, DialogId, Effect, Event, Exit, JobId, JobKind, Span, Task, wording};

pub(crate) const DEFAULT_TIMEOUT: Span = Span::minutes(120);

impl Task {
    pub(crate) fn shell(&mut self, id: &DialogId, Shell { command, background, service, timeout_s }: Shell) -> Acted {
        usable("`command`", &command, COMMAND_BYTES)?;
        let timeout = timeout_s.map(|seconds| span("timeout_s", seconds)).transpose()?;
        if service == Some(true) {
            let handle = self.start_job(id, JobKind::Service, command, timeout);
            return Ok(Done::Result(format!("Started the service {handle}. You will be told if it ends.")));
        }
        let timeout = timeout.or(Some(DEFAULT_TIMEOUT));
        if background == Some(true) {
            let handle = self.start_job(id, JobKind::Background, command, timeout);
            self.note_action(id);
            return Ok(Done::HandedOff(format!("Started {handle}. You will be woken when it ends.")));
        }
        Ok(Done::Waiting(Waiting::Command(self.start_job(id, JobKind::Foreground, command, timeout))))
    }

    pub(crate) fn start_job(
        &mut self,
        owner: &DialogId,
        kind: JobKind,
        command: String,
        timeout: Option<Span>,
    ) -> JobId {
        self.head.last.job += 1;
        let handle = JobId(self.head.last.job);
        let (work, folder) = (self.work(owner, &command), self.folder_of(owner));
        self.record(owner, Event::JobStarted { handle, kind, command: command.clone() });
        let job = Job {
            work,
            kind,
            command,
            folder,
            timeout,
            may_start: true,
            silence: None,
            check_in_due: false,
            read_bytes: 0,
        };
        self.jobs.insert(handle, job);
        match kind {
            JobKind::Foreground => {
                self.alarms.insert(Alarm::Foreground(handle), self.now + self.settings.limits.foreground)
            }
            JobKind::Background | JobKind::Check => self.start_watching(handle),
            JobKind::Service => {}
        }
        self.run_command(handle);
        handle
    }

    pub(crate) fn run_command(&mut self, job: JobId) {
        let Job { command, folder, timeout, may_start, .. } = &self.jobs[&job];
        let (command, folder, timeout, may_start) = (command.clone(), folder.clone(), *timeout, *may_start);
        self.emit(Effect::RunCommand { job, command, folder, timeout, may_start });
    }

    pub(crate) fn move_to_background(&mut self, handle: JobId) {
        let job = &mut self.jobs[&handle];
        job.kind = JobKind::Background;
        let owner = job.work.owner.clone();
        self.record(&owner, Event::JobBackgrounded { handle });
        self.start_watching(handle);
        self.note_action(&owner);
        self.acting_mut(&owner).skip = Some(format!("{handle} before it had not finished"));
        let limit = self.settings.limits.foreground;
        let text = format!("Still running after {limit}, so it goes on as {handle}. You will be woken when it ends.");
        self.finish_act(&owner, Ok(Done::HandedOff(text)));
    }

    pub(crate) fn job_ended(&mut self, handle: JobId, exit: Exit, output: &str) {
        let Some(job) = self.remove_job(handle, exit.clone()) else { return };
        match job.kind {
            JobKind::Check => self.check_ended(job.command, exit, output),
            _ => self.report_job(handle, job, &exit.to_string(), output),
        }
    }

    /// Ends a command's processes. With a reason, its owner is told.
    pub(crate) fn cancel_job(&mut self, handle: JobId, why: Option<&str>) {
        let Some(owner) = self.jobs.get(&handle).map(|job| job.work.owner.clone()) else { return };
        self.dying.insert(handle, Dying { owner });
        self.emit(Effect::EndCommand { job: handle });
        self.disown_job(handle, why);
    }

    pub(crate) fn command_gone(&mut self, handle: JobId) {
        let Some(Dying { owner }) = self.dying.remove(&handle) else { return };
        self.touch(&owner);
        if self.dying.is_empty() {
            self.touch_moving_checkouts();
        }
    }

    /// Settles a job as cancelled and leaves its processes alone.
    pub(crate) fn disown_job(&mut self, handle: JobId, why: Option<&str>) {
        let Some(job) = self.remove_job(handle, Exit::Cancelled) else { return };
        match (job.kind, why) {
            (JobKind::Check, _) => self.check_cancelled(),
            (_, Some(why)) => self.report_job(handle, job, &format!("cancelled before it finished, because {why}"), ""),
            (_, None) => {}
        }
    }

    fn remove_job(&mut self, handle: JobId, exit: Exit) -> Option<Job> {
        let job = self.jobs.remove(&handle)?;
        self.alarms.remove(&Alarm::Foreground(handle));
        self.stop_watching(&job.work.owner, handle);
        self.record(&job.work.owner, Event::JobEnded { handle, kind: job.kind, exit });
        self.touch(&job.work.owner);
        Some(job)
    }

    fn report_job(&mut self, handle: JobId, job: Job, ending: &str, output: &str) {
        let dialog = job.work.owner.clone();
        if job.kind == JobKind::Foreground {
            return self.finish_act(&dialog, Ok(Done::Result(wording::command_result(handle, ending, output))));
        }
        let pieces = vec![wording::job_ended(handle, &job.work, ending, output, self.now)];
        let cause =
            if job.kind == JobKind::Service { Cause::ServiceEnded { handle } } else { Cause::JobSettled { handle } };
        self.add_trigger(Trigger { dialog, cause, pieces, work: Some(job.work) });
    }

    /// A dialog that has finished can no longer be told that a service died.
    pub(crate) fn hand_services_to_main(&mut self, id: &DialogId) {
        for (handle, mut job) in self.jobs.take_where(id, |job| job.kind == JobKind::Service) {
            job.work.owner = DialogId::main();
            self.jobs.insert(handle, job);
        }
        for (_, trigger) in self.triggers.take_where(id, |trigger| matches!(trigger.cause, Cause::ServiceEnded { .. }))
        {
            self.add_trigger(Trigger { dialog: DialogId::main(), ..trigger });
        }
    }

    /// Ends every command, and what finished ones have left running.
    pub(crate) fn end_all_commands(&mut self, why: Option<&str>) {
        for job in self.jobs.keys() {
            self.cancel_job(job, why);
        }
        // If a dead driver began this, it is going nowhere.
        if self.head.last.job > 0 && !(self.head.ending_commands && self.driven) {
            self.head.ending_commands = true;
            self.emit(Effect::EndAllCommands);
        }
    }
}
