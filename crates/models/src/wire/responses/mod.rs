//! OpenAI Responses, with nothing stored on the server.

mod decode;

use baton_transcript::ToolSpec;
use serde_json::{Value, json};

use super::format::{Decoder, Opening, Outcome, Turn, Wire, data_url, set_effort};
use super::layout::{replay, with_extra};
use crate::config::Effort;
use crate::model::Model;

const CACHE_KEY_CHARS: usize = 64;
const LEAST_OUTPUT_TOKENS: u64 = 16;

pub(super) struct Responses;

impl Wire for Responses {
    fn opening(&self, model: &Model, system: Option<&str>, cache_key: &str) -> Opening {
        let mut fields = json!({"store": false, "include": ["reasoning.encrypted_content"]});
        if let Some(tokens) = model.config.max_output_tokens {
            fields["max_output_tokens"] = tokens.max(LEAST_OUTPUT_TOKENS).into();
        }
        set_effort(&mut fields, model, model.effort, "reasoning.effort");
        // OpenAI refuses summaries to an organisation that it has not verified, so only format 1 asks for them.
        if model.is_format_1 && model.effort > Some(Effort::None) {
            fields["reasoning"]["summary"] = "auto".into();
        }
        if !cache_key.is_empty() {
            // The end of a long key is the part that tells dialogs apart.
            let excess = cache_key.chars().count().saturating_sub(CACHE_KEY_CHARS);
            fields["prompt_cache_key"] = cache_key.chars().skip(excess).collect::<String>().into();
        }
        if let Some(text) = system {
            fields["instructions"] = text.into();
        }
        Opening { fields, list: "input", first: None }
    }

    fn tool(&self, _model: &Model, tool: &ToolSpec) -> Value {
        let ToolSpec { name, description, schema } = tool;
        json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false})
    }

    fn answer(&self, _model: &Model, turn: Turn<'_>) -> Vec<Value> {
        replay(
            turn,
            |text, extra| {
                // With its id it is an output message, which has parts. Without, it is an input message.
                let mut item = json!({"type": "message", "role": "assistant", "content": text});
                if extra.contains_key("id") {
                    item["content"] = json!([{"type": "output_text", "text": text, "annotations": []}]);
                    item["status"] = "completed".into();
                }
                with_extra(item, extra)
            },
            |call, extra| {
                let item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments});
                with_extra(item, extra)
            },
        )
    }

    fn results(&self, outcomes: Vec<Outcome<'_>>) -> Vec<Value> {
        let items = outcomes.into_iter().map(|outcome| {
            let images = outcome
                .images
                .iter()
                .map(|image| json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"}));
            let mut item = json!({"type": "function_call_output", "call_id": outcome.id});
            item["output"] = if outcome.images.is_empty() {
                outcome.text.into()
            } else {
                [json!({"type": "input_text", "text": outcome.text})].into_iter().chain(images).collect()
            };
            item
        });
        items.collect()
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Items>::default()
    }
}
