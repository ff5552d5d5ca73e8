//! What a wire format must do, and the pieces that all three are written with.

use baton_transcript::{Answer, Failure, Image, ToolSpec};
use serde_json::{Map, Value, json};

use super::output::Output;
use crate::config::{CacheLifetime, Effort};
use crate::json::merge;
use crate::model::Model;

/// Stands in for an empty answer, which every service refuses in a history.
pub(crate) const NO_ANSWER: &str = "(no answer)";

pub(crate) trait Wire: Sync {
    /// `system` is not blank.
    fn opening(&self, model: &Model, system: Option<&str>, cache_key: &str) -> Opening;
    /// The tool is already in a form that every service takes.
    fn tool(&self, model: &Model, tool: &ToolSpec) -> Value;
    fn answer(&self, model: &Model, turn: Turn<'_>) -> Vec<Value>;
    /// All results of one answer, in call order.
    fn results(&self, outcomes: Vec<Outcome<'_>>) -> Vec<Value>;
    fn decoder(&self) -> Box<dyn Decoder>;
}

pub(crate) trait Decoder: Send {
    /// Takes an event that is no error.
    fn event(&mut self, event: Value, output: &mut Output);
    /// The stream said `[DONE]`.
    fn done(&mut self) {}
    /// The answer, less its usage, and its native part; or why there is none. It is called once.
    fn finish(&mut self) -> Result<(Answer, Option<String>), Failure>;
}

/// What stays the same throughout a course.
pub(crate) struct Opening {
    pub fields: Value,
    /// The field that holds the history, and what the history starts with.
    pub list: &'static str,
    pub first: Option<Value>,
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

/// The value of `cache_control`, for a model that is sent one.
pub(super) fn cache_marker(model: &Model) -> Option<Value> {
    model.cache_lifetime().map(|lifetime| match lifetime {
        CacheLifetime::FiveMinutes => json!({"type": "ephemeral"}),
        CacheLifetime::Hour => json!({"type": "ephemeral", "ttl": "1h"}),
    })
}

/// Sets the effort, if there is one, at the provider's dotted path or else the `usual` one.
pub(super) fn set_effort(fields: &mut Value, model: &Model, effort: Option<Effort>, usual: &str) {
    if let Some(effort) = effort {
        let path = model.dialect.effort_field.as_deref().unwrap_or(usual);
        merge(fields, path.rsplit('.').fold(json!(effort), |inner, name| json!({name: inner})));
    }
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}
