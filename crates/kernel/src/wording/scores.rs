//! A goal that is a number.

use baton_transcript::headline;

use super::{in_brief, join, lines, list, notice, section};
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

fn standing(scores: &Scores, latest: usize) -> String {
    let spread = scores.noise.spread().filter(|spread| *spread > 0.0);
    let spread = spread.map(|spread| format!(" Runs differ by about {}.", show_score(spread))).unwrap_or_default();
    let left_out = scores.candidates.len().saturating_sub(latest);
    let line = |candidate: &Candidate| format!("round {}: {}: {}", candidate.round, candidate.result(), candidate.idea);
    let heading = if left_out > 0 { "Tried lately" } else { "Tried so far" };
    join([
        format!("The start scored {}, and the best {}.", show_score(scores.start.score), show_score(scores.best.score))
            + &spread,
        section(heading, &lines(scores.candidates[left_out..].iter().map(line))),
    ])
}

/// The ledger shows the `latest` candidates.
pub fn standing_of_scores(scores: &Scores, patience_left: Option<u32>, latest: usize) -> Piece {
    let patience = patience_left.map(|rounds| format!("After {rounds} more rounds with no gain, the search ends."));
    notice(&join([standing(scores, latest), patience.unwrap_or_default()]))
}

pub(super) fn scores_for_reviewer(scores: &Scores) -> String {
    join([standing(scores, 40), GAMED.into()])
}

pub fn candidate_judged(candidate: &Candidate, detail: &str) -> String {
    let patch = format!("`git apply $BATON_UNMERGED/candidate-{}.patch` brings it back, to build on.", candidate.round);
    match candidate.judgement {
        Judgement::Kept => format!("Your candidate scored {}. It is the best now.", candidate.result()),
        Judgement::NoGain | Judgement::WithinNoise => format!("Your candidate scored {}. {patch}", candidate.result()),
        Judgement::Refused(code) => join([format!("Your candidate has no score. {code}: {}", in_brief(detail)), patch]),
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
        Some(_) => format!("{rounds} rounds in a row brought no gain: {}", target_missed(scores)),
        None => format!("nothing has scored better than the start's {}", show_score(scores.start.score)),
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
