//! Recognises a tool call that a model wrote in its answer, because it or its server got the format wrong.

use serde_json::Value;

use crate::aliases;
use crate::mend::parse_loosely;

/// What comes before the tool's name, in one family of models or another.
const OPENERS: &[&str] = &[
    "<tool_call>",
    "<tool_calls>",
    "<function=",
    "<function name=",
    "<function_call>",
    "invoke name=",
    "<｜tool▁call▁begin｜>",
    "<|tool_call_begin|>",
    "<|tool_call|>",
    "<|tool_call>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "to=functions.",
];

/// Words of markup between an opener and the name.
const MARKUP: &[&str] = &["function", "functions", "name", "type", "tool", "call", "sep"];

/// Whether an answer with no calls tried to make one. Markup that is quoted as code is no try.
pub fn is_call_written_as_text(text: &str, offered: &[&str]) -> bool {
    let is_tool = |name: &str| aliases::tool(name, offered).is_some() || aliases::is_editor(name);
    let prose = without_code(text);
    if prose.trim().is_empty() {
        // Small models put a call's JSON in a fence and say nothing else.
        return parse_loosely(inside_fence(text)).is_some_and(|json| is_json_call(&json, &is_tool));
    }
    let mut after_openers = OPENERS.iter().flat_map(|opener| prose.split(opener).skip(1));
    after_openers.any(|rest| begins_call(rest, is_tool)) || ends_in_bare_call(text.trim(), is_tool)
}

/// Without fenced blocks and code spans.
fn without_code(text: &str) -> String {
    let (mut prose, mut fence) = (String::new(), None);
    for line in text.lines() {
        let trimmed = line.trim_start();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(opening) if marks.starts_with(opening) => fence = None,
            Some(_) => {}
            None if marks.len() >= 3 => fence = Some(marks),
            None => {
                prose.extend(line.split('`').step_by(2));
                prose.push('\n');
            }
        }
    }
    prose
}

fn inside_fence(text: &str) -> &str {
    text.trim().split_once('\n').map_or("", |(_, rest)| rest.trim_end_matches(['`', '~']).trim())
}

fn begins_call(rest: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let is_json = rest.trim_start().trim_start_matches('[').trim_start().starts_with("{\"");
    let words = rest.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    let name = words.filter(|word| !word.is_empty()).find(|word| !MARKUP.contains(word));
    let has_parameter = rest.split_once('>').is_some_and(|(_, next)| next.trim_start().starts_with("<parameter"));
    is_json || has_parameter || name.is_some_and(is_tool)
}

/// A call with no opener: JSON, Llama's `[tool(argument=...)]`, or Cline's `<tool><argument>...</tool>`.
fn ends_in_bare_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    // Each try reads to the end, so only the first and the last few are made.
    const TRIES: usize = 4;
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1));
    let tails: Vec<_> = line_starts.map(|start| &text[start..]).filter(|tail| tail.starts_with(['{', '['])).collect();
    let is_bracketed_call = |tail: &&str| {
        let call = tail.strip_prefix('[').and_then(|call| call.strip_suffix(")]")?.split_once('('));
        call.is_some_and(|(name, arguments)| is_tool(name) && arguments.contains('='))
            || parse_loosely(tail).is_some_and(|json| is_json_call(&json, &is_tool))
    };
    let closed = text.strip_suffix('>').and_then(|text| Some(text.rsplit_once("</")?.1)).filter(|name| is_tool(name));
    let element = closed.and_then(|name| Some(text.split_once(&format!("<{name}>"))?.1));
    element.is_some_and(|inside| inside.trim_start().starts_with('<'))
        || tails.iter().take(TRIES).chain(tails.iter().rev().take(TRIES)).any(is_bracketed_call)
}

fn is_json_call(json: &Value, is_tool: &impl Fn(&str) -> bool) -> bool {
    let inner = json.get(0).or(json.get("tool_calls")).or(json.get("function").filter(|inner| inner.is_object()));
    if let Some(inner) = inner {
        return is_json_call(inner, is_tool);
    }
    let is_named = ["name", "tool", "function"].iter().any(|key| json[key].as_str().is_some_and(is_tool));
    // A tool's definition has `parameters` too, but they are a schema.
    let mut arguments = ["arguments", "parameters", "args", "input"].into_iter().filter_map(|key| json.get(key));
    is_named && arguments.any(|arguments| arguments.get("properties").is_none())
}
