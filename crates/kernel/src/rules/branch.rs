//! A task on a branch. It works in a checkout of its own, and each receipt is delivered as a commit.
//!
//! ```text
//! checkout:  unknown ──there is work──► opening ──► open ──another driver──► unknown
//! receipt:   undelivered ──► on the branch ──if asked for──► in a pull request
//!                 └───────a failure blocks, and a resume tries again───┘
//! ```
//!
//! No other work goes on meanwhile. A task whose branch has no name yet keeps its receipt until it is given one.

use crate::state::{BlockCause, OwnCheckout};
use crate::{Delivery, DialogId, Effect, Event, Receipt, Surroundings, Task, Ticket, wording};

impl Task {
    pub(crate) fn is_on_branch(&self) -> bool {
        self.settings.branch.is_some()
    }

    pub fn delivery(&self) -> Option<&Delivery> {
        self.branch.delivery.as_ref()
    }

    /// The team and the verifier have nowhere to work yet, or must let a delivery go first.
    pub(crate) fn awaits_branch(&self) -> bool {
        self.lacks_own_checkout() || self.is_delivering()
    }

    pub(crate) fn lacks_own_checkout(&self) -> bool {
        self.is_on_branch() && self.branch.checkout != OwnCheckout::Open
    }

    pub(crate) fn is_opening_own_checkout(&self) -> bool {
        matches!(self.branch.checkout, OwnCheckout::Opening(_))
    }

    pub(crate) fn is_delivering(&self) -> bool {
        self.branch.pending.is_some() || self.next_delivery(Ticket::default()).is_some()
    }

    pub(crate) fn advance_branch(&mut self) {
        if !self.is_on_branch() || self.branch.pending.is_some() || self.is_ending_commands() {
            return;
        }
        let has_work = !self.is_stopped() && (!self.is_achieved() || self.is_rechecking());
        // A look would end a push, a push would disturb a measurement, and either may bring the next receipt.
        let is_verifying = self.running_check().is_some() || self.verification().is_some_and(|it| it.pending.is_some());
        if self.is_delivering() && !is_verifying {
            self.branch.pending = Some(self.ticket());
            self.request_delivery();
        } else if has_work && self.branch.checkout == OwnCheckout::Unknown && !self.blocks.has(&BlockCause::Workspace) {
            let attempt = self.ticket();
            self.branch.checkout = OwnCheckout::Opening(attempt);
            self.emit(Effect::OpenOwnCheckout { attempt });
        }
    }

    pub(crate) fn own_checkout_opened(&mut self, attempt: Ticket, result: Result<Surroundings, String>) {
        if self.branch.checkout != OwnCheckout::Opening(attempt) {
            return;
        }
        let surroundings = match result {
            Ok(surroundings) => surroundings,
            Err(error) => {
                self.branch.checkout = OwnCheckout::Unknown;
                return self.block(BlockCause::Workspace, wording::no_own_checkout(&error));
            }
        };
        self.branch.checkout = OwnCheckout::Open;
        self.touch_all();
        if *self.surroundings != surroundings {
            let main = DialogId::main();
            if self.dialogs[&main].course.opened && !self.is_achieved() {
                self.note(&main, wording::checked_out_anew(&surroundings));
            }
            *self.surroundings = surroundings;
            self.note_files_are_new();
        }
    }

    /// It is asked for again when there is work.
    pub(crate) fn abort_own_checkout(&mut self) {
        if let OwnCheckout::Opening(attempt) = self.branch.checkout {
            self.branch.checkout = OwnCheckout::Unknown;
            self.emit(Effect::Abort { attempt });
        }
    }

    pub(crate) fn recover_branch(&mut self) {
        if self.is_on_branch() {
            self.branch.checkout = OwnCheckout::Unknown;
            self.request_delivery();
        }
    }

    /// A goal that undoes the person's commits ends on files that were delivered before, and needs a commit even so.
    pub(crate) fn outdate_delivery(&mut self, receipt: &Receipt) {
        let has_changes = receipt.start.as_ref() != Some(&receipt.workspace);
        let is_repeated = self.delivery().is_some_and(|delivery| delivery.tree == receipt.workspace);
        if has_changes
            && is_repeated
            && let Some(delivery) = &mut self.branch.delivery
        {
            delivery.tree.clear();
        }
    }

    /// What the last receipt still lacks.
    fn next_delivery(&self, attempt: Ticket) -> Option<Effect> {
        let settings = self.settings.branch.as_ref().filter(|_| !self.blocks.has(&BlockCause::Delivery))?;
        let branch = settings.name.as_ref()?;
        let receipt = self.last_receipt().filter(|receipt| receipt.workspace == self.branch.verified)?;
        match self.delivery().filter(|delivery| delivery.branch == *branch && delivery.tree == receipt.workspace) {
            None => Some(Effect::Deliver { attempt, branch: branch.clone() }),
            Some(delivery) if settings.pull_request && !delivery.is_pushed => {
                Some(Effect::Publish { attempt, delivery: delivery.clone() })
            }
            Some(_) => None,
        }
    }

    /// After a restart it keeps its number, by which a command that has run is known.
    fn request_delivery(&mut self) {
        match self.branch.pending.and_then(|attempt| self.next_delivery(attempt)) {
            Some(effect) => self.emit(effect),
            None => self.branch.pending = None,
        }
    }

    pub(crate) fn delivered(&mut self, attempt: Ticket, result: Result<Delivery, String>) {
        if self.branch.pending != Some(attempt) {
            return;
        }
        self.branch.pending = None;
        self.touch_all();
        match result {
            Ok(mut delivery) => {
                // A branch has one pull request, which later commits join.
                let earlier = self.branch.delivery.take().filter(|earlier| earlier.branch == delivery.branch);
                delivery.pull_request = delivery.pull_request.or(earlier.and_then(|earlier| earlier.pull_request));
                self.announce(Event::Delivered { delivery: delivery.clone() });
                self.branch.delivery = Some(delivery);
            }
            Err(error) => self.block(BlockCause::Delivery, error),
        }
    }
}
