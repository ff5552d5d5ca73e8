//! Chat Completions, in the dialect that wants `reasoning_content` back.

use serde_json::{Value, json};

use super::shared::{Answer, Events, Prompt, list, pieces, require, string, text_of, tool_name};
use crate::history::THOUGHT;
use crate::request::{Call, Message};

pub fn read(body: &Value) -> Result<Prompt, String> {
    require(body["tools"] != json!([]), "tools must not be an empty list")?;
    let tools = list(&body["tools"]).iter().map(|tool| tool_name(&tool["function"], "parameters"));
    let mut prompt = Prompt { tools: tools.collect::<Result<_, _>>()?, ..Prompt::default() };
    for message in list(&body["messages"]) {
        let text = text_of(&message["content"]);
        match message["role"].as_str() {
            Some("system") if prompt.messages.is_empty() => prompt.system += &text,
            Some("user") => prompt.messages.push(Message::Told(text)),
            Some("tool") => prompt.messages.push(Message::Result { id: string(message, "tool_call_id")?, text }),
            Some("assistant") => {
                require(message["tool_calls"] != json!([]), "tool_calls must not be an empty list")?;
                let calls = list(&message["tool_calls"]).iter().map(call).collect::<Result<_, _>>()?;
                let reasoning = string(message, "reasoning_content").ok().filter(|text| !text.is_empty());
                prompt.messages.push(Message::Answer { reasoning, text, calls });
            }
            _ => return Err(format!("the role {} is not accepted here", message["role"])),
        }
    }
    Ok(prompt)
}

fn call(call: &Value) -> Result<Call, String> {
    let function = &call["function"];
    Ok(Call { id: string(call, "id")?, name: string(function, "name")?, arguments: string(function, "arguments")? })
}

pub fn events(answer: &Answer<'_>) -> Events {
    let Answer { id, model, input_tokens, output_tokens, .. } = *answer;
    let chunk = |choices: Value, usage: Value| {
        let chunk = json!({"id": format!("chatcmpl-{id}"), "object": "chat.completion.chunk", "created": 0,
            "model": model, "choices": choices, "usage": usage});
        format!("data: {chunk}\n\n")
    };
    let choice = |delta: Value, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    let mut deltas = vec![json!({"reasoning_content": ""}); answer.report.empty_thoughts];
    deltas.push(json!({"role": "assistant", "reasoning_content": THOUGHT}));
    deltas.push(json!({"reasoning_content": answer.seal}));
    deltas.extend(pieces(answer.text).iter().map(|piece| json!({"content": piece})));
    for (index, Call { id, name, arguments }) in answer.calls.iter().enumerate() {
        let function = json!({"name": name, "arguments": ""});
        deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
        let more = |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
        deltas.extend(pieces(arguments).into_iter().map(more));
    }
    let finish = match answer.calls {
        _ if answer.is_truncated => "length",
        [] => "stop",
        _ => "tool_calls",
    };
    let usage = answer.usage(json!({"prompt_tokens": input_tokens, "completion_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens, "prompt_tokens_details": {"cached_tokens": answer.cached_tokens()}}));
    Events {
        content: deltas.into_iter().map(|delta| choice(delta, None)).collect(),
        closing: vec![
            choice(json!({}), answer.finish_reason(finish)),
            chunk(json!([]), usage),
            "data: [DONE]\n\n".into(),
        ],
    }
}
