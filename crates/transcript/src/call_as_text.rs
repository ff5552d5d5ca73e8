//! Recognises a tool call that a model wrote in its answer, because it or its server got the format wrong.
//!
//! A report may quote the very same markup, so where it stands decides. A call counts if it opens the answer, or follows
//! a line in which the model says what it is about to do. Elsewhere it counts only if it is not quoted as code.

use serde_json::Value;

use crate::aliases;
use crate::loose_json::{parse_loosely, parse_start_loosely};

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

const ANNOUNCEMENTS: &[&str] =
    &["i will ", "i'll ", "i need to ", "i'm going to ", "i am going to ", "let me ", "let's ", "we will ", "we'll "];
/// With these, what is announced is only an illustration.
const ILLUSTRATIONS: &[&str] = &["example", "show ", "quote", "explain", "such as"];

/// Each try reads to the end, so only a few are made.
const TRIES: usize = 4;

/// Whether an answer with no calls tried to make one.
pub fn is_call_written_as_text(text: &str, offered: &[&str]) -> bool {
    let is_tool = |name: &str| aliases::tool(name, offered).is_some() || aliases::is_editor(name);
    let text = text.trim();
    let prose = without_code(text);
    let mut after_openers = OPENERS.iter().flat_map(|opener| prose.split(opener).skip(1));
    after_openers.any(|rest| begins_call(rest, is_tool))
        || has_action(&prose, is_tool)
        || ends_in_bare_call(text, is_tool)
        || places_for_a_call(text).into_iter().any(|rest| starts_with_call(inside_fence(rest), is_tool))
}

/// The text from its start, from Gemini's `tool_code` block if that ends it, and from after its last announcements.
fn places_for_a_call(text: &str) -> Vec<&str> {
    let mut places = vec![text];
    let last_block = text.strip_suffix("```").and_then(|text| Some(text.rsplit_once("```")?.1));
    places.extend(last_block.and_then(|block| block.strip_prefix("tool_code")));
    let mut start = text.len();
    for line in text.split_inclusive('\n').rev() {
        if places.len() <= TRIES && is_announcement(line) {
            places.push(&text[start..]);
        }
        start -= line.len();
    }
    places
}

fn is_announcement(line: &str) -> bool {
    let line = format!(" {}", line.to_lowercase().replace('’', "'"));
    let holds_any = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(&format!(" {phrase}")));
    holds_any(ANNOUNCEMENTS) && !holds_any(ILLUSTRATIONS)
}

/// An offered tool's name with its arguments, in any of the forms.
fn starts_with_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let is_json = |text: &str| parse_start_loosely(text).is_some_and(|json| is_json_call(&json, &is_tool));
    let is_marked_up = |(before, rest): (&str, &str)| {
        if before.contains([' ', '`']) {
            return false;
        }
        let has_arguments = ["{\"", "<parameter", "<arg_key>"].iter().any(|start| rest.contains(start));
        is_json(rest) || (has_arguments && first_name(rest).is_some_and(&is_tool))
    };
    let mut around_openers = OPENERS.iter().filter_map(|opener| text.split_once(opener));
    is_json(text)
        || (text.starts_with(['<', '[']) && around_openers.any(is_marked_up))
        || (text.starts_with("Action:") && has_action(text, &is_tool))
        || is_python_call(text, &is_tool)
        || text.lines().next().is_some_and(|line| is_python_call(line, &is_tool))
}

/// ReAct's `Action: tool`, with `Action Input:` on the next line.
fn has_action(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    text.lines()
        .zip(text.lines().skip(1))
        .any(|(line, next)| line.strip_prefix("Action:").is_some_and(&is_tool) && next.starts_with("Action Input:"))
}

/// `tool(argument=...)`, which Llama puts in brackets and Gemini in `print`.
fn is_python_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let call = text.strip_prefix('[').and_then(|call| call.strip_suffix(']')).unwrap_or(text);
    let Some((name, rest)) = call.strip_prefix("print(").unwrap_or(call).split_once('(') else { return false };
    let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter));
    let has_argument = rest.split_once('=').is_some_and(|(argument, _)| is_name(argument.trim()));
    is_name(name) && is_tool(name) && has_argument && rest.ends_with(')')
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

/// The inside of the fenced block that `text` starts with, or else all of it.
fn inside_fence(text: &str) -> &str {
    let text = text.trim();
    let Some(fence) = ["```", "~~~"].into_iter().find(|fence| text.starts_with(fence)) else { return text };
    let inside = text.split_once('\n').map_or("", |(_, rest)| rest);
    inside.split_once(&format!("\n{fence}")).map_or(inside, |(inside, _)| inside).trim()
}

fn first_name(markup: &str) -> Option<&str> {
    let mut words = markup.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    words.find(|word| !word.is_empty() && !MARKUP.contains(word))
}

fn begins_call(rest: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let is_json = rest.trim_start().trim_start_matches('[').trim_start().starts_with("{\"");
    let has_parameter = rest.split_once('>').is_some_and(|(_, next)| next.trim_start().starts_with("<parameter"));
    is_json || has_parameter || first_name(rest).is_some_and(is_tool)
}

/// A call with no opener: JSON, Python, or Cline's `<tool><argument>...</tool>`.
fn ends_in_bare_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1));
    let tails: Vec<_> = line_starts.map(|start| &text[start..]).filter(|tail| tail.starts_with(['{', '['])).collect();
    let is_bracketed_call = |tail: &&str| {
        is_python_call(tail, &is_tool) || parse_loosely(tail).is_some_and(|json| is_json_call(&json, &is_tool))
    };
    let closed = text.strip_suffix('>').and_then(|text| Some(text.rsplit_once("</")?.1)).filter(|name| is_tool(name));
    let element = closed.and_then(|name| Some(text.split_once(&format!("<{name}>"))?.1));
    element.is_some_and(|inside| inside.trim_start().starts_with('<'))
        || text.lines().next_back().is_some_and(|line| is_python_call(line, &is_tool))
        || tails.iter().take(TRIES).chain(tails.iter().rev().take(TRIES)).any(is_bracketed_call)
}

fn is_json_call(json: &Value, is_tool: &impl Fn(&str) -> bool) -> bool {
    let inner = json.get(0).or(json.get("tool_calls")).or(json.get("function").filter(|inner| inner.is_object()));
    if let Some(inner) = inner {
        return is_json_call(inner, is_tool);
    }
    let is_named = ["name", "tool", "function", "action"].iter().any(|key| json[key].as_str().is_some_and(is_tool));
    // A tool's definition has `parameters` too, but they are a schema.
    let mut arguments = aliases::ENVELOPES.into_iter().filter_map(|key| json.get(key));
    is_named && arguments.any(|arguments| arguments.get("properties").is_none())
}
