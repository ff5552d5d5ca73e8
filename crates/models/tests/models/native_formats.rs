//! The streams of Anthropic Messages and OpenAI Responses, and how their answers go back.

use serde_json::{Value, json};

use crate::support::*;

/// Each block is a list of its start and its deltas.
fn message(blocks: Value, ending: Value) -> Value {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "ping"}),
        json!({"type": "new"}),
    ];
    for (index, block) in blocks.as_array().unwrap().iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block[0]}));
        let deltas = block.as_array().unwrap().iter().skip(1);
        events.extend(deltas.map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
    }
    events.push(json!({"type": "message_delta", "delta": ending, "usage": {"input_tokens": null, "output_tokens": 9}}));
    events.push(json!({"type": "message_stop"}));
    events.into()
}

#[test]
fn anthropic_blocks() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let stop = |reason: &str| json!({"stop_reason": reason});
    let json_piece = |piece: &str| json!({"type": "input_json_delta", "partial_json": piece});
    let signature = |signature: &str| json!({"type": "signature_delta", "signature": signature});
    let tool_use = |input: Value| json!({"type": "tool_use", "id": "t1", "name": "read", "input": input});
    let thinking = |text: &str, signature: &str| json!({"type": "thinking", "thinking": text, "signature": signature});
    let assistant = |content: Value| json!({"role": "assistant", "content": content});
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "ok"}]});
    let go_on = json!({"role": "user", "content": "Continue."});
    let redacted = json!({"type": "redacted_thinking", "data": "x"});
    let woven = json!([
        [thinking("", ""), {"type": "thinking_delta", "thinking": "Hm."}, signature("old"), signature("new")],
        [text("One.")], [redacted], [text(" \n")], [thinking("", "s")], [text("Two.")],
        [tool_use(json!({})), json_piece("{\"n\""), json_piece(": 1}")],
    ]);
    check(
        "anthropic",
        json!({
            "plain": {"events": message(json!([[text("Hi")], [tool_use(json!({}))]]), stop("tool_use")),
                "text": "Hi", "calls": [["t1", "read", "{}"]], "usage": [100, 80, 15, 9], "native": false},
            "input in the start": {"events": message(json!([[tool_use(json!({"n": 1}))]]), stop("end_turn")), "calls": [["t1", "read", "{\"n\":1}"]]},
            "order is kept": {"events": message(woven, stop("tool_use")), "text": "One.\n\nTwo.", "replay": [
                assistant(json!([thinking("Hm.", "new"), text("One."), redacted, thinking("", "s"), text("Two."), tool_use(json!({"n": 1}))])), result]},
            "only thinking": {"events": message(json!([[thinking("Hm.", "s")]]), stop("max_tokens")), "replay": [assistant(json!([text("(no answer)")])), go_on]},
            "unsigned thinking": {"events": message(json!([[thinking("Hm.", "")], [text("Hi")]]), stop("end_turn")), "native": false},
            "cut arguments": {"events": message(json!([[tool_use(json!({})), json_piece("{\"pa")]]), stop("max_tokens")),
                "calls": [["t1", "read", "{\"pa"]], "stop": "truncated", "replay": [assistant(json!([tool_use(json!({}))])), result]},
            "a pause goes back as it is": {"events": message(json!([[{"type": "server_tool_use", "input": {}}, json_piece("{\"q\":1}")]]), stop("pause_turn")),
                "stop": "paused", "replay": [assistant(json!([{"type": "server_tool_use", "input": {"q": 1}}]))]},
            "refusal": {"events": message(json!([[text("We")]]), json!({"stop_reason": "refusal", "stop_details": {"category": "cyber"}})), "failure": "Declined", "says": "cyber"},
            "bare refusal": {"events": message(json!([]), stop("refusal")), "failure": "Declined", "says": "refusal"},
            "empty for an unknown reason": {"events": message(json!([]), stop("odd")), "failure": "Garbled", "says": "odd"},
            "whole with no reason": {"events": message(json!([[text("Hi")]]), json!({})), "text": "Hi"},
            "window": {"events": message(json!([]), stop("model_context_window_exceeded")), "failure": "Overflow"},
            "schema": {"events": message(json!([[tool_use(json!({}))]]), stop("schema_enforcement_failed")), "failure": "Broken"},
            "overloaded": {"events": [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}], "failure": "Busy"},
            "api error": {"events": [{"type": "error", "error": {"type": "api_error", "message": "Oops"}}], "failure": "Broken", "says": "Oops"},
            "invalid": {"events": [{"type": "error", "error": {"type": "invalid_request_error", "message": "No"}}], "failure": "Rejected"},
        }),
    );
}

