//! A goal that is a number.

use baton_transcript::headline;

use super::{MOST_LISTED, in_brief, join, lines, list, notice, section};
use crate::{Candidate, CommandRun, Direction, Judgement, Measure, Piece, Scores, show_score};

pub(super) const NUMBER: &str = include_str!("../../../../prompts/number.md");
pub const GAINS_DISOWNED: &str = "The best version was refused, so its gains no longer count. The files stay as \
    they are. Mend them, and your next candidate is compared with the start.";
const GAMED: &str = "Baton measured these scores itself. Judge whether the gain is real: reject a change to the \
    measure or its inputs, a case made only for them, results carried over between runs, or work that is skipped.";

pub(super) fn measure_terms(Measure { command, direction, target, .. }: &Measure) -> String {
    let way = if *direction == Direction::Minimize { "lower" } else { "higher" };
    let target = target.map(|target| format!(" The target is {}.", show_score(target))).unwrap_or_default();
    format!("The score is the last line that `{command}` prints, and {way} is better.{target}")
}

fn standing(scores: &Scores, candidates: &[Candidate], listed: usize) -> String {
    let spread = scores.noise.spread().filter(|spread| *spread > 0.0);
    let spread = spread.map(|spread| format!(" Runs differ by about {}.", show_score(spread))).unwrap_or_default();
    let left_out = candidates.len().saturating_sub(listed);
    let line = |candidate: &Candidate| format!("round {}: {}: {}", candidate.round, candidate.result(), candidate.idea);
    let heading = if left_out > 0 { "Tried lately" } else { "Tried before" };
    join([
        format!("The start scored {}, and the best {}.", show_score(scores.start.score), show_score(scores.best.score))
            + &spread,
        section(heading, &lines(candidates[left_out..].iter().map(line))),
    ])
}

/// The last `listed` of `candidates` are listed.
pub fn standing_of_scores(
    scores: &Scores,
    patience_left: Option<u32>,
    candidates: &[Candidate],
    listed: usize,
) -> Piece {
    let patience =
        patience_left.map(|rounds| format!("After {rounds} more rounds with no proven gain, the search ends."));
    notice(&join([standing(scores, candidates, listed), patience.unwrap_or_default()]))
}

pub(super) fn scores_for_reviewer(scores: &Scores) -> String {
    join([standing(scores, &scores.candidates, MOST_LISTED), GAMED.into()])
}

pub fn candidate_judged(candidate: &Candidate, detail: &str) -> String {
    let patch = format!("`git apply $BATON_UNMERGED/candidate-{}.patch` brings it back, to build on.", candidate.round);
    let (name, result) = (format!("Your candidate ({})", candidate.idea), candidate.result());
    match candidate.judgement {
        Judgement::Kept => format!("{name} scored {result}. It is the best now."),
        Judgement::NoGain => format!("{name} scored {result}. {patch}"),
        Judgement::WithinNoise => format!("{name} scored {result}. It may be a gain too small to show. {patch}"),
        Judgement::Refused(code) => join([format!("{name} has no score. {code}: {}", in_brief(detail)), patch]),
    }
}

pub const NO_VERDICT: &str = "Changes that came with no verdict";
pub const NOTHING_SUBMITTED: &str = "The files are the best's, so there was nothing to measure.";

pub fn files_settled(news: &str, moved: &[String]) -> Piece {
    notice(&join([news.into(), section("Baton has put these files back as the best has them", &list(moved))]))
}

pub fn gains(scores: &Scores) -> String {
    section("The changes that were kept", &lines(scores.gains().map(|gain| &gain.idea)))
}

pub fn target_missed(scores: &Scores) -> String {
    let target = show_score(scores.measure.target.unwrap_or_default());
    format!("the best score is {}, and the target {target}", show_score(scores.best.score))
}

pub fn no_gain(scores: &Scores, rounds: u32) -> String {
    match scores.gains().next() {
        Some(_) => format!("{rounds} rounds in a row brought no proven gain: {}", target_missed(scores)),
        None => format!("nothing has proved better than the start's {}", show_score(scores.start.score)),
    }
}

pub fn no_score(command: &str, run: &CommandRun, score: Result<f64, &str>, is_on_best: bool) -> String {
    let place = if is_on_best { ", on the best version," } else { "" };
    match score {
        Err(line) if run.passed() => {
            format!("`{command}`{place} must print a bare number last, and printed {:?}", headline(line))
        }
        _ => join([format!("`{command}`{place} failed ({})", run.exit), in_brief(run.output.trim_end())]),
    }
}
