//! Where the time went, read off the log.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{Event, Record, Span, Time};
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::time_use::{Actor, Switch, TimeUse};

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

    pub(super) fn add(&mut self, lap: Lap) {
        let share = match lap.spent_on {
            Some(TimeUse::Verification) => &mut self.verification,
            Some(TimeUse::Models) => &mut self.models,
            Some(TimeUse::Tools) => &mut self.tools,
            Some(TimeUse::Retries) => &mut self.retries,
            Some(TimeUse::Person) => &mut self.person,
            Some(TimeUse::Waiting) => &mut self.waiting,
            None => &mut self.idle,
        };
        share.0 += lap.length.0;
        self.total.0 += lap.length.0;
    }
}

/// The time between two events.
#[derive(Clone, Copy)]
pub struct Lap {
    length: Span,
    spent_on: Option<TimeUse>,
}

#[derive(Default)]
pub struct Stopwatch {
    last: Option<Time>,
    /// Only the uses that have an actor.
    actors: BTreeMap<TimeUse, BTreeSet<Actor>>,
}

impl Stopwatch {
    /// Gives the lap that the event ends.
    pub fn note(&mut self, record: &Record) -> Lap {
        let lap = match record.event {
            // Nothing was going on between a crash and its restart, whatever had been left open.
            Event::Restarted => self.idle_until(record.at),
            _ => self.run_until(record.at),
        };
        match Switch::at(record) {
            Some(Switch::Begins(actor, time_use)) => {
                self.remove(&actor);
                self.actors.entry(time_use).or_default().insert(actor);
            }
            Some(Switch::Ends(actor)) => self.remove(&actor),
            None => {}
        }
        lap
    }

    pub fn run_until(&mut self, end: Time) -> Lap {
        Lap { spent_on: self.actors.keys().next().copied(), ..self.idle_until(end) }
    }

    pub fn idle_until(&mut self, end: Time) -> Lap {
        let start = self.last.replace(end).unwrap_or(end);
        Lap { length: end - start, spent_on: None }
    }

    fn remove(&mut self, actor: &Actor) {
        for actors in self.actors.values_mut() {
            actors.remove(actor);
        }
        self.actors.retain(|_, actors| !actors.is_empty());
    }
}
