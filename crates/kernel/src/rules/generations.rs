//! Opening a generation on waiting triggers, and closing it.
//!
//! ```text
//! triggers ──► streaming ──answer──► acting ──every step finished──► closed: a follow-up, or the turn ends
//!                  └──failure, cut, restart──► abandoned: a trigger stays, and the next takes its number
//! ```

use baton_transcript::{Answer, Stop};

use crate::state::{Acting, Alarm, BlockCause, Generation, Trigger};
use crate::{Cause, DialogId, Effect, Event, Piece, Task, Ticket, Time, Told, wording};

const LOOP_WARNING: u32 = 5;
const LOOP_LIMIT: u32 = 10;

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
        } else if let Some(until) = self.cool_down(&id) {
            self.alarms.insert(Alarm::Retry(id), until);
        } else {
            self.open_generation(&id, place);
        }
        true
    }

    fn open_generation(&mut self, id: &DialogId, place: Ticket) {
        self.leave_full_course(id);
        let opening = self.course_opening(id);
        let (mut causes, mut news) = (Vec::new(), Vec::new());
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
        told.extend(opening.into_iter().chain(news).chain(standing));
        self.count_context(id, &told.text);
        told.extend(self.handoff_request(id));

        let attempt = self.ticket();
        let dialog = &mut self.dialogs[id];
        dialog.generation = Some(Generation::Streaming { attempt });
        dialog.turn = Some(place);
        if !std::mem::take(&mut dialog.unanswered) {
            dialog.number += 1;
            self.head.spend_by_agent.entry(dialog.agent.clone()).or_default().calls += 1;
        }
        let number = dialog.number;
        self.running.insert(id.clone());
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

    pub(crate) fn answered(&mut self, id: &DialogId, attempt: Ticket, answer: Answer, cost_micros: Option<u64>) {
        if !self.is_streaming(id, attempt) {
            return;
        }
        self.end_outage(id);
        self.note_answer_in_course(id, attempt, &answer);
        let dialog = &mut self.dialogs[id];
        let spend = self.head.spend_by_agent.entry(dialog.agent.clone()).or_default();
        spend.usage += answer.usage;
        spend.cost_micros = spend.cost_micros.saturating_add(cost_micros.unwrap_or(0));
        spend.unpriced_calls += u64::from(cost_micros.is_none());
        dialog.last_text.clone_from(&answer.text);
        let truncated = answer.stop != Stop::Finished;
        dialog.generation = Some(Generation::Acting(Acting { truncated, follow_up: truncated, ..Acting::default() }));
        self.plan_steps(id, &answer.calls);
        self.record(id, Event::Answered { answer, cost_micros });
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
        let goes_on = acting.handoff.is_some() || acting.follow_up;
        if acting.handoff.is_some() {
            self.start_course(id, acting.handoff.clone());
        }
        if acting.cut {
            let why = acting.skip.unwrap_or_default();
            self.trigger(id, Cause::Resume, [wording::notice(&format!("You were cut short: {why}. Carry on."))]);
        } else if goes_on && !acting.ends_turn {
            self.follow_up(id, &acting);
        } else {
            self.end_turn(id);
        }
    }

    fn follow_up(&mut self, id: &DialogId, acting: &Acting) {
        let digest = acting.digest;
        let dialog = &mut self.dialogs[id];
        let count = if dialog.repeats.0 == digest { dialog.repeats.1 + 1 } else { 1 };
        dialog.repeats = (digest, count);
        let cause = if dialog.course.opened { Cause::FollowUp } else { Cause::NewCourse };
        let notices = [
            acting.saw_false_tag.then(|| wording::notice(wording::FALSE_TAG)),
            acting.truncated.then(|| wording::notice(wording::TRUNCATED)),
            (count == LOOP_WARNING).then(|| wording::loop_warning(count, LOOP_LIMIT)),
        ];
        self.trigger(id, cause, notices.into_iter().flatten());
        if count >= LOOP_LIMIT {
            let message = format!("{id} made the same call and got the same result {count} times running");
            self.fail(id, BlockCause::NoProgress, message);
        }
    }

    fn end_turn(&mut self, id: &DialogId) {
        let dialog = &mut self.dialogs[id];
        dialog.turn = None;
        dialog.repeats = (0, 0);
        self.fall_back_on_questions(id);
        self.block_on_silent_jobs(id);
    }
}
