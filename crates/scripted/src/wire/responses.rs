//! OpenAI Responses, on a server that stores nothing.

use serde_json::{Value, json};

use super::shared::{Answer, Events, Prompt, list, named, pieces, string, text_of, tool_name};
use crate::history::THOUGHT;
use crate::request::{Call, Message};

pub fn read(body: &Value) -> Result<Prompt, String> {
    let tools = list(&body["tools"]).iter().map(|tool| tool_name(tool, "parameters")).collect::<Result<_, _>>()?;
    let mut messages = Vec::new();
    for item in list(&body["input"]) {
        match (item["type"].as_str().unwrap_or("message"), item["role"].as_str()) {
            ("message", Some("user")) => messages.push(Message::Told(text_of(&item["content"]))),
            ("message", Some("assistant")) => extend_answer(&mut messages, &text_of(&item["content"]), None),
            ("reasoning", _) => {
                let reasoning = Some(text_of(&item["summary"]) + &string(item, "encrypted_content")?);
                messages.push(Message::Answer { reasoning, text: String::new(), calls: Vec::new() });
            }
            ("function_call", _) => {
                let name = string(item, "name")?;
                let arguments = string(item, "arguments")?;
                extend_answer(&mut messages, "", Some(Call { id: string(item, "call_id")?, name, arguments }));
            }
            ("function_call_output", _) => {
                messages.push(Message::Result { id: string(item, "call_id")?, text: text_of(&item["output"]) });
            }
            (kind, role) => return Err(format!("an item of type {kind} with the role {role:?} is not accepted here")),
        }
        let is_paired = matches!(messages.last(), Some(Message::Answer { reasoning: Some(_), .. }));
        if item["type"] == "function_call" && item["id"].is_string() && !is_paired {
            return Err(format!("the item {} came without its reasoning item", item["id"]));
        }
    }
    Ok(Prompt { system: text_of(&body["instructions"]), tools, messages })
}

/// One answer is a run of items.
fn extend_answer(messages: &mut Vec<Message>, more: &str, call: Option<Call>) {
    if let Some(Message::Answer { text, calls, .. }) = messages.last_mut() {
        text.push_str(more);
        calls.extend(call);
    } else {
        messages.push(Message::Answer { reasoning: None, text: more.into(), calls: call.into_iter().collect() });
    }
}

/// An output item as it is announced and as it ends, and the text that streams in between.
struct Item<'a> {
    added: Value,
    done: Value,
    delta_type: &'static str,
    streamed: &'a str,
}

impl<'a> Item<'a> {
    fn new(added: Value, filled: [(&str, Value); 2], delta_type: &'static str, streamed: &'a str) -> Self {
        let mut done = added.clone();
        for (field, value) in filled {
            done[field] = value;
        }
        Self { added, done, delta_type, streamed }
    }
}

fn items<'a>(answer: &Answer<'a>) -> Vec<Item<'a>> {
    let completed = || ("status", json!("completed"));
    let mut items = vec![Item::new(
        json!({"type": "reasoning", "id": format!("rs_{}", answer.id), "summary": []}),
        [("summary", json!([{"type": "summary_text", "text": THOUGHT}])), ("encrypted_content", json!(answer.seal))],
        "response.reasoning_summary_text.delta",
        THOUGHT,
    )];
    if !answer.text.is_empty() {
        items.push(Item::new(
            json!({"type": "message", "id": format!("msg_{}", answer.id), "role": "assistant", "content": []}),
            [("content", json!([{"type": "output_text", "text": answer.text, "annotations": []}])), completed()],
            "response.output_text.delta",
            answer.text,
        ));
    }
    items.extend(answer.calls.iter().map(|Call { id, name, arguments }| {
        Item::new(
            json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": ""}),
            [("arguments", json!(arguments)), completed()],
            "response.function_call_arguments.delta",
            arguments,
        )
    }));
    items
}

pub fn events(answer: &Answer<'_>) -> Events {
    let Answer { id, model, input_tokens, output_tokens, .. } = *answer;
    let mut response = json!({"id": format!("resp_{id}"), "object": "response", "model": model, "status": "in_progress", "output": []});
    let mut content = vec![json!({"type": "response.created", "response": response})];
    content.extend(vec![json!({"type": "keepalive"}); answer.report.empty_thoughts]);
    let items = items(answer);
    for (index, Item { added, done, delta_type, streamed }) in items.iter().enumerate() {
        content.push(json!({"type": "response.output_item.added", "output_index": index, "item": added}));
        let delta = |piece| json!({"type": delta_type, "output_index": index, "item_id": added["id"], "delta": piece});
        content.extend(pieces(streamed).into_iter().map(delta));
        content.push(json!({"type": "response.output_item.done", "output_index": index, "item": done}));
    }
    let reason = answer.finish_reason(if answer.is_truncated { "max_output_tokens" } else { "" });
    let status = if reason.is_some() { "incomplete" } else { "completed" };
    response["status"] = status.into();
    response["incomplete_details"] = reason.map(|reason| json!({"reason": reason})).into();
    response["output"] = items.into_iter().map(|item| item.done).collect();
    response["usage"] = answer.usage(json!({"input_tokens": input_tokens, "output_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens, "input_tokens_details": {"cached_tokens": answer.cached_tokens()}}));
    let closing = json!({"type": format!("response.{status}"), "response": response});
    Events { content: content.iter().map(named).collect(), closing: vec![named(&closing)] }
}
