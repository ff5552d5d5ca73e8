//! Anthropic Messages.

mod decode;

use baton_transcript::ToolSpec;
use serde_json::{Value, json};

use super::layout::{replay, with_extra};
use super::{Decoder, Opening, Outcome, Turn, Wire, set_effort};
use crate::{Effort, Model, Thinking};

const LEAST_BUDGET_TOKENS: u64 = 1024;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn path(&self) -> &'static str {
        "v1/messages"
    }

    fn opening(&self, model: &Model, system: Option<&str>, tools: &[ToolSpec], _cache_key: &str) -> Opening {
        let mut fields = json!({"max_tokens": model.output_tokens});
        set_thinking(&mut fields, model);
        if let Some(text) = system {
            fields["system"] = json!([{"type": "text", "text": text}]);
            if model.wants_cache_control() {
                // Dialogs of one agent share this prefix.
                fields["system"][0]["cache_control"] = json!({"type": "ephemeral"});
            }
        }
        let tools = tools.iter().map(|tool| {
            let mut tool = json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema});
            if model.dialect.eager_input_streaming == Some(true) {
                tool["eager_input_streaming"] = true.into();
            }
            tool
        });
        Opening { fields, tools: tools.collect(), list: "messages", first: None }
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
        (Some(Thinking::Budget), Some(effort)) if effort > Effort::None => {
            let tokens = (LEAST_BUDGET_TOKENS << (effort as u32 - Effort::Minimal as u32)).min(model.output_tokens / 2);
            if tokens >= LEAST_BUDGET_TOKENS {
                fields["thinking"] = json!({"type": "enabled", "budget_tokens": tokens});
            }
        }
        (Some(Thinking::Budget), _) => {}
        (_, Some(Effort::None)) => fields["thinking"] = json!({"type": "disabled"}),
        (thinking, effort) => {
            if thinking.is_some() || effort.is_some() {
                // Summaries keep the stream alive through a long thought.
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
