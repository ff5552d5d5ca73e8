//! The time, which the kernel only ever takes as an argument.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use baton_kernel::{Span, Time};
use tokio::sync::{Mutex, Notify};

/// A smaller step is taken for the clock's own drift.
const LEAST_JUMP: Span = Span::seconds(2);
const BETWEEN_LOOKS: Duration = Duration::from_secs(60);

/// Timers stand still while the machine sleeps. So one of the process's sleepers holds this and looks at the clock now
/// and then, and the others cost nothing until it finds that they may be late.
static LAST_LOOK: Mutex<Option<ClockWatch>> = Mutex::const_new(None);
static JUMPED_AHEAD: Notify = Notify::const_new();

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

/// Resolves at `due` or, should the clock be set back meanwhile, once as much time has passed as was left.
pub async fn sleep_until(due: Time) {
    let began = Instant::now();
    let length = due - now();
    while now() < due && Span::from(began.elapsed()) <= length {
        let jumped = JUMPED_AHEAD.notified();
        let left = (due - now()).min(Span(length.0.saturating_sub(Span::from(began.elapsed()).0) + 1));
        tokio::select! {
            () = tokio::time::sleep(left.into()) => {}
            () = jumped => {}
            never = look_for_jumps() => match never {},
        }
    }
}

async fn look_for_jumps() -> Infallible {
    let mut last_look = LAST_LOOK.lock().await;
    let last_look = last_look.get_or_insert_with(ClockWatch::new);
    loop {
        tokio::time::sleep_until((last_look.instant + BETWEEN_LOOKS).into()).await;
        if last_look.has_jumped_ahead_at(ClockWatch::new()) {
            JUMPED_AHEAD.notify_waiters();
        }
    }
}

/// Compares the machine's clock with one that nobody can set.
#[derive(Clone, Copy)]
pub struct ClockWatch {
    time: Time,
    instant: Instant,
}

impl ClockWatch {
    pub fn new() -> Self {
        Self { time: now(), instant: Instant::now() }
    }

    /// How far the clock has jumped back since the last look.
    pub fn set_back(&mut self) -> Option<Span> {
        self.set_back_at(Self::new())
    }

    fn set_back_at(&mut self, now: Self) -> Option<Span> {
        Some(self.move_on_to(now) - now.time).filter(|jump| *jump >= LEAST_JUMP)
    }

    fn has_jumped_ahead_at(&mut self, now: Self) -> bool {
        now.time - self.move_on_to(now) >= LEAST_JUMP
    }

    /// Gives the time that the clock should show by `now`.
    fn move_on_to(&mut self, now: Self) -> Time {
        let last = std::mem::replace(self, now);
        last.time + (now.instant - last.instant).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_that_slept_has_jumped_ahead_once() {
        let start = ClockWatch::new();
        let at = |clock_s, passed_s| ClockWatch {
            time: start.time + Span::seconds(clock_s),
            instant: start.instant + Duration::from_secs(passed_s),
        };
        let mut watch = start;
        let looks = [at(61, 60), at(4000, 120), at(4060, 180), at(100, 240)];
        assert_eq!(looks.map(|now| watch.has_jumped_ahead_at(now)), [false, true, false, false]);
    }

    #[test]
    fn only_a_jump_back_is_reported_and_only_once() {
        let start = Instant::now();
        let at = |clock_s: u64, passed_s| ClockWatch {
            time: Time(clock_s * 1000),
            instant: start + Duration::from_secs(passed_s),
        };
        let mut watch = at(5000, 0);
        assert_eq!(watch.set_back_at(at(5010, 10)), None);
        assert_eq!(watch.set_back_at(at(9000, 20)), None, "the machine slept");
        assert_eq!(watch.set_back_at(at(5410, 30)), Some(Span::minutes(60)));
        assert_eq!(watch.set_back_at(at(5420, 40)), None);
    }
}
