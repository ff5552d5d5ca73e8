use std::collections::BTreeMap;
use std::sync::Arc;

use baton_models::{Catalog, Conversation, Model, ModelConfig, ProviderConfig, Request};
use baton_transcript::{Answer, Failure, Message, ToolCall, ToolOutput, ToolSpec};
use serde_json::{Value, json};

pub const APIS: [&str; 3] = ["chat", "responses", "anthropic"];
pub const KEY: &str = "sk-test-0123456789abcdef";

pub fn catalog(config: &str) -> Catalog {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Config {
        providers: BTreeMap<String, ProviderConfig>,
        models: BTreeMap<String, ModelConfig>,
    }
    let config: Config = toml::from_str(config).unwrap();
    Catalog::new(config.providers, config.models)
}

pub fn every_key(name: &str) -> Option<String> {
    name.ends_with("_KEY").then(|| KEY.into())
}

pub fn provider(api: &str, url: &str) -> String {
    format!("[providers.test]\napi = '{api}'\nbase_url = '{url}'\napi_key_env = 'TEST_KEY'\n")
}

pub fn resolve(config: &str, name: &str) -> Arc<Model> {
    Arc::new(catalog(config).resolve(name, None, &every_key).unwrap())
}

/// A model that is never sent anything. `more` goes on from its provider's table.
pub fn model(api: &str, more: &str) -> Arc<Model> {
    resolve(&(provider(api, "http://127.0.0.1:1") + more), "test/m")
}

pub fn tool(name: &str) -> ToolSpec {
    ToolSpec { name: name.into(), description: "Reads.".into(), schema: json!({"type": "object", "properties": {}}) }
}

pub fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

pub fn opened(model: &Arc<Model>) -> Conversation {
    let mut conversation = Conversation::new(model.clone(), "Be brief.", &[tool("read")], "task/main");
    conversation.push(Message::Told("Go."));
    conversation
}

pub fn bytes(request: &Request) -> Vec<u8> {
    request.body().concat()
}

pub fn body(conversation: &Conversation) -> Value {
    serde_json::from_slice(&bytes(&conversation.request())).unwrap()
}

/// The messages after the first user message.
pub fn later(conversation: &Conversation) -> Value {
    let body = body(conversation);
    let messages = body.get("messages").unwrap_or(&body["input"]).as_array().unwrap();
    messages.iter().skip_while(|message| message["role"] != "user").skip(1).cloned().collect()
}

/// Pushes an answer, and "ok" for each of its calls.
pub fn push_step(conversation: &mut Conversation, answer: &Answer) {
    conversation.push(Message::Answer(answer));
    for index in 0..answer.calls.len() {
        conversation.push(Message::Result { index, output: &ToolOutput::ok("ok") });
    }
}

/// How `model` is sent `answer`, and what follows it.
pub fn replayed(model: &Arc<Model>, answer: &Answer) -> Value {
    let mut conversation = opened(model);
    push_step(&mut conversation, answer);
    later(&conversation)
}

/// A list of events as a stream. Strings go out bare.
pub fn stream(events: &Value) -> String {
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), String::from))
    };
    events.as_array().unwrap().iter().map(frame).collect()
}

/// The outcome, and the text that was shown on the way.
pub fn read<'a>(model: &Arc<Model>, pieces: impl IntoIterator<Item = &'a [u8]>) -> (Result<Answer, Failure>, String) {
    let mut reader = opened(model).request().reader();
    let mut shown = String::new();
    for piece in pieces {
        reader.feed(piece, &mut |text| shown += text);
    }
    (reader.finish().map(|(answer, _)| answer), shown)
}

pub fn decode(model: &Arc<Model>, events: &Value) -> Result<Answer, Failure> {
    read(model, [stream(events).as_bytes()]).0
}

/// Checks cases of `events` against whichever of `text`, `calls`, `stop`, `usage`, `native`, `replay`
/// (the history that follows) or `failure` and `says` each one names.
pub fn check(api: &str, cases: Value) {
    let model = model(api, "");
    for (name, case) in cases.as_object().unwrap() {
        let found = match decode(&model, &case["events"]) {
            Err(failure) => {
                assert!(failure.message.contains(case["says"].as_str().unwrap_or("")), "{name}: {failure:?}");
                json!({"failure": format!("{:?}", failure.kind), "says": case["says"]})
            }
            Ok(answer) => {
                let usage = answer.usage;
                json!({
                    "text": answer.text,
                    "calls": answer.calls.iter().map(|call| [&call.id, &call.name, &call.arguments]).collect::<Vec<_>>(),
                    "stop": answer.stop,
                    "usage": [usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens, usage.output_tokens],
                    "native": answer.native.is_some(),
                    "replay": replayed(&model, &answer),
                })
            }
        };
        let expected = case.as_object().unwrap();
        assert!(expected.len() > 1, "{name} expects nothing");
        for (field, value) in expected.iter().filter(|(field, _)| *field != "events") {
            assert_eq!(&found[field], value, "{name}: {field} of {found}");
        }
    }
}

/// An answer with reasoning, the text "灯 lit" and one call.
pub fn sample(api: &str) -> Value {
    let arguments = r#"{"path":"é.txt"}"#;
    match api {
        "chat" => json!([
            {"choices": [{"delta": {"reasoning_content": "Ponder."}}]},
            {"choices": [{"delta": {"content": "灯 "}}]},
            {"choices": [{"delta": {"content": "lit"}}]},
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "read", "arguments": arguments}}]}}]},
            {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 9, "completion_tokens": 3}},
            "[DONE]",
        ]),
        "responses" => json!([
            {"type": "response.output_item.done", "item": {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "Ponder."}},
            {"type": "response.output_text.delta", "delta": "灯 "},
            {"type": "response.output_text.delta", "delta": "lit"},
            {"type": "response.output_item.done", "item": {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "灯 lit"}]}},
            {"type": "response.output_item.done", "item": {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": arguments}},
            {"type": "response.completed", "response": {"usage": {"input_tokens": 9, "output_tokens": 3}}},
        ]),
        _ => json!([
            {"type": "message_start", "message": {"usage": {"input_tokens": 9}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "Ponder.", "signature": "s"}},
            {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "灯 "}},
            {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "lit"}},
            {"type": "content_block_start", "index": 2, "content_block": {"type": "tool_use", "id": "c1", "name": "read", "input": {}}},
            {"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": arguments}},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 3}},
            {"type": "message_stop"},
        ]),
    }
}
