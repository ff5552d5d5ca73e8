//! Commands and timers.

use baton_transcript::parse_arguments;

use super::steps::{Acted, Done, usable};
use crate::state::{Alarm, Dying, Job, Timer, Trigger, Waiting};
use crate::tools::{Output, Shell, Sleep};
use crate::{Cause, DialogId, Effect, Event, Exit, Handle, JobId, JobKind, Page, Span, Task, Ticket, TimerId, wording};

pub(crate) const DEFAULT_TIMEOUT: Span = Span::minutes(120);
/// Linux takes no single argument past 128 KiB.
pub(crate) const COMMAND_BYTES: usize = 120_000;
const LONGEST_WAIT_S: f64 = 30.0 * 24.0 * 3600.0;

fn span(argument: &str, seconds: f64) -> Result<Span, String> {
    if seconds > 0.0 && seconds <= LONGEST_WAIT_S {
        return Ok(Span((seconds * 1000.0).ceil() as u64));
    }
    Err(format!("`{argument}` must be above 0 and at most {LONGEST_WAIT_S}."))
}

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
        let text = wording::job_ended(handle, &job.work, ending, output, self.now);
        let cause =
            if job.kind == JobKind::Service { Cause::ServiceEnded { handle } } else { Cause::JobSettled { handle } };
        self.add_trigger(Trigger { dialog, cause, text, work: Some(job.work) });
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
        // A sweep that a dead driver began is going nowhere.
        if self.head.last.job > 0 && !(self.head.sweeping && self.driven) {
            self.head.sweeping = true;
            self.emit(Effect::EndAllCommands);
        }
    }

    pub(crate) fn output(&mut self, step: Ticket, Output { handle, offset }: Output) -> Acted {
        let read_so_far = match handle {
            Handle::Job(job) if (1..=self.head.last.job).contains(&job.0) => {
                self.jobs.get(&job).map(|job| job.read_bytes)
            }
            Handle::Call(call) if self.calls.has(&call) || self.settled.has(&call) => {
                return Ok(Done::HandedOff(format!(
                    "{handle} is in flight. Its caller will be woken with the result."
                )));
            }
            Handle::Call(call) if (1..=self.head.last.call).contains(&call.0) => None,
            _ => return Err(format!("{handle} is not a job or call of this task.")),
        };
        self.emit(Effect::ReadOutput { step, handle, offset: offset.or(read_so_far).unwrap_or(0) });
        Ok(Done::Waiting(Waiting::Output))
    }

    pub(crate) fn output_read(&mut self, step: Ticket, page: Result<Page, String>) {
        let Some(id) = self.waiter(step, Waiting::Output) else { return };
        let arguments = parse_arguments::<Output>("output", &self.steps[&step].call.arguments);
        let acted = arguments.and_then(|Output { handle, .. }| Ok(self.show_page(&id, handle, page?)));
        self.finish_act(&id, acted);
    }

    fn show_page(&mut self, id: &DialogId, handle: Handle, page: Page) -> Done {
        let running = match handle {
            Handle::Job(job) => self.jobs.get_mut(&job),
            Handle::Call(_) | Handle::Timer(_) => None,
        };
        let is_running = running.is_some();
        if let Some(job) = running.filter(|job| job.work.owner == *id) {
            job.read_bytes = job.read_bytes.max(page.next);
            if page.text.is_empty() && job.kind == JobKind::Background {
                return Done::HandedOff(format!("{handle} has printed nothing new. You will be woken when it ends."));
            }
        }
        Done::Result(wording::page(handle, &page, is_running))
    }

    pub(crate) fn sleep(&mut self, id: &DialogId, Sleep { seconds, reason }: Sleep) -> Acted {
        let length = span("seconds", seconds)?;
        self.head.last.timer += 1;
        let (handle, until) = (TimerId(self.head.last.timer), self.now + length);
        let work = self.work(id, &reason.unwrap_or_else(|| format!("sleep for {length}")));
        self.record(id, Event::TimerSet { handle, until, reason: work.label.clone() });
        self.timers.insert(handle, Timer { work });
        self.alarms.insert(Alarm::Timer(handle), until);
        self.note_action(id);
        Ok(Done::HandedOff(format!("Set {handle}. You will be woken in {length}.")))
    }

    pub(crate) fn timer_fired(&mut self, handle: TimerId) {
        self.end_timer(handle, false, Some("has fired"));
    }

    pub(crate) fn cancel_timer(&mut self, handle: TimerId, why: Option<&str>) {
        self.end_timer(handle, true, why.map(|why| format!("ended early, because {why}")).as_deref());
    }

    fn end_timer(&mut self, handle: TimerId, cancelled: bool, news: Option<&str>) {
        let Some(Timer { work }) = self.timers.remove(&handle) else { return };
        let dialog = work.owner.clone();
        self.alarms.remove(&Alarm::Timer(handle));
        self.record(&dialog, Event::TimerEnded { handle, cancelled });
        if let Some(news) = news {
            let text = wording::notice(&format!("{handle} ({}) {news}.", work.label));
            self.add_trigger(Trigger { dialog, cause: Cause::Timer { handle }, text, work: Some(work) });
        }
    }
}
