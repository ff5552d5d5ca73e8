//! The time, which the kernel only ever takes as an argument.

use std::time::Instant;

use baton_kernel::{Span, Time};

/// A smaller step back is taken for the clock's own drift.
const LEAST_JUMP: Span = Span::seconds(2);

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

/// Resolves at `due` or, should the clock be set back meanwhile, once as much time has passed as was left.
pub async fn sleep_until(due: Time) {
    let began = Instant::now();
    let length = due - now();
    // Timers stand still while the machine sleeps, so a long wait is taken in parts.
    while now() < due && Span::from(began.elapsed()) <= length {
        let left = (due - now()).min(Span(length.0.saturating_sub(Span::from(began.elapsed()).0) + 1));
        tokio::time::sleep(left.min(Span::minutes(1)).into()).await;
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
        let expected = self.time + (now.instant - self.instant).into();
        *self = now;
        Some(expected - now.time).filter(|jump| *jump >= LEAST_JUMP)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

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
