//! Telling a gain from noise.
//!
//! A candidate and the best are run in turn, in the order C B B C C B, so that a machine that drifts favours neither.
//! After each pair from the second on, a one-sided t-test at 0.001 may keep the candidate. There are at most ten such
//! tests, so pure noise is kept at most once in a hundred.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Measure;

const MOST_PAIRS: usize = 11;
/// So many equal runs count as a score that does not vary.
const STEADY_RUNS: usize = 3;
const NOISY_START_RUNS: usize = 6;
/// From so many pairs on, a comparison goes by its own noise alone. The machine may have been busier before.
const SELF_RELIANT_PAIRS: usize = 5;
/// A candidate that is behind by fewer standard errors than this may only have been unlucky.
const CLEAR_LOSS: f64 = 2.0;
/// Student's t at 0.001, by degrees of freedom from 1. The last serves for any more.
const CRITICAL_T: [f64; 20] = [
    318.31, 22.33, 10.22, 7.18, 5.90, 5.21, 4.79, 4.51, 4.30, 4.15, 4.03, 3.93, 3.86, 3.79, 3.74, 3.69, 3.65, 3.62,
    3.58, 3.56,
];

/// How much repeated runs have differed, pooled over batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Noise {
    /// The sum of the squared distances from each batch's mean.
    squares: f64,
    degrees_of_freedom: usize,
}

impl Noise {
    pub fn of(runs: &[f64]) -> Self {
        let mean = mean(runs).unwrap_or_default();
        let squares = runs.iter().map(|run| (run - mean).powi(2)).sum();
        Self { squares, degrees_of_freedom: runs.len().saturating_sub(1) }
    }

    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self {
            squares: self.squares + other.squares,
            degrees_of_freedom: self.degrees_of_freedom + other.degrees_of_freedom,
        }
    }

    /// The standard deviation of one run. None if nothing was ever run twice.
    pub fn spread(self) -> Option<f64> {
        (self.degrees_of_freedom > 0).then(|| (self.squares / self.degrees_of_freedom as f64).sqrt())
    }

    pub(crate) fn is_none(self) -> bool {
        self.squares == 0.0
    }
}

/// Equal runs have exactly their own value as their mean.
pub fn mean(runs: &[f64]) -> Option<f64> {
    let first = runs.first()?;
    Some(first + runs.iter().map(|run| run - first).sum::<f64>() / runs.len() as f64)
}

/// The runs of one comparison so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    pub best: Vec<f64>,
    pub candidate: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Best,
    Candidate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Run(Side),
    Keep,
    Discard,
}

impl Comparison {
    pub fn add(&mut self, side: Side, score: f64) {
        match side {
            Side::Best => self.best.push(score),
            Side::Candidate => self.candidate.push(score),
        }
    }

    /// `score` and `noise` are what the best has shown before this comparison.
    pub fn next(&self, measure: &Measure, score: f64, noise: Noise) -> Next {
        let Some(candidate) = mean(&self.candidate) else { return Next::Run(Side::Candidate) };
        let best = mean(&self.best).unwrap_or(score);
        let gain = measure.gain(best, candidate);
        let (runs, most) = (self.candidate.len(), most_runs(measure));
        let is_paired = runs == self.best.len();
        let has_never_varied = noise.with(self.noise()).is_none() && best == score;
        if most == 1 || has_never_varied {
            if gain <= 0.0 {
                return Next::Discard;
            }
            if runs >= STEADY_RUNS.min(most) && self.best.len() + 1 >= runs {
                return Next::Keep;
            }
        } else if is_paired && runs > 1 {
            if gain > least_gain(self.noise_to_judge_by(noise), runs) {
                return Next::Keep;
            }
            if gain <= 0.0 || runs == most {
                return Next::Discard;
            }
        }
        let is_candidates_turn = if is_paired { runs.is_multiple_of(2) } else { runs < self.best.len() };
        Next::Run(if is_candidates_turn { Side::Candidate } else { Side::Best })
    }

    /// Whether a candidate that was not kept may be better all the same. The arguments are those of [`Self::next`].
    pub(crate) fn is_inconclusive(&self, measure: &Measure, score: f64, noise: Noise) -> bool {
        let gain = measure.gain(mean(&self.best).unwrap_or(score), mean(&self.candidate).unwrap_or(score));
        gain > -CLEAR_LOSS * standard_error(self.noise_to_judge_by(noise), self.candidate.len())
    }

    fn noise_to_judge_by(&self, earlier: Noise) -> Noise {
        if self.candidate.len() < SELF_RELIANT_PAIRS { earlier.with(self.noise()) } else { self.noise() }
    }

    pub fn noise(&self) -> Noise {
        Noise::of(&self.best).with(Noise::of(&self.candidate))
    }
}

fn most_runs(measure: &Measure) -> usize {
    measure.samples.map_or(MOST_PAIRS, |samples| (samples as usize).clamp(1, MOST_PAIRS))
}

fn least_gain(noise: Noise, pairs: usize) -> f64 {
    let t = CRITICAL_T[noise.degrees_of_freedom.clamp(1, CRITICAL_T.len()) - 1];
    t * standard_error(noise, pairs)
}

