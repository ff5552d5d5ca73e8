//! OpenAI Chat Completions, the format of nearly everyone else.

mod decode;

use baton_transcript::ToolSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::layout::with_extra;
use super::{Decoder, NO_ANSWER, Opening, Outcome, Turn, Wire, data_url, set_effort};
use crate::Model;

pub(super) struct Chat;

/// What goes back to the same model with its text and calls.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Native {
    /// Reasoning, under the names that it came in.
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Map<String, Value>,
    /// Each call's `extra_content`, where Gemini puts its signature.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    extras: Vec<Value>,
}

impl Wire for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn opening(&self, model: &Model, system: Option<&str>, tools: &[ToolSpec], _cache_key: &str) -> Opening {
        let mut fields = json!({"stream_options": {"include_usage": true}});
        if let Some(tokens) = model.config.max_output_tokens {
            fields[model.dialect.max_tokens_field.as_deref().unwrap_or("max_tokens")] = tokens.into();
        }
        set_effort(&mut fields, model, model.effort, "reasoning_effort");
        let tools = tools.iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
            json!({"type": "function", "function": function})
        });
        let first = system.map(|text| {
            let marked = json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
            json!({"role": "system", "content": if model.wants_cache_control() { marked } else { text.into() }})
        });
        Opening { fields, tools: tools.collect(), list: "messages", first }
    }

    fn answer(&self, model: &Model, turn: Turn<'_>) -> Vec<Value> {
        let mut native: Native = turn.native.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        if model.dialect.reasoning_required == Some(true) {
            native.fields.entry("reasoning_content").or_insert("".into());
        }
        if model.dialect.signature_required == Some(true) && native.extras.is_empty() {
            native.extras.push(json!({"google": {"thought_signature": "skip_thought_signature_validator"}}));
        }
        let content = match (turn.text.trim().is_empty(), turn.calls.is_empty()) {
            (false, _) => &turn.text,
            (true, false) => "",
            (true, true) => NO_ANSWER,
        };
        let mut message = with_extra(json!({"role": "assistant", "content": content}), native.fields);
        let mut extras = native.extras.into_iter();
        let calls = turn.calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut call = json!({"id": call.id, "type": "function", "function": function});
            if let Some(extra) = extras.next().filter(|extra| !extra.is_null()) {
                call["extra_content"] = extra;
            }
            call
        });
        if !turn.calls.is_empty() {
            message["tool_calls"] = calls.collect();
        }
        vec![message]
    }

    fn results(&self, outcomes: Vec<Outcome<'_>>) -> Vec<Value> {
        let (mut messages, mut pictures) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            messages.push(json!({"role": "tool", "tool_call_id": outcome.id, "content": outcome.text}));
            for image in outcome.images {
                pictures.push(json!({"type": "text", "text": format!("An image from the result of {}:", outcome.id)}));
                pictures.push(json!({"type": "image_url", "image_url": {"url": data_url(image)}}));
            }
        }
        // A tool message takes only text, and nothing may stand between two of them.
        if !pictures.is_empty() {
            messages.push(json!({"role": "user", "content": pictures}));
        }
        messages
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Chunks>::default()
    }
}
