//! A history stays valid whatever happened.

use baton_models::Conversation;
use baton_transcript::{Answer, Image, Message, ToolOutput, ToolSpec};
use serde_json::json;

use crate::support::*;

#[test]
fn results_go_out_in_call_order_and_none_is_missing() {
    let mut conversation = opened(&model("anthropic", ""));
    let calls = ["a", "b", "c"].map(|id| call(id, "read", "{}")).into();
    conversation.push(Message::Answer(&Answer { calls, ..Answer::default() }));
    for (index, output) in [(2, ToolOutput::ok("last")), (9, ToolOutput::ok("stray")), (0, ToolOutput::error(" "))] {
        conversation.push(Message::Result { index, output: &output });
    }
    conversation.push(Message::Told(""));
    let messages = later(&conversation);
    assert_eq!(
        messages[1]["content"],
        json!([
            {"type": "tool_result", "tool_use_id": "a", "content": "(no text)", "is_error": true},
            {"type": "tool_result", "tool_use_id": "b", "content": "This call has no result. It may or may not have run.", "is_error": true},
            {"type": "tool_result", "tool_use_id": "c", "content": "last"},
        ])
    );
    assert_eq!(messages[2], json!({"role": "user", "content": "(empty message)"}));
}

#[test]
fn bad_ids_names_and_arguments_are_mended() {
    let long = "x".repeat(41);
    let calls = vec![
        call("call_1", "read", "{\"pa"),
        call("", "", "[]"),
        call("call_1", "a b", r#"{"x":"\ud800"}"#),
        call(&long, "read", ""),
    ];
    let messages = replayed(&model("responses", ""), &Answer { calls, ..Answer::default() });
    for (index, (id, name)) in
        [("call_1", "read"), ("call_2", "unnamed"), ("call_3", "a_b"), ("call_4", "read")].iter().enumerate()
    {
        assert_eq!(messages[index], json!({"type": "function_call", "call_id": id, "name": name, "arguments": "{}"}));
        assert_eq!(messages[4 + index]["call_id"], *id);
    }
}

#[test]
fn reasoning_reaches_only_its_own_model_and_nothing_is_stored_twice() {
    for api in APIS {
        let (own, config) = (model(api, ""), provider(api, "http://127.0.0.1:1"));
        let answer = decode(&own, &sample(api)).unwrap();
        let native = &answer.native.as_ref().unwrap().json;
        assert!(!native.contains("lit") && !native.contains("path"), "{native}");
        assert!(replayed(&own, &answer).to_string().contains("Ponder."));
        let others = [resolve(&config, "test/other"), resolve(&provider(api, "http://127.0.0.1:2"), "test/m")];
        for other in others.into_iter().chain(APIS.iter().filter(|other| **other != api).map(|other| model(other, "")))
        {
            let sent = replayed(&other, &answer).to_string();
            assert!(sent.contains("灯 lit") && !sent.contains("Ponder.") && !sent.contains("fc_1"), "{sent}");
        }
        let masked = Answer { text: "a much longer text".into(), ..answer };
        assert!(replayed(&own, &masked).to_string().contains("a much longer text"));
    }
}

#[test]
fn without_tools_calls_become_text() {
    for api in APIS {
        let model = model(api, "");
        let mut conversation = Conversation::new(model.clone(), " ", &[], "");
        conversation.push(Message::Told("Go."));
        push_step(&mut conversation, &decode(&model, &sample(api)).unwrap());
        let sent = body(&conversation).to_string();
        assert!(["tool", "function", "system", "instructions"].iter().all(|word| !sent.contains(word)), "{sent}");
        assert!(sent.contains("[called read with"));
        assert_eq!(later(&conversation)[1], json!({"role": "user", "content": "ok"}));
    }
}

#[test]
fn odd_tools_are_declared_plainly_and_called_by_their_own_names() {
    let schema = json!({"oneOf": [{"properties": {"a": {"const": 1}}}, {"$ref": "#/$defs/b"}], "$defs": {"b": {"properties": {"a": {"const": 2}}}}});
    let tools = [ToolSpec { schema, ..tool("db.query") }, tool("db_query"), tool("db_query"), tool(&"é".repeat(70))];
    let conversation = Conversation::new(model("chat", ""), "", &tools, "");
    let declared = body(&conversation)["tools"].take();
    let names: Vec<_> = declared.as_array().unwrap().iter().map(|tool| &tool["function"]["name"]).collect();
    assert_eq!(names, ["db_query_2", "db_query", &"_".repeat(64)]);
    let root = &declared[0]["function"]["parameters"];
    assert_eq!((root.get("oneOf"), &root["type"]), (None, &json!("object")));
    assert_eq!(root["properties"], json!({"a": {"anyOf": [{"const": 1}, {"const": 2}]}}));
    let mut reader = conversation.request().reader();
    reader.feed(stream(&sample("chat")).replace("\"read\"", "\"db_query_2\"").as_bytes(), &mut |_| {});
    assert_eq!(reader.finish().unwrap().0.calls[0].name, "db.query");
}

#[test]
fn images_reach_models_that_take_them() {
    let sent = |api, more, media_type: &str, is_error| {
        let images = vec![Image { media_type: media_type.into(), base64: "QUJD".into() }];
        let mut conversation = opened(&model(api, more));
        conversation.push(Message::Answer(&Answer {
            calls: vec![call("a", "read", "{}"), call("b", "read", "{}")],
            ..Answer::default()
        }));
        conversation
            .push(Message::Result { index: 0, output: &ToolOutput { images, is_error, ..ToolOutput::ok("A logo.") } });
        conversation.push(Message::Result { index: 1, output: &ToolOutput::ok("ok") });
        later(&conversation)
    };
    let (url, able) = ("data:image/png;base64,QUJD", "images = true");
    for (api, place, expected) in [
        ("chat", "/3/content/1", json!({"type": "image_url", "image_url": {"url": url}})),
        ("responses", "/2/output/1", json!({"type": "input_image", "image_url": url, "detail": "auto"})),
        (
            "anthropic",
            "/1/content/0/content/1",
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}}),
        ),
    ] {
        assert_eq!(sent(api, able, "image/png", false).pointer(place), Some(&expected));
        for without in
            [sent(api, "", "image/png", false), sent(api, able, "image/bmp", false), sent(api, able, "image/png", true)]
        {
            assert!(without.to_string().contains("1 image(s) left out") && !without.to_string().contains("QUJD"));
        }
    }
}

#[test]
fn requests_share_a_long_history_instead_of_copying_it() {
    let mut conversation = opened(&model("chat", ""));
    (0..4000).for_each(|_| conversation.push(Message::Told(&"x".repeat(1000))));
    let before = conversation.request();
    conversation.push(Message::Told("More."));
    let after = conversation.request();
    let shared = before.body().iter().zip(after.body()).filter(|(old, new)| old.as_ptr() == new.as_ptr());
    let copied_bytes = after.body_bytes() - shared.map(|(old, _)| old.len()).sum::<usize>();
    assert!(after.body_bytes() > 4_000_000 && copied_bytes < 40_000, "{copied_bytes}");
}
