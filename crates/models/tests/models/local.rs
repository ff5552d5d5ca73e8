//! A local server that cuts a prompt says so only through its count of tokens.

use std::sync::Arc;

use baton_models::Model;
use baton_transcript::{Answer, FailureKind, Message};
use serde_json::json;

use crate::support::*;

/// Whether an answer with these figures is taken for one to a cut prompt, after `earlier` and then `news` were told.
fn seems_cut(model: &Arc<Model>, [earlier, news]: [&str; 2], prompt_tokens: u64, cached_tokens: u64) -> bool {
    let mut conversation = opened(model);
    conversation.push(Message::Told(earlier));
    conversation.push(Message::Answer(&Answer::default()));
    conversation.push(Message::Told(news));
    let usage = json!({"prompt_tokens": prompt_tokens, "cached_tokens": cached_tokens});
    let events = json!([{"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}]);
    let mut reader = conversation.request().reader();
    reader.feed(stream(&events).as_bytes(), &mut |_| {});
    reader.finish().is_err_and(|failure| failure.kind == FailureKind::Overflow && failure.charge.is_some())
}

#[test]
fn a_cut_prompt_is_noticed_and_an_honest_count_is_not() {
    let local = resolve("", "ollama/m");
    let prose = "The keeper trims the wick and fills the lamp. ".repeat(1000);
    let ruled = format!("heading\n{}\n{}", "─".repeat(80), " ".repeat(200)).repeat(1000);
    for (case, told, prompt_tokens, cached_tokens, is_cut) in [
        ("cut to half of the window", ["Go.", &prose], 2050, 0, true),
        ("old messages dropped", [&prose, "Go on."], 4096, 0, true),
        ("a token a word", ["Go.", &prose], 9000, 0, false),
        ("long tokens of spaces and lines", ["Go.", &ruled], 5000, 0, false),
        ("a constant", ["Go.", &prose], 1200, 1000, false),
        ("no count", ["Go.", &prose], 0, 0, false),
        ("the cache counted apart", [&prose, "Go on."], 2100, 9000, false),
        ("the cache not counted", [&prose, &prose[..12_000]], 3000, 0, false),
    ] {
        assert_eq!(seems_cut(&local, told, prompt_tokens, cached_tokens), is_cut, "{case}");
    }
    assert!(!seems_cut(&resolve("", "deepseek/m"), ["Go.", &prose], 2050, 0));
}
