//! What model calls have used and cost.

use std::ops::{AddAssign, Sub};

use baton_transcript::{Charge, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// Generations. A retry is not another, though its tokens and cost count.
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Millionths of a dollar.
    pub cost_micros: u64,
    /// Requests that were counted at an assumed high price, which makes the cost an upper bound.
    #[serde(default)]
    pub assumed_price_calls: u64,
    /// Answers that format 1 stored with no cost.
    pub unpriced_calls: u64,
}

/// One task's part of a budget that it shares with others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// What it may have spent in all. None for any amount.
    pub cost_micros: Option<u64>,
    /// What it blocks with, once it has.
    pub reason: String,
}

impl Allowance {
    pub fn is_spent(&self, spend: &Spend) -> bool {
        self.cost_micros.is_some_and(|most| spend.cost_micros >= most)
    }
}

impl From<Charge> for Spend {
    fn from(Charge { usage, cost_micros, is_upper_bound }: Charge) -> Self {
        Self { usage, cost_micros, assumed_price_calls: is_upper_bound.into(), ..Self::default() }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.usage += more.usage;
        self.cost_micros = self.cost_micros.saturating_add(more.cost_micros);
        self.assumed_price_calls += more.assumed_price_calls;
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
            assumed_price_calls: self.assumed_price_calls.saturating_sub(earlier.assumed_price_calls),
            unpriced_calls: self.unpriced_calls.saturating_sub(earlier.unpriced_calls),
        }
    }
}
