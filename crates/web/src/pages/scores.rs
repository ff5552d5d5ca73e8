//! The scores of a goal that is a number, as a chart.
//!
//! Places across are percentages and heights are pixels, so the chart fills any width and its text keeps its size.

use baton_kernel::{Candidate, Direction, Judgement, Measure, Scores, show_score};
use baton_runtime::phrases::{plural, scores_line};
use maud::{Markup, html};

const TOP: f64 = 10.0;
const BOTTOM: f64 = 190.0;
/// Where a candidate with no score stands.
const UNSCORED: f64 = 204.0;
const ROUNDS: f64 = 226.0;
const MOST_ROUND_LABELS: usize = 5;
/// One wild candidate must not flatten the gains, so the axis reaches only this many times their span past them.
const REACH: f64 = 2.0;

pub fn verb(measure: &Measure) -> &'static str {
    match measure.direction {
        Direction::Minimize => "Minimize",
        Direction::Maximize => "Maximize",
    }
}

pub fn card(scores: &Scores) -> Markup {
    let better = if scores.measure.direction == Direction::Minimize { "Lower" } else { "Higher" };
    let legend = [
        ("kept", "kept", true),
        ("discarded", "discarded", true),
        ("refused", "refused", scores.candidates.iter().any(|candidate| look(candidate) == "refused")),
        ("noise", "noise of the best", spread(scores) > 0.0),
        ("target", "target", scores.measure.target.is_some()),
    ];
    html! {
        section.card.scores #scores {
            header { h2 { "Scores" } span.faint { (scores_line(scores)) } }
            p.caption { (better) " is better, by round: " code { (scores.measure.command) } }
            (chart(scores))
            ul.legend {
                @for (class, label, is_drawn) in legend {
                    @if is_drawn { li name=(class) { i class=(class) {} (label) } }
                }
            }
            @if !scores.candidates.is_empty() { (candidates(scores)) }
        }
    }
}

fn candidates(scores: &Scores) -> Markup {
    html! {
        details.item #candidates {
            summary { (plural(scores.candidates.len(), "candidate")) ", " (scores.gains().count()) " kept" }
            ul.candidates {
                @for (at, candidate) in scores.candidates.iter().enumerate() {
                    li name=(at) {
                        span.faint { "Round " (candidate.round) }
                        span { (candidate.idea) }
                        span class=(look(candidate)) { (candidate.result()) }
                    }
                }
            }
        }
    }
}

fn look(candidate: &Candidate) -> &'static str {
    match candidate.judgement {
        Judgement::Kept => "kept",
        Judgement::NoGain | Judgement::WithinNoise => "discarded",
        Judgement::Refused(_) => "refused",
    }
}

fn spread(scores: &Scores) -> f64 {
    scores.noise.spread().unwrap_or_default()
}

/// The scores at the bottom and the top of the chart.
#[derive(Clone, Copy)]
struct Axis {
    low: f64,
    high: f64,
}

impl Axis {
    fn of(scores: &Scores) -> Self {
        let (best, spread) = (scores.best.score, spread(scores));
        let gains = scores.gains().filter_map(|candidate| candidate.score);
        let needed = gains.chain([scores.start.score, best - spread, best + spread]).chain(scores.measure.target);
        let core = needed.fold(Self { low: best, high: best }, Self::with);
        let reach = if scores.gains().next().is_some() { core.span() * REACH } else { f64::INFINITY };
        let others = scores.candidates.iter().filter_map(|candidate| candidate.score);
        others.filter(|score| (core.low - reach..=core.high + reach).contains(score)).fold(core, Self::with).padded()
    }

    fn with(self, score: f64) -> Self {
        Self { low: self.low.min(score), high: self.high.max(score) }
    }

    fn span(self) -> f64 {
        self.high - self.low
    }

    fn padded(self) -> Self {
        let is_flat = self.span() <= self.high.abs() * 1e-12;
        let room = if is_flat { self.high.abs() } else { self.span() };
        let room = if room > 0.0 { room * 0.08 } else { 1.0 };
        Self { low: self.low - room, high: self.high + room }
    }

    fn height(self, score: f64) -> f64 {
        let share = ((self.high - score) / self.span()).clamp(0.0, 1.0);
        (TOP + share * (BOTTOM - TOP)).round()
    }

