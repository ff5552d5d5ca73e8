//! One course of one dialog.

use std::ops::Range;

use baton_kernel::{CallKind, Cause, CheckoutEnd, DialogState, Event, JobKind, Record, RoundEnd, TaskState};
use baton_runtime::phrases::{round_detail, round_end, woken_by};
use baton_runtime::{Result, ShownTool};
use baton_transcript::{Answer, ToolOutput, clip, headline};
use maud::{Markup, html};

use super::forms::TextBox;
use super::place::Focus;
use super::tools::Extent;
use super::widgets::{clock, command, dot, empty, follow, icon};
use super::{Parts, Scene, markdown, part, team, told, tools};
use crate::outline::Lane;

const PAGE_RECORDS: usize = 300;

pub fn pane(scene: Scene<'_>, parts: &mut Parts) -> Result<Markup> {
    let Scene { home, task, focus, outline, .. } = scene;
    let dialog = focus.dialog();
    let Some(lane) = outline.lane(dialog.as_str()) else { return Ok(empty("There is no such dialog", "")) };
    let course = focus.course.unwrap_or(lane.courses);
    let records = home.course(&task.id, &dialog, course)?;
    let Range { start, end } = window(&records, focus);
    let is_at_end = end == records.len() && course == lane.courses;
    let is_following = focus.at.is_none() && focus.first.is_none();
    let fixed = |at, first| Focus { course: Some(course), at, first, ..focus.clone() }.href(&task.id);
    let around = |index: usize| fixed(Some(records[index].seq), None);
    let first = records.get(start).map(|record| record.seq);
    let the_end = scene.link(&lane.id);
    let text_box = TextBox {
        place: "message",
        verb: "send",
        argument: ("to", dialog.as_str()),
        prompt: &format!("Message {dialog}"),
        too_late: &format!("{dialog} has finished."),
        is_open: team::live(scene, lane).is_some() && task.status.state != TaskState::Achieved,
    };
    Ok(html! {
        (header(scene, lane, course))
        div.scroll.transcript id={ "course-" (task.id) "-" (dialog) "-" (course) } tabindex="0"
            data-pin=[is_following.then(|| fixed(None, first))]
            data-unpin=[(focus.first.is_some() && is_at_end).then_some(&the_end)] {
            @if start > 0 { a.pager #earlier href=(around(start - 1)) data-stay { "Earlier" } }
            @for index in start..end {
                @let entry = entry(scene, &records[index], &records[index + 1..]);
                @if !entry.0.is_empty() { (part(parts, &format!("event-{}", records[index].seq), entry)) }
            }
            @if end < records.len() { a.pager #later href=(around(end)) data-stay { "Later" } }
            @if is_at_end { div #draft data-part {} }
        }
        @if !is_following || course < lane.courses { (follow(&the_end)) }
        (text_box.render(task))
    })
}

/// The records to show. A window whose first event is fixed has room to grow.
fn window(records: &[Record], focus: &Focus) -> Range<usize> {
    let index_of = |seq: u64| records.partition_point(|record| record.seq < seq);
    if let Some(start) = focus.first.map(index_of) {
        return start..records.len().min(start + 2 * PAGE_RECORDS);
    }
    let centre = focus.at.map_or(records.len(), index_of);
    let end = (centre + PAGE_RECORDS / 2).max(PAGE_RECORDS).min(records.len());
    end.saturating_sub(PAGE_RECORDS)..end
}

fn header(scene: Scene<'_>, lane: &Lane, course: u32) -> Markup {
    let (colour, words) = team::state(scene, lane);
    let turn_to = |course| Focus { course: Some(course), ..scene.focus.on(&lane.id) }.href(&scene.task.id);
    let live = team::live(scene, lane);
    html! {
        header {
            div {
                h2 title=(team::name(lane)) { (dot(&colour)) span { (team::name(lane)) } }
                p.meta {
                    span { (lane.id) }
                    @if live.is_some_and(|dialog| dialog.isolated) { span { "own checkout" } }
                    span { (words) }
                }
            }
            @if lane.courses > 1 {
                nav.tabs.small aria-label="Contexts" {
                    a href=[(course > 1).then(|| turn_to(course - 1))] aria-label="Previous context" { "‹" }
                    span { "Context " (course) " of " (lane.courses) }
                    a href=[(course < lane.courses).then(|| turn_to(course + 1))] aria-label="Next context" { "›" }
                }
            }
            @if live.is_some_and(|dialog| dialog.state == DialogState::Running) {
                (command(scene.task, "interrupt", Some(("dialog", &lane.id)), "Interrupt"))
            }
        }
    }
}

fn entry(scene: Scene<'_>, record: &Record, later: &[Record]) -> Markup {
    let extent = if scene.focus.at == Some(record.seq) { Extent::Whole } else { Extent::Clipped };
    let bytes = extent.bytes();
    let is_seen = || {
        later.iter().any(|record| matches!(record.event, Event::GenerationStarted { .. }))
            || scene.outline.lane(record.dialog.as_str()).is_some_and(|lane| lane.courses > record.course)
    };
    let (content, has_more) = match &record.event {
        Event::GenerationStarted { number, causes } if causes != &[Cause::FollowUp] => {
            let number = html! { b title="The number of the model call" { "#" (number) } };
            (
                html! { p.woken { (number) span { "woken by " (headline(&woken_by(causes))) } (clock(record.at)) } },
                false,
            )
        }
        Event::Told(pieces) => told::render(scene, pieces, bytes),
        Event::Answered { answer, .. } => said(answer, later, extent),
        Event::MessageSent { text } if !is_seen() => {
            (told::person(&clip(text, bytes), "You, not seen yet"), text.len() > bytes)
        }
        Event::CallMade { handle, kind, callee, request } => {
            let heading = match kind {
                CallKind::Assignment => "Delegated to",
                CallKind::Question => "Asked",
                CallKind::FreshLook => "Fresh look by",
            };
            let outcome = scene.outline.outcomes.get(handle).map_or("open".into(), ToString::to_string);
            let card = told::call_card(scene, heading, callee, *handle, Some(&outcome), &clip(request, bytes));
            (card, request.len() > bytes)
        }
        Event::JobStarted { handle, kind: JobKind::Background | JobKind::Service | JobKind::Check, .. }
        | Event::JobBackgrounded { handle } => (job_link(scene, &handle.to_string()), false),
        event => (note(event), false),
    };
    html! {
        (content)
        @if has_more && extent == Extent::Clipped {
            @let dialog = scene.focus.on(record.dialog.as_str());
            @let whole = Focus { course: Some(record.course), at: Some(record.seq), ..dialog };
            a.pager href=(whole.href(&scene.task.id)) data-stay { "Show in full" }
        }
    }
}

/// An answer with the results of its calls, and whether some of it was left out.
fn said(answer: &Answer, later: &[Record], extent: Extent) -> (Markup, bool) {
    let bytes = extent.bytes();
    let mut outputs: Vec<Option<&ToolOutput>> = vec![None; answer.calls.len()];
    for record in later.iter().take_while(|record| !matches!(record.event, Event::Answered { .. })) {
        if let Event::ToolFinished { index, output, .. } = &record.event
            && let Some(slot) = outputs.get_mut(*index)
        {
            *slot = Some(output);
        }
    }
    let has_more = answer.calls.iter().any(|call| call.arguments.len() > bytes)
        || outputs.iter().flatten().any(|output| output.text.len() > bytes || !output.images.is_empty());
    let content = html! {
        (markdown::render(&answer.text))
        @for (call, output) in answer.calls.iter().zip(outputs) {
            @let has_card = ShownTool::named(&call.name) == ShownTool::Call && output.is_some_and(|it| !it.is_error);
            @if !has_card { (tools::render(call, output, extent)) }
        }
    };
    (content, has_more)
}

fn job_link(scene: Scene<'_>, handle: &str) -> Markup {
    html! {
        @if let Some(lane) = scene.outline.lane(handle) {
            @let (colour, words) = team::state(scene, lane);
            a.job href=(scene.link(handle)) {
                (icon("terminal")) code { (lane.title) } small { (handle) ", " (words) } (dot(&colour))
            }
        }
    }
}

fn note(event: &Event) -> Markup {
    let (state, text) = match event {
        Event::RoundEnded { round, end, code, detail } => {
            let state = if *end == RoundEnd::Continued { "idle" } else { "failed" };
            (state, format!("Round {round} {}. {}", round_end(*end), headline(&round_detail(*code, detail))))
        }
        Event::GenerationFailed { message, .. } => ("failed", format!("No answer: {}", clip(message, 500))),
        Event::Blocked { message, .. } => ("failed", format!("Blocked: {}", clip(message, 500))),
        Event::Achieved { .. } => ("done", "The goal is achieved, and checked".into()),
        Event::NeighbourMet { task } => ("idle", format!("The task {task} is at work in the same folder")),
        Event::TurnAwaited { awaited } => ("idle", format!("Waits for {awaited}")),
        Event::JobDisplaced { handle, by } => ("idle", format!("{handle} made way for the task {by}")),
        Event::CheckpointFailed { error } => ("failed", format!("No checkpoint could be taken: {}", clip(error, 500))),
        Event::Checkpointed { name, not_kept } if !not_kept.is_empty() => {
            ("failed", format!("The checkpoint {name} could not keep: {}", clip(&not_kept.join("; "), 500)))
        }
        Event::CheckoutClosed { end: CheckoutEnd::Kept, note } => {
            ("failed", format!("Not merged: {}", clip(note, 500)))
        }
        Event::NotificationFailed { error, .. } => {
            ("failed", format!("The notification failed, and will be retried: {}", clip(error, 500)))
        }
        Event::Paused => ("idle", "Paused".into()),
        Event::Stopped => ("idle", "Stopped".into()),
        Event::Resumed => ("idle", "Resumed".into()),
        Event::Interrupted => ("idle", "Interrupted".into()),
        Event::Restarted => ("idle", "Baton restarted, and carried on".into()),
        Event::Restored { checkpoint, .. } => ("idle", format!("Files were put back as {checkpoint} has them")),
        Event::Forked => ("idle", "Forked from another task".into()),
        _ => return html! {},
    };
    html! { p.note data-state=(state) { (text) } }
}
