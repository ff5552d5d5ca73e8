//! Anthropic Messages.

mod decode;

use baton_transcript::ToolSpec;
use serde_json::{Value, json};

use super::format::{Decoder, Opening, Outcome, Turn, Wire, cache_marker, set_effort};
use super::layout::{replay, with_extra};
use crate::config::{Effort, Thinking};
use crate::model::Model;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn opening(&self, model: &Model, system: Option<&str>, _cache_key: &str) -> Opening {
        let mut fields = json!({"max_tokens": model.output_tokens});
        set_thinking(&mut fields, model);
        if let Some(text) = system {
            fields["system"] = json!([{"type": "text", "text": text}]);
            if let Some(marker) = cache_marker(model) {
                // Dialogs of one agent share this prefix.
                fields["system"][0]["cache_control"] = marker;
            }
        }
        Opening { fields, list: "messages", first: None }
    }

    fn tool(&self, model: &Model, tool: &ToolSpec) -> Value {
        let mut tool = json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema});
        if model.dialect.eager_input_streaming == Some(true) {
            tool["eager_input_streaming"] = true.into();
        }
        tool
    }

    fn answer(&self, _model: &Model, turn: Turn<'_>) -> Vec<Value> {
        let content = replay(
            turn,
            |text, extra| with_extra(json!({"type": "text", "text": text}), extra),
            |call, extra| {
                with_extra(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}), extra)
            },
        );
        vec![json!({"role": "assistant", "content": content})]
    }

    fn results(&self, outcomes: Vec<Outcome<'_>>) -> Vec<Value> {
        let blocks = outcomes.into_iter().map(|outcome| {
            let images = outcome.images.iter().map(|image| {
                json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
            });
            let mut block = json!({"type": "tool_result", "tool_use_id": outcome.id});
            block["content"] = if outcome.images.is_empty() {
                outcome.text.into()
            } else {
                [json!({"type": "text", "text": outcome.text})].into_iter().chain(images).collect()
            };
            if outcome.is_error {
                block["is_error"] = true.into();
            }
            block
        });
        let mut message = json!({"role": "user"});
        message["content"] = blocks.collect();
        vec![message]
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Blocks>::default()
    }
}

fn set_thinking(fields: &mut Value, model: &Model) {
    match (model.config.thinking, model.effort) {
        (Some(Thinking::Budget), _) => {
            if let Some(tokens) = model.thinking_budget_tokens() {
                fields["thinking"] = json!({"type": "enabled", "budget_tokens": tokens});
            }
        }
        (_, Some(Effort::None)) => fields["thinking"] = json!({"type": "disabled"}),
        (thinking, effort) => {
            if thinking.is_some() || effort.is_some() {
                // Without a summary, a thought that goes round in circles could not be noticed.
                fields["thinking"] = json!({"type": "adaptive", "display": "summarized"});
                if model.dialect.drop_stale_thinking == Some(true) {
                    fields["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
                }
            }
            // This format has no `minimal`.
            set_effort(fields, model, effort.map(|effort| effort.max(Effort::Low)), "output_config.effort");
        }
    }
}
