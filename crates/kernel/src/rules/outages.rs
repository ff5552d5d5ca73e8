//! Requests that got no answer: which are retried, when, and for how long.
//!
//! ```text
//! answering ──passing failure──► retrying ──`limits.wait`──► blocked, still retrying ──`limits.outage`──► blocked
//!     ▲──────────an answer──────────┴───────────────────────────────┘
//! ```

use baton_transcript::{Failure, FailureKind, clip};

use crate::state::{Alarm, BlockCause, Retry};
use crate::{Cause, DialogId, Span, Task, Ticket, Time};

const FIRST_DELAY_MS: u64 = 500;
const LONGEST_DELAY: Span = Span::minutes(1);

impl Task {
    pub(crate) fn failed(&mut self, id: &DialogId, attempt: Ticket, failure: Failure) {
        if !self.is_streaming(id, attempt) {
            return;
        }
        let message = format!("{}: {}", self.agent_of(id).provider, clip(&failure.message, 2000));
        let is_passing = matches!(failure.kind, FailureKind::Busy | FailureKind::Broken);
        let retry_at = is_passing.then(|| self.schedule_retry(id, &failure, &message)).flatten();
        self.abandon_generation(id, &message, retry_at);
        let has_answers = self.dialogs[id].course.base_tokens.is_some();
        let starts_course = failure.kind == FailureKind::Overflow && has_answers;
        self.trigger(id, if starts_course { Cause::NewCourse } else { Cause::Retry }, []);
        if retry_at.is_some() {
            return;
        }
        self.end_outage(id);
        let cause = BlockCause::Provider(id.clone());
        match failure.kind {
            FailureKind::Overflow if starts_course => self.start_course(id, None),
            FailureKind::Overflow | FailureKind::Rejected => self.fail(id, cause, message),
            FailureKind::NeedsPerson => self.block(cause, message),
            FailureKind::Busy | FailureKind::Broken => {
                let limit = self.settings.limits.outage;
                self.block(cause, format!("no answer to be had within limits.outage ({limit}): {message}"));
            }
        }
    }

    /// When to try again; never, if that would be past the limit on an outage.
    fn schedule_retry(&mut self, id: &DialogId, failure: &Failure, message: &str) -> Option<Time> {
        let (since, failures) =
            self.dialogs[id].retry.as_ref().map_or((self.now, 0), |retry| (retry.since, retry.failures));
        let backoff = Span(FIRST_DELAY_MS << failures.min(16)).min(LONGEST_DELAY);
        let at = self.now + backoff.max(Span(failure.retry_after_ms.unwrap_or(0)));
        if at - since > self.settings.limits.outage {
            return None;
        }
        self.dialogs[id].retry = Some(Retry { since, failures: failures + 1, message: message.to_string() });
        self.alarms.insert(Alarm::Retry(id.clone()), at);
        if failures == 0 {
            self.alarms.insert(Alarm::Outage(id.clone()), since + self.settings.limits.wait);
        }
        // A broken stream may be this one request's fault; a busy service is everybody's business.
        if failure.kind == FailureKind::Busy {
            let provider = self.agent_of(id).provider.clone();
            let until = self.head.cool_downs.entry(provider).or_default();
            *until = at.max(*until);
        }
        Some(at)
    }

    pub(crate) fn cool_down(&self, id: &DialogId) -> Option<Time> {
        self.head.cool_downs.get(&self.agent_of(id).provider).copied().filter(|until| *until > self.now)
    }

    pub(crate) fn show_outage(&mut self, id: &DialogId) {
        let Some(retry) = self.dialogs[id].retry.as_ref().filter(|_| !self.is_held(id)) else { return };
        let message =
            format!("no answer for {}, still retrying: {}", (self.now - retry.since).rounded(), retry.message);
        self.block(BlockCause::Outage(id.clone()), message);
    }

    pub(crate) fn end_outage(&mut self, id: &DialogId) {
        self.dialogs[id].retry = None;
        self.alarms.remove(&Alarm::Retry(id.clone()));
        self.alarms.remove(&Alarm::Outage(id.clone()));
        self.unblock(&BlockCause::Outage(id.clone()));
    }
}
