//! Claude's cache outlasts a wait: by refreshes where they can be sent, and else by the hour's lifetime.

use std::sync::Arc;

use baton_models::{Client, Effort, Meter};
use baton_scripted::{Api, Reply};
use baton_transcript::{Answer, Message, Usage};
use serde_json::{Value, json};

use crate::server::*;
use crate::support::*;

fn cached_answer() -> Answer {
    let usage = Usage { input_tokens: 9000, cache_write_tokens: 9000, ..Usage::default() };
    Answer { text: "Hi".into(), usage, ..Answer::default() }
}

#[tokio::test]
async fn a_refresh_is_the_last_answered_request_with_no_output() {
    let server = Server::start(whole(200, "", r#"{"usage": {"cache_read_input_tokens": 9000}}"#), Then::Serve).await;
    let mut conversation = opened(&resolve(&provider("anthropic", &server.url), "test/claude-sonnet-5-6"));
    assert!(conversation.keep_warm().is_none());
    for step in 0..4 {
        let mut expected = body(&conversation);
        expected["max_tokens"] = 0.into();
        expected.as_object_mut().unwrap().remove("stream");
        conversation.push(Message::Answer(&cached_answer()));
        conversation.push(Message::Told(&"News. ".repeat(4000)));
        let keep_warm = conversation.keep_warm().unwrap();
        assert_eq!((keep_warm.every.as_secs(), keep_warm.at_most), (270, 24));
        assert_eq!(Client::new().refresh(&keep_warm, &Meter::default()).await.unwrap().cost_micros, 900);
        assert_eq!(serde_json::from_slice::<Value>(&server.requests.lock().unwrap()[step].2).unwrap(), expected);
    }
}

#[tokio::test]
async fn the_scripted_model_takes_a_refresh_while_a_call_is_open() {
    let server = baton_scripted::Server::start(|_| Reply::call("read", "{}").cached()).unwrap();
    let mut conversation = opened(&scripted_model(&server, Api::Anthropic, "claude-sonnet-5-6", ""));
    let (first, _) = send(&conversation).await.unwrap();
    push_step(&mut conversation, &first);
    let (second, _) = send(&conversation).await.unwrap();
    conversation.push(Message::Answer(&second));
    let charge = Client::new().refresh(&conversation.keep_warm().unwrap(), &Meter::default()).await.unwrap();
    assert!(charge.usage.cached_tokens > 0 && charge.usage.output_tokens == 0);
    assert_eq!((server.count(), server.refreshes(), server.complaints()), (2, 1, vec![]));
}

#[test]
fn the_hour_is_asked_for_only_where_a_refresh_cannot_be_sent() {
    for (config, name, effort, hours, is_refreshed) in [
        ("", "anthropic/claude-sonnet-5-6", Some(Effort::High), 0, true),
        ("", "anthropic/claude-haiku-4-5", None, 0, true),
        ("", "anthropic/claude-haiku-4-5", Some(Effort::High), 2, false),
        ("", "openrouter/~anthropic/claude-sonnet-latest", None, 2, false),
        ("[providers.anthropic]\ncache_lifetime = '1h'", "anthropic/claude-sonnet-5-6", None, 2, false),
        ("[providers.anthropic]\ncache_control_for = []", "anthropic/claude-sonnet-5-6", None, 0, false),
        ("", "openai/gpt-6.2-sol", None, 0, false),
    ] {
        let mut conversation = opened(&Arc::new(catalog(config).resolve(name, effort, &every_key).unwrap()));
        conversation.push(Message::Answer(&cached_answer()));
        let marker = json!({"type": "ephemeral", "ttl": "1h"}).to_string();
        assert_eq!(body(&conversation).to_string().matches(&marker).count(), hours, "{name}");
        assert_eq!(conversation.keep_warm().is_some(), is_refreshed, "{name}");
    }
}

#[test]
fn what_was_not_cached_or_costs_nothing_is_not_refreshed() {
    for (model, answer) in
        [(resolve("", "anthropic/claude-sonnet-5-6"), Answer::default()), (model("anthropic", ""), cached_answer())]
    {
        let mut conversation = opened(&model);
        conversation.push(Message::Answer(&answer));
        assert!(conversation.keep_warm().is_none());
    }
}
