//! What the three formats have in common.

use serde_json::Value;

use crate::reply::Report;
use crate::request::{Call, Message};

/// Small enough that words, JSON tokens and escapes get split between events.
const PIECE_CHARS: usize = 24;
const MOST_PIECES: usize = 16;

/// What a format makes of a request's body.
#[derive(Default)]
pub(crate) struct Prompt {
    pub system: String,
    pub tools: Vec<String>,
    pub messages: Vec<Message>,
}

/// An answer that is ready to stream.
pub(crate) struct Answer<'a> {
    pub id: u64,
    pub model: &'a str,
    pub seal: &'a str,
    pub text: &'a str,
    pub calls: &'a [Call],
    pub is_truncated: bool,
    pub input_tokens: usize,
    pub output_tokens: usize,
    pub report: &'a Report,
}

impl Answer<'_> {
    pub fn cached_tokens(&self) -> usize {
        if self.report.is_cached { self.input_tokens } else { 0 }
    }

    /// `usual` with the cost, if the script gave one. Null if the script wants no usage.
    pub fn usage(&self, mut usual: Value) -> Value {
        if let Some(dollars) = self.report.cost_usd {
            usual["cost"] = dollars.into();
        }
        if self.report.has_no_usage { Value::Null } else { usual }
    }

    /// `usual`, unless the script gave another reason or wants none.
    pub fn finish_reason<'a>(&'a self, usual: &'a str) -> Option<&'a str> {
        Some(self.report.finish_reason.as_deref().unwrap_or(usual)).filter(|reason| !reason.is_empty())
    }
}

/// Server-sent events. A stream that breaks off lacks the closing ones.
pub(crate) struct Events {
    pub content: Vec<String>,
    pub closing: Vec<String>,
}

pub fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub fn string(object: &Value, field: &str) -> Result<String, String> {
    object[field].as_str().map(String::from).ok_or_else(|| format!("{field} must be a string"))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of parts.
pub fn text_of(content: &Value) -> String {
    let parts = || list(content).iter().filter_map(|part| part["text"].as_str()).collect();
    content.as_str().map_or_else(parts, String::from)
}

pub fn tool_name(tool: &Value, schema_field: &str) -> Result<String, String> {
    let schema = &tool[schema_field];
    let is_object = schema["type"] == "object" && ["oneOf", "anyOf", "allOf"].iter().all(|key| schema[key].is_null());
    require(is_object, "the root of a tool's schema must be a plain object")?;
    string(tool, "name")
}

pub fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(PIECE_CHARS.max(chars.len().div_ceil(MOST_PIECES))).map(String::from_iter).collect()
}

/// An event that is named after its `type`.
pub fn named(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}

/// The image parts anywhere in a body, in any format.
pub fn count_images(value: &Value) -> usize {
    match value {
        Value::Object(_) if matches!(value["type"].as_str(), Some("image" | "image_url" | "input_image")) => 1,
        Value::Object(fields) => fields.values().map(count_images).sum(),
        Value::Array(items) => items.iter().map(count_images).sum(),
        _ => 0,
    }
}
