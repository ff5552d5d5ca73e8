//! Error replies, sent by a server on loopback.

use baton_transcript::Failure;
use baton_transcript::FailureKind::*;
use serde_json::{Value, json};

use crate::server::*;
use crate::support::*;

async fn failure(status: u16, headers: &str, body: &Value) -> Failure {
    let body = body.as_str().map_or_else(|| body.to_string(), String::from);
    Server::start(whole(status, headers, &body), Then::Close).await.ask("chat", PATIENT).await.unwrap_err()
}

fn saying(message: &str) -> Value {
    json!({"error": {"message": message, "code": null}})
}

#[tokio::test]
async fn statuses() {
    for (statuses, kind) in [
        (&[400, 422][..], Rejected),
        (&[401, 402, 403, 404, 407], NeedsPerson),
        (&[408, 409, 500, 502, 504], Broken),
        (&[429, 503, 529], Busy),
        (&[413], Overflow),
    ] {
        for &status in statuses {
            assert_eq!(failure(status, "", &saying("Why.")).await, Failure::new(kind, format!("HTTP {status}: Why.")));
        }
    }
}

#[tokio::test]
async fn shapes_and_codes() {
    let spent = |code: &str| json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Why.", "details": {"error_code": code}}});
    let coded = |code: Value| json!({"error": {"code": code, "message": "Why."}});
    for (status, body, kind) in [
        (429, spent("enforced_spend_limit_reached"), NeedsPerson),
        (429, spent("contract_spend_limit_reached"), NeedsPerson),
        (429, spent("ramp_limit_exceeded"), Busy),
        (429, coded(json!("insufficient_quota")), NeedsPerson),
        (429, coded(json!("1308")), NeedsPerson),
        (400, coded(json!(1261)), Overflow),
        (400, coded(json!("context_length_exceeded")), Overflow),
        (400, json!({"error": {"code": 400, "type": "exceed_context_size_error", "message": "Why."}}), Overflow),
        (400, saying("Why. You have reached your specified API usage limits."), NeedsPerson),
        (400, json!([saying("Why. API key not valid.")]), NeedsPerson),
        (
            400,
            json!({"error": {"message": "Provider returned error", "metadata": {"raw": "Why. prompt is too long"}}}),
            Overflow,
        ),
        (403, json!({"error": {"message": "Why.", "metadata": {"reasons": ["violence"]}}}), Declined),
        (429, saying("Why. Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000."), Overflow),
        (
            429,
            saying("Why. Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000."),
            Busy,
        ),
        (429, saying("Why. Quota exceeded for metric: requests, limit: 0, model: m. Please retry in 9s."), NeedsPerson),
        (429, saying("Why. Quota exceeded for metric: requests, limit: 10, model: m. Please retry in 9s."), Busy),
        (500, saying("Why. Failed to parse tool call arguments as JSON"), Garbled),
        (400, saying("Why. Could not process image"), Rejected),
        (429, saying("Why. Please reduce the length of the messages."), Busy),
        (400, saying("Why. Rate limit: the prompt is too long for this minute."), Busy),
        (404, json!({"error": "Why."}), NeedsPerson),
        (422, json!({"detail": "Why."}), Rejected),
        (502, json!("<html>Why.</html>"), Broken),
        (200, coded(json!(429)), Busy),
        (200, json!("<html>Why.</html>"), NeedsPerson),
        (200, json!({"choices": [{"message": {"content": "Why."}}]}), NeedsPerson),
    ] {
        let failure = failure(status, "", &body).await;
        assert!(failure.kind == kind && failure.message.contains("Why."), "{body}: {failure:?}");
    }
}

#[tokio::test]
async fn overflow_wordings() {
    for wording in [
        "prompt is too long: 9 tokens > 8 maximum",
        "Your input exceeds the context window of this model",
        "This endpoint's maximum context length is 8 tokens",
        "Input length (9) exceeds model's maximum context length (8)",
        "Input length 9 exceeds the maximum allowed input length of 8 tokens",
        "The input token count (9) exceeds the maximum number of tokens allowed (8)",
        "Range of input length should be [1, 8]",
        "Prompt too long",
        "Prompt exceeds max length",
        "Your request exceeded model token limit: 8",
        "prompt too long; exceeded max context length by 1 tokens",
        "This model's maximum prompt length is 8",
        "Please reduce the length of the messages",
        "tokens to keep from the initial prompt is greater than the context length",
        "Input is too long for requested model",
        "context window exceeds limit",
        "The input (9 tokens) is longer than the model's context length (8 tokens)",
    ] {
        assert_eq!(failure(400, "", &saying(wording)).await.kind, Overflow, "{wording}");
    }
}

#[tokio::test]
async fn waits_and_retry_headers() {
    for (status, headers, body, kind, wait_ms) in [
        (429, "retry-after: 1.5\r\n", saying("try again in 9s"), Busy, Some(1500)),
        (429, "retry-after: 9\r\nretry-after-ms: 250\r\n", saying(""), Busy, Some(250)),
        (429, "retry-after: Sun, 06 Nov 1994 08:49:37 GMT\r\n", saying(""), Busy, Some(0)),
        (429, "retry-after: -1\r\nretry-after-ms: NaN\r\n", saying(""), Busy, None),
        (429, "", saying("Please try again in 1m2.5s. Thanks"), Busy, Some(62_500)),
        (429, "", saying("Try again in 20ms."), Busy, Some(20)),
        (429, "", saying("Try again in a moment."), Busy, None),
        (429, "retry-after: 60\r\n", json!({"error": {"code": "insufficient_quota"}}), Busy, Some(60_000)),
        (402, "retry-after: 2\r\n", saying(""), Busy, Some(2000)),
        (400, "x-should-retry: true\r\n", saying(""), Broken, None),
        (500, "x-should-retry: false\r\n", saying(""), Rejected, None),
        (429, "x-should-retry: false\r\n", saying(""), NeedsPerson, None),
    ] {
        let failure = failure(status, headers, &body).await;
        assert_eq!((failure.kind, failure.retry_after_ms), (kind, wait_ms), "{headers} {body}");
    }
}

#[tokio::test]
async fn a_failure_is_short_and_never_quotes_the_key() {
    let body = saying(&format!("{KEY} ").repeat(1000));
    for (status, body) in [(401, body.clone()), (200, stream(&json!([body])).into())] {
        let message = failure(status, "", &body).await.message;
        assert!(message.len() <= 2000 && !message.contains("0123") && message.contains("[key withheld]"));
    }
}

#[tokio::test]
async fn an_output_limit_that_alone_is_over_the_rate_limit_needs_a_person() {
    let body = saying("Request too large for m on tokens per min (TPM): Limit 30000, Requested 128000.").to_string();
    let server = Server::start(whole(429, "", &body), Then::Close).await;
    let failure = send(&opened(&resolve(&provider("responses", &server.url), "test/gpt-6.2-sol"))).await.unwrap_err();
    assert!(failure.kind == NeedsPerson && failure.message.contains("max_output_tokens"), "{failure:?}");
}
