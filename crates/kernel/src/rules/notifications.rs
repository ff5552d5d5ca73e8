//! Telling a person that the task is achieved, blocked or asking.
//!
//! ```text
//! due ──► sending ──the command succeeds──► gone
//!  ▲─────────┘ it fails: due again after a backoff, and at each start
//! ```
//!
//! They go one at a time, oldest first. A crash during the command can send one twice, which its `seq` shows.

use crate::state::{Alarm, Notification};
use crate::{Effect, Event, Span, Task};

const FIRST_DELAY: Span = Span::seconds(2);
const LONGEST_DELAY: Span = Span::minutes(30);

impl Event {
    pub(crate) fn needs_notification(&self) -> bool {
        matches!(self, Self::Achieved { .. } | Self::Blocked { .. } | Self::QuestionAsked { .. })
    }
}

impl Task {
    pub(crate) fn queue_notification(&mut self, seq: u64) {
        if self.settings.notifies {
            self.notifications.insert(seq, Notification::default());
        }
    }

    pub(crate) fn send_next_notification(&mut self) {
        let is_due = |seq: &u64| !self.alarms.has(&Alarm::Notification(*seq));
        // Whoever hears of a receipt may go straight to its branch. But a delivery waits for a check, which may hang.
        let is_about_to_deliver = self.is_delivering() && self.running_check().is_none();
        if self.head.notifying.is_some() || is_about_to_deliver {
            return;
        }
        let next = self.notifications.iter().map(|(seq, _)| *seq).find(is_due);
        if let Some(seq) = next {
            self.head.notifying = Some(seq);
            self.emit(Effect::Notify { seq });
        }
    }

    pub(crate) fn notified(&mut self, seq: u64, result: Result<(), String>) {
        if self.head.notifying != Some(seq) {
            return;
        }
        self.head.notifying = None;
        let Err(error) = result else {
            self.notifications.remove(&seq);
            return;
        };
        let notification = &mut self.notifications[&seq];
        let delay = Span(FIRST_DELAY.0 << notification.failures.min(16)).min(LONGEST_DELAY);
        let is_first_failure = notification.failures == 0;
        notification.failures += 1;
        notification.error = Some(error.clone());
        self.alarms.insert(Alarm::Notification(seq), self.now + delay);
        if is_first_failure {
            self.announce(Event::NotificationFailed { about: seq, error });
        }
    }

    /// Whether each notification has been sent, or has failed so many times since the start.
    pub fn has_tried_notifying(&self, tries: u32) -> bool {
        self.notifications.iter().all(|(_, notification)| notification.failures >= tries)
    }

    pub(crate) fn retry_notifications(&mut self) {
        self.head.notifying = None;
        for seq in self.notifications.keys() {
            self.alarms.remove(&Alarm::Notification(seq));
            self.notifications[&seq].failures = 0;
        }
    }
}
