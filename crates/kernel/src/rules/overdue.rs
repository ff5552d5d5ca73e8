//! Jobs that go silent or run long. Output is looked at only when a deadline comes.
//!
//! ```text
//! watched ──nothing for `limits.wait`──► silent, owner woken ──its turn ends──► blocked
//!    ▲──────────────────────── it prints ────────┴─────────────────────────────────┘
//! ```

use crate::state::{Alarm, BlockCause, Silence};
use crate::{Cause, DialogId, Effect, JobActivity, JobId, JobKind, Task, wording};

impl Task {
    pub(crate) fn start_watching(&mut self, handle: JobId) {
        let (job, limits) = (&self.jobs[&handle], &self.settings.limits);
        self.alarms.insert(Alarm::Silence(handle), job.work.since + limits.wait);
        if job.kind == JobKind::Background {
            self.alarms.insert(Alarm::CheckIn(handle), job.work.since + limits.check_in);
        }
    }

    pub(crate) fn stop_watching(&mut self, owner: &DialogId, handle: JobId) {
        self.alarms.remove(&Alarm::Silence(handle));
        self.alarms.remove(&Alarm::CheckIn(handle));
        self.triggers.take_where(owner, |trigger| trigger.cause == Cause::LongRunning { handle });
        self.forget_silence(owner, handle);
    }

    fn forget_silence(&mut self, owner: &DialogId, handle: JobId) {
        self.triggers.take_where(owner, |trigger| trigger.cause == Cause::Overdue { handle });
        self.unblock(&BlockCause::Silence(handle));
        self.touch(owner);
    }

    pub(crate) fn probed(&mut self, handle: JobId, activity: JobActivity) {
        let Some(job) = self.jobs.get_mut(&handle).filter(|job| job.silence.is_none()) else { return };
        let since = activity.printed_at.unwrap_or_default().max(job.work.since).min(self.now);
        let due = since + self.settings.limits.wait;
        if due > self.now {
            if activity.bytes > 0 && std::mem::take(&mut job.check_in_due) {
                let (owner, text) = (job.work.owner.clone(), wording::long_running(handle, &job.work, self.now));
                self.excuse_next_generation(&owner);
                self.trigger(&owner, Cause::LongRunning { handle }, [text]);
            }
            return self.alarms.insert(Alarm::Silence(handle), due);
        }
        job.silence = Some(Silence { since, bytes: activity.bytes, owner_told: false });
        let (kind, work) = (job.kind, job.work.clone());
        self.alarms.remove(&Alarm::Silence(handle));
        self.emit(Effect::Watch { job: handle, bytes: activity.bytes });
        if kind == JobKind::Check {
            self.block_on_silence(handle);
        } else {
            let text = wording::overdue(handle, &work, since, activity.cpu, self.now);
            self.excuse_next_generation(&work.owner);
            self.trigger(&work.owner, Cause::Overdue { handle }, [text]);
        }
    }

    pub(crate) fn printed(&mut self, handle: JobId) {
        let Some(job) = self.jobs.get_mut(&handle) else { return };
        job.silence = None;
        let owner = job.work.owner.clone();
        self.forget_silence(&owner, handle);
        self.alarms.insert(Alarm::Silence(handle), self.now + self.settings.limits.wait);
    }

    pub(crate) fn note_owner_told(&mut self, handle: JobId) {
        if let Some(silence) = &mut self.jobs[&handle].silence {
            silence.owner_told = true;
        }
    }

    /// The owner has had its turn to deal with these jobs.
    pub(crate) fn block_on_silent_jobs(&mut self, owner: &DialogId) {
        for handle in self.jobs.keys_where(owner, |job| job.silence.is_some_and(|silence| silence.owner_told)) {
            self.block_on_silence(handle);
        }
    }

    fn block_on_silence(&mut self, handle: JobId) {
        let job = &self.jobs[&handle];
        let Some(silence) = job.silence else { return };
        let message = wording::job_is_silent(handle, &job.work.label, self.now - silence.since);
        self.block(BlockCause::Silence(handle), message);
    }

    /// After `resume` has lifted its block, a job that stays silent must be noticed again.
    pub(crate) fn watch_silent_jobs_again(&mut self) {
        for handle in self.jobs.keys() {
            if self.jobs[&handle].silence.is_some() {
                self.printed(handle);
            }
        }
    }

    pub(crate) fn check_in(&mut self, job: JobId) {
        self.jobs[&job].check_in_due = true;
        self.emit(Effect::Probe { job });
    }
}
