//! The dialects of Chat Completions.

use baton_transcript::Answer;
use serde_json::{Value, json};

use crate::support::*;

fn ending(deltas: Value, reason: &str) -> Value {
    let chunks = deltas.as_array().unwrap().iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}));
    chunks.chain([json!({"choices": [{"finish_reason": reason}]}), json!("[DONE]")]).collect()
}

/// Each row is one delta: index, id, name and arguments.
fn calling(rows: Value, reason: &str) -> Value {
    let delta = |row: &Value| json!({"tool_calls": [{"index": row[0], "id": row[1], "function": {"name": row[2], "arguments": row[3]}}]});
    ending(rows.as_array().unwrap().iter().map(delta).collect(), reason)
}

#[test]
fn tool_call_deltas() {
    let case = |rows, calls| json!({"events": calling(rows, "stop"), "calls": calls, "stop": "finished"});
    let one = json!([["a", "read", "{\"n\":1}"]]);
    let two = json!([["a", "read", "{}"], ["b", "read", "{}"]]);
    check(
        "chat",
        json!({
            "interleaved": case(json!([[0, "a", "read", "{"], [1, "b", "read", "{"], [0, null, null, "}"], [1, null, null, "}"]]), two.clone()),
            "no index": case(json!([[null, "a", "read", "{\"n\""], [null, null, null, ":1}"]]), one.clone()),
            "no index, found by id": case(json!([[null, "a", "read", "{"], [null, "b", "read", "{}"], [null, "a", null, "}"]]), two.clone()),
            "equal calls, all at index 0": case(json!([[0, "a", "read", "{}"], [0, "b", "read", "{}"]]), two),
            "no ids": case(json!([[0, null, "read", "{}"], [0, "", "read", "{}"]]), json!([["", "read", "{}"], ["", "read", "{}"]])),
            "empty continuations": case(json!([[0, "a", "read", "{\"n\""], [0, "", "", ":1}"], [0, "", "", ""], [1, null, null, null]]), one.clone()),
            "id and name first": case(json!([[0, "a", "read"], [0, null, null, "{\"n\":1}"]]), one.clone()),
            "id and name repeated": case(json!([[0, "a", "read", "{\"n\""], [0, "a", "read", ":1}"]]), one.clone()),
            "arguments as an object": case(json!([[0, "a", "read", {"n": 1}]]), one),
            "index and id reused": case(json!([[0, "a", "read", "{}"], [0, "a", "list", "{"], [0, "a", null, "}"]]), json!([["a", "read", "{}"], ["a", "list", "{}"]])),
            "no arguments": case(json!([[0, "a", "read", ""]]), json!([["a", "read", "{}"]])),
            "cut off before the arguments": {
                "events": calling(json!([[0, "a", "read", ""], [1, "b", "read", ""]]), "length"),
                "calls": [["a", "read", "{}"], ["b", "read", ""]], "stop": "truncated",
            },
        }),
    );
}

#[test]
fn endings() {
    let hello = |reason| ending(json!([{"content": "Hi"}]), reason);
    let stop = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let length = json!({"choices": [{"finish_reason": "length"}], "usage": {"prompt_tokens": 127_900}});
    check(
        "chat",
        json!({
            "plain": {"events": hello("stop"), "text": "Hi", "native": false},
            "end": {"events": hello("end"), "stop": "finished"},
            "a new reason": {"events": hello("eos"), "stop": "finished"},
            "finished twice, with no DONE": {"events": [{"choices": [{"delta": {"content": "Hi"}, "finish_reason": "length"}]}, stop], "stop": "truncated"},
            "DONE with no finish": {"events": [{"choices": [{"delta": {"content": "Hi"}}]}, "[DONE]"], "text": "Hi"},
            "usage with no finish": {"events": [{"choices": [{"delta": {"content": "Hi"}}]}, {"choices": [], "usage": {}}], "text": "Hi"},
            "no finish and no DONE": {"events": [{"choices": [{"delta": {"content": "Hi"}}], "usage": {}}], "failure": "Broken"},
            "no finish and a whole call": {"events": calling(json!([[0, "a", "read", "{}"]]), ""), "calls": [["a", "read", "{}"]]},
            "no finish and half a call": {"events": calling(json!([[0, "a", "read", "{"]]), ""), "failure": "Broken"},
            "no finish and nothing else": {"events": ["[DONE]"], "failure": "Garbled"},
            "empty for an unknown reason": {"events": ending(json!([]), "function_call_filter: MALFORMED_FUNCTION_CALL"),
                "failure": "Garbled", "says": "MALFORMED_FUNCTION_CALL"},
            "parts": {"events": ending(json!([{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
                {"type": "text", "text": "H"}]}, {"content": "i"}]), "stop"), "text": "Hi"},
            "an event that is not JSON": {"events": ["{\"choices\":", stop], "failure": "Broken"},
            "a heartbeat and a null error": {"events": ["ping", {"error": null}, stop], "text": ""},
            "filtered": {"events": hello("content_filter"), "failure": "Declined", "says": "content_filter"},
            "refused": {"events": ending(json!([{"refusal": "I cannot"}, {"refusal": " help."}]), "stop"), "failure": "Declined", "says": "I cannot help."},
            "error": {"events": hello("error"), "failure": "Broken"},
            "network error": {"events": hello("network_error"), "failure": "Broken"},
            "window exceeded": {"events": hello("model_context_window_exceeded"), "failure": "Overflow"},
            "no output in a full window": {"events": [length], "failure": "Overflow"},
            "no output with room left": {"events": ending(json!([]), "length"), "stop": "truncated"},
            "error in the stream": {"events": [{"error": {"code": 502, "message": "upstream died"}, "choices": [{"finish_reason": "error"}]}], "failure": "Broken", "says": "upstream died"},
            "limit in the stream": {"events": [{"error": {"code": 429, "message": "later"}}], "failure": "Busy"},
            "malformed upstream": {"events": [{"choices": [{"finish_reason": "stop", "native_finish_reason": "MALFORMED_RESPONSE"}]}], "failure": "Garbled"},
        }),
    );
}

