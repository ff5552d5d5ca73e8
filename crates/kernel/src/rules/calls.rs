//! Calls between dialogs: making them, answering them, and delivering a batch.
//!
//! ```text
//! made ──► seen by the callee ──► settled ──► seen by the caller, with the rest of its batch
//!   └── cancelled or failed unseen ──▲
//! ```
//!
//! A call settles once: replied, answered in plain text, failed, cancelled, or superseded by a thread's next one.

use baton_transcript::{RESULT_BYTES, headline};

use super::steps::{Acted, Done, Refused};
use crate::sizes::{usable, within};
use crate::state::{Call, Ending, Settled};
use crate::tools::{AskBack, Assignment, Delegate, FreshLook, Reply};
use crate::wording::why;
use crate::{
    CallId, CallKind, Cause, DialogId, Event, Handle, LEAD, MESSAGE_BYTES, Outcome, Piece, REVIEWER, RefusalCode, Role,
    Task, wording,
};

const REPLY_BYTES: usize = 1_000_000;
const MOST_FRESH_LOOKS: u32 = 16;

/// Whether a caller is told how its call ended. One that ended the call itself need not be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caller {
    Told,
    NotTold,
}

impl Task {
    pub(crate) fn delegate(&mut self, id: &DialogId, Delegate { tasks }: Delegate) -> Acted {
        let depth = self.settings.limits.depth;
        if self.dialogs[id].depth >= depth {
            return Err(RefusalCode::DepthLimit.because(&wording::too_deep(depth)));
        }
        if tasks.is_empty() {
            return Err(wording::NO_TASKS.into());
        }
        // All or nothing, so that the model can simply send the corrected call again.
        tasks.iter().try_for_each(|assignment| self.check_assignment(id, assignment))?;
        let started: Vec<_> = tasks.into_iter().map(|assignment| self.assign(id, assignment)).collect();
        Ok(Done::HandedOff(wording::delegated(&started)))
    }

    fn check_assignment(&self, caller: &DialogId, assignment: &Assignment) -> Result<(), Refused> {
        let agents = self.settings.agents.keys().map(String::as_str);
        let callable: Vec<&str> = agents.filter(|name| ![LEAD, REVIEWER].contains(name)).collect();
        if !callable.contains(&assignment.agent.as_str()) {
            return Err(wording::unknown_agent(&assignment.agent, &callable).into());
        }
        usable("`task`", &assignment.task, MESSAGE_BYTES)?;
        let Some(thread) = self.thread_of(assignment) else { return Ok(()) };
        let dialog = &self.dialogs[thread];
        let is_busy = dialog.assignment.is_some()
            || dialog.checkout.is_some()
            || !self.is_quiet(thread)
            || self.has_in_flight(thread);
        if is_busy && dialog.parent.as_ref() != Some(caller) {
            return Err(RefusalCode::ThreadBusy.because(&wording::thread_busy(thread)));
        }
        Ok(())
    }

    fn thread_of(&self, assignment: &Assignment) -> Option<&DialogId> {
        let key = (assignment.agent.clone(), assignment.thread.clone()?);
        self.dialogs.of(&Some(key)).next().map(|(id, _)| id)
    }

    fn assign(&mut self, caller: &DialogId, assignment: Assignment) -> (CallId, DialogId) {
        let existing = self.thread_of(&assignment).cloned();
        let Assignment { agent, task, thread, isolate } = assignment;
        let thread = thread.filter(|name| !name.is_empty());
        let callee = existing.unwrap_or_else(|| self.open_dialog(Role::Callee, &agent, thread, Some(caller), &task));
        let depth = self.dialogs[caller].depth + 1;
        let dialog = &mut self.dialogs[&callee];
        dialog.parent = Some(caller.clone());
        dialog.depth = depth;
        dialog.title = headline(&task);
        self.note_news(&callee);
        let handle = self.make_call(caller, &callee, CallKind::Assignment, task);
        self.calls[&handle].isolate = isolate == Some(true);
        self.dossier.assignments += 1;
        self.dossier.isolated_assignments += u64::from(isolate == Some(true));
        (handle, callee)
    }

