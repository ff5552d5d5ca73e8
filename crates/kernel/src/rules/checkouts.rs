//! An isolated callee's own copy of the files, from its assignment to its reply.
//!
//! ```text
//! none ──assignment──► opening ──► open ──reply, failure, cancel──► closing ──► none
//! ```
//!
//! The callee runs only while it is open, and its call settles only once it has closed.

use super::calls::Notice;
use crate::state::{Checkout, CheckoutStage, Ending};
use crate::{CallId, Cause, DialogId, Effect, Fate, Folder, Outcome, Task};

impl Task {
    /// Where a dialog works: in its own checkout, or wherever its caller does.
    pub(crate) fn folder_of(&self, id: &DialogId) -> Folder {
        let dialog = self.dialogs.get(id)?;
        match (&dialog.checkout, dialog.assignment) {
            (Some(checkout), _) if !matches!(checkout.stage, CheckoutStage::Opening) => Some(checkout.name.clone()),
            (_, Some(assignment)) => self.folder_of(&self.calls[&assignment].work.owner),
            (_, None) => None,
        }
    }

    /// The first assignment that waits for this dialog and asks for isolation.
    fn isolated_assignment(&self, id: &DialogId) -> Option<CallId> {
        self.triggers.of(id).find_map(|(_, trigger)| match trigger.cause {
            Cause::Assignment { handle } if self.calls[&handle].isolate => Some(handle),
            _ => None,
        })
    }

    /// The call has its outcome, which waits for the checkout to close.
    pub(crate) fn is_closing(&self, handle: CallId) -> bool {
        let stage = self.dialogs[&self.calls[&handle].callee].checkout.as_ref().map(|checkout| &checkout.stage);
        matches!(stage, Some(CheckoutStage::Closing { ending: Some(ending), .. }) if ending.handle == handle)
    }

    pub(crate) fn awaits_checkout(&self, id: &DialogId) -> bool {
        match &self.dialogs[id].checkout {
            Some(checkout) => !matches!(checkout.stage, CheckoutStage::Open),
            None => self.isolated_assignment(id).is_some(),
        }
    }

    /// Opens or closes a checkout as its dialog, which has no open generation, needs.
    pub(crate) fn advance_checkout(&mut self, id: &DialogId) {
        if !self.driven {
            return;
        }
        let dialog = &self.dialogs[id];
        match dialog.checkout.as_ref().map(|checkout| &checkout.stage) {
            None => {
                let Some(handle) = self.isolated_assignment(id) else { return };
                let origin = self.folder_of(&self.calls[&handle].work.owner);
                let checkout = Checkout { name: handle.to_string(), origin, stage: CheckoutStage::Opening };
                self.dialogs[id].checkout = Some(checkout);
                self.request_checkout_work(id);
            }
            Some(CheckoutStage::Open) => {
                let is_called_for = |cause: Cause| matches!(cause, Cause::Assignment { .. });
                if dialog.assignment.is_none() && !self.triggers.of(id).any(|(_, trigger)| is_called_for(trigger.cause))
                {
                    self.close_checkout(id, Fate::SetAside, None);
                }
            }
            Some(CheckoutStage::Closing { begun: false, .. }) if !self.is_checkout_in_use(id) => {
                if let Some(Checkout { stage: CheckoutStage::Closing { begun, .. }, .. }) =
                    &mut self.dialogs[id].checkout
                {
                    *begun = true;
                }
                self.request_checkout_work(id);
            }
            Some(CheckoutStage::Opening | CheckoutStage::Closing { .. }) => {}
        }
    }

    /// A cancelled command, or a checkout that was made from this dialog's, may still need its files.
    fn is_checkout_in_use(&self, id: &DialogId) -> bool {
        let folder = self.folder_of(id);
        !self.dying.is_empty() || self.moving_checkouts().any(|(_, checkout)| checkout.origin == folder)
    }

    /// The checkouts that are opening or closing.
    pub(crate) fn moving_checkouts(&self) -> impl Iterator<Item = (&DialogId, &Checkout)> {
        let checkouts = self.dialogs.iter().filter_map(|(id, dialog)| Some((id, dialog.checkout.as_ref()?)));
        checkouts.filter(|(_, checkout)| !matches!(checkout.stage, CheckoutStage::Open))
    }

    pub(crate) fn touch_moving_checkouts(&mut self) {
        let ids: Vec<DialogId> = self.moving_checkouts().map(|(id, _)| id.clone()).collect();
        self.touched.extend(ids);
    }

    /// Asks the runtime for whatever the checkout's stage is waiting on.
    pub(crate) fn request_checkout_work(&mut self, id: &DialogId) {
        let Some(Checkout { name, origin, stage }) = &self.dialogs[id].checkout else { return };
        let (dialog, name, origin) = (id.clone(), name.clone(), origin.clone());
        match *stage {
            CheckoutStage::Opening => self.emit(Effect::OpenCheckout { dialog, name, from: origin }),
            CheckoutStage::Closing { fate, begun: true, .. } => {
                self.emit(Effect::CloseCheckout { dialog, name, into: origin, fate });
            }
            CheckoutStage::Open | CheckoutStage::Closing { begun: false, .. } => {}
        }
    }

    pub(crate) fn checkout_opened(&mut self, id: &DialogId, result: Result<(), String>) {
        let Some(dialog) = self.dialogs.get_mut(id) else { return };
        let Some(Checkout { stage: stage @ CheckoutStage::Opening, .. }) = &mut dialog.checkout else { return };
        match result {
            // Every file in the checkout is new, and none of that is a change that the dialog has missed.
            Ok(()) => {
                *stage = CheckoutStage::Open;
                dialog.opened = self.now;
            }
            Err(error) => {
                dialog.checkout = None;
                if let Some(handle) = self.isolated_assignment(id) {
                    self.settle_call(
                        handle,
                        Outcome::Failed,
                        format!("No checkout could be made: {error}"),
                        Notice::Tell,
                    );
                }
            }
        }
        self.touch(id);
        self.touch_moving_checkouts();
    }

    /// Starts closing an open checkout. Its services go with it.
    pub(crate) fn close_checkout(&mut self, id: &DialogId, fate: Fate, ending: Option<Ending>) {
        let Some(checkout) = &mut self.dialogs[id].checkout else { return };
        if matches!(checkout.stage, CheckoutStage::Opening) {
            // The checkout is for the next assignment; this one was done in the caller's folder.
            if let Some(Ending { handle, outcome, text }) = ending {
                self.settle_call(handle, outcome, text, Notice::Tell);
            }
            return;
        }
        checkout.stage = CheckoutStage::Closing { fate, begun: false, ending };
        let folder = Some(checkout.name.clone());
        let inside = self.jobs.iter().filter(|(_, job)| job.folder == folder);
        for job in inside.map(|(job, _)| *job).collect::<Vec<_>>() {
            self.cancel_job(job, None);
        }
        self.touch(id);
    }

    pub(crate) fn checkout_closed(&mut self, id: &DialogId, note: &str) {
        let is_closing = |checkout: &mut Checkout| matches!(checkout.stage, CheckoutStage::Closing { begun: true, .. });
        let Some(checkout) = self.dialogs.get_mut(id).and_then(|dialog| dialog.checkout.take_if(is_closing)) else {
            return;
        };
        if let CheckoutStage::Closing { ending: Some(Ending { handle, outcome, text }), .. } = checkout.stage {
            self.settle_call(handle, outcome, format!("{text}\n\n{note}"), Notice::Tell);
        }
        self.touch(id);
        self.touch_moving_checkouts();
    }
}
