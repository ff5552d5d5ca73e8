//! The team: the tree of dialogs and jobs, each beside its lane of the timeline.

use baton_kernel::{DialogState, DialogStatus};
use baton_runtime::phrases::plural;
use maud::{Markup, html};

use super::Scene;
use super::place::Focus;
use super::timeline::{Chart, ZOOMS};
use super::widgets::{dot, icon};
use crate::outline::{Lane, LaneKind};

const LEGEND: [(&str, &str); 8] = [
    ("thinking", "thinking"),
    ("tools", "tools"),
    ("running", "job"),
    ("waiting", "waiting"),
    ("asking", "asking you"),
    ("call", "call"),
    ("result", "result"),
    ("checkpoint", "checkpoint"),
];

pub fn card(scene: Scene<'_>, chart: &Chart<'_>) -> Markup {
    let lanes = &scene.outline.lanes;
    let dialogs = lanes.iter().filter(|lane| lane.kind == LaneKind::Dialog).count();
    html! {
        section.card.team {
            header {
                h2 { "Team" }
                span.faint {
                    (plural(dialogs, "dialog"))
                    @if chart.rows.len() < lanes.len() {
                        " · " (plural(lanes.len() - chart.rows.len(), "older job")) " left out"
                    }
                }
                nav.tabs.small aria-label="Zoom" {
                    @for zoom in ZOOMS {
                        @let zoomed = Focus { zoom: Some(zoom), ..scene.focus.clone() };
                        a name={ "zoom-" (zoom) } href=(zoomed.href(&scene.task.id)) data-stay
                            aria-current=[(zoom == chart.zoom).then_some("true")] { (zoom) "×" }
                    }
                }
            }
            div.lanes {
                div.tree {
                    a.saved href={ "/tasks/" (scene.task.id) "/checkpoints" } { "Checkpoints" }
                    @for (place, depth) in &chart.rows { (row(scene, &lanes[*place], *depth)) }
                }
                div.chart data-zoom=(chart.zoom) { div { (chart.render()) } }
            }
            ul.legend {
                @for (class, label) in LEGEND { li { i class=(class) {} (label) } }
                li { i.folded {} "shortened" }
            }
        }
    }
}

pub fn live<'a>(scene: Scene<'a>, lane: &Lane) -> Option<&'a DialogStatus> {
    scene.live.get(lane.id.as_str()).copied()
}

/// The dot's colour, and the words for it.
pub fn state(scene: Scene<'_>, lane: &Lane) -> (String, String) {
    let is_active = |dialog: &&DialogStatus| dialog.state != DialogState::Idle || !dialog.owes.is_empty();
    match (live(scene, lane).filter(is_active), &lane.ending) {
        (Some(dialog), _) if dialog.retry.is_some() => ("blocked".into(), "waiting to retry".into()),
        (Some(dialog), _) if dialog.state == DialogState::Running => {
            ("running".into(), dialog.tool.clone().unwrap_or_else(|| "thinking".into()))
        }
        (Some(dialog), _) => (dialog.state.to_string(), dialog.state.to_string()),
        (None, Some(ending)) if lane.kind == LaneKind::CheckBefore => {
            ("ended".into(), format!("{} before the work", ending.text))
        }
        (None, Some(ending)) => (if ending.is_good { "done" } else { "failed" }.into(), ending.text.clone()),
        (None, None) if lane.kind != LaneKind::Dialog => ("running".into(), "running".into()),
        (None, None) if live(scene, lane).is_some() => ("idle".into(), "idle".into()),
        (None, None) => ("ended".into(), "finished".into()),
    }
}

pub fn name(lane: &Lane) -> &str {
    match lane.title.as_str() {
        _ if lane.parent.is_none() => "Lead",
        "" => &lane.id,
        title => title,
    }
}

fn row(scene: Scene<'_>, lane: &Lane, depth: usize) -> Markup {
    let focused = scene.focus.job.map_or_else(|| scene.focus.dialog().to_string(), |job| job.to_string());
    let (colour, words) = state(scene, lane);
    html! {
        a.lane.command[lane.kind != LaneKind::Dialog]
            href=[(lane.kind != LaneKind::Timer).then(|| scene.link(&lane.id))]
            data-row data-depth=(depth.min(5)) aria-current=[(lane.id == focused).then_some("true")]
            title={ (lane.id) ", " (words) ": " (name(lane)) } {
            (dot(&colour))
            span.label { (name(lane)) }
            @if let Some(dialog) = live(scene, lane) { (badges(scene, dialog)) }
            small { @match lane.kind { LaneKind::Check => "check", LaneKind::CheckBefore => "before", _ => (lane.id) } }
        }
    }
}

fn badges(scene: Scene<'_>, dialog: &DialogStatus) -> Markup {
    let questions = scene.task.status.questions.iter().filter(|question| question.dialog == dialog.id).count();
    let badges = [
        ("branch", dialog.calls, "background call"),
        ("eye", dialog.fresh_looks, "fresh look"),
        ("terminal", dialog.jobs, "job"),
        ("question", questions, "question"),
    ];
    html! {
        @for (picture, number, noun) in badges {
            @if number > 0 {
                span class={ "badge " (picture) "s" } title=(plural(number, noun)) { (icon(picture)) (number) }
            }
        }
    }
}
