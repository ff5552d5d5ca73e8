use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input_tokens: u64,
    /// The part of the prompt that was read from the cache.
    pub cached_tokens: u64,
    /// The part of the prompt that was written to the cache.
    pub cache_write_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
}

impl Usage {
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    // Saturating, because the figures are a server's word.
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

/// What one attempt, or several together, cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    /// As the service reported it, or an estimate where it did not.
    pub usage: Usage,
    /// Millionths of a US dollar.
    pub cost_micros: u64,
    /// The model's price is unknown, so a high one was assumed. Shown as "at most".
    pub is_upper_bound: bool,
}

impl AddAssign for Charge {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.cost_micros = self.cost_micros.saturating_add(other.cost_micros);
        self.is_upper_bound |= other.is_upper_bound;
    }
}
