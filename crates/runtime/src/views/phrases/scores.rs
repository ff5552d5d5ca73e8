//! The scores of a goal that is a number, and where a task's work went.

use baton_kernel::{Delivery, Judgement, Scores, show_score};

use super::one_line;

const BAR_CHARS: f64 = 24.0;

/// Such as `100 → 55 (-45%), spread 1.2`.
pub fn scores_line(scores: &Scores) -> String {
    let (start, best) = (scores.start.score, scores.best.score);
    let percent = (best - start) / start.abs() * 100.0;
    let change = if percent.is_finite() && best != start { format!(" ({percent:+.1}%)") } else { String::new() };
    let noise = match scores.noise.spread() {
        None => "noise unknown".into(),
        Some(0.0) => "the same in every run".into(),
        Some(spread) => format!("spread {}", show_score(format!("{spread:.1e}").parse().unwrap_or(spread))),
    };
    let target = scores.measure.target.map(|target| format!(", target {}", show_score(target))).unwrap_or_default();
    format!("{} → {}{change}, {noise}{target}", show_score(start), show_score(best))
}

/// A bar for the start and for each of the `latest` candidates. Those that were thrown away are hatched.
pub fn scores_chart(scores: &Scores, latest: usize) -> Vec<String> {
    let shown = &scores.candidates[scores.candidates.len().saturating_sub(latest)..];
    let all = || shown.iter().filter_map(|candidate| candidate.score).chain([scores.start.score, 0.0]);
    let (low, high) = (all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max));
    let width = shown.iter().map(|candidate| candidate.result().len()).max().unwrap_or(0);
    let row = |name: &str, score: Option<f64>, block: &str, result: &str, idea: &str| {
        let length = score.map_or(0.0, |score| ((score - low) / (high - low) * BAR_CHARS).round().max(1.0));
        let line = format!("{name:<9} {:<24} {result:<width$}  {}", block.repeat(length as usize), one_line(idea));
        line.trim_end().to_string()
    };
    let mut rows = vec![row("start", Some(scores.start.score), "█", &show_score(scores.start.score), "")];
    for candidate in shown {
        let block = if candidate.judgement == Judgement::Kept { "█" } else { "░" };
        let name = format!("round {}", candidate.round);
        rows.push(row(&name, candidate.score, block, &candidate.result(), &candidate.idea));
    }
    rows
}

/// Such as `fix/123 at 1f2e3d4c5b6a, pull request https://…`.
pub fn delivery(Delivery { branch, commit, pull_request, is_pushed, .. }: &Delivery) -> String {
    let pull_request = pull_request.as_ref().filter(|_| *is_pushed).map(|address| format!(", pull request {address}"));
    one_line(&format!("{branch} at {commit:.12}{}", pull_request.unwrap_or_default()))
}
