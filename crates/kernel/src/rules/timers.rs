//! Timers: set by `sleep`, and ended by their alarm or by a cancellation.

use super::limits::span;
use super::steps::{Acted, Done};
use crate::state::{Alarm, Timer, Trigger};
use crate::tools::Sleep;
use crate::{Cause, DialogId, Event, Task, TimerId, wording};

#[derive(Clone, Copy, PartialEq)]
enum TimerEnd {
    Fired,
    Cancelled,
}

impl Task {
    pub(crate) fn sleep(&mut self, id: &DialogId, Sleep { seconds, reason }: Sleep) -> Acted {
        let asked = span("seconds", seconds)?;
        let length = self.length_of_sleep(id, asked);
        self.head.last.timer += 1;
        let (handle, until) = (TimerId(self.head.last.timer), self.now + length);
        let work = self.work(id, &reason.unwrap_or_else(|| format!("sleep for {length}")));
        self.record(id, Event::TimerSet { handle, until, reason: work.label.clone() });
        self.timers.insert(handle, Timer { work, length });
        self.alarms.insert(Alarm::Timer(handle), until);
        self.note_action(id);
        Ok(Done::HandedOff(wording::timer_set(handle, asked, length)))
    }

    pub(crate) fn timer_fired(&mut self, handle: TimerId) {
        self.end_timer(handle, TimerEnd::Fired, Some("has fired"));
    }

    pub(crate) fn cancel_timer(&mut self, handle: TimerId, why: Option<&str>) {
        self.end_timer(handle, TimerEnd::Cancelled, why.map(|why| format!("ended early, because {why}")).as_deref());
    }

    fn end_timer(&mut self, handle: TimerId, end: TimerEnd, news: Option<&str>) {
        let Some(Timer { work, length }) = self.timers.remove(&handle) else { return };
        let dialog = work.owner.clone();
        self.alarms.remove(&Alarm::Timer(handle));
        self.record(&dialog, Event::TimerEnded { handle, cancelled: end == TimerEnd::Cancelled });
        if end == TimerEnd::Fired {
            self.note_slept(&dialog, length);
        }
        if let Some(news) = news {
            let pieces = vec![wording::notice(&format!("{handle} ({}) {news}.", work.label))];
            self.add_trigger(Trigger { dialog, cause: Cause::Timer { handle }, pieces, work: Some(work) });
        }
    }
}