fn response(items: Value, status: &str, mut response: Value) -> Value {
    response["status"] = status.into();
    let done = items.as_array().unwrap().iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    let last = json!({"type": format!("response.{status}"), "response": response});
    done.chain([json!({"type": "keepalive"}), last]).collect()
}

#[test]
fn responses_items() {
    let completed = |items| response(items, "completed", json!({}));
    let incomplete =
        |items, reason: &str| response(items, "incomplete", json!({"incomplete_details": {"reason": reason}}));
    let bare = json!({"type": "reasoning", "id": "rs_1", "summary": []});
    let sealed = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"});
    let said = json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary",
        "content": [{"type": "output_text", "text": "Hi", "annotations": []}]});
    let call = json!({"type": "function_call", "id": "fc_1", "status": "completed", "call_id": "c1", "name": "read", "arguments": "{ }"});
    let loose_call = json!({"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{ }"});
    let mut odd_call = call.clone();
    odd_call["id"] = "item_1".into();
    let result = json!({"type": "function_call_output", "call_id": "c1", "output": "ok"});
    let begun = json!({"type": "response.output_item.added", "item": call});
    let usage = json!({"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}});
    check(
        "responses",
        json!({
            "whole": {"events": completed(json!([sealed, said, call])), "text": "Hi", "replay": [sealed, said, call, result]},
            "whole without reasoning": {"events": completed(json!([call])), "replay": [call, result]},
            "sealed only at the end": {"events": response(json!([bare, call]), "completed", json!({"output": [sealed, call]})), "replay": [sealed, call, result]},
            "never sealed": {"events": completed(json!([bare, said, call])),
                "replay": [{"type": "message", "role": "assistant", "content": "Hi", "phase": "commentary"}, loose_call, result]},
            "an id that is not fc": {"events": completed(json!([odd_call])), "replay": [loose_call, result]},
            "only reasoning": {"events": incomplete(json!([sealed]), "max_output_tokens"), "stop": "truncated",
                "replay": [{"type": "message", "role": "assistant", "content": "(no answer)"}, {"role": "user", "content": "Continue."}]},
            "no item events": {"events": response(json!([]), "completed", json!({"output": [said], "usage": usage})), "text": "Hi", "usage": [100, 60, 30, 7]},
            "a call never done": {"events": [begun, {"type": "response.completed", "response": {"output": [call]}}], "failure": "Broken"},
            "a call cut off": {"events": [begun, {"type": "response.incomplete", "response": {"output": [call]}}], "calls": [], "stop": "truncated"},
            "empty for an unknown reason": {"events": incomplete(json!([]), "odd"), "failure": "Garbled", "says": "odd"},
            "filtered": {"events": incomplete(json!([]), "content_filter"), "failure": "Declined"},
            "refused": {"events": completed(json!([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}])), "failure": "Declined", "says": "No."},
            "flat error": {"events": [{"type": "error", "code": "slow_down", "message": "Wait."}], "failure": "Busy", "says": "Wait."},
            "nested error": {"events": [{"type": "error", "error": {"code": "insufficient_quota", "message": "Pay."}}], "failure": "NeedsPerson"},
        }),
    );
}

#[test]
fn responses_error_codes() {
    let rows = [
        ("Overflow", "context_length_exceeded"),
        ("NeedsPerson", "insufficient_quota credit_balance_exhausted organization_spend_limit_exceeded"),
        ("NeedsPerson", "project_spend_limit_exceeded usage_not_included data_residency_mismatch"),
        ("Busy", "rate_limit_exceeded slow_down server_is_overloaded"),
        ("Broken", "server_error never_seen"),
        ("Declined", "invalid_prompt cyber_policy bio_policy misalignment_policy_violation"),
    ];
    for (kind, codes) in rows {
        for code in codes.split(' ') {
            let events = response(json!([]), "failed", json!({"error": {"code": code, "message": "Why."}}));
            check("responses", json!({code: {"events": events, "failure": kind, "says": "Why."}}));
        }
    }
}
