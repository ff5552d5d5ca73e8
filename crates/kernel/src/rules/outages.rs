//! Requests that got no answer: which are retried, when, and for how long.
//!
//! ```text
//! answering ──an outage──► retrying ──`limits.wait`──► blocked, still retrying ──`limits.outage`──► blocked
//!     │ ▲────an answer────────┴───────────────────────────────┘
//!     └──a fault of the content──► something is changed, a few times ──► main blocks, and a callee fails
//! ```

use baton_transcript::{Failure, FailureKind, clip};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::state::{Alarm, BlockCause, Retry};
use crate::{Cause, DialogId, Effect, Event, Span, Task, Ticket, Time, wording};

const FIRST_DELAY_MS: u64 = 500;
const LONGEST_DELAY: Span = Span::minutes(1);

/// How often a request that failed for its content is changed or repeated.
const MOST_SETBACKS: u32 = 3;

/// What to do about a failure.
enum Remedy {
    Wait,
    Tell(&'static str),
    DropImages,
    NewCourse,
    /// The dialog waits for a person, whoever it is.
    Block,
    Fail,
}

impl Task {
    pub(crate) fn failed(&mut self, id: &DialogId, attempt: Ticket, failure: Failure) {
        self.charge_dialog(id, failure.charge.unwrap_or_default());
        if !self.is_streaming(id, attempt) {
            return;
        }
        let message = format!("{}: {}", self.agent_of(id).provider, clip(&failure.message, 2000));
        let remedy = self.choose_remedy(id, failure.kind);
        let retry_at = if matches!(remedy, Remedy::Wait) { self.schedule_retry(id, &failure, &message) } else { None };
        self.abandon_generation(id, &message, retry_at);
        if retry_at.is_none() {
            self.end_outage(id);
        }
        let cause = if matches!(remedy, Remedy::NewCourse) { Cause::NewCourse } else { Cause::Retry };
        self.trigger(id, cause, []);
        let blocked = BlockCause::Provider(id.clone());
        match remedy {
            Remedy::Wait if retry_at.is_some() => {}
            Remedy::Wait => {
                self.block(blocked, wording::outage_too_long(self.settings.limits.outage, &message));
            }
            Remedy::Tell(notice) => self.note(id, wording::notice(notice)),
            Remedy::DropImages => {
                self.record(id, Event::ImagesDropped);
                self.note(id, wording::notice(wording::IMAGES_DROPPED));
            }
            Remedy::NewCourse => self.start_course(id, None),
            Remedy::Block => self.block(blocked, message),
            Remedy::Fail => {
                self.dialogs[id].setbacks = 0;
                self.dialogs[id].course.was_rejected = true;
                let is_chanting = failure.kind == FailureKind::Chanting;
                self.fail(id, if is_chanting { BlockCause::NoProgress } else { blocked }, message);
            }
        }
    }

    /// The same request would fail in the same way, so each try changes more than the last.
    fn choose_remedy(&mut self, id: &DialogId, kind: FailureKind) -> Remedy {
        let dialog = &mut self.dialogs[id];
        let setbacks = dialog.setbacks;
        let has_answers = dialog.course.base_tokens.is_some();
        let remedy = match kind {
            FailureKind::Busy | FailureKind::Broken => return Remedy::Wait,
            FailureKind::NeedsPerson => return Remedy::Block,
            FailureKind::Overflow if has_answers => Remedy::NewCourse,
            FailureKind::Garbled if setbacks < MOST_SETBACKS => Remedy::Wait,
            FailureKind::Chanting if setbacks < MOST_SETBACKS => Remedy::Tell(wording::CHANTING),
            FailureKind::ImageRefused if setbacks == 0 => Remedy::DropImages,
            FailureKind::Declined if setbacks == 0 => Remedy::Tell(wording::DECLINED),
            FailureKind::ImageRefused | FailureKind::Declined if has_answers => Remedy::NewCourse,
            // A person has resumed the task and it failed again, so the fault may lie in the history.
            FailureKind::Rejected if has_answers && dialog.course.was_rejected => Remedy::NewCourse,
            _ => Remedy::Fail,
        };
        dialog.setbacks += 1;
        remedy
    }

    /// When to try again; never, if that would be past the limit on an outage.
    fn schedule_retry(&mut self, id: &DialogId, failure: &Failure, message: &str) -> Option<Time> {
        let (since, failures) =
            self.dialogs[id].retry.as_ref().map_or((self.now, 0), |retry| (retry.since, retry.failures));
        let backoff = Span(FIRST_DELAY_MS << failures.min(16)).min(LONGEST_DELAY);
        // Up to a quarter less, so that the tasks and dialogs that met one outage do not all come back at once.
        let jitter = xxh3_64_with_seed(&self.head.last.ticket.to_le_bytes(), self.head.created.0) % (backoff.0 / 4);
        let at = self.now + Span((backoff.0 - jitter).max(failure.retry_after_ms.unwrap_or(0)));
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
            if self.extend_cool_down(&provider, at) {
                self.emit(Effect::ShareCoolDown { provider, until: at });
            }
        }
        Some(at)
    }

    /// False if it lasts that long already.
    fn extend_cool_down(&mut self, provider: &str, until: Time) -> bool {
        let is_longer = self.cool_down_of(provider) < Some(until);
        if is_longer {
            self.head.cool_downs.insert(provider.into(), until);
        }
        is_longer
    }

    pub(crate) fn cool_down_shared(&mut self, provider: String, until: Time, task: String) {
        if !self.is_achieved() && self.extend_cool_down(&provider, until) {
            self.announce(Event::CoolDownShared { provider, until, task });
        }
    }

    /// The end of a provider's latest cool-down, which may have passed.
    pub fn cool_down_of(&self, provider: &str) -> Option<Time> {
        self.head.cool_downs.get(provider).copied()
    }

    pub(crate) fn cool_down(&self, id: &DialogId) -> Option<Time> {
        self.cool_down_of(&self.agent_of(id).provider).filter(|until| *until > self.now)
    }

    pub(crate) fn show_outage(&mut self, id: &DialogId) {
        let Some(retry) = self.dialogs[id].retry.as_ref().filter(|_| !self.is_held(id)) else { return };
        let message = wording::outage_goes_on(self.now - retry.since, &retry.message);
        self.block(BlockCause::Outage(id.clone()), message);
    }

    pub(crate) fn end_outage(&mut self, id: &DialogId) {
        self.dialogs[id].retry = None;
        self.alarms.remove(&Alarm::Retry(id.clone()));
        self.alarms.remove(&Alarm::Outage(id.clone()));
        self.unblock(&BlockCause::Outage(id.clone()));
    }
}