    /// A few round scores, each with its label.
    fn ticks(self) -> Vec<(f64, String)> {
        let least = self.span() / 6.0;
        let power = 10_f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| *step >= least);
        let step = step.unwrap_or(power * 10.0);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let label = |score: f64| match score {
            _ if decimals > 6 || step > 1e9 => show_score(format!("{score:.9e}").parse().unwrap_or(score)),
            _ => format!("{score:.decimals$}"),
        };
        let first = (self.low / step).ceil();
        let scores = (0..7).map(|count| (first + f64::from(count)) * step).filter(|score| *score <= self.high);
        scores.map(|score| (score, label(score))).collect()
    }
}

fn chart(scores: &Scores) -> Markup {
    let (axis, count) = (Axis::of(scores), scores.candidates.len());
    // The start has place 0.
    let across = |place: usize| format!("{:.2}%", 3.0 + 94.0 * place as f64 / count.max(1) as f64);
    let level = |class: &str, score: f64| {
        html! { line class=(class) x1="0" x2="100%" y1=(axis.height(score)) y2=(axis.height(score)) {} }
    };
    let mut steps = vec![(0, axis.height(scores.start.score))];
    let kept = scores.candidates.iter().zip(1..).filter(|(candidate, _)| candidate.judgement == Judgement::Kept);
    steps.extend(kept.filter_map(|(candidate, place)| Some((place, axis.height(candidate.score?)))));
    let [top, bottom] = [1.0, -1.0].map(|side| axis.height(scores.best.score + side * spread(scores)));
    let (ticks, radius) = (axis.ticks(), if count > 40 { 2.5 } else { 4.5 });
    html! {
        div.plot.roomy[ticks.iter().any(|(_, label)| label.len() > 5)] {
            svg height=(ROUNDS + 4.0) role="img" aria-label=(scores_line(scores)) {
                @for (score, label) in &ticks {
                    (level("rule", *score)) text.score x="-8" y=(axis.height(*score) + 3.5) { (label) }
                }
                @if spread(scores) > 0.0 { rect.noise x="0" width="100%" y=(top - 1.0) height=(bottom - top + 2.0) {} }
                @if let Some(target) = scores.measure.target { (level("target", target)) }
                @for (at, (place, height)) in steps.iter().enumerate() {
                    @let (next_place, next_height) = steps.get(at + 1).copied().unwrap_or((count, *height));
                    line.best x1=(across(*place)) x2=(across(next_place)) y1=(height) y2=(height) {}
                    line.best x1=(across(next_place)) x2=(across(next_place)) y1=(height) y2=(next_height) {}
                }
                circle.start cx=(across(0)) cy=(steps[0].1) r=(radius) {
                    title { "Start: " (show_score(scores.start.score)) }
                }
                text.round x=(across(0)) y=(ROUNDS) { "start" }
                @for (candidate, place) in scores.candidates.iter().zip(1_usize..) {
                    (point(candidate, axis, &across(place), radius))
                    @if place.is_multiple_of(count.div_ceil(MOST_ROUND_LABELS)) {
                        text.round x=(across(place)) y=(ROUNDS) { (candidate.round) }
                    }
                }
            }
        }
    }
}

fn point(candidate: &Candidate, axis: Axis, across: &str, radius: f64) -> Markup {
    let title = html! { title { "Round " (candidate.round) ": " (candidate.result()) "\n" (candidate.idea) } };
    let sign = |sign: &str, height: f64| {
        html! { text class={ "sign " (look(candidate)) } x=(across) y=(height + 3.0) { (sign) (title) } }
    };
    match candidate.score {
        None => sign("×", UNSCORED),
        Some(score) if score > axis.high => sign("▲", TOP),
        Some(score) if score < axis.low => sign("▼", BOTTOM),
        Some(score) => {
            html! { circle class=(look(candidate)) cx=(across) cy=(axis.height(score)) r=(radius) { (title) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_gets_a_few_round_labels() {
        let labels = |low: f64, high: f64| {
            let ticks = Axis { low, high }.padded().ticks();
            ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(labels(-55.0, 100.0), "-50 0 50 100");
        assert_eq!(labels(-0.3, 0.0), "-0.3 -0.2 -0.1 0.0");
        assert_eq!(labels(0.0, 0.0), "-1.0 -0.5 0.0 0.5 1.0");
        assert_eq!(labels(-100.0, -100.0), "-105 -100 -95");
        assert_eq!(labels(1e6 + 0.1, 1e6 + 0.4), "1000000.1 1000000.2 1000000.3 1000000.4");
        assert_eq!(labels(1e-9, 4e-9), "1e-9 2e-9 3e-9 4e-9");
        assert_eq!(labels(1e20, 4e20), "1e20 2e20 3e20 4e20");
    }
}
