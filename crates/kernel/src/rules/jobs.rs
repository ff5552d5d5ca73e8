//! Commands.
//!
//! ```text
//! foreground ──slow──► background ──► ended: its owner is told
//! service, check ─────────┴──cancelled──► dying ──its processes are gone──► gone
//! ```

use baton_transcript::Digest;

use super::steps::{Acted, Done};
use crate::sizes::{COMMAND_BYTES, span, usable};
use crate::state::{Alarm, Dying, Job, Saved, ServiceFacts, Trigger, Waiting};
use crate::tools::Shell;
use crate::wording::why;
use crate::{Author, Cause, DialogId, Effect, Event, Exit, Folder, JobId, JobKind, Role, Span, Task, Ticket, wording};

pub(crate) const DEFAULT_TIMEOUT: Span = Span::minutes(120);

pub(crate) struct NewJob {
    pub kind: JobKind,
    pub command: String,
    pub author: Author,
    pub folder: Folder,
    pub timeout: Option<Span>,
}

impl NewJob {
    /// An agent's command in the workspace, with no timeout.
    pub fn new(kind: JobKind, command: String) -> Self {
        Self { kind, command, author: Author::Agent, folder: None, timeout: None }
    }
}

impl Task {
    pub(crate) fn shell(&mut self, id: &DialogId, step: Ticket, shell: Shell) -> Acted {
        let Shell { command, background, service, restart, timeout_s } = shell;
        usable("`command`", &command, COMMAND_BYTES)?;
        let timeout = timeout_s.map(|seconds| span("timeout_s", seconds)).transpose()?;
        let folder = self.folder_of(id);
        if self.dialogs[id].role == Role::Reviewer && folder.is_none() {
            return Err(self.why_no_scratch().into());
        }
        if service == Some(true) {
            self.forget_displaced_service(&command);
            let handle = self.start_job(id, NewJob { folder, timeout, ..NewJob::new(JobKind::Service, command) });
            let tree = if let Saved::As(tree) = &self.steps[&step].saved { Some(tree.clone()) } else { None };
            self.jobs[&handle].service = ServiceFacts { tree, is_ageless: restart == Some(false), ports: Vec::new() };
            return Ok(Done::Result(wording::service_started(handle)));
        }
        let kind = if background == Some(true) { JobKind::Background } else { JobKind::Foreground };
        let timeout = timeout.or(Some(DEFAULT_TIMEOUT));
        let handle = self.start_job(id, NewJob { folder, timeout, ..NewJob::new(kind, command) });
        if kind == JobKind::Foreground {
            return Ok(Done::Waiting(Waiting::Command(handle)));
        }
        self.note_action(id);
        Ok(Done::HandedOff(wording::job_started(handle)))
    }

    pub(crate) fn start_job(
        &mut self,
        owner: &DialogId,
        NewJob { kind, command, author, folder, timeout }: NewJob,
    ) -> JobId {
        self.head.last.job += 1;
        let handle = JobId(self.head.last.job);
        let work = self.work(owner, &command);
        let is_measure = author == Author::Measure;
        self.record(owner, Event::JobStarted { handle, kind, command: command.clone(), is_measure });
        let job = Job {
            work,
            kind,
            command,
            author,
            folder,
            timeout,
            may_start: true,
            silence: None,
            check_in_due: false,
            read_bytes: 0,
            service: ServiceFacts::default(),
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

    pub(crate) fn run_command(&mut self, handle: JobId) {
        let job = &self.jobs[&handle];
        self.emit(Effect::RunCommand {
            job: handle,
            command: job.command.clone(),
            author: job.author,
            folder: job.folder.clone(),
            timeout: job.timeout,
            may_start: job.may_start,
        });
    }

    pub(crate) fn move_to_background(&mut self, handle: JobId) {
        let job = &mut self.jobs[&handle];
        job.kind = JobKind::Background;
        let owner = job.work.owner.clone();
        self.record(&owner, Event::JobBackgrounded { handle });
        self.start_watching(handle);
        self.note_action(&owner);
        self.acting_mut(&owner).skip = Some(why::still_running(handle));
        let text = wording::became_job(handle, self.settings.limits.foreground);
        self.finish_act(&owner, Ok(Done::HandedOff(text)));
    }

    pub(crate) fn job_ended(&mut self, handle: JobId, exit: Exit, output: &Digest) {
        let Some(job) = self.remove_job(handle, exit.clone()) else { return };
        match job.kind {
            JobKind::Check => self.check_ended(handle, job, exit, output),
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

    /// Nothing may run in a checkout that is about to go.
    pub(crate) fn cancel_jobs_in(&mut self, checkout: &str) {
        for job in self.jobs.keys() {
            if self.jobs.get(&job).is_some_and(|job| job.folder.as_deref() == Some(checkout)) {
                self.cancel_job(job, None);
            }
        }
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
            (JobKind::Check, _) => self.set_running_check(None),
            (_, Some(why)) => self.report_job(
                handle,
                job,
                &wording::job_cancelled(why),
                &Digest { text: String::new(), is_whole: true },
            ),
            (_, None) => {}
        }
    }

    fn remove_job(&mut self, handle: JobId, exit: Exit) -> Option<Job> {
        let job = self.jobs.remove(&handle)?;
        self.alarms.remove(&Alarm::Foreground(handle));
        self.stop_watching(&job.work.owner, handle);
        let is_measure = job.author == Author::Measure;
        self.record(&job.work.owner, Event::JobEnded { handle, kind: job.kind, exit, is_measure });
        self.touch(&job.work.owner);
        self.note_files_may_have_changed();
        Some(job)
    }

    fn report_job(&mut self, handle: JobId, job: Job, ending: &str, output: &Digest) {
        let dialog = job.work.owner.clone();
        let result = wording::command_result(handle, ending, output, self.has_tool(&dialog, "output"));
        if job.kind == JobKind::Foreground {
            return self.finish_act(&dialog, Ok(Done::Result(result)));
        }
        self.note_result(&dialog, &job.command, &result);
        let pieces = vec![wording::job_ended(handle, &job.work, result, self.now)];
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
        let may_have_commands = self.head.last.job > 0 || self.may_be_setting_up();
        // If a dead driver began this, it is going nowhere.
        if may_have_commands && !(self.head.ending_commands && self.driven) {
            self.head.ending_commands = true;
            self.emit(Effect::EndAllCommands);
        }
    }
}
