//! A command's output.

use std::time::Duration;

use baton_kernel::JobId;
use baton_runtime::Result;
use maud::{Markup, html};

use super::place::Focus;
use super::widgets::{command, distance, dot, empty, follow};
use super::{Scene, team};

const TAIL_BYTES: u64 = 40_000;

/// Output is no event, so it is looked at again for as long as somebody watches a running job.
pub fn lifetime(scene: Scene<'_>) -> Option<Duration> {
    scene.outline.lane(&scene.focus.job?.to_string())?.ending.is_none().then_some(Duration::from_millis(400))
}

pub fn pane(scene: Scene<'_>, job: JobId) -> Result<Markup> {
    let Scene { home, task, focus, outline, .. } = scene;
    let Some(lane) = outline.lane(&job.to_string()) else { return Ok(empty("There is no such job", "")) };
    let tail = home.output(&task.id, job, u64::MAX)?.total.saturating_sub(TAIL_BYTES);
    let start = focus.offset.unwrap_or(tail);
    let page = home.output(&task.id, job, start)?;
    let from = |offset| Focus { offset, ..focus.clone() }.href(&task.id);
    let has_later = page.next < page.total;
    let (colour, words) = team::state(scene, lane);
    let owner = &outline.lanes[lane.parent.unwrap_or(0)].id;
    Ok(html! {
        header {
            div {
                h2 { (dot(&colour)) code { (lane.title) } }
                p.meta {
                    span { (job) " of " a href=(scene.link(owner)) { (owner) } }
                    span {
                        (words) @if let (None, Some(bar)) = (&lane.ending, lane.bars.first()) {
                            " for " (distance(bar.from))
                        }
                    }
                }
            }
            @if lane.ending.is_none() { (command(task, "cancel", Some(("handle", &lane.id)), "Cancel")) }
        }
        div.scroll.output id={ "output-" (task.id) "-" (job) } tabindex="0"
            data-pin=[focus.offset.is_none().then(|| from(Some(start)))]
            data-unpin=[(focus.offset.is_some() && !has_later).then(|| from(None))] {
            @if start > 0 { a.pager #earlier href=(from(Some(start.saturating_sub(TAIL_BYTES)))) { "Earlier output" } }
            @if page.text.is_empty() { p.faint { "It has printed nothing." } } @else { pre { (page.text) } }
            @if focus.offset.is_some() && has_later { a.pager #later href=(from(Some(page.next))) { "Later output" } }
        }
        @if focus.offset.is_some() { (follow(&from(None))) }
    })
}
