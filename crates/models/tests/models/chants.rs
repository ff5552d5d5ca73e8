//! An answer that repeats itself without end is cut, and one that is only long and regular is not.

use baton_transcript::FailureKind;
use serde_json::{Value, json};

use crate::support::*;

fn rows(count: usize) -> String {
    (0..count).map(|number| format!("| case {number} | passed | 0 ms |\n")).collect()
}

#[test]
fn a_chant_is_cut_early_in_text_or_reasoning() {
    type Event = fn(&str) -> Value;
    let kinds: [(&str, Event); 7] = [
        ("chat", |piece| json!({"choices": [{"delta": {"content": piece}}]})),
        ("chat", |piece| json!({"choices": [{"delta": {"reasoning": piece}}]})),
        (
            "chat",
            |piece| json!({"choices": [{"delta": {"reasoning_details": [{"type": "reasoning.text", "text": piece}]}}]}),
        ),
        ("responses", |piece| json!({"type": "response.output_text.delta", "delta": piece})),
        ("responses", |piece| json!({"type": "response.reasoning_text.delta", "delta": piece})),
        ("anthropic", |piece| json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": piece}})),
        (
            "anthropic",
            |piece| json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": piece}}),
        ),
    ];
    let passages = [("Wait, 灯 again. ".repeat(10), 21_000), (rows(150), 42_000), ("\n".repeat(500), 70_000)];
    for (api, event) in kinds {
        for (passage, most_bytes) in &passages {
            let mut reader = opened(&model(api, "")).request().reader();
            let start = json!([{"type": "content_block_start", "content_block": {}}, event("Let me see.")]);
            reader.feed(stream(&start).as_bytes(), &mut |_| {});
            let mut bytes = 0;
            while !reader.is_over() {
                reader.feed(stream(&json!([event(passage)])).as_bytes(), &mut |_| {});
                bytes += passage.len();
                assert!(bytes <= *most_bytes, "{api}: {}", event(""));
            }
            let failure = reader.finish().unwrap_err();
            assert_eq!(failure.kind, FailureKind::Chanting);
            assert!(failure.charge.unwrap().usage.output_tokens >= bytes as u64 / 4);
        }
    }
}

#[test]
fn honest_repetition_passes() {
    let arguments = json!({"content": "zero\n".repeat(50_000)}).to_string();
    let fixtures: String = (0..20).map(|number| format!("fixture {number}\n{}", "same line\n".repeat(500))).collect();
    for delta in [
        json!({"content": rows(5000)}),
        json!({"content": fixtures}),
        json!({"content": "[0, 0, 0, 0, 0, 0, 0, 0],\n".repeat(2000)}),
        json!({"content": rows(400).repeat(3)}),
        json!({"tool_calls": [{"id": "a", "function": {"name": "read", "arguments": arguments}}]}),
    ] {
        let events = json!([{"choices": [{"delta": delta, "finish_reason": "stop"}]}]);
        assert_eq!(decode(&model("chat", ""), &events).err(), None);
    }
}
