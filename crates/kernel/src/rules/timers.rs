//! Timers.
//!
//! ```text
//! set by `sleep` ──its alarm──► fired: its owner is woken
//!       └──cancelled──► gone: its owner is woken only if somebody else did it
//! ```

use super::steps::{Acted, Done};
use crate::sizes::span;
use crate::state::{Alarm, Timer, Trigger, Work};
use crate::tools::Sleep;
use crate::{Cause, DialogId, Event, Piece, Task, TimerId, wording};

impl Task {
    pub(crate) fn sleep(&mut self, id: &DialogId, Sleep { seconds, reason }: Sleep) -> Acted {
        let asked = span("seconds", seconds)?;
        let length = self.length_of_sleep(id, asked);
        self.head.last.timer += 1;
        let (handle, until) = (TimerId(self.head.last.timer), self.now + length);
        let work = self.work(id, &reason.unwrap_or_else(|| wording::timer_label(length)));
        self.record(id, Event::TimerSet { handle, until, reason: work.label.clone() });
        self.timers.insert(handle, Timer { work, length });
        self.alarms.insert(Alarm::Timer(handle), until);
        self.note_action(id);
        Ok(Done::HandedOff(wording::timer_set(handle, asked, length)))
    }

    pub(crate) fn timer_fired(&mut self, handle: TimerId) {
        let Some(Timer { work, length }) = self.timers.remove(&handle) else { return };
        self.record(&work.owner, Event::TimerEnded { handle, cancelled: false });
        self.note_slept(&work.owner, length);
        self.report_timer(handle, wording::timer_fired(handle, &work), work);
    }

    /// With a reason, its owner is told.
    pub(crate) fn cancel_timer(&mut self, handle: TimerId, why: Option<&str>) {
        let Some(Timer { work, .. }) = self.timers.remove(&handle) else { return };
        self.alarms.remove(&Alarm::Timer(handle));
        self.record(&work.owner, Event::TimerEnded { handle, cancelled: true });
        if let Some(why) = why {
            self.report_timer(handle, wording::timer_cancelled(handle, &work, why), work);
        }
    }

    fn report_timer(&mut self, handle: TimerId, news: Piece, work: Work) {
        let dialog = work.owner.clone();
        self.add_trigger(Trigger { dialog, cause: Cause::Timer { handle }, pieces: vec![news], work: Some(work) });
    }
}