#[test]
fn usage_fields() {
    let case = |mut usage: Value, expected: [u64; 4]| {
        (usage["prompt_tokens"], usage["completion_tokens"]) = (100.into(), 7.into());
        json!({"events": [{"choices": [{"finish_reason": "stop"}], "usage": null}, {"choices": [], "usage": usage}], "usage": expected})
    };
    check(
        "chat",
        json!({
            "details": case(json!({"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}), [100, 60, 30, 7]),
            "DeepSeek": case(json!({"prompt_cache_hit_tokens": 64}), [100, 64, 0, 7]),
            "reasoning only in the total": case(json!({"total_tokens": 150}), [100, 0, 0, 50]),
            "Kimi": {"events": [{"choices": [{"finish_reason": "stop", "usage": {"prompt_tokens": 9, "cached_tokens": 8}}]}], "usage": [9, 8, 0, 0]},
        }),
    );
}

#[test]
fn reasoning_goes_back_under_the_name_that_it_came_in() {
    let case = |deltas: Value, mut message: Value| {
        (message["role"], message["content"]) = ("assistant".into(), "(no answer)".into());
        json!({"events": ending(deltas, "stop"), "replay": [message, {"role": "user", "content": "Continue."}]})
    };
    let details = json!([
        {"reasoning": "ab", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "a", "signature": ""}]},
        {"reasoning_details": [{"type": "reasoning.text", "text": "b"}, {"type": "reasoning.text", "index": 0, "signature": "s"}]},
        {"reasoning_details": [{"type": "reasoning.text", "index": 1, "signature": "t"}]},
        {"reasoning_details": [{"type": "reasoning.summary", "summary": "c"}, {"type": "reasoning.summary", "summary": "d"}]},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}, {"type": "reasoning.encrypted", "data": "y"}]},
    ]);
    check(
        "chat",
        json!({
            "reasoning": case(json!([{"reasoning_content": "", "reasoning": "a"}, {"reasoning": "b"}]), json!({"reasoning": "ab"})),
            "reasoning_text": case(json!([{"reasoning_text": "a"}]), json!({"reasoning_text": "a"})),
            "two names": case(json!([{"reasoning_content": "a", "reasoning": "a"}]), json!({"reasoning_content": "a"})),
            "details": case(details, json!({"reasoning_details": [
                {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"},
                {"type": "reasoning.text", "index": 1, "text": "", "signature": "t"},
                {"type": "reasoning.summary", "summary": "cd"},
                {"type": "reasoning.encrypted", "data": "x"},
                {"type": "reasoning.encrypted", "data": "y"},
            ]})),
        }),
    );
}

#[test]
fn gemini_gets_its_signature_in_place_or_the_placeholder() {
    let gemini = resolve("", "gemini/gemini-3.8-flash");
    let deltas = json!([
        {"tool_calls": [{"id": "a", "function": {"name": "read", "arguments": "{}"}}]},
        {"tool_calls": [{"extra_content": {"google": {"thought_signature": "sig"}}}]},
        {"tool_calls": [{"id": "b", "function": {"name": "read", "arguments": "{}"}}]},
    ]);
    let own = decode(&gemini, &ending(deltas, "stop")).unwrap();
    for (answer, signature) in
        [(own.clone(), "sig"), (Answer { native: None, ..own }, "skip_thought_signature_validator")]
    {
        let calls = &replayed(&gemini, &answer)[0]["tool_calls"];
        assert_eq!(calls[0]["extra_content"]["google"]["thought_signature"], signature);
        assert_eq!(calls[1], json!({"id": "b", "type": "function", "function": {"name": "read", "arguments": "{}"}}));
    }
}

#[test]
fn deepseek_and_kimi_always_get_reasoning_content() {
    for name in ["deepseek/deepseek-flash", "kimi/kimi-k3.1-pro"] {
        let model = resolve("", name);
        assert_eq!(replayed(&model, &Answer::default())[0]["reasoning_content"], "");
        assert_eq!(replayed(&model, &decode(&model, &sample("chat")).unwrap())[0]["reasoning_content"], "Ponder.");
    }
}

#[test]
fn odd_ids_go_back_only_to_their_own_model() {
    let own = model("chat", "");
    let answer = decode(&own, &calling(json!([[0, "read:0", "read", "{}"]]), "stop")).unwrap();
    for (model, ids) in [
        (own, ["read:0", "read:0"]),
        (resolve("", "deepseek/deepseek-flash"), ["call_0", "call_1"]),
        (model("chat", "numbered_call_ids = true"), ["functions.read:0", "functions.read:1"]),
    ] {
        let mut conversation = opened(&model);
        push_step(&mut conversation, &answer);
        push_step(&mut conversation, &answer);
        let messages = later(&conversation);
        assert_eq!([0, 2].map(|at| &messages[at]["tool_calls"][0]["id"]), ids);
        assert_eq!([1, 3].map(|at| &messages[at]["tool_call_id"]), ids);
    }
}
