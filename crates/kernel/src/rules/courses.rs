//! Context windows: measuring one, leaving it, and opening the next with nothing lost.
//!
//! ```text
//! opened ──three quarters full──► handoff requested ──`new_course`──► the next course
//!    └────────── an overflow, or a full window, forces it ─────────────────▲
//! ```

use std::collections::BTreeSet;

use baton_transcript::{Answer, RESULT_BYTES};

use super::steps::{Acted, Done};
use crate::settings::BYTES_PER_TOKEN;
use crate::sizes::usable;
use crate::state::{Course, Unseen};
use crate::tools::NewCourse;

use crate::{DialogId, Event, Piece, Role, Source, Task, Ticket, wording};

/// How much of the room that a course began with is used before a handoff is asked for.
const HANDOFF_PERCENT: u64 = 75;
const LEAST_RESULT_BYTES: usize = 1000;
/// How many of the latest candidates a new course hears of.
const COURSE_LEDGER: usize = 100;

impl Task {
    /// Half of what is left, so that no run of results fills a course before its handoff can be written.
    pub(crate) fn room_for_result(&self, id: &DialogId) -> usize {
        let used = self.dialogs[id].course.used_tokens.saturating_mul(BYTES_PER_TOKEN);
        (self.agent_of(id).context_bytes().saturating_sub(usize::try_from(used).unwrap_or(usize::MAX)) / 2)
            .max(LEAST_RESULT_BYTES)
    }

    pub(crate) fn count_context(&mut self, id: &DialogId, text: &str) {
        let used = &mut self.dialogs[id].course.used_tokens;
        *used = used.saturating_add(text.len() as u64 / BYTES_PER_TOKEN);
    }

    pub(crate) fn keep_unseen(&mut self, id: &DialogId, pieces: Vec<Piece>) {
        if !pieces.is_empty() {
            let ticket = self.ticket();
            self.unseen.insert(ticket, Unseen { dialog: id.clone(), pieces });
        }
    }

    pub(crate) fn note_answer_in_course(&mut self, id: &DialogId, attempt: Ticket, answer: &Answer) {
        self.unseen.take_all(id);
        self.count_context(id, &answer.text);
        answer.calls.iter().for_each(|call| self.count_context(id, &call.arguments));
        let course = &mut self.dialogs[id].course;
        // The service's own count replaces the estimate, where it gives one.
        if answer.usage.input_tokens > 0 {
            course.used_tokens = answer.usage.total_tokens();
        }
        course.base_tokens.get_or_insert(course.used_tokens);
        course.seen_until = attempt;
    }

    pub(crate) fn handoff_request(&mut self, id: &DialogId) -> Option<Piece> {
        let limit = self.agent_of(id).context_tokens;
        let dialog = &mut self.dialogs[id];
        let Course { base_tokens: Some(base), used_tokens, handoff_requested: false, .. } = dialog.course else {
            return None;
        };
        let threshold = base.saturating_add(limit.saturating_sub(base) / 100 * HANDOFF_PERCENT);
        dialog.course.handoff_requested = used_tokens > threshold && dialog.role != Role::FreshLook;
        dialog.course.handoff_requested.then(|| wording::notice(wording::HANDOFF))
    }

    /// Some servers cut an overlong prompt in silence, so a dialog that ignored the request is moved on.
    pub(crate) fn leave_full_course(&mut self, id: &DialogId) {
        let course = &self.dialogs[id].course;
        if course.handoff_requested && course.used_tokens >= self.agent_of(id).context_tokens {
            self.start_course(id, None);
        }
    }

    pub(crate) fn new_course(&mut self, id: &DialogId, NewCourse { handoff }: NewCourse) -> Acted {
        usable("`handoff`", &handoff, RESULT_BYTES)?;
        self.acting_mut(id).handoff = Some(handoff);
        Ok(Done::Result(wording::COURSE_BEGUN.into()))
    }

