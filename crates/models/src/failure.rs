//! Sorts the services' errors by what can be done about them.
//!
//! Codes and statuses decide. Wording is read only where a service has no code for the case.

use std::time::SystemTime;

use baton_transcript::FailureKind::{Broken, Busy, NeedsPerson, Overflow, Rejected};
use baton_transcript::{Failure, FailureKind, clip};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::Model;
use crate::wire::text;

/// How much of an error's body is read, and how much of its message is kept.
pub(crate) const ERROR_BYTES: usize = 64 * 1024;
const MESSAGE_BYTES: usize = 2000;

const QUOTA_CODES: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "usage_not_included",
    "enforced_spend_limit_reached",
    "contract_spend_limit_reached",
    "billing_error",
    "exceeded_current_quota_error",
    "1113",
    "1308",
];
const QUOTA_WORDINGS: &[&str] =
    &["credit balance is too low", "specified api usage limits", "specified workspace api usage limits"];

const OVERFLOW_CODES: &[&str] = &["context_length_exceeded", "exceed_context_size_error", "request_too_large", "1261"];
const OVERFLOW_WORDINGS: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "exceeds the context window",
    "maximum context length",
    "exceeds the maximum allowed input length",
    "exceeds the maximum number of tokens allowed",
    "range of input length should be",
    "exceeded model token limit",
    "exceeds the available context size",
    "maximum prompt length is",
    "reduce the length of the messages",
    "greater than the context length",
    "input is too long",
    "context window exceed",
    "exceed context limit",
    "longer than the model's context length",
];
const RATE_WORDINGS: &[&str] = &["rate limit", "too many requests"];

const ACCESS_CODES: &[&str] = &["invalid_api_key", "model_not_found", "data_residency_mismatch"];
const ACCESS_WORDINGS: &[&str] =
    &["api key not valid", "pass a valid api key", "api key expired", "not a valid model id"];
const POLICY_CODES: &[&str] = &[
    "invalid_prompt",
    "cyber_policy",
    "bio_policy",
    "misalignment_policy_violation",
    "content_filter",
    "data_inspection_failed",
];
const IMAGE_CODES: &[&str] = &[
    "invalid_image",
    "invalid_image_format",
    "invalid_base64_image",
    "invalid_image_mode",
    "image_too_large",
    "image_too_small",
    "image_parse_error",
    "image_file_too_large",
    "image_content_policy_violation",
    "unsupported_image_media_type",
    "empty_image_file",
];
const BUSY_CODES: &[&str] = &[
    "rate_limit_error",
    "rate_limit_exceeded",
    "ramp_limit_exceeded",
    "slow_down",
    "overloaded_error",
    "server_is_overloaded",
];

/// An error in any of the services' shapes.
struct Report {
    status: Option<u64>,
    codes: Vec<String>,
    message: String,
    moderated: bool,
}

/// Whether an event reports an error, in spite of status 200.
pub(crate) fn is_error(event: &Value) -> bool {
    let error = error_of(event);
    event["type"] == "error" || !std::ptr::eq(error, event)
}

/// The error inside a body, or else the body. Gemini wraps it in a list.
fn error_of(body: &Value) -> &Value {
    let places = [&body["error"], &body[0]["error"], &body["choices"][0]["error"]];
    let is_set = |error: &&Value| error.as_object().is_some_and(|fields| !fields.is_empty()) || !text(error).is_empty();
    places.into_iter().find(is_set).unwrap_or(body)
}

pub(crate) fn in_stream(event: &Value) -> Failure {
    Report::read(None, event).failure(None)
}

/// What a reply with status 200 means if it is a whole JSON document or a web page instead of a stream.
pub(crate) fn of_document(body: &str) -> Option<Failure> {
    match serde_json::from_str(body) {
        Ok(document) if is_error(&document) => Some(in_stream(&document)),
        Err(_) if !body.starts_with('<') => None,
        _ => {
            Some(Failure::new(NeedsPerson, format!("the reply is not an event stream; check api and base_url: {body}")))
        }
    }
}

pub(crate) fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Failure {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let body = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
    let mut report = Report::read(Some(status.into()), &body);
    if (300..400).contains(&status) {
        let target = header("location").unwrap_or("another address");
        report.message = format!("redirects are not followed; if {target} is right, set base_url to match");
    }
    let wait_ms = header("retry-after-ms").and_then(|value| milliseconds(value, 1.0));
    let mut failure = report.failure(wait_ms.or_else(|| retry_after_ms(header("retry-after")?)));
    failure.message = format!("HTTP {status}: {}", failure.message);
    failure.kind = match (header("x-should-retry"), failure.kind) {
        (Some("true"), Rejected) => Broken,
        (Some("false"), Broken) => Rejected,
        (Some("false"), Busy) if failure.retry_after_ms.is_none() => NeedsPerson,
        (_, kind) => kind,
    };
    failure
}

