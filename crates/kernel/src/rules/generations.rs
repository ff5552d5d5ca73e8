//! Opening a generation on waiting triggers, and closing it.
//!
//! ```text
//! triggers ──► streaming ──answer──► acting ──every step finished──► closed: a follow-up, or the turn ends
//!                  └──failure, cut, restart──► abandoned: a trigger stays, and the next takes its number
//! ```

use std::collections::BTreeMap;

use baton_transcript::{Answer, Charge, Stop, ToolCall, is_call_written_as_text};

use crate::state::{Acting, Alarm, Cache, Generation, Trigger};
use crate::{Cause, DialogId, Effect, Event, Piece, Task, Ticket, Time, Told, offered_tools, wording};

impl Task {
    /// Gives a free slot to the next dialog in line. False when there is no slot or nobody waits.
    pub(crate) fn open_next_generation(&mut self) -> bool {
        if !self.driven || self.running.len() >= self.settings.limits.parallel {
            return false;
        }
        let Some((place, id)) = self.queue.pop_first() else { return false };
        if !self.is_ready(&id) {
            return true;
        }
        if let Some(limit) = self.spent_limit(&id) {
            self.block_on_budget(limit);
        } else if self.is_spinning(&id) {
            self.stop_spinning(&id);
        } else if let Some(until) = self.cool_down(&id) {
            self.alarms.insert(Alarm::Retry(id), until);
        } else {
            self.open_generation(&id, place);
        }
        true
    }

    fn open_generation(&mut self, id: &DialogId, place: Ticket) {
        self.leave_full_course(id);
        let opening = self.carried_over(id);
        let mut causes = Vec::new();
        let mut news: Vec<Piece> = self.notes.take_all(id).into_iter().map(|(_, note)| note.piece).collect();
        // One at a time, since an assignment that withdraws a question can complete a batch.
        while let Some(trigger) = self.triggers.take_first(id) {
            causes.push(trigger.cause);
            news.extend(self.take_trigger(id, trigger));
        }
        let is_wake_up = causes.iter().any(|cause| !matches!(cause, Cause::FollowUp | Cause::Retry | Cause::Resume));
        news.extend(self.lapse_verdict(id));
        self.keep_unseen(id, news.clone());
        let standing = if is_wake_up || !opening.is_empty() { self.standing_notice(id) } else { None };
        let mut told = Told::default();
        told.extend(self.whereabouts(id));
        told.extend(opening.into_iter().chain(news).chain(standing));
        told.extend(self.count_generation(id));
        self.count_context(id, &told.text);
        told.extend(self.handoff_request(id));

        let attempt = self.ticket();
        let dialog = &mut self.dialogs[id];
        dialog.generation = Some(Generation::Streaming { attempt });
        dialog.turn = Some(place);
        dialog.cache = Cache { used: self.now, refreshes: 0 };
        if !std::mem::take(&mut dialog.unanswered) {
            dialog.number += 1;
            self.head.spend_by_agent.entry(dialog.agent.clone()).or_default().calls += 1;
        }
        let number = dialog.number;
        self.running.insert(id.clone());
        self.stop_keeping_warm(id);
        self.record(id, Event::GenerationStarted { number, causes });
        if !told.text.is_empty() {
            self.record(id, Event::Told(told));
        }
        self.emit(Effect::Generate { dialog: id.clone(), attempt });
    }

    /// What the model is told of a trigger, and what changes by its knowing.
    fn take_trigger(&mut self, id: &DialogId, trigger: Trigger) -> Vec<Piece> {
        match trigger.cause {
            Cause::Assignment { handle } => self.take_assignment(id, handle),
            Cause::Question { handle } => vec![self.take_question(id, handle)],
            Cause::Batch { generation } => self.take_batch(id, generation),
            Cause::Round => self.open_round(trigger.pieces),
            Cause::Overdue { handle } => {
                self.note_owner_told(handle);
                trigger.pieces
            }
            Cause::Person
            | Cause::DefaultAnswer { .. }
            | Cause::Prompt
            | Cause::FollowUp
            | Cause::JobSettled { .. }
            | Cause::ServiceEnded { .. }
            | Cause::Timer { .. }
            | Cause::LongRunning { .. }
            | Cause::VerdictRequest
            | Cause::Diligence
            | Cause::NewCourse
            | Cause::Retry
            | Cause::Resume => trigger.pieces,
        }
    }

