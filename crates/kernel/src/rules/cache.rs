//! Keeping a service's cache of a course alive while its dialog waits, for as long as that is cheaper than a miss.
//!
//! ```text
//! the turn ends ──`every` after the last request──► refreshed, up to `at_most` times ──► left to lapse
//! ```

use crate::state::Alarm;
use crate::{DialogId, Effect, KeepWarm, Span, Task};

/// A refresh that is later than this, as after a restart, would pay for a whole miss.
const LATEST: Span = Span::seconds(25);

impl Task {
    /// The dialog waits for something that will wake it.
    fn expects_wake_up(&self, id: &DialogId) -> bool {
        let awaits_verification = id.is_main()
            && self.goal.as_ref().is_some_and(|goal| goal.receipt.is_none())
            && (self.verification().is_some() || self.goal.as_ref().is_some_and(|goal| goal.verdict.is_some()));
        !self.is_held(id) && (self.has_in_flight(id) || self.questions.has_any_of(id) || awaits_verification)
    }

    pub(crate) fn keep_warm(&mut self, id: &DialogId) {
        let Some(KeepWarm { every, at_most }) = self.agent_of(id).keep_warm else { return };
        let cache = self.dialogs[id].cache;
        if cache.refreshes < at_most && self.expects_wake_up(id) {
            self.alarms.insert(Alarm::KeepWarm(id.clone()), cache.used + every);
        }
    }

    pub(crate) fn refresh_cache(&mut self, id: &DialogId) {
        let Some(KeepWarm { every, .. }) = self.agent_of(id).keep_warm else { return };
        let is_alive = self.now <= self.dialogs[id].cache.used + every + LATEST;
        if is_alive && self.expects_wake_up(id) && self.spent_limit(id).is_none() && self.cool_down(id).is_none() {
            let cache = &mut self.dialogs[id].cache;
            cache.used = self.now;
            cache.refreshes += 1;
            self.emit(Effect::KeepWarm { dialog: id.clone() });
            self.keep_warm(id);
        }
    }

    pub(crate) fn stop_keeping_warm(&mut self, id: &DialogId) {
        self.alarms.remove(&Alarm::KeepWarm(id.clone()));
    }
}
