//! OpenAI Chat Completions, the format of nearly everyone else.

mod decode;
mod native;

use baton_transcript::ToolSpec;
use serde_json::{Value, json};

use self::native::Native;
use super::format::{Decoder, NO_ANSWER, Opening, Outcome, Turn, Wire, cache_marker, data_url, set_effort};
use super::layout::with_extra;
use crate::model::Model;

pub(super) struct Chat;

impl Wire for Chat {
    fn opening(&self, model: &Model, system: Option<&str>, _cache_key: &str) -> Opening {
        let mut fields = json!({"stream_options": {"include_usage": true}});
        if let Some(tokens) = model.config.max_output_tokens {
            fields[model.dialect.max_tokens_field.as_deref().unwrap_or("max_tokens")] = tokens.into();
        }
        set_effort(&mut fields, model, model.effort, "reasoning_effort");
        let first = system.map(|text| match cache_marker(model) {
            Some(marker) => {
                json!({"role": "system", "content": [{"type": "text", "text": text, "cache_control": marker}]})
            }
            None => json!({"role": "system", "content": text}),
        });
        Opening { fields, list: "messages", first }
    }

    fn tool(&self, _model: &Model, tool: &ToolSpec) -> Value {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
        json!({"type": "function", "function": function})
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
        let mut messages = Vec::new();
        let mut pictures = Vec::new();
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
