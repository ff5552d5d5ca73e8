//! The three wire formats, and what they have in common.

mod anthropic;
mod chat;
mod layout;
mod responses;

use baton_transcript::{Answer, Failure, FailureKind, Image, ToolSpec};
use serde_json::{Map, Value, json};

use crate::config::merge;
use crate::history::History;
use crate::{Api, Effort, Model};

/// Stands in for an empty answer, which every service refuses in a history.
pub(crate) const NO_ANSWER: &str = "(no answer)";

pub(crate) trait Wire: Sync {
    /// Below the base URL.
    fn path(&self) -> &'static str;
    /// `system` is not blank, and the tools are already in a form that every service takes.
    fn opening(&self, model: &Model, system: Option<&str>, tools: &[ToolSpec], cache_key: &str) -> Opening;
    fn answer(&self, model: &Model, turn: Turn<'_>) -> Vec<Value>;
    /// All results of one answer, in call order.
    fn results(&self, outcomes: Vec<Outcome<'_>>) -> Vec<Value>;
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// What stays the same throughout a course.
pub(crate) struct Opening {
    fields: Value,
    tools: Vec<Value>,
    /// The field that holds the history, and what the history starts with.
    list: &'static str,
    first: Option<Value>,
}

/// An answer on its way back to a model.
pub(crate) struct Turn<'a> {
    pub text: String,
    pub calls: Vec<Call<'a>>,
    /// Only if this very model wrote it.
    pub native: Option<&'a str>,
}

pub(crate) struct Call<'a> {
    pub id: String,
    pub name: String,
    /// The same JSON object, as text and parsed.
    pub arguments: &'a str,
    pub input: Map<String, Value>,
}

pub(crate) struct Outcome<'a> {
    pub id: &'a str,
    pub text: String,
    pub is_error: bool,
    pub images: Vec<&'a Image>,
}

pub(crate) trait Decoder: Send {
    fn event(&mut self, event: Value, watch: &mut Watch<'_>) -> Result<(), Failure>;
    /// The answer and its native part, or a failure if the stream stopped short.
    fn finish(self: Box<Self>) -> Result<(Answer, Option<String>), Failure>;
}

/// What a decoder reports while a stream runs.
pub(crate) struct Watch<'a> {
    pub on_text: &'a mut dyn FnMut(&str),
    /// More than keep-alives and whitespace has come.
    pub progress: bool,
    /// The terminal event has come.
    pub ended: bool,
}

impl Watch<'_> {
    fn note(&mut self, piece: &str) {
        self.progress |= !piece.trim().is_empty();
    }

    fn show(&mut self, piece: &str) {
        self.note(piece);
        if !piece.is_empty() {
            (self.on_text)(piece);
        }
    }
}

impl Api {
    pub(crate) fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Chat => &chat::Chat,
            Self::Responses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
        }
    }
}

pub(crate) fn open(model: &Model, system: &str, tools: &[ToolSpec], cache_key: &str) -> History {
    let system = Some(system).filter(|system| !system.trim().is_empty());
    let opening = model.api().wire().opening(model, system, tools, cache_key);
    let mut fields = json!({"model": model.id, "stream": true});
    merge(&mut fields, opening.fields);
    if model.wants_cache_control() {
        // At the top level it marks the last block, so that no stored message ever changes.
        fields["cache_control"] = json!({"type": "ephemeral"});
    }
    for extra in [&model.dialect.body, &model.config.body].into_iter().flatten() {
        merge(&mut fields, extra.clone().into());
    }
    if !opening.tools.is_empty() {
        fields["tools"] = opening.tools.into();
    }
    let mut history = History::new(&fields, opening.list);
    history.extend(opening.first);
    history
}

pub(crate) fn told(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

/// Sets the effort, if there is one, at the provider's dotted path or else the `usual` one.
fn set_effort(fields: &mut Value, model: &Model, effort: Option<Effort>, usual: &str) {
    if let Some(effort) = effort {
        let path = model.dialect.effort_field.as_deref().unwrap_or(usual);
        merge(fields, path.rsplit('.').fold(json!(effort), |inner, name| json!({name: inner})));
    }
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

/// Services write an absent string as missing, null or empty.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A call's arguments, which a few servers send as an object instead of as text.
fn arguments(value: &Value) -> String {
    if value.is_object() { value.to_string() } else { text(value).into() }
}

/// Appends to a string field of an object.
fn append(object: &mut Map<String, Value>, field: &str, piece: &str) {
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(field.into(), piece.into())),
    }
}

fn cut_short() -> Failure {
    Failure::new(FailureKind::Broken, "the stream ended before the answer did")
}

fn refused(details: &str) -> Failure {
    Failure::new(FailureKind::Rejected, format!("the model refused to answer: {details}"))
}

/// The failure that a stop reason of any format stands for.
fn failed_stop(reason: &str) -> Option<Failure> {
    let kind = match reason {
        "content_filter" | "refusal" | "sensitive" => return Some(refused(&format!("it stopped with {reason}"))),
        "model_context_window_exceeded" => FailureKind::Overflow,
        "insufficient_system_resource" => FailureKind::Busy,
        "error" | "network_error" | "abort" | "server_timeout" | "schema_enforcement_failed" => FailureKind::Broken,
        _ => return None,
    };
    Some(Failure::new(kind, format!("the answer stopped with {reason}")))
}
