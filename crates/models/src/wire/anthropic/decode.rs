use std::collections::BTreeMap;

use baton_transcript::{Answer, Failure, Stop, ToolCall, Usage};
use serde_json::{Map, Value};

use crate::wire::layout::{Extra, Layout, extra};
use crate::wire::{Decoder, Watch, append, cut_short, failed_stop, refused, text};

#[derive(Default)]
pub(super) struct Blocks {
    /// By index: each block, and the pieces of its input so far.
    blocks: BTreeMap<u64, (Map<String, Value>, String)>,
    /// Fresh input, cache reads, cache writes and output.
    tokens: [u64; 4],
    stop_reason: String,
    ended: bool,
}

impl Decoder for Blocks {
    fn event(&mut self, event: Value, watch: &mut Watch<'_>) -> Result<(), Failure> {
        let (index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                let block = &event["content_block"];
                watch.progress = true;
                watch.show(text(&block["text"]));
                self.blocks.insert(index, (block.as_object().cloned().unwrap_or_default(), String::new()));
            }
            "content_block_delta" => self.add_delta(index, delta, watch),
            "message_delta" => {
                self.count(&event["usage"]);
                let reason = text(&delta["stop_reason"]);
                if reason == "refusal" && delta["stop_details"].is_object() {
                    let details = ["category", "explanation"].map(|field| text(&delta["stop_details"][field]));
                    return Err(refused(details.join(" ").trim()));
                }
                if let Some(failure) = failed_stop(reason) {
                    return Err(failure);
                }
                if !reason.is_empty() {
                    self.stop_reason = reason.into();
                }
            }
            "message_stop" => (self.ended, watch.ended) = (true, true),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(Answer, Option<String>), Failure> {
        if !self.ended {
            return Err(cut_short());
        }
        let mut layout = Layout::default();
        for (block, input) in self.blocks.into_values() {
            add_block(&mut layout, block.into(), input);
        }
        let [fresh, cached_tokens, cache_write_tokens, output_tokens] = self.tokens;
        let input_tokens = fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens);
        layout.answer.usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens };
        layout.answer.stop = match self.stop_reason.as_str() {
            "max_tokens" => Stop::Truncated,
            "pause_turn" | "compaction" => Stop::Paused,
            _ => Stop::Finished,
        };
        Ok(layout.finish())
    }
}

impl Blocks {
    /// The figures are running totals, and an event may leave any of them out.
    fn count(&mut self, usage: &Value) {
        let fields = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        for (tokens, field) in self.tokens.iter_mut().zip(fields) {
            *tokens = usage[field].as_u64().unwrap_or(*tokens);
        }
    }

    fn add_delta(&mut self, index: u64, delta: &Value, watch: &mut Watch<'_>) {
        let Some((block, input)) = self.blocks.get_mut(&index) else { return };
        match text(&delta["type"]) {
            "text_delta" => {
                watch.show(text(&delta["text"]));
                append(block, "text", text(&delta["text"]));
            }
            "thinking_delta" => {
                watch.note(text(&delta["thinking"]));
                append(block, "thinking", text(&delta["thinking"]));
            }
            "input_json_delta" => {
                watch.note(text(&delta["partial_json"]));
                *input += text(&delta["partial_json"]);
            }
            "signature_delta" => drop(block.insert("signature".into(), delta["signature"].clone())),
            _ => {}
        }
    }
}

fn add_block(layout: &mut Layout, mut block: Value, mut input: String) {
    match text(&block["type"]) {
        "text" => layout.text(text(&block["text"]), Extra::new()),
        "tool_use" => {
            if input.is_empty() && block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                input = block["input"].to_string();
            }
            let call = ToolCall { id: text(&block["id"]).into(), name: text(&block["name"]).into(), arguments: input };
            layout.call(call, extra(&block, &["type", "id", "name", "input", "caller"]));
        }
        // Without its signature, it would be refused.
        "thinking" if text(&block["signature"]).is_empty() => {}
        "thinking" | "redacted_thinking" => layout.reasoning(block),
        "" => {}
        _ => {
            if let Ok(input) = serde_json::from_str(&input) {
                block["input"] = input;
            }
            layout.unknown(block);
        }
    }
}