    pub(crate) fn fresh_look(&mut self, id: &DialogId, FreshLook { question, count }: FreshLook) -> Acted {
        usable("`question`", &question, MESSAGE_BYTES)?;
        let count = count.unwrap_or(1);
        if !(1..=MOST_FRESH_LOOKS).contains(&count) {
            return Err(wording::count_out_of_range(MOST_FRESH_LOOKS).into());
        }
        let agent = self.dialogs[id].agent.clone();
        let ask = |_| {
            let callee = self.open_dialog(Role::FreshLook, &agent, None, Some(id), &question);
            self.make_call(id, &callee, CallKind::FreshLook, question.clone())
        };
        let handles: Vec<CallId> = (0..count).map(ask).collect();
        Ok(Done::HandedOff(wording::fresh_looks_started(&handles)))
    }

    pub(crate) fn ask_back(&mut self, id: &DialogId, AskBack { question }: AskBack) -> Acted {
        usable("`question`", &question, MESSAGE_BYTES)?;
        let assignment = self.dialogs[id].assignment.ok_or(wording::NOBODY_TO_ASK_BACK)?;
        let caller = self.calls[&assignment].work.owner.clone();
        // To the caller this is a result of its assignment, and no news if that has brought the same question before.
        self.note_result(&caller, &self.calls[&assignment].request.clone(), &question);
        let handle = self.make_call(id, &caller, CallKind::Question, question);
        Ok(Done::HandedOff(wording::asked_back(&caller, handle)))
    }

    fn make_call(&mut self, caller: &DialogId, callee: &DialogId, kind: CallKind, request: String) -> CallId {
        self.head.last.call += 1;
        let handle = CallId(self.head.last.call);
        let work = self.work(caller, &request);
        let (batch, course) = (self.dialogs[caller].number, self.dialogs[caller].course.number);
        self.record(caller, Event::CallMade { handle, kind, callee: callee.clone(), request: request.clone() });
        self.calls.insert(handle, Call { work, kind, callee: callee.clone(), batch, course, request, isolate: false });
        let cause = if kind == CallKind::Question { Cause::Question { handle } } else { Cause::Assignment { handle } };
        self.trigger(callee, cause, []);
        self.note_action(caller);
        handle
    }

    /// The callee sees an assignment. Only now does it replace the one before.
    pub(crate) fn take_assignment(&mut self, id: &DialogId, handle: CallId) -> Vec<Piece> {
        let replaced = self.dialogs[id].assignment.replace(handle);
        if let Some(old) = replaced {
            self.settle_call(old, Outcome::Superseded, wording::replaced_by(handle), Caller::NotTold);
            for question in self.calls.keys_where(id, |call| call.kind == CallKind::Question) {
                self.cancel_own(id, Handle::Call(question));
            }
        }
        let call = &self.calls[&handle];
        let request = wording::request(handle, call);
        if call.kind == CallKind::FreshLook {
            return vec![request];
        }
        let mut pieces = Vec::from_iter(self.taskdoc_page(id));
        pieces.push(request);
        pieces.extend(replaced.map(wording::superseded));
        pieces
    }

    pub(crate) fn take_question(&mut self, id: &DialogId, handle: CallId) -> Piece {
        let seen = self.ticket();
        self.dialogs[id].questions.push((handle, seen));
        wording::request(handle, &self.calls[&handle])
    }

    pub(crate) fn reply(&mut self, id: &DialogId, Reply { text, to }: Reply) -> Acted {
        within("`text`", &text, REPLY_BYTES)?;
        let owed = self.owed(id);
        let dialog = &self.dialogs[id];
        // While a callee waits for an answer the assignment cannot be closed, so a lone question is meant.
        let handle = match (to, dialog.questions.as_slice()) {
            (Some(to), _) => Some(to).filter(|to| owed.contains(to)),
            (None, []) => dialog.assignment,
            (None, [(question, _)]) => Some(*question),
            (None, _) => None,
        };
        let Some(handle) = handle else { return Err(wording::no_such_obligation(&owed).into()) };
        if dialog.assignment != Some(handle) {
            self.settle_call(handle, Outcome::Replied, text, Caller::Told);
            let more_replies_follow = self.steps.of(id).skip(1).any(|(_, step)| step.call.name == "reply");
            let open: Vec<CallId> = self.dialogs[id].questions.iter().map(|(question, _)| *question).collect();
            return Ok(if open.is_empty() || more_replies_follow {
                Done::HandedOff(wording::answered(handle))
            } else {
                Done::Result(wording::answered_one_of_several(handle, &open))
            });
        }
        if self.has_in_flight(id) {
            return Err(RefusalCode::WorkInFlight.because(&wording::work_in_flight(&self.in_flight(id))));
        }
        self.withdraw_questions(id);
        self.answer_assignment(id, Outcome::Replied, text);
        self.acting_mut(id).skip = Some(why::ASSIGNMENT_ENDED.into());
        Ok(Done::EndsTurn(wording::replied(handle)))
    }

