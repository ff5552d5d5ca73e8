//! What model calls have used and cost.

use std::ops::{AddAssign, Sub};

use baton_transcript::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// Generations; retries are free.
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Millionths of a dollar, for the answers whose price is known.
    pub cost_micros: u64,
    pub unpriced_calls: u64,
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.usage += more.usage;
        self.cost_micros = self.cost_micros.saturating_add(more.cost_micros);
        self.unpriced_calls += more.unpriced_calls;
    }
}

/// What has been spent since an earlier total.
impl Sub for Spend {
    type Output = Self;
    fn sub(self, earlier: Self) -> Self {
        let (now, then) = (self.usage, earlier.usage);
        Self {
            calls: self.calls.saturating_sub(earlier.calls),
            usage: Usage {
                input_tokens: now.input_tokens.saturating_sub(then.input_tokens),
                cached_tokens: now.cached_tokens.saturating_sub(then.cached_tokens),
                cache_write_tokens: now.cache_write_tokens.saturating_sub(then.cache_write_tokens),
                output_tokens: now.output_tokens.saturating_sub(then.output_tokens),
            },
            cost_micros: self.cost_micros.saturating_sub(earlier.cost_micros),
            unpriced_calls: self.unpriced_calls.saturating_sub(earlier.unpriced_calls),
        }
    }
}
