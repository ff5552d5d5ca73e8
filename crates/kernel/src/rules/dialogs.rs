//! A dialog's life: how it opens, when it may run, how it is cut, and how it ends.
//!
//! ```text
//! quiet ──trigger──► queued ──a free slot──► running ──no follow-up──► quiet ──nothing owed or in flight──► gone
//!                      ▲──────follow-up, cut────┘
//! ```
//!
//! Main never goes, and neither does a thread.

use baton_transcript::headline;

use crate::state::{Alarm, BlockCause, Cache, Course, Dialog, Generation, Hold, Novelty, Stage, Waiting};
use crate::wording::why;
use crate::{Agent, Cause, DialogId, Effect, Event, Handle, Outcome, Role, Task, Ticket, wording};

impl Task {
    pub(crate) fn open_dialog(
        &mut self,
        role: Role,
        agent: &str,
        thread: Option<String>,
        parent: Option<&DialogId>,
        title: &str,
    ) -> DialogId {
        let id = if role == Role::Main {
            DialogId::main()
        } else {
            self.head.last.dialog += 1;
            let name = if role == Role::FreshLook { "look" } else { agent };
            format!("{name}-{}", self.head.last.dialog).as_str().into()
        };
        let (agent, parent, title) = (agent.to_string(), parent.cloned(), headline(title));
        let dialog = Dialog {
            agent: agent.clone(),
            role,
            thread,
            parent: parent.clone(),
            depth: parent.as_ref().map_or(0, |parent| self.dialogs[parent].depth + 1),
            title: title.clone(),
            opened: self.now,
            number: 0,
            unanswered: false,
            generation: None,
            turn: None,
            course: Course { number: 1, ..Course::default() },
            assignment: None,
            questions: Vec::new(),
            last_text: String::new(),
            interrupted: false,
            retry: None,
            setbacks: 0,
            novelty: Novelty { is_next_fresh: true, ..Novelty::default() },
            cache: Cache::default(),
            checkout: None,
            known_folder: None,
        };
        self.dialogs.insert(id.clone(), dialog);
        self.record(&id, Event::DialogOpened { agent, role, parent, title });
        id
    }

    pub(crate) fn agent_of(&self, id: &DialogId) -> &Agent {
        &self.settings.agents[&self.dialogs[id].agent]
    }

    /// Does whatever a dialog's state now calls for.
    pub(crate) fn advance_dialog(&mut self, id: &DialogId) {
        if !self.dialogs.has(id) {
            return;
        }
        self.run_steps(id);
        if self.running.contains(id) {
            return;
        }
        self.advance_checkout(id);
        if let Some((first, _)) = self.triggers.of(id).next() {
            // A turn keeps its place, which keeps its prompt cache warm; main never waits behind callees.
            let place = if id.is_main() { Ticket(0) } else { self.dialogs[id].turn.unwrap_or(*first) };
            self.queue.insert((place, id.clone()));
        } else if !id.is_main() && self.is_quiet(id) && !self.has_in_flight(id) {
            self.conclude(id);
        }
    }

    /// Between turns, with nothing to read and nobody to wait for.
    pub(crate) fn is_quiet(&self, id: &DialogId) -> bool {
        !(self.running.contains(id) || self.triggers.has_any_of(id) || self.questions.has_any_of(id))
    }

    /// A side dialog that has nothing more to do delivers what it owes, and then goes.
    fn conclude(&mut self, id: &DialogId) {
        let dialog = &self.dialogs[id];
        if dialog.assignment.is_some() {
            let outcome = if dialog.role == Role::FreshLook { Outcome::Replied } else { Outcome::DirectFallback };
            self.answer_assignment(id, outcome, dialog.last_text.clone());
        } else if self.reviewer() == Some(id) {
            self.review_failed(wording::REVIEWER_ENDED_TURN);
        } else if dialog.checkout.is_none() && !self.dying.has_any_of(id) {
            self.hand_services_to_main(id);
            self.end_outage(id);
            self.stop_keeping_warm(id);
            if self.dialogs[id].thread.is_none() {
                self.record(id, Event::DialogClosed);
                self.unseen.take_all(id);
                self.notes.take_all(id);
                self.dialogs.remove(id);
            }
        }
    }