    /// With no new handoff the course is forced, and the last handoff is the best there is.
    pub(crate) fn start_course(&mut self, id: &DialogId, handoff: Option<String>) {
        let forced = handoff.is_none();
        let old = std::mem::take(&mut self.dialogs[id].course);
        let handoff = handoff.or(old.handoff);
        self.dialogs[id].course =
            Course { number: old.number + 1, handoff, seen_until: old.seen_until, ..Course::default() };
        self.excuse_rereading(id);
        self.record(id, Event::CourseStarted { forced });
    }

    /// What a later course must know, whatever the handoff says. The first learns it all from its triggers.
    pub(crate) fn carried_over(&self, id: &DialogId) -> Vec<Piece> {
        let dialog = &self.dialogs[id];
        if dialog.course.opened || dialog.course.number == 1 {
            return Vec::new();
        }
        let mut pieces = vec![wording::notice(wording::NEW_COURSE)];
        match dialog.role {
            Role::Main => {
                if let Some(goal) = self.goal.as_ref() {
                    pieces.extend(wording::goal(&goal.spec, self.is_planning()));
                    pieces.extend(wording::standing_of_goal(goal.round, self.dossier.refusals.last()));
                    pieces.extend(self.standing_of_scores(self.candidates(), COURSE_LEDGER));
                }
                pieces.extend(self.taskdoc_page(id));
                let seen = self.said.iter().filter(|(at, _)| **at < dialog.course.seen_until);
                pieces.extend(seen.flat_map(|(_, said)| wording::person(id, said)));
            }
            Role::Callee => pieces.extend(self.taskdoc_page(id)),
            Role::Reviewer => pieces.extend(self.review_brief().iter().cloned()),
            Role::FreshLook => {}
        }
        pieces.extend(self.owed(id).into_iter().map(|handle| wording::request(handle, &self.calls[&handle])));
        pieces.extend(dialog.course.handoff.as_deref().map(wording::handoff));
        pieces.extend(self.unseen_beside(id, &pieces));
        // Half, so that the new course has room to work in.
        wording::fit(pieces, self.agent_of(id).context_bytes() / 2)
    }

    /// What no answer has followed yet, as far as `told` does not say it already.
    fn unseen_beside(&self, id: &DialogId, told: &[Piece]) -> Vec<Piece> {
        let mut unseen = self.unseen.of(id).flat_map(|(_, unseen)| &unseen.pieces);
        let mut pieces = Vec::new();
        while let Some(piece) = unseen.next() {
            if id.is_main() && piece.source == Source::Goal {
                // An earlier goal must not come after the current one, and neither must the terms that follow it.
                unseen.next();
            } else if piece.source == Source::Person || !told.contains(piece) {
                pieces.push(piece.clone());
            }
        }
        without_repeated_notices(pieces)
    }

    /// Where the dialog works: all of it when a course opens, and later only that it has moved.
    pub(crate) fn whereabouts(&mut self, id: &DialogId) -> Option<Piece> {
        if self.dialogs[id].role == Role::FreshLook {
            self.dialogs[id].course.opened = true;
            return None;
        }
        let moved = self.notice_of_move(id);
        if std::mem::replace(&mut self.dialogs[id].course.opened, true) {
            return moved;
        }
        let facts = &self.surroundings.facts;
        let facts = if self.dialogs[id].role == Role::Reviewer { &wording::facts_for_reviewer(facts) } else { facts };
        Some(wording::surroundings(&self.describe_folder(id), facts, self.now))
    }
}

/// Keeps the last of each. The others would take the room of a person's words.
fn without_repeated_notices(mut pieces: Vec<Piece>) -> Vec<Piece> {
    let mut notices = BTreeSet::new();
    pieces.reverse();
    pieces.retain(|piece| piece.source != Source::Runtime || notices.insert(piece.text.clone()));
    pieces.reverse();
    pieces
}
