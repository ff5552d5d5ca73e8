//! Running the person's checks on the tree that the goal began on, so that a reviewer sees before and after.
//!
//! ```text
//! the starting tree is checked out ─► a check runs, or has no time left ─► the next ─► none is left: the review
//! ```
//!
//! Each check runs there once a goal, and all of them share one deadline. Evidence never does.

use crate::rules::jobs::NewJob;
use crate::state::Phase;
use crate::{Author, CommandRun, DialogId, Event, Exit, JobKind, Span, Task, wording};

const LEAST_TIME: Span = Span::minutes(2);

impl Task {
    pub(super) fn compare_next_check(&mut self) {
        let (goal, verification) = self.verifying();
        let Phase::Comparing { running: None, until } = verification.phase else { return };
        let is_first = until.is_none();
        let until = until.unwrap_or(self.now + verification.checks_took.max(LEAST_TIME));
        let next = goal.spec.checks.iter().find(|check| !self.dossier.checks_before.contains_key(*check));
        let Some(check) = next.filter(|_| self.settings.compare).cloned() else {
            self.discard_scratch();
            return self.enter(Phase::LookForReview);
        };
        let why_not = match self.need_scratch() {
            None => return,
            Some(Err(error)) => wording::no_start_to_compare(&error),
            Some(Ok(_)) if until <= self.now => wording::NO_TIME_TO_COMPARE.into(),
            Some(Ok(_)) => {
                let job = NewJob {
                    author: Author::Person,
                    folder: self.open_scratch_folder(),
                    timeout: Some(until - self.now),
                    ..NewJob::new(JobKind::Check, check)
                };
                if is_first {
                    self.announce(Event::ComparisonStarted);
                }
                let running = Some(self.start_job(&DialogId::main(), job));
                return self.enter(Phase::Comparing { running, until: Some(until) });
            }
        };
        let run = CommandRun { exit: Exit::NotStarted(why_not), output: String::new(), job: None };
        self.dossier.checks_before.insert(check, run);
        self.touch(&DialogId::main());
    }
}
