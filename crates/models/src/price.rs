//! What tokens cost.

use baton_transcript::Usage;
use serde::{Deserialize, Serialize};

/// For a hosted model with no known price, so that the cost limit still holds it. Input and output are those of the
/// dearest model in the built-in table.
pub const ASSUMED_PRICE: Price =
    Price { above_tokens: 0, input: 30.0, output: 180.0, cache_read: Some(3.0), cache_write: Some(37.5) };

/// Where a model's price comes from. A cost that the service reports comes before any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pricing {
    /// From the user's table or the built-in one.
    Known,
    /// Hosted, and in neither table: it counts at [`ASSUMED_PRICE`].
    Assumed,
    /// Self-hosted or on loopback, and in neither table.
    Free,
}

/// US dollars for a million tokens, in requests whose input is longer than `above_tokens`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(default)]
    pub above_tokens: u64,
    pub input: f64,
    pub output: f64,
    /// As `input` if left out.
    pub cache_read: Option<f64>,
    /// As `input` if left out.
    pub cache_write: Option<f64>,
}

impl Price {
    /// The highest tier that the input reaches, or else the lowest.
    pub(crate) fn tier(tiers: &[Self], input_tokens: u64) -> Option<Self> {
        let reached = tiers.iter().filter(|tier| tier.above_tokens < input_tokens).max_by_key(|tier| tier.above_tokens);
        reached.or_else(|| tiers.iter().min_by_key(|tier| tier.above_tokens)).copied()
    }

    pub(crate) fn read_rate(&self) -> f64 {
        self.cache_read.unwrap_or(self.input)
    }

    pub(crate) fn write_rate(&self) -> f64 {
        self.cache_write.unwrap_or(self.input)
    }

    pub(crate) fn is_valid(&self) -> bool {
        let rates = [self.input, self.output, self.read_rate(), self.write_rate()];
        rates.iter().all(|rate| rate.is_finite() && *rate >= 0.0)
    }

    pub(crate) fn cost_micros(&self, usage: &Usage) -> u64 {
        round_up(
            fresh_tokens(usage) as f64 * self.input
                + usage.cached_tokens as f64 * self.read_rate()
                + usage.cache_write_tokens as f64 * self.write_rate()
                + usage.output_tokens as f64 * self.output,
        )
    }
}

/// The part of the prompt that was neither read from the cache nor written to it.
pub(crate) fn fresh_tokens(usage: &Usage) -> u64 {
    usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens)
}

/// Decimal prices are inexact in binary, and that excess must not be rounded up.
pub(crate) fn round_up(micros: f64) -> u64 {
    (micros - 1e-6).ceil() as u64
}
