//! The timeline, as SVG. Across is in percent, so that it fits any width; down is in pixels, to meet the tree's rows.

use std::time::Duration;

use baton_kernel::Time;
use baton_runtime::now;
use baton_runtime::phrases::plural;
use maud::{Markup, html};

use super::Scene;
use super::place::{Focus, Pair};
use super::scale::Scale;
use super::widgets::length;
use crate::outline::{Activity, Bar, Lane, LaneKind, Mark, MarkKind};

/// The style sheet has these two as well.
const ROW_PX: usize = 30;
const AXIS_PX: usize = 60;
/// Beyond these a browser grows slow, so bars are merged and old jobs are left out.
const MOST_BARS: f64 = 1500.0;
const MOST_JOBS: usize = 200;
const MOST_MARKS: usize = 300;
const MOST_BOLD_ARROWS: usize = 60;
pub const ZOOMS: [u32; 3] = [1, 4, 16];

pub struct Chart<'a> {
    scene: Scene<'a>,
    /// Each lane's place in the outline and its depth, as a tree is printed.
    pub rows: Vec<(usize, usize)>,
    pub zoom: u32,
    scale: Scale,
    end: Time,
    is_live: bool,
}

fn percent(position: f64) -> String {
    format!("{:.3}%", position * 100.0)
}

fn middle(row: usize) -> usize {
    AXIS_PX + row * ROW_PX + ROW_PX / 2
}

fn tree(lanes: &[Lane]) -> Vec<(usize, usize)> {
    let mut children = vec![Vec::new(); lanes.len()];
    let mut jobs = 0;
    for (place, lane) in lanes.iter().enumerate().skip(1).rev() {
        jobs += usize::from(lane.kind != LaneKind::Dialog);
        if lane.kind == LaneKind::Dialog || lane.ending.is_none() || jobs <= MOST_JOBS {
            children[lane.parent.unwrap_or(0)].push(place);
        }
    }
    let mut rows = Vec::new();
    let mut stack = if lanes.is_empty() { Vec::new() } else { vec![(0, 0)] };
    while let Some((place, depth)) = stack.pop() {
        rows.push((place, depth));
        stack.extend(children[place].iter().map(|child| (*child, depth + 1)));
    }
    rows
}

impl Activity {
    /// Its class in the style sheet, and the words before a bar's note.
    fn look(self) -> (&'static str, &'static str) {
        match self {
            Self::Thinking => ("thinking", "Thinking, woken by"),
            Self::Tools => ("tools", "Tools:"),
            Self::Waiting => ("waiting", "Waiting for"),
            Self::Asking => ("asking", "Waiting for"),
            Self::Retrying => ("retrying", "Waiting to retry:"),
            Self::Running => ("running", "Running:"),
        }
    }
}

impl<'a> Chart<'a> {
    pub fn new(scene: Scene<'a>) -> Self {
        let (lanes, moments) = (&scene.outline.lanes, &scene.outline.moments);
        let is_live = lanes.iter().any(|lane| lane.bars.last().is_some_and(|bar| bar.to.is_none()));
        let last = moments.last().copied().unwrap_or_default();
        // In whole seconds, so that news of other tasks does not make every bar move.
        let end = if is_live { last.max(Time(now().0.next_multiple_of(1000))) } else { last };
        let zoom = scene.focus.zoom.filter(|zoom| ZOOMS.contains(zoom)).unwrap_or(1);
        Self { scene, rows: tree(lanes), zoom, scale: Scale::new(moments, end), end, is_live }
    }

    /// How long until the open bars have visibly grown.
    pub fn lifetime(&self) -> Option<Duration> {
        let is_folded = self.scale.folds.last().is_some_and(|(_, to)| *to == self.end);
        let pace = Duration::from(self.end - self.scale.start()) / if is_folded { 20 } else { 300 };
        self.is_live.then(|| pace.clamp(Duration::from_secs(1), Duration::from_secs(30)))
    }

    fn across(&self, instant: Time) -> String {
        percent(self.scale.position(instant))
    }

    fn extent(&self, bar: &Bar) -> (f64, f64) {
        (self.scale.position(bar.from), self.scale.position(bar.to.unwrap_or(self.end)))
    }

    pub fn render(&self) -> Markup {
        let lanes = &self.scene.outline.lanes;
        let grain = self.grain();
        html! {
            svg height=(AXIS_PX + self.rows.len() * ROW_PX) role="img" aria-label="Timeline" {
                defs {
                    @for id in ["call", "result"] {
                        marker id={ "head-" (id) }
                            class=(id) viewBox="0 0 6 6" refX="5" refY="3" markerWidth="6" markerHeight="6"
                            markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L6 3L0 6z" {} }
                    }
                }
                (self.axis())
                (self.marks())
                (self.checkpoints())
                @for (row, (place, _)) in self.rows.iter().enumerate() { (self.lane(&lanes[*place], row, grain)) }
                g.faded[self.scene.outline.arrows.len() > MOST_BOLD_ARROWS] { (self.arrows()) }
            }
        }
    }

    /// The width below which neighbouring bars are drawn as one.
    fn grain(&self) -> f64 {
        let bars = self.rows.iter().flat_map(|(place, _)| &self.scene.outline.lanes[*place].bars);
        let widths: Vec<f64> = bars.map(|bar| self.extent(bar)).map(|(left, right)| right - left).collect();
        let budget = MOST_BARS * f64::from(self.zoom).sqrt();
        let drawn = |grain: &f64| widths.iter().map(|width| (width / grain).min(1.0)).sum::<f64>();
        let mut grains = std::iter::successors(Some(0.0005), |grain| Some(grain * 2.0)).take(12);
        if widths.len() as f64 <= budget { 0.0 } else { grains.find(|grain| drawn(grain) <= budget).unwrap_or(1.0) }
    }