    /// The replies that a dialog knows it owes.
    pub(crate) fn owed(&self, id: &DialogId) -> Vec<CallId> {
        let dialog = &self.dialogs[id];
        dialog.assignment.into_iter().chain(dialog.questions.iter().map(|(handle, _)| *handle)).collect()
    }

    /// Ends the assignment that the dialog has seen, if it has one, and deals with its checkout.
    pub(crate) fn answer_assignment(&mut self, id: &DialogId, outcome: Outcome, text: String) {
        let Some(handle) = self.dialogs[id].assignment.take() else { return };
        self.touch(id);
        if self.dialogs[id].checkout.is_some() {
            self.close_checkout(id, Some(Ending { handle, outcome, text }));
        } else {
            self.hand_services_to_main(id);
            self.settle_call(handle, outcome, text, Caller::Told);
        }
    }

    pub(crate) fn fall_back_on_questions(&mut self, id: &DialogId) {
        let dialog = &self.dialogs[id];
        if dialog.questions.is_empty() || self.questions.has_any_of(id) {
            return;
        }
        let latest_work = self.in_flight(id).iter().map(|(_, work)| work.ticket).max().unwrap_or_default();
        let text = dialog.last_text.clone();
        for (handle, seen) in dialog.questions.clone() {
            if latest_work < seen {
                self.settle_call(handle, Outcome::DirectFallback, text.clone(), Caller::Told);
            }
        }
    }

    /// Calls off a call and all the work under it.
    pub(crate) fn cancel_call(&mut self, handle: CallId, why: &str, caller_is: Caller) {
        let callee = self.calls[&handle].callee.clone();
        let is_current = self.dialogs[&callee].assignment == Some(handle);
        if is_current {
            self.abort(&callee);
        }
        if is_current && caller_is == Caller::Told {
            return self.answer_assignment(&callee, Outcome::Cancelled, why.into());
        }
        if is_current {
            self.close_checkout(&callee, None);
        }
        self.settle_call(handle, Outcome::Cancelled, why.into(), caller_is);
    }

    /// The one way in which a call ends.
    pub(crate) fn settle_call(&mut self, handle: CallId, outcome: Outcome, text: String, caller_is: Caller) {
        let Some(call) = self.calls.remove(&handle) else { return };
        let (caller, callee, batch) = (call.work.owner.clone(), call.callee.clone(), call.batch);
        let dialog = &mut self.dialogs[&callee];
        dialog.assignment.take_if(|assignment| *assignment == handle);
        dialog.questions.retain(|(question, _)| *question != handle);
        self.triggers.take_where(&callee, |trigger| trigger.cause.owed() == Some(handle));
        self.record(&caller, Event::CallSettled { handle, callee: callee.clone(), outcome, text: text.clone() });
        if caller_is == Caller::Told {
            self.note_reply(&caller, &call.request, &format!("{outcome}\n{text}"));
            self.settled.insert(handle, Settled { call, outcome, text });
        }
        self.close_batch(&caller, batch);
        self.touched.extend([caller, callee]);
    }

    /// Triggers the caller if the batch can grow no more, has settled, and holds something to tell.
    pub(crate) fn close_batch(&mut self, caller: &DialogId, batch: u64) {
        let cause = Cause::Batch { generation: batch };
        let is_open = (self.dialogs[caller].number == batch && self.acting(caller).is_some())
            || self.calls.of(caller).any(|(_, call)| call.batch == batch);
        if !is_open && self.settled.of(caller).any(|(_, settled)| settled.call.batch == batch) {
            self.trigger(caller, cause, []);
        }
    }

    pub(crate) fn take_batch(&mut self, id: &DialogId, batch: u64) -> Vec<Piece> {
        let results = self.settled.take_where(id, |settled| settled.call.batch == batch);
        // A large batch must still fit the caller's context; `output` reads the rest of a result.
        let share = (self.agent_of(id).context_bytes() / 3 / results.len().max(1)).clamp(500, RESULT_BYTES);
        let mut pieces = Vec::new();
        for (handle, settled) in &results {
            if settled.call.course != self.dialogs[id].course.number {
                pieces.push(wording::asked(&settled.call, share / 4));
            }
            pieces.push(wording::result(*handle, settled, share));
        }
        pieces
    }
}
