//! What an attempt has cost so far: the service's figures where it gave them, and estimates for the rest.

use baton_transcript::{Charge, Usage};
use serde_json::Value;

use crate::config::Api;
use crate::json::count;
use crate::model::Model;
use crate::price::{fresh_tokens, round_up};
use crate::prompt::{BYTES_PER_TOKEN, PromptSize};

#[derive(Default)]
pub(crate) struct Tally {
    /// A zero is a figure that has not come.
    pub reported: Usage,
    reported_micros: Option<u64>,
    /// Of text, reasoning and arguments.
    pub output_bytes: usize,
}

impl Tally {
    /// Takes the figures of an event or of a whole reply, errors included. They are running totals.
    pub fn read(&mut self, api: Api, event: &Value) {
        let places = [event, &event["message"], &event["response"], &event["choices"][0]];
        let Some(usage) = places.into_iter().map(|place| &place["usage"]).find(|usage| usage.is_object()) else {
            return;
        };
        self.reported = match api {
            Api::Chat => chat_usage(usage),
            Api::Responses => responses_usage(usage),
            Api::Anthropic => anthropic_usage(usage, self.reported),
        };
        if event["type"] == "message_start" {
            // Nothing has been written yet, so its figure says nothing of an answer that is cut later.
            self.reported.output_tokens = 0;
        }
        self.reported_micros = reported_micros(usage).or(self.reported_micros);
    }

    /// Whether there is any sign that the model began to work.
    pub fn has_begun(&self) -> bool {
        self.output_bytes > 0 || self.reported.total_tokens() > 0 || self.reported_micros.is_some()
    }

    pub fn charge(&self, model: &Model, prompt: &PromptSize) -> Charge {
        let mut usage = if self.reported.input_tokens > 0 { self.reported } else { prompt.estimate() };
        usage.output_tokens = match self.reported.output_tokens {
            0 => (self.output_bytes as u64).div_ceil(BYTES_PER_TOKEN),
            reported => reported,
        };
        match self.reported_micros {
            Some(cost_micros) => Charge { usage, cost_micros, is_upper_bound: false },
            None => model.charge(usage),
        }
    }
}

/// With the user's own key, a router's `cost` is only its fee. Otherwise it includes the upstream cost.
fn reported_micros(usage: &Value) -> Option<u64> {
    let dollars = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
    let cost = dollars(&usage["cost"])?;
    let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]);
    let is_own_key = usage["is_byok"].as_bool().unwrap_or(upstream > Some(cost));
    // Without the upstream part, the table's price is nearer the truth than the fee.
    let total = if is_own_key { cost + upstream? } else { cost };
    Some(round_up(total * 1e6))
}

fn chat_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let cached = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let input_tokens = count(&usage["prompt_tokens"]);
    // Where reasoning is left out of `completion_tokens`, it is still in the total.
    let rest_of_total = count(&usage["total_tokens"]).saturating_sub(input_tokens);
    Usage {
        input_tokens,
        cached_tokens: cached.into_iter().map(count).max().unwrap_or(0),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens: count(&usage["completion_tokens"]).max(rest_of_total),
    }
}

fn responses_usage(usage: &Value) -> Usage {
    let details = &usage["input_tokens_details"];
    Usage {
        input_tokens: count(&usage["input_tokens"]),
        cached_tokens: count(&details["cached_tokens"]),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
    }
}

/// An event may leave any figure out, and `input_tokens` is only the part outside the cache.
fn anthropic_usage(usage: &Value, before: Usage) -> Usage {
    let fresh = usage["input_tokens"].as_u64().unwrap_or(fresh_tokens(&before));
    let cached_tokens = usage["cache_read_input_tokens"].as_u64().unwrap_or(before.cached_tokens);
    let cache_write_tokens = usage["cache_creation_input_tokens"].as_u64().unwrap_or(before.cache_write_tokens);
    Usage {
        input_tokens: fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens),
        cached_tokens,
        cache_write_tokens,
        output_tokens: usage["output_tokens"].as_u64().unwrap_or(before.output_tokens),
    }
}
