//! Every attempt that can have been billed has a charge.

use baton_models::{Client, Meter};
use baton_scripted::{Api, Reply};
use baton_transcript::{Charge, Failure, FailureKind, Usage};
use serde_json::json;

use crate::server::*;
use crate::support::*;

/// The outcome of one request to a priced model, and the tokens that the server counts in that request.
async fn attempt(api: Api, reply: Reply) -> (Result<Charge, Failure>, u64) {
    let server = baton_scripted::Server::start(move |_| reply.clone()).unwrap();
    let conversation = opened(&scripted_model(&server, api, "m", PRICED));
    let outcome = send(&conversation).await.map(|(answer, charge)| {
        assert_eq!(answer.usage, charge.usage);
        charge
    });
    (outcome, conversation.request().body_bytes() as u64 / 4)
}

/// A thousand tokens that do not repeat.
fn long_answer() -> Reply {
    Reply::say(&(0..1000).map(|number| format!("{number:03} ")).collect::<String>())
}

fn assert_about(charge: Charge, input_tokens: u64, output_tokens: u64) {
    let usage = charge.usage;
    assert!(
        usage.input_tokens.abs_diff(input_tokens) <= 1 && usage.output_tokens.abs_diff(output_tokens) < 20,
        "{usage:?}"
    );
    assert_eq!(charge.cost_micros, usage.input_tokens * 4 + usage.output_tokens * 20);
}

#[tokio::test]
async fn whole_answers_are_charged_with_or_without_reported_usage() {
    for api in Api::ALL {
        for reply in [long_answer(), long_answer().without_usage(), long_answer().without_finish_reason()] {
            let (outcome, input_tokens) = attempt(api, reply).await;
            assert_about(outcome.unwrap(), input_tokens, 1000);
        }
    }
}

#[tokio::test]
async fn cut_refused_and_garbled_answers_are_charged() {
    for api in Api::ALL {
        for (reply, kind, output_tokens) in [
            (long_answer().cut(), FailureKind::Broken, 1000),
            (long_answer().finishing_with("content_filter"), FailureKind::Declined, 1000),
            (Reply::say("").finishing_with("odd"), FailureKind::Garbled, 1),
        ] {
            let (outcome, input_tokens) = attempt(api, reply).await;
            let failure = outcome.unwrap_err();
            assert_eq!(failure.kind, kind, "{api:?}");
            assert_about(failure.charge.unwrap(), input_tokens, output_tokens);
        }
    }
}

#[tokio::test]
async fn a_hidden_thought_that_is_cut_is_charged_by_its_length() {
    let (outcome, input_tokens) = attempt(Api::Anthropic, Reply::say("").thinking_silently(100).cut()).await;
    assert_about(outcome.unwrap_err().charge.unwrap(), input_tokens, 5000);
}

#[tokio::test]
async fn what_the_service_turned_down_or_never_got_is_not_charged() {
    for status in [400, 429, 500] {
        assert_eq!(attempt(Api::Chat, Reply::fault(status, "no", "No.")).await.0.unwrap_err().charge, None);
    }
    let overloaded = json!([{"type": "error", "error": {"type": "overloaded_error"}}]);
    assert_eq!(decode(&model("anthropic", PRICED), &overloaded).unwrap_err().charge, None);
    // The port is ours, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let config = provider("chat", &format!("http://{}", socket.local_addr().unwrap())) + PRICED;
    assert_eq!(send(&opened(&resolve(&config, "test/m"))).await.unwrap_err().charge, None);
}

#[test]
fn an_error_in_a_stream_keeps_the_usage_that_came_with_it() {
    let response = json!({"error": {"code": "server_error"}, "usage": {"input_tokens": 9, "output_tokens": 3}});
    let failure = decode(&model("responses", PRICED), &json!([{"type": "response.failed", "response": response}]));
    let usage = Usage { input_tokens: 9, output_tokens: 3, ..Usage::default() };
    assert_eq!(failure.unwrap_err().charge, Some(Charge { usage, cost_micros: 96, is_upper_bound: false }));
}

