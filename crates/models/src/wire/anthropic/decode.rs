use std::collections::BTreeMap;

use baton_transcript::{Answer, Failure, ToolCall};
use serde_json::{Map, Value};

use crate::json::{append, count, text};
use crate::wire::ending::{self, cut_short, declined};
use crate::wire::format::Decoder;
use crate::wire::layout::{Extra, Layout, extra};
use crate::wire::output::Output;

#[derive(Default)]
pub(super) struct Blocks {
    /// By index: each block, and the pieces of its input so far.
    blocks: BTreeMap<u64, (Map<String, Value>, String)>,
    stop_reason: String,
    stop_details: Value,
    has_ended: bool,
}

impl Decoder for Blocks {
    fn event(&mut self, event: Value, output: &mut Output) {
        let index = count(&event["index"]);
        let delta = &event["delta"];
        match text(&event["type"]) {
            "content_block_start" => {
                let block = &event["content_block"];
                output.text(text(&block["text"]));
                self.blocks.insert(index, (block.as_object().cloned().unwrap_or_default(), String::new()));
            }
            "content_block_delta" => self.add_delta(index, delta, output),
            "message_delta" if !text(&delta["stop_reason"]).is_empty() => {
                self.stop_reason = text(&delta["stop_reason"]).into();
                self.stop_details = delta["stop_details"].clone();
            }
            "message_stop" => {
                self.has_ended = true;
                output.has_ended = true;
            }
            _ => {}
        }
    }

    fn finish(&mut self) -> Result<(Answer, Option<String>), Failure> {
        if self.stop_reason == "refusal" && self.stop_details.is_object() {
            let details = ["category", "explanation"].map(|field| text(&self.stop_details[field]));
            return Err(declined(details.join(" ").trim()));
        }
        if !self.has_ended && self.stop_reason.is_empty() {
            return Err(cut_short());
        }
        let mut layout = Layout::default();
        for (block, input) in std::mem::take(&mut self.blocks).into_values() {
            add_block(&mut layout, block.into(), input);
        }
        layout.answer.stop = ending::stop(&self.stop_reason, &layout.answer)?;
        if self.has_ended { Ok(layout.finish()) } else { Err(cut_short()) }
    }
}

impl Blocks {
    fn add_delta(&mut self, index: u64, delta: &Value, output: &mut Output) {
        let Some((block, input)) = self.blocks.get_mut(&index) else { return };
        match text(&delta["type"]) {
            "text_delta" => {
                output.text(text(&delta["text"]));
                append(block, "text", text(&delta["text"]));
            }
            "thinking_delta" => {
                match text(&delta["thinking"]) {
                    "" => output.hidden_thought(),
                    piece => output.reasoning(piece),
                }
                append(block, "thinking", text(&delta["thinking"]));
            }
            "input_json_delta" => {
                output.arguments(text(&delta["partial_json"]));
                *input += text(&delta["partial_json"]);
            }
            "signature_delta" => {
                block.insert("signature".into(), delta["signature"].clone());
            }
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
