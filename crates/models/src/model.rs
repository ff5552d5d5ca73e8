//! One model at one provider, with every setting decided.

use std::fmt;

use baton_transcript::{Charge, Usage};

use crate::config::{Api, CacheLifetime, Effort, ModelConfig, ProviderConfig, Thinking};
use crate::price::{ASSUMED_PRICE, Price, Pricing};
use crate::route::Route;

const HOSTED_WINDOW_TOKENS: u64 = 128_000;
const SELF_HOSTED_WINDOW_TOKENS: u64 = 32_768;
const UNLISTED_OUTPUT_TOKENS: u64 = 16_384;
const LEAST_BUDGET_TOKENS: u64 = 1024;
/// Writing to the cache for an hour costs this many times the input price.
const HOUR_WRITE_FACTOR: f64 = 2.0;

#[derive(Clone)]
pub struct Model {
    name: String,
    provider: String,
    pub(crate) id: String,
    pub(crate) route: Route,
    pub(crate) dialect: ProviderConfig,
    pub(crate) config: ModelConfig,
    pub(crate) effort: Option<Effort>,
    pub(crate) window_tokens: u64,
    /// The part of the window that is kept free for the answer.
    pub(crate) output_tokens: u64,
    /// Reasoning is replayed only where this is equal.
    pub(crate) origin: String,
    /// Requests are written as format 1 wrote them.
    pub(crate) is_format_1: bool,
}

impl Model {
    pub(crate) fn new(
        provider: &str,
        id: &str,
        route: Route,
        dialect: ProviderConfig,
        config: ModelConfig,
        effort: Option<Effort>,
    ) -> Result<Self, String> {
        let usual = if dialect.self_hosted == Some(true) { SELF_HOSTED_WINDOW_TOKENS } else { HOSTED_WINDOW_TOKENS };
        let window_tokens = config.context_tokens.unwrap_or(usual);
        let output_tokens = config.max_output_tokens.unwrap_or(UNLISTED_OUTPUT_TOKENS.min(window_tokens / 4));
        if output_tokens == 0 || output_tokens >= window_tokens {
            return Err(format!(
                "context_tokens ({window_tokens}) must be above max_output_tokens ({output_tokens}), and that above 0"
            ));
        }
        if !config.prices.iter().flatten().all(Price::is_valid) {
            return Err("its prices must be numbers, and not negative".into());
        }
        Ok(Self {
            name: format!("{provider}/{id}"),
            provider: provider.into(),
            id: id.into(),
            origin: format!("{} {id}", route.address()),
            effort: effort.and_then(|effort| nearest_effort(effort, &config)),
            route,
            dialect,
            config,
            window_tokens,
            output_tokens,
            is_format_1: false,
        })
    }

    /// `PROVIDER/MODEL`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn provider(&self) -> &str {
        &self.provider
    }

    pub fn api(&self) -> Api {
        self.route.api
    }

    /// Where requests go, fit to be shown: with no user, password, query or key.
    pub fn address(&self) -> String {
        self.route.secrets.masked(&self.route.address())
    }

    /// How much input fits, with room left for the answer.
    pub fn context_tokens(&self) -> u64 {
        self.window_tokens - self.output_tokens
    }

    pub fn takes_images(&self) -> bool {
        self.config.images.or(self.dialect.images) == Some(true)
    }

    pub fn pricing(&self) -> Pricing {
        match self.config.prices.as_deref() {
            Some([_, ..]) => Pricing::Known,
            _ if self.is_local() => Pricing::Free,
            _ => Pricing::Assumed,
        }
    }

    /// The price of a request with this much input.
    pub fn price(&self, input_tokens: u64) -> Price {
        let listed = Price::tier(self.config.prices.as_deref().unwrap_or_default(), input_tokens);
        let mut price = listed.unwrap_or(if self.is_local() { Price::default() } else { ASSUMED_PRICE });
        if self.cache_lifetime() == Some(CacheLifetime::Hour) {
            price.cache_write = Some(price.write_rate().max(price.input * HOUR_WRITE_FACTOR));
        }
        price
    }

    /// What one request with this usage costs, where the service does not say.
    pub fn charge(&self, usage: Usage) -> Charge {
        let cost_micros = self.price(usage.input_tokens).cost_micros(&usage);
        Charge { usage, cost_micros, is_upper_bound: self.pricing() == Pricing::Assumed }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.dialect.self_hosted == Some(true) || self.route.is_loopback()
    }

    /// The lifetime that requests ask of the cache. None if they do not mark it.
    pub(crate) fn cache_lifetime(&self) -> Option<CacheLifetime> {
        // OpenRouter writes an alias as `~anthropic/claude-sonnet-latest`.
        let id = if self.is_format_1 { &self.id } else { self.id.trim_start_matches('~') };
        let is_marked = match &self.dialect.cache_control_for {
            Some(prefixes) => prefixes.iter().any(|prefix| id.starts_with(prefix)),
            None => self.api() == Api::Anthropic,
        };
        let needs_hour = id.contains("claude") && !self.takes_refresh() && !self.is_format_1;
        let usual = if needs_hour { CacheLifetime::Hour } else { CacheLifetime::FiveMinutes };
        is_marked.then(|| self.dialect.cache_lifetime.unwrap_or(usual))
    }

    /// Only Anthropic's format has a request that reads the cache and answers nothing, and not beside a thinking budget.
    pub(crate) fn takes_refresh(&self) -> bool {
        self.api() == Api::Anthropic && self.thinking_budget_tokens().is_none()
    }

    /// For a model that thinks within a budget. It doubles with each level of effort.
    pub(crate) fn thinking_budget_tokens(&self) -> Option<u64> {
        let effort = self.effort.filter(|_| self.config.thinking == Some(Thinking::Budget))?;
        let doublings = (effort as u32).checked_sub(Effort::Minimal as u32)?;
        let tokens = (LEAST_BUDGET_TOKENS << doublings).min(self.output_tokens / 2);
        (tokens >= LEAST_BUDGET_TOKENS).then_some(tokens)
    }
}

/// The next level up that the model accepts, or else its highest.
fn nearest_effort(wanted: Effort, config: &ModelConfig) -> Option<Effort> {
    let Some(levels) = &config.efforts else { return Some(wanted) };
    levels.iter().filter(|level| **level >= wanted).min().or(levels.iter().max()).copied()
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = formatter.debug_struct("Model");
        shown.field("name", &self.name).field("address", &self.address()).finish_non_exhaustive()
    }
}
