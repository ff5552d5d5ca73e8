//! The timeline's axis. Long stretches with no event are shortened, or a night's wait would hide the work around it.

use baton_kernel::{Span, Time};

const QUIET: Span = Span::minutes(1);

pub struct Scale {
    /// Instants with their positions from 0 to 1. Time runs evenly between neighbours.
    knots: Vec<(Time, f64)>,
    /// The stretches that were shortened.
    pub folds: Vec<(Time, Time)>,
}

impl Scale {
    /// `moments` are in order, and `end` is not before the last of them.
    pub fn new(moments: &[Time], end: Time) -> Self {
        let start = moments.first().copied().unwrap_or(end);
        let gaps = moments.iter().copied().zip(moments.iter().copied().skip(1).chain([end]));
        let mut folds: Vec<(Time, Time)> = gaps.filter(|(from, to)| *to - *from > QUIET).collect();
        let busy_ms = (end - start).0 - folds.iter().map(|(from, to)| (*to - *from).0).sum::<u64>();
        // Together the folds take at most half as much room as the work, or as a minute of it.
        let fold_ms = (busy_ms.max(QUIET.0) / (2 * folds.len().max(3) as u64)).max(1);
        folds.retain(|(from, to)| (*to - *from).0 > fold_ms);
        let mut knots = vec![(start, 0.0)];
        let mut last = start;
        let mut drawn_ms = 0;
        for &(from, to) in &folds {
            drawn_ms += (from - last).0 + fold_ms;
            knots.extend([(from, (drawn_ms - fold_ms) as f64), (to, drawn_ms as f64)]);
            last = to;
        }
        let whole = (drawn_ms + (end - last).0).max(1) as f64;
        knots.push((end, whole));
        for (_, position) in &mut knots {
            *position /= whole;
        }
        Self { knots, folds }
    }

    pub fn start(&self) -> Time {
        self.knots[0].0
    }

    pub fn position(&self, instant: Time) -> f64 {
        let next = self.knots.partition_point(|(at, _)| *at < instant).clamp(1, self.knots.len() - 1);
        let ((from, left), (to, right)) = (self.knots[next - 1], self.knots[next]);
        left + (right - left) * ((instant - from).0 as f64 / (to - from).0.max(1) as f64).min(1.0)
    }

    pub fn instant(&self, position: f64) -> Time {
        let next = self.knots.partition_point(|(_, at)| *at < position).clamp(1, self.knots.len() - 1);
        let ((from, left), (to, right)) = (self.knots[next - 1], self.knots[next]);
        from + Span(((to - from).0 as f64 * (position - left) / (right - left)) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_leaves_room_for_the_work() {
        let [start, asleep, awake, end] = [0, 30, 20_030, 20_060].map(|seconds| Time(seconds * 1000));
        let scale = Scale::new(&[start, asleep, awake, end], end);
        assert_eq!(scale.folds, [(asleep, awake)]);
        assert_eq!([start, asleep, awake, end].map(|at| (scale.position(at) * 70.0).round()), [0.0, 30.0, 40.0, 70.0]);
        assert!(scale.instant(0.5).0.abs_diff(10_030_000) < 10);
    }

    #[test]
    fn a_single_instant_has_a_position() {
        assert_eq!(Scale::new(&[Time(5)], Time(5)).position(Time(5)), 0.0);
    }
}