#[tokio::test]
async fn a_request_that_may_have_been_billed_is_not_sent_again_in_silence() {
    let server = Server::start(String::new(), Then::Close).await;
    let model = resolve(&(provider("chat", &server.url) + PRICED), "test/m");
    let failure = send(&opened(&model)).await.unwrap_err();
    assert!(failure.kind == FailureKind::Broken && failure.charge.unwrap().cost_micros > 0, "{failure:?}");
    assert_eq!(server.heads().len(), 1);
}

#[tokio::test]
async fn the_meter_holds_the_charge_of_a_request_that_is_dropped() {
    for api in Api::ALL {
        let server = baton_scripted::Server::start(|_| long_answer().stalled()).unwrap();
        let request = opened(&scripted_model(&server, api, "m", PRICED)).request();
        let input_tokens = request.body_bytes() as u64 / 4;
        let meter = Meter::default();
        assert_eq!(meter.charge(), None);
        let client = Client::new();
        let (shown, mut seen) = tokio::sync::watch::channel(0);
        tokio::select! {
            outcome = client.send(request, LIMITS, &meter, |text| shown.send_modify(|bytes| *bytes += text.len())) => {
                panic!("{outcome:?}")
            }
            whole = seen.wait_for(|bytes| *bytes == 4000) => assert!(whole.is_ok()),
        }
        assert_about(meter.charge().unwrap(), input_tokens, 1000);
    }
}

#[tokio::test]
async fn a_reported_cost_is_the_cost() {
    for api in Api::ALL {
        assert_eq!(attempt(api, Reply::say("Hi").costing(0.25)).await.0.unwrap().cost_micros, 250_000);
    }
    let upstream = json!({"upstream_inference_cost": 0.002});
    for (mut usage, micros, is_upper_bound) in [
        (json!({"cost": 0}), 0, false),
        (json!({"cost": 0.002, "cost_details": upstream}), 2000, false),
        (json!({"cost": 0.0019, "is_byok": false, "cost_details": upstream}), 1900, false),
        (json!({"cost": 0.0001, "is_byok": true, "cost_details": upstream}), 2100, false),
        (json!({"cost": 0, "cost_details": upstream}), 2000, false),
        (json!({"cost": 0, "is_byok": true}), 300, true),
        (json!({"cost": -1}), 300, true),
    ] {
        usage["prompt_tokens"] = 10.into();
        let mut reader = opened(&resolve("", "openrouter/unlisted")).request().reader();
        reader.feed(stream(&json!([{"choices": [{"finish_reason": "stop"}], "usage": usage}])).as_bytes(), &mut |_| {});
        let charge = reader.finish().unwrap().1;
        assert_eq!((charge.cost_micros, charge.is_upper_bound), (micros, is_upper_bound), "{usage}");
    }
}

#[tokio::test]
async fn a_live_check_makes_a_round_trip_with_a_tool_call() {
    for api in Api::ALL {
        let script = |request: &baton_scripted::Request| match request.answers() {
            0 => Reply::call("ping", "{}").costing(0.01),
            _ => Reply::say("pong").on(&["pong"]).cached().costing(0.001),
        };
        let server = baton_scripted::Server::start(script).unwrap();
        let check = Client::new().try_live(scripted_model(&server, api, "m", PRICED)).await.unwrap();
        assert_eq!((server.count(), check.charge.cost_micros), (2, 11_000));
        assert!(check.cached_tokens > 2000 && check.cached_tokens == check.input_tokens);
    }
    let server = baton_scripted::Server::start(|_| Reply::say("I have no tools.").costing(0.01)).unwrap();
    let failure = Client::new().try_live(scripted_model(&server, Api::Chat, "m", "")).await.unwrap_err();
    assert!(failure.message.contains("did not call") && failure.charge.unwrap().cost_micros == 10_000);
}
