//! A tool call with its result, folded.

use baton_runtime::ShownTool;
use baton_runtime::phrases::tool_name;
use baton_transcript::{ToolCall, ToolOutput, clip};
use maud::{Markup, html};
use serde_json::Value;

use super::widgets::{dot, icon};
use super::{diff, markdown};

/// More of one text is sent only when it is asked for.
const TEXT_BYTES: usize = 6000;

/// How much of an event is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Clipped,
    Whole,
}

impl Extent {
    /// Of each text.
    pub fn bytes(self) -> usize {
        match self {
            Self::Clipped => TEXT_BYTES,
            Self::Whole => usize::MAX,
        }
    }
}

pub fn render(call: &ToolCall, output: Option<&ToolOutput>, extent: Extent) -> Markup {
    use ShownTool::{AskHuman, Edit, Handoff, Reply, Review, Shell, Verdict, Write};
    let tool = ShownTool::named(&call.name);
    let bytes = extent.bytes();
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let text = |name: &str| clip(arguments[name].as_str().unwrap_or_default(), bytes);
    let has_failed = output.is_some_and(|output| output.is_error);
    // These calls are the dialog's words, or its changes, so they start unfolded.
    let is_open = !has_failed && matches!(tool, Edit | Handoff | Reply | AskHuman | Verdict | Review);
    html! {
        details.fold.tool.failed[has_failed] open[is_open] {
            summary {
                b { (tool_name(&call.name)) } span { (call.subject()) }
                @if has_failed { (icon("cross")) } @else if output.is_none() { (dot("running")) }
            }
            @match tool {
                _ if !arguments.is_object() => pre { (clip(&call.arguments, bytes)) },
                Edit => (diff::between(&text("old"), &text("new"))),
                Write => (diff::between("", &text("content"))),
                Shell => pre { "$ " (text("command")) },
                Handoff => (markdown::render(&text("handoff"))),
                Reply => (markdown::render(&text("text"))),
                AskHuman => (markdown::render(&text("question"))),
                Review => (markdown::render(&text("reason"))),
                Verdict if arguments["evidence"].is_null() => (markdown::render(&text("summary"))),
                _ => pre { (clip(&format!("{arguments:#}"), bytes)) },
            }
            @if let Some(output) = output.filter(|_| !is_open) {
                pre.result { (clip(&output.text, bytes)) }
                @for image in output.images.iter().filter(|_| extent == Extent::Whole) {
                    img src={ "data:" (image.media_type) ";base64," (image.base64) } alt="The image that the tool read";
                }
            }
        }
    }
}
