//! A goal that is a number: how it is measured, and what each version of the files has scored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Noise, RefusalCode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measure {
    /// The last line of its standard output is the score.
    pub command: String,
    pub direction: Direction,
    pub target: Option<f64>,
    /// The most runs of one version in one comparison.
    pub samples: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Minimize,
    Maximize,
}

impl Measure {
    /// Positive if `to` is the better score.
    pub fn gain(&self, from: f64, to: f64) -> f64 {
        match self.direction {
            Direction::Minimize => from - to,
            Direction::Maximize => to - from,
        }
    }

    /// None with no target.
    pub fn is_on_target(&self, score: f64) -> Option<bool> {
        self.target.map(|target| self.gain(target, score) >= 0.0)
    }

    /// Whether a score of the one means the same under the other.
    pub(crate) fn is_same_scale(&self, other: &Self) -> bool {
        self.command == other.command && self.direction == other.direction
    }
}

/// The score in a measure's output. The error is the line that stands in its place.
pub fn score_in(output: &str) -> Result<f64, &str> {
    let line = output.trim_end().lines().next_back().unwrap_or_default().trim();
    // Its square must be finite too.
    line.parse().ok().filter(|score: &f64| score.abs() < 1e150).ok_or(line)
}

/// A score with six significant digits, and a whole one in full.
pub fn show_score(score: f64) -> String {
    let rounded = if score.fract() == 0.0 { score } else { format!("{score:.5e}").parse().unwrap_or(score) };
    if rounded == 0.0 || (1e-4..1e15).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    pub measure: Measure,
    pub start: Version,
    pub best: Version,
    /// Of the best's runs.
    pub noise: Noise,
    /// The oldest first.
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    pub tree: String,
    /// The mean of its runs.
    pub score: f64,
}

/// Changed files that main submitted with a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub round: u32,
    /// Main's summary, on one line.
    pub idea: String,
    pub tree: String,
    /// None if it failed before it was measured.
    pub score: Option<f64>,
    /// The best's, in turn with it.
    pub against: Option<f64>,
    pub runs: usize,
    pub judgement: Judgement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    Kept,
    NoGain,
    /// Its score differs from the best's by no more than the noise, so it may be a small gain.
    WithinNoise,
    /// Also for one that was kept until the best was refused.
    Refused(RefusalCode),
}

impl Scores {
    /// The candidates that led from the start to the best.
    pub fn gains(&self) -> impl DoubleEndedIterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.judgement == Judgement::Kept)
    }
}

impl Candidate {
    /// Such as `55 while the best scored 80, kept`.
    pub fn result(&self) -> String {
        let judgement = match self.judgement {
            Judgement::Kept => "kept".into(),
            Judgement::NoGain => "no gain".into(),
            Judgement::WithinNoise => "inconclusive (within the noise)".into(),
            Judgement::Refused(code) => code.to_string(),
        };
        match self.score.zip(self.against) {
            Some((score, best)) => {
                format!("{} while the best scored {}, {judgement}", show_score(score), show_score(best))
            }
            None => judgement,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_is_a_bare_number_on_the_last_line() {
        for (output, score) in [("10 runs\n12\n", 12.0), ("-1.5e-3\r\n\n", -0.0015), (" +7. ", 7.0), (".5E2", 50.0)] {
            assert_eq!(score_in(output), Ok(score));
        }
        for line in ["12 ms", "1,5", "NaN", "inf", "1e999", "0x10", ""] {
            assert_eq!(score_in(line), Err(line));
        }
        assert_eq!(score_in("12\ndone\n"), Err("done"));
    }

    #[test]
    fn a_score_is_shown_without_false_digits() {
        let shown = [100.0, 12_345_678.0, 0.1 + 0.2, 2.0 / 3.0, -1.5e-9, 0.0].map(show_score);
        assert_eq!(shown, ["100", "12345678", "0.3", "0.666667", "-1.5e-9", "0"]);
    }
}
