//! Sorts the services' errors by what can be done about them.
//!
//! Codes and statuses decide. Wording is read only where a service has no code for the case.

use baton_transcript::FailureKind::{Broken, Busy, Declined, Garbled, ImageRefused, NeedsPerson, Overflow, Rejected};
use baton_transcript::{Failure, FailureKind, clip};
use reqwest::Response;
use serde_json::Value;

use crate::json::text;
use crate::model::Model;
use crate::prompt::PromptSize;
use crate::waits::{self, header};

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
/// Every code and message for a refused image has one of these, as in `invalid_base64_image`.
const IMAGE_WORDINGS: &[&str] = &["image", "multimodal", "multi-modal"];
/// llama.cpp blames itself, with a 500, for a call that the model wrote badly.
const GARBLED_WORDINGS: &[&str] = &["failed to parse tool call", "error parsing tool call"];
const BUSY_CODES: &[&str] = &[
    "rate_limit_error",
    "rate_limit_exceeded",
    "ramp_limit_exceeded",
    "slow_down",
    "overloaded_error",
    "server_is_overloaded",
];

/// An error in any of the services' shapes.
struct Report<'a> {
    model: &'a Model,
    has_images: bool,
    status: Option<u64>,
    codes: Vec<String>,
    message: String,
    is_moderated: bool,
}

/// Whether an event reports an error, in spite of status 200.
pub(crate) fn is_error(event: &Value) -> bool {
    let error = error_of(event);
    let has_failed = matches!(text(&event["response"]["status"]), "failed" | "cancelled");
    has_failed || matches!(text(&event["type"]), "error" | "response.failed") || !std::ptr::eq(error, event)
}

/// The error inside a body, or else the body. Gemini wraps it in a list.
fn error_of(body: &Value) -> &Value {
    let places = [&body["error"], &body[0]["error"], &body["choices"][0]["error"], &body["response"]["error"]];
    let is_set = |error: &&Value| error.as_object().is_some_and(|fields| !fields.is_empty()) || !text(error).is_empty();
    places.into_iter().find(is_set).unwrap_or(body)
}

pub(crate) fn in_stream(event: &Value, model: &Model, prompt: &PromptSize) -> Failure {
    Report::read(None, event, model, prompt).failure(None)
}

/// What a reply with status 200 means if it is a whole JSON document or a web page instead of a stream.
pub(crate) fn of_document(body: &str, model: &Model, prompt: &PromptSize) -> Option<Failure> {
    match serde_json::from_str(body) {
        Ok(document) if is_error(&document) => Some(in_stream(&document, model, prompt)),
        Err(_) if !body.starts_with('<') => None,
        _ => {
            Some(Failure::new(NeedsPerson, format!("the reply is not an event stream; check api and base_url: {body}")))
        }
    }
}

pub(crate) fn of_response(response: &Response, body: &str, model: &Model, prompt: &PromptSize) -> Failure {
    let status = response.status().as_u16();
    let headers = response.headers();
    let body = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
    let mut report = Report::read(Some(status.into()), &body, model, prompt);
    if response.status().is_redirection() {
        let target = header(headers, "location").unwrap_or("another address");
        report.message = format!("redirects are not followed; if {target} is right, set base_url to match");
    }
    let mut failure = report.failure(waits::in_headers_ms(headers));
    failure.message = format!("HTTP {status}: {}", failure.message);
    failure.kind = match (header(headers, "x-should-retry"), failure.kind) {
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

impl<'a> Report<'a> {
    fn read(status: Option<u64>, body: &Value, model: &'a Model, prompt: &PromptSize) -> Self {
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
        let is_moderated = error["metadata"]["reasons"].is_array();
        Self { model, has_images: prompt.images.count > 0, status, codes, message, is_moderated }
    }

    fn failure(self, wait_ms: Option<u64>) -> Failure {
        let words = self.message.to_lowercase();
        if let Some(limit) = exceeded_rate_limit(&words) {
            return self.too_large_for_rate_limit(limit);
        }
        let retry_after_ms = wait_ms.or_else(|| waits::in_message_ms(&words));
        let kind = self.kind(&words, retry_after_ms);
        let message = if self.message.is_empty() { "the service gave no reason".into() } else { self.message };
        Failure { retry_after_ms, ..Failure::new(kind, message) }
    }

    /// No wait helps. A shorter context does, unless the output that is asked for is over the limit by itself.
    fn too_large_for_rate_limit(self, limit: u64) -> Failure {
        if self.model.config.max_output_tokens.is_none_or(|tokens| tokens < limit) {
            return Failure::new(Overflow, self.message);
        }
        let advice = format!("set max_output_tokens well below {limit} under [models.\"{}\"]", self.model.name());
        Failure::new(NeedsPerson, format!("{} ({advice})", self.message))
    }

    fn blames_an_image(&self, words: &str) -> bool {
        let is_about_content = matches!(self.status, None | Some(400 | 404 | 413 | 415 | 422 | 500));
        let is_said = |wording: &&str| words.contains(wording) || self.codes.iter().any(|code| code.contains(wording));
        self.has_images && is_about_content && IMAGE_WORDINGS.iter().any(is_said)
    }

    fn kind(&self, words: &str, retry_after_ms: Option<u64>) -> FailureKind {
        let coded = |codes: &[&str]| self.codes.iter().any(|code| codes.contains(&code.as_str()));
        let says = |wordings: &[&str]| wordings.iter().any(|wording| words.contains(wording));
        let limited = self.status == Some(429) || says(RATE_WORDINGS);
        let is_quota = coded(QUOTA_CODES) || says(QUOTA_WORDINGS) || self.status == Some(402);
        match self.status {
            // Gemini names a wait even for a model that the plan does not include.
            _ if limited && numbers_after(words, "limit: ").any(|limit| limit == 0) => NeedsPerson,
            _ if is_quota && retry_after_ms.is_some() => Busy,
            _ if is_quota => NeedsPerson,
            _ if coded(OVERFLOW_CODES) || (says(OVERFLOW_WORDINGS) && !limited) => Overflow,
            _ if self.blames_an_image(words) && !limited => ImageRefused,
            _ if coded(POLICY_CODES) || self.is_moderated => Declined,
            _ if coded(ACCESS_CODES) || says(ACCESS_WORDINGS) => NeedsPerson,
            _ if coded(BUSY_CODES) => Busy,
            _ if says(GARBLED_WORDINGS) => Garbled,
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

/// The tokens a minute that the service allows, if it says that this one request is larger.
fn exceeded_rate_limit(words: &str) -> Option<u64> {
    let (_, details) = words.split_once("request too large")?;
    numbers_after(details, "limit ").next()
}

/// Each whole number that follows `lead`.
fn numbers_after(words: &str, lead: &str) -> impl Iterator<Item = u64> {
    let rests = words.split(lead).skip(1);
    rests.filter_map(|rest| rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok())
}