/// Short, and free of keys. Some servers quote the key that they refuse.
pub(crate) fn presentable(mut failure: Failure, model: &Model) -> Failure {
    model.route.secrets.mask(&mut failure.message);
    failure.message = clip(&failure.message, MESSAGE_BYTES).into_owned();
    failure
}

impl Report {
    fn read(status: Option<u64>, body: &Value) -> Self {
        let error = error_of(body);
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let codes = [&error["code"], &error["type"], &error["details"]["error_code"]].map(plain).to_vec();
        let said = [&error["message"], &error["detail"]].into_iter().find(|said| !said.is_null());
        let mut message = plain(said.unwrap_or(error));
        // OpenRouter keeps the upstream service's words here.
        if let Some(raw) = error["metadata"].get("raw") {
            message += &format!(": {}", plain(raw));
        }
        let status = status.or_else(|| codes[0].parse().ok().filter(|code| (400..600).contains(code)));
        Self { status, codes, message, moderated: error["metadata"]["reasons"].is_array() }
    }

    fn failure(self, wait_ms: Option<u64>) -> Failure {
        let words = self.message.to_lowercase();
        let retry_after_ms = wait_ms.or_else(|| stated_wait_ms(&words));
        let kind = self.kind(&words, retry_after_ms.is_some());
        let message = if self.message.is_empty() { "the service gave no reason".into() } else { self.message };
        Failure { kind, message, retry_after_ms }
    }

    fn kind(&self, words: &str, has_reset: bool) -> FailureKind {
        let coded = |codes: &[&str]| self.codes.iter().any(|code| codes.contains(&code.as_str()));
        let says = |wordings: &[&str]| wordings.iter().any(|wording| words.contains(wording));
        let limited = self.status == Some(429) || says(RATE_WORDINGS);
        match self.status {
            _ if coded(QUOTA_CODES) || says(QUOTA_WORDINGS) => {
                if has_reset {
                    Busy
                } else {
                    NeedsPerson
                }
            }
            _ if coded(OVERFLOW_CODES) || (says(OVERFLOW_WORDINGS) && !limited) => Overflow,
            _ if coded(POLICY_CODES) || coded(IMAGE_CODES) || self.moderated => Rejected,
            _ if coded(ACCESS_CODES) || says(ACCESS_WORDINGS) => NeedsPerson,
            _ if coded(BUSY_CODES) => Busy,
            Some(300..=399 | 401..=405 | 407) => NeedsPerson,
            Some(429 | 503 | 529) => Busy,
            Some(408 | 409 | 499..) => Broken,
            _ if limited => Busy,
            Some(413) => Overflow,
            Some(_) => Rejected,
            None if coded(&["authentication_error", "permission_error", "not_found_error"]) => NeedsPerson,
            None if coded(&["invalid_request_error"]) => Rejected,
            None => Broken,
        }
    }
}

fn milliseconds(number: &str, unit_ms: f64) -> Option<u64> {
    let number: f64 = number.parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| (number * unit_ms).round() as u64)
}

/// Seconds, or a date.
fn retry_after_ms(value: &str) -> Option<u64> {
    milliseconds(value, 1000.0).or_else(|| {
        let wait = httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default();
        wait.as_millis().try_into().ok()
    })
}

/// A wait that is given only in the message, as in "try again in 1m2.5s".
fn stated_wait_ms(words: &str) -> Option<u64> {
    let (_, mut rest) =
        ["try again in ", "retry in ", "retry after "].iter().find_map(|lead| words.split_once(lead))?;
    let mut total_ms = None;
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let unit_ms = match unit {
            "ms" | "milliseconds" => 1.0,
            "s" | "second" | "seconds" => 1e3,
            "m" | "minute" | "minutes" => 60e3,
            "h" | "hour" | "hours" => 3600e3,
            _ => return total_ms,
        };
        let Some(part_ms) = milliseconds(number, unit_ms) else { return total_ms };
        (total_ms, rest) = (Some(part_ms.saturating_add(total_ms.unwrap_or(0))), after);
    }
}
