//! An isolated callee's own copy of the files, from its assignment to its reply.
//!
//! ```text
//! none ──assignment──► opening ──► open ──reply, failure, cancel──► closing ──► none
//!                                   ▲────── the first conflict ────────┘
//! ```
//!
//! The callee runs only while it is open, and its call settles only once it has closed. A stop or a cancellation cuts
//! the setup command of one that is opening, which leaves none.

use super::calls::Caller;
use crate::state::{Checkout, CheckoutStage, Ending};
use crate::{CallId, Cause, CheckoutEnd, DialogId, Effect, Event, Fate, Folder, Outcome, Piece, Task, wording};

impl Task {
    /// Where a dialog works: in its own checkout, or wherever its caller does.
    pub(crate) fn folder_of(&self, id: &DialogId) -> Folder {
        if self.reviewer() == Some(id) {
            return self.open_scratch_folder();
        }
        let dialog = self.dialogs.get(id)?;
        match (&dialog.checkout, dialog.assignment) {
            (Some(checkout), _) if !matches!(checkout.stage, CheckoutStage::Opening) => Some(checkout.name.clone()),
            (_, Some(assignment)) => self.folder_of(&self.calls[&assignment].work.owner),
            (_, None) => self.open_scratch_folder().filter(|_| self.is_planning()),
        }
    }

    /// The folder that main works in is not ready.
    pub(crate) fn awaits_folder(&self) -> bool {
        self.awaits_branch() || self.awaits_plans_checkout()
    }

    /// Every file in main's folder has just been written, and none of that is a change that it has missed.
    pub(crate) fn note_files_are_new(&mut self) {
        self.dialogs[&DialogId::main()].opened = self.now;
    }

    /// A few lines that tell a dialog its folder.
    pub(crate) fn describe_folder(&self, id: &DialogId) -> String {
        let mut dialog = &self.dialogs[id];
        loop {
            match (&dialog.checkout, dialog.assignment) {
                (Some(checkout), _) if !matches!(checkout.stage, CheckoutStage::Opening) => {
                    return checkout.description.clone();
                }
                (_, Some(assignment)) => dialog = &self.dialogs[&self.calls[&assignment].work.owner],
                (_, None) => {
                    let plans_checkout = self.opened_scratch().filter(|_| self.is_planning());
                    return plans_checkout
                        .map_or_else(|| wording::workspace(&self.surroundings.workspace), String::from);
                }
            }
        }
    }

