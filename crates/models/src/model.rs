//! One model at one provider, with every setting decided.

use std::fmt;

use baton_transcript::Usage;

use crate::route::Route;
use crate::{Api, Effort, ModelConfig, ProviderConfig};

const HOSTED_WINDOW_TOKENS: u64 = 128_000;
const SELF_HOSTED_WINDOW_TOKENS: u64 = 32_768;
const UNLISTED_OUTPUT_TOKENS: u64 = 16_384;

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
        let mut rates = config.prices.iter().flatten().flat_map(|price| price.rates());
        if rates.any(|rate| !rate.is_finite() || rate < 0.0) {
            return Err("its prices must be numbers, and not negative".into());
        }
        let effort = match &config.efforts {
            None => effort,
            Some(levels) => effort.and_then(|effort| {
                levels.iter().filter(|level| **level >= effort).min().or(levels.iter().max()).copied()
            }),
        };
        let origin = format!("{}{} {id}", route.url.origin().ascii_serialization(), route.url.path());
        let (name, provider, id) = (format!("{provider}/{id}"), provider.into(), id.into());
        Ok(Self { name, provider, id, route, dialect, config, effort, window_tokens, output_tokens, origin })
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

    /// How much input fits, with room left for the answer.
    pub fn context_tokens(&self) -> u64 {
        self.window_tokens - self.output_tokens
    }

    pub fn takes_images(&self) -> bool {
        self.config.images.or(self.dialect.images) == Some(true)
    }

    /// The cost of one request in millionths of a dollar, rounded up, if the price is known.
    pub fn cost_micros(&self, usage: &Usage) -> Option<u64> {
        let tiers = self.config.prices.iter().flatten();
        let reached = tiers.filter(|tier| tier.above_tokens < usage.input_tokens.max(1));
        let price = reached.max_by_key(|tier| tier.above_tokens)?;
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let tokens = [fresh, usage.cached_tokens, usage.cache_write_tokens, usage.output_tokens];
        let micros: f64 = tokens.into_iter().zip(price.rates()).map(|(tokens, rate)| tokens as f64 * rate).sum();
        // Decimal prices are inexact in binary, and that excess must not be rounded up.
        Some((micros - 1e-6).ceil() as u64)
    }

    pub(crate) fn wants_cache_control(&self) -> bool {
        match &self.dialect.cache_control_for {
            Some(prefixes) => prefixes.iter().any(|prefix| self.id.starts_with(prefix)),
            None => self.api() == Api::Anthropic,
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Model").field("name", &self.name).field("origin", &self.origin).finish_non_exhaustive()
    }
}
