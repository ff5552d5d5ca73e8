//! A dialog's own calls, jobs and timers, until it has seen how they ended.
//!
//! ```text
//! unsettled ──ends──► unheard ──a generation takes the news──► gone
//!     └──its owner cancels it, and needs no news────────────────▲
//! ```

use super::calls::Caller;
use super::steps::{Acted, Done};
use crate::state::{CheckoutStage, Work};
use crate::tools::Cancel;
use crate::{DialogId, Fate, Handle, JobKind, Piece, Role, Task, wording};

impl Task {
    /// The work that has not ended yet.
    pub(crate) fn unsettled(&self, id: &DialogId) -> impl Iterator<Item = (Handle, &Work)> + use<'_> {
        let calls = self.calls.of(id).map(|(handle, call)| (Handle::Call(*handle), &call.work));
        let jobs = self.jobs.of(id).filter(|(_, job)| job.kind == JobKind::Background);
        let timers = self.timers.of(id).map(|(handle, timer)| (Handle::Timer(*handle), &timer.work));
        calls.chain(jobs.map(|(handle, job)| (Handle::Job(*handle), &job.work))).chain(timers)
    }

    /// The work that has ended without the dialog having heard.
    fn unheard(&self, id: &DialogId) -> impl Iterator<Item = (Handle, &Work)> + use<'_> {
        let results = self.settled.of(id).map(|(handle, settled)| (Handle::Call(*handle), &settled.call.work));
        results
            .chain(self.triggers.of(id).filter_map(|(_, trigger)| trigger.cause.settled().zip(trigger.work.as_ref())))
    }

    pub(crate) fn in_flight(&self, id: &DialogId) -> Vec<(Handle, &Work)> {
        self.unsettled(id).chain(self.unheard(id)).collect()
    }

    pub(crate) fn has_in_flight(&self, id: &DialogId) -> bool {
        self.unsettled(id).chain(self.unheard(id)).next().is_some()
    }

    /// What every wake-up ends with: the work in flight and the replies owed.
    pub(crate) fn standing_notice(&self, id: &DialogId) -> Option<Piece> {
        if self.dialogs[id].role == Role::FreshLook {
            return None;
        }
        wording::standing(&self.in_flight(id), &self.owed(id), self.now)
    }

    pub(crate) fn owner_of(&self, handle: Handle) -> Option<&DialogId> {
        let work = match handle {
            Handle::Call(id) => &self.calls.get(&id)?.work,
            Handle::Job(id) => &self.jobs.get(&id)?.work,
            Handle::Timer(id) => &self.timers.get(&id)?.work,
        };
        Some(&work.owner)
    }

    pub(crate) fn cancel(&mut self, id: &DialogId, Cancel { handle }: Cancel) -> Acted {
        if self.unheard(id).any(|(ended, _)| ended == handle) {
            return Ok(Done::Result(wording::already_ended(handle)));
        }
        if self.owner_of(handle) != Some(id) {
            return Err(wording::not_yours(handle).into());
        }
        let fate = self.fate_of_changes(handle);
        self.cancel_own(id, handle);
        Ok(Done::Result(wording::cancelled(handle, fate)))
    }

    fn fate_of_changes(&self, handle: Handle) -> Option<String> {
        let Handle::Call(call) = handle else { return None };
        let callee = &self.dialogs[&self.calls[&call].callee];
        match callee.checkout.as_ref().map(|checkout| (&checkout.name, &checkout.stage)) {
            Some((name, CheckoutStage::Open)) if callee.assignment == Some(call) => {
                Some(wording::changes_set_aside(name))
            }
            Some((_, CheckoutStage::Closing { fate: Fate::Merge | Fate::MergeAgain, .. })) => {
                Some(wording::ALREADY_MERGING.into())
            }
            _ => None,
        }
    }

    /// A dialog calls off its own work, and so is not woken to hear of it.
    pub(crate) fn cancel_own(&mut self, id: &DialogId, handle: Handle) {
        match handle {
            Handle::Call(call) if self.calls.has(&call) => {
                self.cancel_call(call, &wording::cancelled_by(id), Caller::NotTold)
            }
            Handle::Call(_) => {}
            Handle::Job(job) => self.cancel_job(job, None),
            Handle::Timer(timer) => self.cancel_timer(timer, None),
        }
    }
}
