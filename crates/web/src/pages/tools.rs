//! A tool call with its result, folded.

use baton_transcript::{ToolCall, ToolOutput, clip};
use maud::{Markup, html};
use serde_json::Value;

use super::widgets::{dot, icon};
use super::{diff, markdown};

pub fn render(call: &ToolCall, output: Option<&ToolOutput>, bytes: usize, is_whole: bool) -> Markup {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let text = |name: &str| clip(arguments[name].as_str().unwrap_or_default(), bytes);
    let summary = call.summary();
    let has_failed = output.is_some_and(|output| output.is_error);
    // These calls are the dialog's words, or its changes, so they start unfolded.
    let is_open = !has_failed && ["edit", "reply", "ask_human", "goal_verify", "review"].contains(&call.name.as_str());
    html! {
        details.fold.tool.failed[has_failed] open[is_open] {
            summary {
                b { (call.name) } span { (summary.strip_prefix(&call.name).unwrap_or_default()) }
                @if has_failed { (icon("cross")) } @else if output.is_none() { (dot("running")) }
            }
            @match call.name.as_str() {
                _ if !arguments.is_object() => pre { (clip(&call.arguments, bytes)) },
                "edit" => (diff::between(&text("old"), &text("new"))),
                "write" => (diff::between("", &text("content"))),
                "shell" => pre { "$ " (text("command")) },
                "reply" => (markdown::render(&text("text"))),
                "ask_human" => (markdown::render(&text("question"))),
                "review" => (markdown::render(&text("reason"))),
                "goal_verify" if arguments["evidence"].is_null() => (markdown::render(&text("summary"))),
                _ => pre { (clip(&format!("{arguments:#}"), bytes)) },
            }
            @if let Some(output) = output.filter(|_| !is_open) {
                pre.result { (clip(&output.text, bytes)) }
                @for image in output.images.iter().filter(|_| is_whole) {
                    img src={ "data:" (image.media_type) ";base64," (image.base64) } alt="The image that the tool read";
                }
            }
        }
    }
}
