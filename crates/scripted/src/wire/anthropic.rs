//! Anthropic Messages.

use serde_json::{Value, json};

use super::shared::{Answer, Events, Prompt, list, named, pieces, require, string, text_of, tool_name};
use crate::api::Api;
use crate::history::THOUGHT;
use crate::request::{Call, Message};

const MOST_CACHE_MARKERS: usize = 4;

/// A request that only reads the cache.
pub fn is_refresh(api: Api, body: &Value) -> bool {
    api == Api::Anthropic && body["max_tokens"] == 0
}

pub fn refreshed(model: &str, input_tokens: usize) -> Value {
    let usage = json!({"input_tokens": 0, "cache_read_input_tokens": input_tokens, "output_tokens": 0});
    json!({"type": "message", "role": "assistant", "model": model, "content": [], "stop_reason": "max_tokens", "usage": usage})
}

pub fn read(body: &Value) -> Result<Prompt, String> {
    require(body["max_tokens"].is_u64(), "max_tokens is required")?;
    if is_refresh(Api::Anthropic, body) {
        require(body["stream"] != true, "max_tokens cannot be 0 in a stream")?;
        require(body["thinking"]["type"] != "enabled", "max_tokens cannot be 0 with a thinking budget")?;
    }
    let blocks = list(&body["messages"]).iter().flat_map(|message| list(&message["content"]));
    let markable = blocks.chain(list(&body["system"])).chain(list(&body["tools"])).chain([body]);
    let markers = markable.filter(|block| block["cache_control"].is_object()).count();
    require(markers <= MOST_CACHE_MARKERS, "too many blocks have cache_control")?;
    let tools = list(&body["tools"]).iter().map(|tool| tool_name(tool, "input_schema")).collect::<Result<_, _>>()?;
    let mut messages = Vec::new();
    for message in list(&body["messages"]) {
        let content = &message["content"];
        require(content.is_string() || !list(content).is_empty(), "a message has no content")?;
        let is_blank = |block: &Value| block["type"] == "text" && text_of(&block["text"]).trim().is_empty();
        require(!list(content).iter().any(is_blank), "a text block is blank")?;
        match message["role"].as_str() {
            Some("assistant") => messages.push(answer(content)?),
            Some("user") if content.is_string() => messages.push(Message::Told(text_of(content))),
            Some("user") => messages.extend(list(content).iter().map(user_block).collect::<Result<Vec<_>, _>>()?),
            _ => return Err(format!("the role {} is not accepted here", message["role"])),
        }
    }
    Ok(Prompt { system: text_of(&body["system"]), tools, messages })
}

fn user_block(block: &Value) -> Result<Message, String> {
    match block["type"].as_str() {
        Some("tool_result") => {
            let text = text_of(&block["content"]);
            let is_text = !text.is_empty() && list(&block["content"]).iter().all(|part| part["type"] == "text");
            require(is_text || block["is_error"] != true, "an error result must be text, and not empty")?;
            Ok(Message::Result { id: string(block, "tool_use_id")?, text })
        }
        Some("image") => Ok(Message::Told("[image]".into())),
        _ => string(block, "text").map(Message::Told),
    }
}

fn answer(content: &Value) -> Result<Message, String> {
    let mut reasoning = None;
    let mut calls = Vec::new();
    for (index, block) in list(content).iter().enumerate() {
        match block["type"].as_str() {
            Some("thinking") if index == 0 => {
                reasoning = Some(string(block, "thinking")? + &string(block, "signature")?);
            }
            Some("tool_use") => {
                let arguments = block["input"].to_string();
                calls.push(Call { id: string(block, "id")?, name: string(block, "name")?, arguments });
            }
            Some("text") => {}
            _ => return Err(format!("the model wrote no {} block at this place", block["type"])),
        }
    }
    Ok(Message::Answer { reasoning, text: text_of(content), calls })
}

pub fn events(answer: &Answer<'_>) -> Events {
    let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
        pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    let mut thought = vec![json!({"type": "thinking_delta", "thinking": ""}); answer.report.empty_thoughts];
    thought.extend(deltas("thinking_delta", "thinking", THOUGHT));
    thought.push(json!({"type": "signature_delta", "signature": answer.seal}));
    let mut blocks = vec![(json!({"type": "thinking", "thinking": "", "signature": ""}), thought)];
    if !answer.text.is_empty() {
        blocks.push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", answer.text)));
    }
    for Call { id, name, arguments } in answer.calls {
        let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        blocks.push((start, deltas("input_json_delta", "partial_json", arguments)));
    }
    let cached = answer.cached_tokens();
    let usage =
        json!({"input_tokens": answer.input_tokens - cached, "cache_read_input_tokens": cached, "output_tokens": 1});
    let message = json!({"id": format!("msg_{}", answer.id), "type": "message", "role": "assistant",
        "model": answer.model, "content": [], "usage": answer.usage(usage)});
    let mut content = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        content.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        content
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        content.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = match answer.calls {
        _ if answer.is_truncated => "max_tokens",
        [] => "end_turn",
        _ => "tool_use",
    };
    let usage = answer.usage(json!({"output_tokens": answer.output_tokens}));
    let closing = [
        json!({"type": "message_delta", "delta": {"stop_reason": answer.finish_reason(stop)}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    Events { content: content.iter().map(named).collect(), closing: closing.iter().map(named).collect() }
}
