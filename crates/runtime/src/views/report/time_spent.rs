//! Where the time went, read off the log.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{Event, JobKind, Record, Span, TaskState, Time};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{TaskStatus, now};

/// Wall-clock time. Each moment counts once, for the first of these that was going on.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct TimeSpent {
    pub total: Span,
    pub verification: Span,
    pub models: Span,
    pub tools: Span,
    pub retries: Span,
    /// Paused, stopped, blocked or asking.
    pub person: Span,
    /// Background jobs and timers.
    pub waiting: Span,
    pub idle: Span,
}

impl TimeSpent {
    pub fn shares(&self) -> [(&'static str, Span); 7] {
        [
            ("Models answering", self.models),
            ("Tools and commands", self.tools),
            ("Waiting for jobs and timers", self.waiting),
            ("Verification", self.verification),
            ("Waiting to retry", self.retries),
            ("Waiting for a person", self.person),
            ("Idle or not running", self.idle),
        ]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Verification,
    Models,
    Tools,
    Retries,
    Person,
    Waiting,
}

#[derive(Default)]
pub struct Stopwatch {
    spent: TimeSpent,
    last: Option<Time>,
    /// Who or what is at each activity.
    open: BTreeMap<Activity, BTreeSet<String>>,
}

impl Stopwatch {
    pub fn note(&mut self, record: &Record) {
        use Activity::{Models, Person, Retries, Tools, Verification, Waiting};
        // Nothing was going on between a crash and its restart, whatever had been left open.
        self.advance(record.at, matches!(record.event, Event::Restarted));
        let dialog = record.dialog.to_string();
        match &record.event {
            Event::GenerationStarted { .. } => self.set(dialog, Some(Models)),
            Event::Answered { .. } => self.set(dialog, Some(Tools)),
            Event::GenerationFailed { retry_at, .. } => self.set(dialog, retry_at.map(|_| Retries)),
            Event::GenerationEnded | Event::DialogClosed => self.set(dialog, None),
            Event::JobStarted { handle, kind: JobKind::Background, .. } | Event::JobBackgrounded { handle } => {
                self.set(handle, Some(Waiting));
            }
            Event::JobEnded { handle, .. } => self.set(handle, None),
            Event::TimerSet { handle, .. } => self.set(handle, Some(Waiting)),
            Event::TimerEnded { handle, .. } => self.set(handle, None),
            Event::QuestionAsked { id, .. } => self.set(id, Some(Person)),
            Event::QuestionClosed { id, .. } => self.set(id, None),
            Event::Blocked { code, .. } => self.set(code, Some(Person)),
            Event::Unblocked { code } => self.set(code, None),
            Event::Paused | Event::Stopped => self.set("a hold", Some(Person)),
            Event::Resumed => self.set("a hold", None),
            Event::VerificationStarted => self.set("a claim", Some(Verification)),
            Event::VerificationVoided | Event::RoundEnded { .. } | Event::Achieved { .. } => self.set("a claim", None),
            _ => {}
        }
    }

    fn set(&mut self, who: impl ToString, activity: Option<Activity>) {
        let who = who.to_string();
        self.open.retain(|_, names| !(names.remove(&who) && names.is_empty()));
        if let Some(activity) = activity {
            self.open.entry(activity).or_default().insert(who);
        }
    }

    fn advance(&mut self, to: Time, was_down: bool) {
        let passed = to - self.last.replace(to).unwrap_or(to);
        let spent = &mut self.spent;
        spent.total.0 += passed.0;
        let share = match self.open.keys().next().filter(|_| !was_down) {
            Some(Activity::Verification) => &mut spent.verification,
            Some(Activity::Models) => &mut spent.models,
            Some(Activity::Tools) => &mut spent.tools,
            Some(Activity::Retries) => &mut spent.retries,
            Some(Activity::Person) => &mut spent.person,
            Some(Activity::Waiting) => &mut spent.waiting,
            None => &mut spent.idle,
        };
        share.0 += passed.0;
    }

    /// The clock of an unfinished task is still running.
    pub fn stop(mut self, task: &TaskStatus) -> TimeSpent {
        let state = task.status.state;
        if !matches!(state, TaskState::Achieved | TaskState::Idle) {
            self.advance(now(), state == TaskState::Running && !task.driven);
        }
        self.spent
    }
}
