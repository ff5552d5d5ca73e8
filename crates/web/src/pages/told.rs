//! What a dialog was told, piece by piece, each with its source.

use baton_kernel::{CallId, DialogId, Source, Told};
use baton_transcript::{clip, headline};
use maud::{Markup, html};

use super::widgets::{icon, pill, typed};
use super::{Scene, markdown};

pub fn person(text: &str, label: &str) -> Markup {
    html! { div.person { small { (label) } (typed(text)) } }
}

/// One end of a call, which links to the other.
pub fn call_card(
    scene: Scene<'_>,
    heading: &str,
    other: &DialogId,
    handle: CallId,
    state: Option<&str>,
    text: &str,
) -> Markup {
    html! {
        div.call {
            header {
                (icon("branch")) span { (heading) " " a href=(scene.link(other.as_str())) { (other) } }
                small { (handle) }
                @if let Some(state) = state { (pill(state)) }
            }
            (markdown::render(text))
        }
    }
}

/// Shows up to `bytes` of each piece, and says whether some of one was left out.
pub fn render(scene: Scene<'_>, told: &Told, bytes: usize) -> (Markup, bool) {
    let content = html! { @for (source, text) in told.pieces() { (piece(scene, source, &clip(text, bytes))) } };
    (content, told.pieces().any(|(_, text)| text.len() > bytes))
}

fn piece(scene: Scene<'_>, source: &Source, text: &str) -> Markup {
    let fold = |name: &str, footer: Markup| {
        html! { details.fold { summary { b { (name) } span { (headline(text)) } } pre { (text) } (footer) } }
    };
    let name = match source {
        Source::Person => return person(text, "You"),
        Source::Goal => return person(text, "Goal"),
        Source::Assignment { handle, from } => return call_card(scene, "Assignment from", from, *handle, None, text),
        Source::Question { handle, from } => return call_card(scene, "Question from", from, *handle, None, text),
        Source::Result { handle, from, outcome } => {
            return call_card(scene, "Result from", from, *handle, Some(&outcome.to_string()), text);
        }
        Source::Job { handle } => {
            let job = handle.to_string();
            return fold(&job, html! { a.pager href=(scene.link(&job)) { "All output" } });
        }
        Source::Runtime => "runtime",
        Source::Asked { .. } => "asked",
        Source::Taskdoc => "taskdoc",
        Source::ToolResult => "result",
        Source::Handoff => "handoff",
        Source::Observed => "observed",
        Source::Claim => "claim",
        Source::Command => "command",
        Source::Diff => "diff",
    };
    fold(name, html! {})
}
