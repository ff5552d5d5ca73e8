//! The steps of a dialog, in words that need no glossary.

use baton_kernel::Cause;
use baton_transcript::ToolCall;

use crate::ShownTool;

/// Why a model was called. Tool results go without saying beside any other news.
pub fn woken_by(causes: &[Cause]) -> String {
    let news = causes.iter().filter(|cause| causes.len() == 1 || **cause != Cause::FollowUp);
    news.map(Cause::to_string).collect::<Vec<_>>().join(", ")
}

pub fn tool_name(name: &str) -> &str {
    if ShownTool::named(name) == ShownTool::Handoff { "handoff" } else { name }
}

/// As [`ToolCall::summary`], with the name that people are shown.
pub fn tool_summary(call: &ToolCall) -> String {
    if ShownTool::named(&call.name) == ShownTool::Handoff { tool_name(&call.name).into() } else { call.summary() }
}

/// What a dialog does when it leaves a context. One that is `forced` wrote no handoff.
pub fn fresh_context(forced: bool) -> &'static str {
    if forced { "ran out of context, and goes on in a fresh one" } else { "handed off to a fresh context" }
}