    pub(crate) fn is_streaming(&self, id: &DialogId, wanted: Ticket) -> bool {
        let generation = self.dialogs.get(id).and_then(|dialog| dialog.generation.as_ref());
        matches!(generation, Some(Generation::Streaming { attempt }) if *attempt == wanted)
    }

    pub(crate) fn answered(
        &mut self,
        id: &DialogId,
        attempt: Ticket,
        answer: Answer,
        mended: BTreeMap<usize, ToolCall>,
        charge: Charge,
    ) {
        if !self.is_streaming(id, attempt) {
            return self.charge_dialog(id, charge);
        }
        self.end_outage(id);
        self.note_answer_in_course(id, attempt, &answer);
        self.add_charge(self.dialogs[id].agent.clone(), charge);
        let offered: Vec<&str> = offered_tools(self.dialogs[id].role, &self.agent_of(id).tools).collect();
        let wrote_call_as_text = answer.calls.is_empty() && is_call_written_as_text(&answer.text, &offered);
        let truncated = answer.stop != Stop::Finished;
        let acting =
            Acting { truncated, wrote_call_as_text, follow_up: truncated || wrote_call_as_text, ..Acting::default() };
        let dialog = &mut self.dialogs[id];
        dialog.last_text.clone_from(&answer.text);
        dialog.setbacks = 0;
        dialog.course.was_rejected = false;
        dialog.generation = Some(Generation::Acting(acting));
        self.plan_steps(id, &answer.calls, &mended);
        let Charge { cost_micros, is_upper_bound, .. } = charge;
        self.record(id, Event::Answered { answer, cost_micros: Some(cost_micros), is_upper_bound });
        self.touch(id);
    }

    /// Closes a generation that got no answer. The next one takes its number.
    pub(crate) fn abandon_generation(&mut self, id: &DialogId, message: &str, retry_at: Option<Time>) {
        let dialog = &mut self.dialogs[id];
        dialog.generation = None;
        dialog.unanswered = true;
        self.running.remove(id);
        self.record(id, Event::GenerationFailed { message: message.to_string(), retry_at });
        self.touch(id);
    }

    /// Closes a generation whose calls all have their results.
    pub(crate) fn close_generation(&mut self, id: &DialogId) {
        let dialog = &mut self.dialogs[id];
        let Some(Generation::Acting(acting)) = dialog.generation.take() else { unreachable!("{id} is not acting") };
        let number = dialog.number;
        self.running.remove(id);
        self.record(id, Event::GenerationEnded);
        self.close_batch(id, number);
        let goes_on = acting.handoff.is_some() || acting.follow_up || (acting.kept_books && !self.may_wait(id));
        if acting.handoff.is_some() {
            self.start_course(id, acting.handoff.clone());
        } else if acting.saw_false_tag {
            self.note(id, wording::notice(wording::FALSE_TAG));
        }
        if acting.cut {
            let why = acting.skip.unwrap_or_default();
            self.trigger(id, Cause::Resume, [wording::cut_short(&why)]);
        } else if goes_on && !acting.ends_turn {
            self.follow_up(id, &acting);
        } else {
            self.end_turn(id);
        }
        self.keep_warm(id);
    }

    /// Something will wake the dialog, and no callee is waiting for its answer.
    fn may_wait(&self, id: &DialogId) -> bool {
        (self.has_in_flight(id) || self.questions.has_any_of(id)) && self.dialogs[id].questions.is_empty()
    }

    fn follow_up(&mut self, id: &DialogId, acting: &Acting) {
        let cause = if self.dialogs[id].course.opened { Cause::FollowUp } else { Cause::NewCourse };
        let notices = [
            acting.truncated.then_some(wording::TRUNCATED),
            acting.wrote_call_as_text.then_some(wording::CALL_AS_TEXT),
        ];
        self.trigger(id, cause, notices.into_iter().flatten().map(wording::notice));
    }

    fn end_turn(&mut self, id: &DialogId) {
        self.dialogs[id].turn = None;
        self.fall_back_on_questions(id);
        self.block_on_silent_jobs(id);
    }
}
