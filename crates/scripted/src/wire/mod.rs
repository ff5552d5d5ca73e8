//! The three wire formats, from the service's side.

mod anthropic;
mod chat;
mod responses;

use serde_json::{Value, json};

use crate::reply::Fault;
use crate::{Call, Message};

/// Small enough that words, JSON tokens and escapes get split between events.
const PIECE_CHARS: usize = 24;
const MOST_PIECES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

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
}

/// Server-sent events. A stream that breaks off lacks the closing ones.
pub(crate) struct Events {
    pub content: Vec<String>,
    pub closing: Vec<String>,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// As `api` in a provider's configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Anthropic => "/v1/messages",
        }
    }

    pub(crate) fn read(self, body: &Value) -> Result<Prompt, String> {
        require(body["stream"] == true, "only streams are served: set stream to true")?;
        let sampling = ["temperature", "top_p", "top_k"];
        require(sampling.iter().all(|name| body.get(name).is_none()), "this model takes no sampling parameters")?;
        match self {
            Self::Chat => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Anthropic => anthropic::read(body),
        }
    }

    pub(crate) fn events(self, answer: &Answer<'_>) -> Events {
        match self {
            Self::Chat => chat::events(answer),
            Self::Responses => responses::events(answer),
            Self::Anthropic => anthropic::events(answer),
        }
    }

    pub(crate) fn error(self, Fault { code, message, .. }: &Fault) -> Value {
        match self {
            Self::Anthropic => json!({"type": "error", "error": {"type": code, "message": message}}),
            Self::Chat | Self::Responses => json!({"error": {"message": message, "type": code, "code": code}}),
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn string(object: &Value, field: &str) -> Result<String, String> {
    object[field].as_str().map(String::from).ok_or_else(|| format!("{field} must be a string"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of parts.
fn text_of(content: &Value) -> String {
    let parts = || list(content).iter().filter_map(|part| part["text"].as_str()).collect();
    content.as_str().map_or_else(parts, String::from)
}

fn tool_name(tool: &Value, schema_field: &str) -> Result<String, String> {
    let schema = &tool[schema_field];
    let is_object = schema["type"] == "object" && ["oneOf", "anyOf", "allOf"].iter().all(|key| schema[key].is_null());
    require(is_object, "the root of a tool's schema must be a plain object")?;
    string(tool, "name")
}

fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(PIECE_CHARS.max(chars.len().div_ceil(MOST_PIECES))).map(String::from_iter).collect()
}

/// An event that is named after its `type`.
fn named(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}
