use std::sync::Arc;
use std::time::Duration;

use baton_models::{Client, Meter, STREAM_BYTES, StreamLimits};
use baton_scripted::{Api, Reply};
use baton_transcript::{FailureKind, Message};
use serde_json::json;

use crate::server::*;
use crate::support::*;

#[tokio::test]
async fn answers_stream_over_one_connection() {
    for api in APIS {
        let server = Server::start(streaming(&stream(&sample(api))) + &chunk(""), Then::Serve).await;
        let (client, mut conversation) = (Client::new(), opened(&resolve(&provider(api, &server.url), "test/m")));
        for step in 0..5 {
            conversation.push(Message::Told(&"x".repeat(20_000)));
            let (request, mut shown) = (conversation.request(), String::new());
            let (answer, _) =
                client.clone().send(request.clone(), LIMITS, &Meter::default(), |text| shown += text).await.unwrap();
            assert_eq!((shown.as_str(), answer.calls.len()), ("灯 lit", 1));
            let (connection, head, body) = server.requests.lock().unwrap()[step].clone();
            assert!(connection == 0 && head.contains(KEY) && body == bytes(&request));
            push_step(&mut conversation, &answer);
        }
    }
}

#[tokio::test]
async fn a_server_that_stays_open_after_the_end_is_not_waited_for() {
    for api in APIS {
        let server = Server::start(streaming(&stream(&sample(api))), Then::Serve).await;
        assert_eq!(server.ask(api, Duration::MAX).await.unwrap().text, "灯 lit");
    }
}

#[tokio::test]
async fn a_kept_connection_that_the_server_drops_is_no_failure() {
    let server = Server::start(streaming(&stream(&sample("chat"))) + &chunk(""), Then::HangUp).await;
    let (client, conversation) = (Client::new(), opened(&resolve(&provider("chat", &server.url), "test/m")));
    for _ in 0..3 {
        assert_eq!(
            client.send(conversation.request(), LIMITS, &Meter::default(), |_| {}).await.unwrap().0.text,
            "灯 lit"
        );
    }
}

#[tokio::test]
async fn a_cut_stream_is_broken() {
    for api in APIS {
        let events = json!(sample(api).as_array().unwrap()[..4]);
        let failure =
            Server::start(streaming(&stream(&events)), Then::Close).await.ask(api, PATIENT).await.unwrap_err();
        assert!(failure.kind == FailureKind::Broken && failure.message.contains("127.0.0.1"), "{failure:?}");
    }
}

#[tokio::test]
async fn silence_ends_an_attempt() {
    for reply in [String::new(), streaming(": hello\n\n")] {
        let failure = Server::start(reply, Then::Serve).await.ask("chat", Duration::from_millis(50)).await.unwrap_err();
        assert_eq!((failure.kind, failure.message.as_str()), (FailureKind::Broken, "the service was silent for 50ms"));
    }
}

#[tokio::test]
async fn the_total_limit_ends_an_endless_stream() {
    let empty_thought =
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": ""}});
    for (api, text) in [
        ("chat", ": keep-alive\n\n".into()),
        ("anthropic", stream(&json!([empty_thought]))),
        ("responses", stream(&json!([{"type": "keepalive"}]))),
    ] {
        let server = Server::start(streaming(&text), Then::Repeat(text)).await;
        let limits = StreamLimits { idle: PATIENT, total: Duration::from_millis(50) };
        let failure = server.ask_within(api, limits).await.unwrap_err();
        assert_eq!(
            (failure.kind, failure.message.as_str()),
            (FailureKind::Broken, "the answer did not end within 50ms")
        );
    }
}

#[tokio::test]
async fn a_thought_that_sends_only_empty_events_may_last_longer_than_the_idle_limit() {
    let reply = Reply::say("Done.").thinking_silently(300).streamed_over(Duration::from_secs(3));
    let server = baton_scripted::Server::start(move |_| reply.clone()).unwrap();
    let limits = StreamLimits { idle: Duration::from_secs(2), total: PATIENT };
    let ask = async |api| {
        let request = opened(&scripted_model(&server, api, "m", "")).request();
        Client::new().send(request, limits, &Meter::default(), |_| {}).await.unwrap().0.text
    };
    assert_eq!(futures_util::future::join_all(Api::ALL.map(ask)).await, ["Done."; 3]);
}

#[test]
fn an_endless_stream_is_refused() {
    let failure = read(&model("chat", ""), [&vec![0; STREAM_BYTES + 1][..]]).0.unwrap_err();
    assert!(failure.kind == FailureKind::Rejected && failure.message.contains("128 MiB"));
}

#[tokio::test]
async fn dropping_the_future_closes_the_connection() {
    let text = stream(&json!([{"choices": [{"delta": {"content": "more"}}]}]));
    let server = Server::start(streaming(&text), Then::Repeat(text)).await;
    let request = opened(&resolve(&provider("chat", &server.url), "test/m")).request();
    let (shown, mut seen) = tokio::sync::watch::channel(());
    let sending = tokio::spawn(async move {
        Client::new().send(request, LIMITS, &Meter::default(), |_| shown.send_replace(())).await
    });
    seen.changed().await.unwrap();
    sending.abort();
    tokio::time::timeout(PATIENT, server.client_left.notified()).await.unwrap();
}

#[tokio::test]
async fn redirects_are_not_followed() {
    let elsewhere = Server::start(whole(200, "", ""), Then::Serve).await;
    let server = Server::start(whole(307, &format!("location: {}\r\n", elsewhere.url), ""), Then::Serve).await;
    let failure = server.ask("anthropic", PATIENT).await.unwrap_err();
    assert!(failure.kind == FailureKind::NeedsPerson && failure.message.contains(&elsewhere.url));
    assert!(elsewhere.heads().is_empty());
}

#[tokio::test]
async fn proxy_variables_apply_to_all_but_loopback() {
    let reply = whole(200, "", &stream(&sample("chat")));
    let direct = Server::start(reply.clone(), Then::Serve).await;
    for (variable, url, first_line) in [
        ("HTTP_PROXY", "http://model.invalid", Some("POST http://model.invalid/chat/completions ")),
        ("all_proxy", "http://model.invalid", Some("POST http://model.invalid/chat/completions ")),
        ("https_proxy", "https://model.invalid", Some("CONNECT model.invalid:443 ")),
        ("HTTP_PROXY", &direct.url, None),
    ] {
        let proxy = Server::start(reply.clone(), Then::Close).await;
        let env = |name: &str| (name == variable).then(|| proxy.url.clone()).or_else(|| every_key(name));
        let model = catalog(&provider("chat", url)).resolve("test/m", None, &env).unwrap();
        let outcome = send(&opened(&Arc::new(model))).await;
        let tunnel = url.starts_with("https");
        assert_eq!(outcome.is_err(), tunnel, "{outcome:?}");
        match first_line {
            Some(line) => assert!(proxy.heads()[0].starts_with(line) && proxy.heads()[0].contains(KEY) != tunnel),
            None => assert_eq!((proxy.heads().len(), direct.heads().len()), (0, 1)),
        }
    }
}
