//! Keeping Claude's prompt cache alive while a dialog waits.

use std::ops::Range;
use std::time::Duration;

use baton_transcript::Usage;
use bytes::Bytes;
use serde_json::{Value, json};

use crate::config::CacheLifetime;
use crate::history::History;
use crate::model::Model;
use crate::request::Request;

/// An entry lasts five minutes from the start of the last request that read it.
const REFRESH_EVERY: Duration = Duration::from_secs(270);
/// Six hours' worth. It binds only where reading the cache is next to free.
const MOST_REFRESHES: f64 = 80.0;

/// How to keep the cache of a dialog's last answered request. Give it to [`Client::refresh`](crate::Client::refresh).
#[derive(Clone)]
pub struct KeepWarm {
    /// From the start of the last request or refresh to the next refresh.
    pub every: Duration,
    /// In one wait. Any more would together cost more than the miss that they prevent.
    pub at_most: u32,
    pub(crate) request: Request,
}

impl KeepWarm {
    /// None where a refresh cannot be sent, or would save nothing after a request with this usage.
    pub(crate) fn new(request: impl FnOnce() -> Request, model: &Model, usage: &Usage) -> Option<Self> {
        let was_cached = usage.cached_tokens > 0 || usage.cache_write_tokens > 0;
        let (every, at_most) = model.refreshes().filter(|_| was_cached)?;
        Some(Self { every, at_most, request: request() })
    }
}

impl Model {
    /// How often its cache must be refreshed, and how many refreshes cost as much as a miss. None if none pays.
    pub fn refreshes(&self) -> Option<(Duration, u32)> {
        let price = self.price(0);
        let miss = price.write_rate() - price.read_rate();
        let is_refreshable = self.takes_refresh() && self.cache_lifetime() == Some(CacheLifetime::FiveMinutes);
        if !is_refreshable || miss <= 0.0 {
            return None;
        }
        // The excess makes up for decimal prices that are inexact in binary.
        let at_most = (miss / price.read_rate() + 1e-6).min(MOST_REFRESHES) as u32;
        (at_most > 0).then_some((REFRESH_EVERY, at_most))
    }
}

/// Every body in Anthropic's format starts with these fields, and a refresh differs in nothing else.
const LEADING_FIELDS: [&str; 3] = ["model", "stream", "max_tokens"];

/// Where those fields end in a body that has these `fields`.
pub(crate) fn leading_bytes(fields: &Value) -> usize {
    let leading: Value = LEADING_FIELDS.into_iter().map(|name| (name, fields[name].clone())).collect();
    leading.to_string().len() - "}".len()
}

/// An earlier request once more, asking for no output. `repeated` runs from its leading fields to its last message.
pub(crate) fn refresh_body(model: &Model, history: &History, repeated: Range<usize>) -> Vec<Bytes> {
    let mut leading = json!({"model": model.id, "max_tokens": 0}).to_string();
    leading.pop();
    let mut body = vec![Bytes::from(leading)];
    body.extend(history.close_part(repeated));
    body
}