    /// A thread can be continued in another folder than it was in.
    pub(crate) fn notice_of_move(&mut self, id: &DialogId) -> Option<Piece> {
        let folder = self.folder_of(id);
        if self.dialogs[id].known_folder == folder || self.reviewer() == Some(id) {
            return None;
        }
        self.dialogs[id].known_folder = folder;
        Some(wording::moved(&self.describe_folder(id)))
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
                let Some(handle) = self.isolated_assignment(id).filter(|_| !self.is_stopped() && !self.awaits_folder())
                else {
                    return;
                };
                let origin = self.folder_of(&self.calls[&handle].work.owner);
                let checkout = Checkout {
                    name: handle.to_string(),
                    origin,
                    stage: CheckoutStage::Opening,
                    description: String::new(),
                    first_reply: None,
                };
                self.dialogs[id].checkout = Some(checkout);
                self.request_checkout_work(id);
            }
            Some(CheckoutStage::Open) => {
                let is_called_for = |cause: Cause| matches!(cause, Cause::Assignment { .. });
                if dialog.assignment.is_none() && !self.triggers.of(id).any(|(_, trigger)| is_called_for(trigger.cause))
                {
                    self.close_checkout(id, None);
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

    /// Whether the checkout `name`, which is opening, is still of use. If not, its setup command is to be ended.
    pub fn wants_checkout(&self, name: &str) -> bool {
        let is_for_a_call = self.opening_dialog(name).is_some_and(|id| self.isolated_assignment(id).is_some());
        !self.is_stopped() && (is_for_a_call || self.scratch_name() == Some(name))
    }

    pub fn has_opened(&self, name: &str) -> bool {
        let mut checkouts = self.dialogs.iter().filter_map(|(_, dialog)| dialog.checkout.as_ref());
        self.open_scratch_folder().as_deref() == Some(name)
            || checkouts.any(|checkout| checkout.name == name && !matches!(checkout.stage, CheckoutStage::Opening))
    }

    fn opening_dialog(&self, name: &str) -> Option<&DialogId> {
        let (id, checkout) = self.moving_checkouts().find(|(_, checkout)| checkout.name == name)?;
        matches!(checkout.stage, CheckoutStage::Opening).then_some(id)
    }

    /// A setup command may be running.
    pub(crate) fn may_be_setting_up(&self) -> bool {
        self.is_opening_scratch()
            || self.is_on_branch()
            || self.moving_checkouts().any(|(_, checkout)| matches!(checkout.stage, CheckoutStage::Opening))
    }

    /// Whoever still needs the checkout asks for it again.
    pub(crate) fn setup_cut(&mut self, name: &str) {
        if let Some(id) = self.opening_dialog(name).cloned() {
            self.dialogs[&id].checkout = None;
            self.touch(&id);
            self.touch_moving_checkouts();
        } else if self.scratch_name() == Some(name) {
            self.forget_scratch();
            self.touch_running();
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
        let Some(Checkout { name, origin, stage, .. }) = &self.dialogs[id].checkout else { return };
        let (dialog, name, origin) = (id.clone(), name.clone(), origin.clone());
        match *stage {
            CheckoutStage::Opening => self.emit(Effect::OpenCheckout { dialog, name, from: origin }),
            CheckoutStage::Closing { fate, begun: true, .. } => {
                // A fork leaves the checkout of a plan behind.
                let fate = if origin.iter().all(|origin| self.has_opened(origin)) { fate } else { Fate::SetAside };
                self.emit(Effect::CloseCheckout { dialog, name, into: origin, fate });
            }
            CheckoutStage::Open | CheckoutStage::Closing { begun: false, .. } => {}
        }
    }

    pub(crate) fn checkout_opened(&mut self, id: &DialogId, result: Result<String, String>) {
        let Some(dialog) = self.dialogs.get_mut(id) else { return };
        let Some(Checkout { stage: stage @ CheckoutStage::Opening, description, .. }) = &mut dialog.checkout else {
            return;
        };
        match result {
            // Every file in the checkout is new, and none of that is a change that the dialog has missed.
            Ok(text) => {
                *description = text;
                *stage = CheckoutStage::Open;
                dialog.opened = self.now;
            }
            Err(error) => {
                dialog.checkout = None;
                if let Some(handle) = self.isolated_assignment(id) {
                    self.settle_call(handle, Outcome::Failed, wording::no_checkout_for_callee(&error), Caller::Told);
                }
            }
        }
        self.touch(id);
        self.touch_moving_checkouts();
    }

    /// Starts closing an open checkout. Its services go with it, and only an answer merges its changes.
    pub(crate) fn close_checkout(&mut self, id: &DialogId, ending: Option<Ending>) {
        let Some(checkout) = &mut self.dialogs[id].checkout else { return };
        if matches!(checkout.stage, CheckoutStage::Opening) {
            // The checkout is for the next assignment; this one was done in the caller's folder.
            if let Some(Ending { handle, outcome, text }) = ending {
                self.settle_call(handle, outcome, text, Caller::Told);
            }
            return;
        }
        let fate = match &ending {
            Some(ending) if ending.outcome.is_answer() && checkout.first_reply.is_none() => Fate::Merge,
            Some(ending) if ending.outcome.is_answer() => Fate::MergeAgain,
            _ => Fate::SetAside,
        };
        checkout.stage = CheckoutStage::Closing { fate, begun: false, ending };
        let name = checkout.name.clone();
        self.cancel_jobs_in(&name);
        self.touch(id);
    }

    pub(crate) fn checkout_closed(&mut self, id: &DialogId, end: CheckoutEnd, note: String) {
        let is_closing = |checkout: &mut Checkout| matches!(checkout.stage, CheckoutStage::Closing { begun: true, .. });
        let Some(mut checkout) = self.dialogs.get_mut(id).and_then(|dialog| dialog.checkout.take_if(is_closing)) else {
            return;
        };
        let CheckoutStage::Closing { ending, .. } = std::mem::replace(&mut checkout.stage, CheckoutStage::Open) else {
            return;
        };
        self.record(id, Event::CheckoutClosed { end, note: note.clone() });
        self.note_files_may_have_changed();
        match (end, ending) {
            (CheckoutEnd::HandedBack, ending) => self.hand_back(id, checkout, ending, &note),
            (_, Some(Ending { handle, outcome, text })) => {
                let parts: Vec<String> = checkout.first_reply.into_iter().chain([text, note]).collect();
                self.settle_call(handle, outcome, parts.join("\n\n"), Caller::Told);
            }
            (_, None) => {}
        }
        self.touch(id);
        self.touch_moving_checkouts();
    }

    /// The assignment is open again. If its caller has cancelled it meanwhile, the checkout is set aside next.
    fn hand_back(&mut self, id: &DialogId, mut checkout: Checkout, ending: Option<Ending>, note: &str) {
        let ending = ending.filter(|ending| self.calls.has(&ending.handle));
        checkout.first_reply = ending.as_ref().map(|ending| ending.text.clone());
        self.dialogs[id].checkout = Some(checkout);
        match ending {
            Some(Ending { handle, .. }) => {
                self.dialogs[id].assignment = Some(handle);
                self.note_news(id);
                self.trigger(id, Cause::Prompt, [wording::notice(note)]);
            }
            None => self.close_checkout(id, None),
        }
    }
}