/// Of the difference between the two means.
fn standard_error(noise: Noise, pairs: usize) -> f64 {
    noise.spread().unwrap_or_default() * (2.0 / pairs as f64).sqrt()
}

/// The runs that count as the start's, once there are enough. Of many, the first only warmed the caches.
pub(crate) fn settled_start<'a>(measure: &Measure, runs: &'a [f64]) -> Option<&'a [f64]> {
    let wanted = if Noise::of(runs).is_none() { STEADY_RUNS } else { NOISY_START_RUNS };
    (runs.len() >= wanted.min(most_runs(measure))).then(|| if runs.len() > STEADY_RUNS { &runs[1..] } else { runs })
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::Direction;

    /// Each has a standard deviation of about 1.
    const NOISES: [fn(&mut Rng) -> f64; 5] = [
        |rng| (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0,
        |rng| rng.f64() * 12_f64.sqrt(),
        |rng| -(1.0 - rng.f64()).ln(),
        |rng| if rng.bool() { 2.0 } else { 0.0 },
        |rng| f64::from(rng.u8(0..3)) * 1.22,
    ];

    /// Measures a start and one candidate. Gives whether that was kept, and all the runs that it took.
    fn contest(samples: Option<u32>, gain: f64, mut noise: impl FnMut() -> f64) -> (bool, usize) {
        let measure = Measure { command: String::new(), direction: Direction::Minimize, target: None, samples };
        let mut runs = Vec::new();
        while settled_start(&measure, &runs).is_none() {
            runs.push(100.1 + noise());
        }
        let start = settled_start(&measure, &runs).unwrap();
        let mut comparison = Comparison::default();
        loop {
            match comparison.next(&measure, mean(start).unwrap(), Noise::of(start)) {
                Next::Run(Side::Best) => comparison.add(Side::Best, 100.1 + noise()),
                Next::Run(Side::Candidate) => comparison.add(Side::Candidate, 100.1 - gain + noise()),
                end => return (end == Next::Keep, runs.len() + comparison.best.len() + comparison.candidate.len()),
            }
        }
    }

    fn kept_of_10_000(gain: f64, noise: fn(&mut Rng) -> f64) -> usize {
        let mut rng = Rng::with_seed(7);
        (0..10_000).filter(|_| contest(None, gain, || noise(&mut rng)).0).count()
    }

    #[test]
    fn pure_noise_is_kept_less_than_once_in_a_hundred() {
        let kept = NOISES.map(|noise| kept_of_10_000(0.0, noise));
        assert!(kept.iter().all(|kept| *kept < 100), "{kept:?}");
    }

    #[test]
    fn a_gain_of_three_standard_deviations_is_nearly_always_kept() {
        let kept = NOISES.map(|noise| kept_of_10_000(3.0, noise));
        assert!(kept.iter().all(|kept| *kept > 9_850), "{kept:?}");
    }

    #[test]
    fn a_score_that_does_not_vary_costs_few_runs() {
        assert_eq!(contest(None, 0.001, || 0.0), (true, 3 + 5));
        assert_eq!(contest(None, 0.0, || 0.0), (false, 3 + 1));
    }

    #[test]
    fn only_a_loss_beyond_the_noise_is_conclusive() {
        let measure = Measure { command: String::new(), direction: Direction::Minimize, target: None, samples: None };
        let is_inconclusive = |best: [f64; 2], candidate: [f64; 2]| {
            let comparison = Comparison { best: best.into(), candidate: candidate.into() };
            comparison.is_inconclusive(&measure, 100.0, Noise::default())
        };
        assert!(is_inconclusive([98.0, 102.0], [97.0, 101.0]));
        assert!(is_inconclusive([98.0, 102.0], [99.0, 103.0]));
        assert!(!is_inconclusive([98.0, 102.0], [118.0, 122.0]));
        assert!(!is_inconclusive([100.0, 100.0], [100.0, 100.0]));
    }

    #[test]
    fn samples_cap_the_runs_of_each_version() {
        let mut rng = Rng::with_seed(7);
        assert_eq!(contest(Some(1), 50.0, || rng.f64()), (true, 1 + 1));
        assert_eq!(contest(Some(2), 50.0, || rng.f64()), (true, 2 + 4));
        assert!((0..100).all(|_| contest(Some(3), 0.3, || rng.f64()).1 <= 3 + 6));
    }

    #[test]
    fn a_gain_on_a_quiet_machine_is_kept_though_the_start_met_a_busy_one() {
        let (mut rng, mut runs) = (Rng::with_seed(7), 0);
        let calming_down = || {
            runs += 1;
            rng.f64() * if runs <= NOISY_START_RUNS { 100.0 } else { 1.0 }
        };
        assert!(contest(None, 2.0, calming_down).0);
    }

    #[test]
    fn a_machine_that_grows_steadily_faster_shows_no_gain() {
        let mut drift = 0.0;
        let faster = || {
            drift -= 1.0;
            drift
        };
        assert!(!contest(None, 0.0, faster).0);
    }
}
