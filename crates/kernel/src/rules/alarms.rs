//! Deadlines. Each is a stored alarm, which rings once.
//!
//! ```text
//! set ──its time comes──► rung, and gone
//!  └──what it was for has ended──► gone
//! ```

use crate::state::Alarm;
use crate::{Effect, Span, Task, Time};

impl Task {
    /// When the task needs an `Input::Tick`.
    pub fn deadline(&self) -> Option<Time> {
        self.alarms.first().map(|(_, due)| *due)
    }

    pub(crate) fn ring_alarms(&mut self) {
        while let Some((alarm, _)) = self.alarms.first().filter(|(_, due)| **due <= self.now) {
            let alarm = alarm.clone();
            self.alarms.remove(&alarm);
            match alarm {
                Alarm::Timer(id) => self.timer_fired(id),
                Alarm::Question(id) => self.use_default_answer(id),
                Alarm::Foreground(id) => self.move_to_background(id),
                Alarm::Silence(job) => self.emit(Effect::Probe { job }),
                Alarm::CheckIn(id) => self.check_in(id),
                Alarm::Retry(id) => self.touch(&id),
                Alarm::Outage(id) => self.show_outage(&id),
                Alarm::KeepWarm(id) => self.refresh_cache(&id),
                // What is due now is read off the state.
                Alarm::Notification(_) | Alarm::TimeLimit => {}
            }
        }
    }

    /// A clock that is set back must not stretch a wait.
    pub(crate) fn set_deadlines_back(&mut self, by: Span) {
        let earlier = |time: Time| Time(time.0.saturating_sub(by.0));
        for alarm in self.alarms.keys() {
            let due = self.alarms[&alarm];
            self.alarms.insert(alarm, earlier(due));
        }
        for until in self.head.cool_downs.values_mut() {
            *until = earlier(*until);
        }
        for job in self.jobs.keys() {
            let since = &mut self.jobs[&job].work.since;
            *since = earlier(*since);
        }
        for id in self.dialogs.keys() {
            let dialog = &mut self.dialogs[&id];
            dialog.cache.used = earlier(dialog.cache.used);
            if let Some(retry) = &mut dialog.retry {
                retry.since = earlier(retry.since);
            }
        }
        self.head.created = earlier(self.head.created);
        self.head.updated = self.head.updated.min(self.now);
    }
}