    pub(crate) fn is_ready(&self, id: &DialogId) -> bool {
        self.triggers.has_any_of(id)
            && !self.running.contains(id)
            && !self.questions.has_any_of(id)
            && !self.is_held(id)
            && !self.alarms.has(&Alarm::Retry(id.clone()))
            && !self.awaits_checkout(id)
            && !self.awaits_folder()
            && !self.is_settling()
            && !(id.is_main() && self.must_measure_start())
            && !(id.is_main() && self.goal.as_ref().is_some_and(|goal| !matches!(goal.stage, Stage::Working)))
    }

    /// Only a person can let this dialog open another generation.
    pub(crate) fn is_held(&self, id: &DialogId) -> bool {
        let dialog = &self.dialogs[id];
        let blocked = |cause: BlockCause| self.blocks.has(&cause);
        let by_hold = match self.head.hold {
            None => false,
            Some(Hold::Stopped) => true,
            Some(Hold::Paused { since }) => {
                let mut triggers = self.triggers.of(id);
                dialog.turn.is_none() && !triggers.any(|(at, trigger)| *at > since && trigger.cause == Cause::Person)
            }
        };
        by_hold
            || dialog.interrupted
            || blocked(BlockCause::Budget)
            || blocked(BlockCause::Workspace)
            || blocked(BlockCause::Provider(id.clone()))
            || (id.is_main()
                && [BlockCause::Check, BlockCause::Declared, BlockCause::NoProgress].into_iter().any(blocked))
    }

    /// Ends the open generation early, leaving a trigger to carry on from there.
    pub(crate) fn cut(&mut self, id: &DialogId, why: &str) {
        self.touch(id);
        match &mut self.dialogs[id].generation {
            None => {}
            Some(Generation::Streaming { attempt }) => {
                let attempt = *attempt;
                self.emit(Effect::Abort { attempt });
                self.abandon_generation(id, why, None);
                self.trigger(id, Cause::Resume, []);
            }
            Some(Generation::Acting(acting)) => {
                acting.cut = true;
                acting.skip = Some(why.to_string());
                // A file tool is left to finish, so that the model learns what it did.
                if let Some(Waiting::Command(job)) = acting.waiting {
                    self.cancel_job(job, Some(why));
                } else if self.awaits_external_tool(id) {
                    self.finish_act(id, Err(wording::MAY_HAVE_RUN.into()));
                }
            }
        }
    }

    /// Ends all that a failed or cancelled dialog is doing. An assignment that it has not seen yet stays.
    pub(crate) fn abort(&mut self, id: &DialogId) {
        self.cut(id, why::ASSIGNMENT_CALLED_OFF);
        self.give_up_steps(id);
        for call in self.calls.keys_where(id, |_| true) {
            self.cancel_own(id, Handle::Call(call));
        }
        for job in self.jobs.keys_where(id, |_| true) {
            self.cancel_job(job, None);
        }
        for timer in self.timers.keys_where(id, |_| true) {
            self.cancel_timer(timer, None);
        }
        self.withdraw_questions(id);
        self.settled.take_all(id);
        self.triggers.take_where(id, |trigger| !matches!(trigger.cause, Cause::Assignment { .. }));
        self.end_outage(id);
        self.unblock(&BlockCause::Provider(id.clone()));
        let dialog = &mut self.dialogs[id];
        dialog.turn = None;
        dialog.interrupted = false;
        dialog.unanswered = false;
        dialog.setbacks = 0;
        self.note_news(id);
    }

    /// A dialog cannot go on: a callee fails to its caller, and main is blocked with `cause`.
    pub(crate) fn fail(&mut self, id: &DialogId, cause: BlockCause, message: String) {
        if id.is_main() {
            self.block(cause, message);
        } else if self.reviewer() == Some(id) {
            self.review_failed(&message);
        } else {
            self.abort(id);
            self.answer_assignment(id, Outcome::Failed, message);
        }
    }
}