    fn axis(&self) -> Markup {
        let ticks = 5 * self.zoom;
        let elapsed = |position| length(self.scale.instant(position) - self.scale.start());
        html! {
            @for (from, to) in self.scale.folds.iter().rev().take(MOST_MARKS) {
                @let (left, right) = (self.scale.position(*from), self.scale.position(*to));
                rect.folded x=(percent(left)) width=(percent(right - left)) y=(AXIS_PX) height="100%" {
                    title { (length(*to - *from)) " with no event, drawn shorter" }
                }
                @if (right - left) * f64::from(self.zoom) > 0.1 {
                    text.gap x=(percent(left.midpoint(right))) y=(AXIS_PX + 8) { (length(*to - *from)) }
                }
            }
            @for position in (0..ticks).map(|tick| f64::from(tick) / f64::from(ticks)) {
                text.tick x=(percent(position)) dx="4" y="13" {
                    @if position > 0.0 { (elapsed(position)) } @else { "0" }
                }
                line.grid x1=(percent(position)) x2=(percent(position)) y1="4" y2="16" {}
            }
        }
    }

    fn marks(&self) -> Markup {
        let marks = &self.scene.outline.marks;
        let room = 0.13 / f64::from(self.zoom);
        let mut free_from = 0.0;
        let draw = |mark: &Mark| {
            let position = self.scale.position(mark.at);
            // Near the end, a label stands to the left of its line.
            let (start, gap, anchor) =
                if position + room > 1.0 { (position - room, -4, "end") } else { (position, 4, "start") };
            let has_room = start >= free_from;
            if has_room {
                free_from = start + room;
            }
            html! {
                g.mark.good[mark.kind == MarkKind::Good].bad[mark.kind == MarkKind::Bad] {
                    title { (mark.label) }
                    line x1=(percent(position)) x2=(percent(position)) y1="22" y2="100%" {}
                    @if has_room { text x=(percent(position)) dx=(gap) y="32" text-anchor=(anchor) { (mark.label) } }
                }
            }
        };
        html! { @for mark in marks[marks.len().saturating_sub(MOST_MARKS)..].iter().map(draw) { (mark) } }
    }

    /// One that was taken after the last event stands at the end.
    fn checkpoints(&self) -> Markup {
        let all = self.scene.checkpoints;
        html! {
            @for checkpoint in &all[all.len().saturating_sub(MOST_MARKS)..] {
                @let pair = Pair { from: None, to: Some(checkpoint.name.clone()) };
                circle.checkpoint cx=(self.across(checkpoint.at.parse().unwrap_or(self.end))) cy=(AXIS_PX - 10) r="4"
                    data-href=(pair.href(&self.scene.task.id)) {
                    title { (checkpoint.name) ": " (checkpoint.reason) }
                }
            }
        }
    }

    fn lane(&self, lane: &Lane, row: usize, grain: f64) -> Markup {
        let mut rest = &lane.bars[..];
        let groups = std::iter::from_fn(|| {
            let left = self.extent(rest.first()?).0;
            let close = rest.iter().take_while(|bar| self.extent(bar).1 - left < grain).count();
            rest.split_off(..close.max(1))
        });
        html! { @for group in groups { (self.bar(lane, group, row)) } }
    }

    /// One bar for a group, in the colour of its longest.
    fn bar(&self, lane: &Lane, group: &[Bar], row: usize) -> Markup {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let longest = group.iter().max_by_key(|bar| bar.to.unwrap_or(self.end) - bar.from).unwrap_or(first);
        let activity = if lane.kind == LaneKind::Timer { Activity::Waiting } else { longest.activity };
        let (class, lead_in) = activity.look();
        let (left, right) = (self.extent(first).0, self.extent(last).1);
        let height = if matches!(activity, Activity::Thinking | Activity::Tools | Activity::Running) { 12 } else { 4 };
        let focus = match lane.kind {
            LaneKind::Dialog => {
                Some(Focus { course: Some(first.course), at: Some(first.seq), ..self.scene.focus.on(&lane.id) })
            }
            LaneKind::Timer => None,
            _ => Some(self.scene.focus.on(&lane.id)),
        };
        let may_fail = !matches!(lane.kind, LaneKind::Dialog | LaneKind::CheckBefore);
        let has_failed = may_fail && lane.ending.as_ref().is_some_and(|ending| !ending.is_good);
        let width = (right - left).max(0.002 / f64::from(self.zoom));
        html! {
            rect class={ "bar " (class) @if has_failed { " failed" } } x=(percent(left)) width=(percent(width))
                y=(middle(row) - height / 2) height=(height)
                data-href=[focus.map(|focus| focus.href(&self.scene.task.id))] {
                title {
                    @if group.len() > 1 { (plural(group.len(), "step")) } @else { (lead_in) " " (first.note) }
                    " · " (length(last.to.unwrap_or(self.end) - first.from))
                }
            }
        }
    }

    fn arrows(&self) -> Markup {
        let mut rows = vec![None; self.scene.outline.lanes.len()];
        for (row, (place, _)) in self.rows.iter().enumerate() {
            rows[*place] = Some(middle(row));
        }
        let arrows = self.scene.outline.arrows.iter().rev().take(MOST_BARS as usize);
        html! {
            @for (arrow, from, to) in arrows.filter_map(|arrow| Some((arrow, rows[arrow.from]?, rows[arrow.to]?))) {
                @let (start, end) = if from < to { (from + 6, to - 7) } else { (from - 6, to + 7) };
                line class=(if arrow.is_result { "arrow result" } else { "arrow call" })
                    x1=(self.across(arrow.at)) x2=(self.across(arrow.at)) y1=(start) y2=(end) { title { (arrow.note) } }
            }
        }
    }
}
