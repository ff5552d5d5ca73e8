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
    /// From the last event before a crash to the restart, if work was cut. No event says when it ceased.
    pub cut: Span,
    pub idle: Span,
}

impl TimeSpent {
    pub fn shares(&self) -> [(&'static str, Span); 8] {
        [
            ("Models answering", self.models),
            ("Tools and commands", self.tools),
            ("Waiting for jobs and timers", self.waiting),
            ("Verification", self.verification),
            ("Waiting to retry", self.retries),
            ("Waiting for a person", self.person),
            ("At work until a crash, then down", self.cut),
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
            None if lap.was_cut => &mut self.cut,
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
    was_cut: bool,
}

#[derive(Default)]
pub struct Stopwatch {
    last: Option<Time>,
    is_stopped: bool,
    /// Only the uses that have an actor.
    actors: BTreeMap<TimeUse, BTreeSet<Actor>>,
}

impl Stopwatch {
    /// Gives the lap that the event ends.
    pub fn note(&mut self, record: &Record) -> Lap {
        let lap = match record.event {
            Event::Restarted => self.down_until(record.at),
            _ => self.run_until(record.at),
        };
        match record.event {
            Event::Stopped => self.is_stopped = true,
            Event::Resumed => self.is_stopped = false,
            _ => {}
        }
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
        let spent_on = if self.is_held_up() { Some(TimeUse::Person) } else { self.actors.keys().next().copied() };
        Lap { length: self.advance(end), spent_on, was_cut: false }
    }

    /// For a lap in which the driver died. Only waiting goes on without one.
    pub fn down_until(&mut self, end: Time) -> Lap {
        let spent_on = [TimeUse::Person, TimeUse::Waiting].into_iter().find(|it| self.actors.contains_key(it));
        Lap { length: self.advance(end), spent_on, was_cut: !self.actors.is_empty() }
    }

    fn advance(&mut self, end: Time) -> Span {
        end - self.last.replace(end).unwrap_or(end)
    }

    /// A claim stays open through a stop, a pause or a block, and is then no work unless something runs for it.
    fn is_held_up(&self) -> bool {
        let mut at_work = self.actors.range(..TimeUse::Person).flat_map(|(_, actors)| actors);
        self.is_stopped || (self.actors.contains_key(&TimeUse::Person) && at_work.all(|actor| *actor == Actor::Claim))
    }

    fn remove(&mut self, actor: &Actor) {
        for actors in self.actors.values_mut() {
            actors.remove(actor);
        }
        self.actors.retain(|_, actors| !actors.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use baton_kernel::{BlockCode, DialogId, Exit, JobKind};

    use super::*;

    /// The shares that are not zero, in seconds, of events that come one second apart.
    fn shares(events: impl IntoIterator<Item = Event>) -> Vec<(&'static str, u64)> {
        let mut stopwatch = Stopwatch::default();
        let mut spent = TimeSpent::default();
        for (seq, event) in (1..).zip(events) {
            let record = Record { seq, at: Time(seq * 1000), dialog: DialogId::main(), course: 1, event };
            spent.add(stopwatch.note(&record));
        }
        spent.shares().into_iter().filter(|(_, span)| span.0 > 0).map(|(what, span)| (what, span.0 / 1000)).collect()
    }

    fn job(kind: JobKind) -> Event {
        Event::JobStarted { handle: "job-1".parse().unwrap(), kind, command: "make".into(), is_measure: false }
    }

    #[test]
    fn a_claim_that_is_held_up_waits_for_a_person() {
        let blocked = Event::Blocked { code: BlockCode::Budget, message: String::new() };
        for hold in [Event::Stopped, Event::Paused, blocked] {
            let events = [Event::VerificationStarted, hold, Event::VerificationVoided];
            assert_eq!(shares(events), [("Verification", 1), ("Waiting for a person", 1)]);
        }
    }

    #[test]
    fn a_check_goes_on_through_a_pause_and_not_through_a_stop() {
        let ended = Event::JobEnded {
            handle: "job-1".parse().unwrap(),
            kind: JobKind::Check,
            exit: Exit::Code(0),
            is_measure: false,
        };
        assert_eq!(shares([job(JobKind::Check), Event::Paused, ended.clone()]), [("Verification", 2)]);
        let events = [job(JobKind::Check), Event::Stopped, Event::Resumed, ended];
        assert_eq!(shares(events), [("Verification", 2), ("Waiting for a person", 1)]);
    }

    #[test]
    fn the_time_before_a_crash_is_idle_only_if_nothing_went_on() {
        let thinking = Event::GenerationStarted { number: 1, causes: Vec::new() };
        let cases = [
            (job(JobKind::Background), "Waiting for jobs and timers"),
            (Event::Paused, "Waiting for a person"),
            (thinking, "At work until a crash, then down"),
            (Event::GenerationEnded, "Idle or not running"),
        ];
        for (last, share) in cases {
            assert_eq!(shares([last, Event::Restarted]), [(share, 1)]);
        }
    }
}
