//! The `[providers.NAME]` and `[models."NAME"]` tables. The presets have the same shape.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::price::Price;

/// Declares a table whose keys are all optional, so that one can be laid over another.
macro_rules! layered {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
        }

        impl $name {
            pub(crate) fn over(self, base: Self) -> Self {
                Self { $($field: self.$field.or(base.$field),)* }
            }
        }
    };
}

layered! {
    /// Where a service is, and which dialect it speaks.
    ProviderConfig {
        api: Api,
        /// As that API's own SDK takes it: for `anthropic`, without `/v1`.
        base_url: String,
        /// A variable that, if it is set, takes the place of this table's or the preset's `base_url`.
        base_url_env: String,
        api_key_env: String,
        auth: Auth,
        default_model: String,
        /// The window of every model here, unless the user's table for the model gives one.
        context_tokens: u64,
        /// Whether models here take images, where no table says.
        images: bool,
        /// The key is optional, and hosted models' limits and prices do not apply.
        self_hosted: bool,
        headers: BTreeMap<String, String>,
        /// More fields for every request.
        body: Map<String, Value>,
        /// The output limit's name on `chat`, if that is not `max_tokens`.
        max_tokens_field: String,
        /// Where effort goes, if not in the format's own field. Dots nest, as in `reasoning.effort`.
        effort_field: String,
        /// Models whose ids start with one of these are sent `cache_control`. Left out, all on `anthropic` are.
        cache_control_for: Vec<String>,
        /// What `cache_control` asks for. Left out, Claude gets an hour where a refresh cannot be sent.
        cache_lifetime: CacheLifetime,
        /// The header `anthropic-version`, if not `2023-06-01`.
        anthropic_version: String,
        /// Has Anthropic drop thinking that is bound to another history, instead of refusing the request.
        drop_stale_thinking: bool,
        /// Has Anthropic stream arguments as they are written, so that a long file does not pass for silence.
        eager_input_streaming: bool,
        /// Every assistant message needs `reasoning_content`, if only an empty one.
        reasoning_required: bool,
        /// An answer's first call needs a Gemini thought signature, if only the placeholder.
        signature_required: bool,
        /// Calls go back as `functions.NAME:N`, which Kimi K2's chat template needs.
        numbered_call_ids: bool,
    }
}

layered! {
    /// What one model can do, and what it costs.
    ModelConfig {
        /// The whole window: input and output.
        context_tokens: u64,
        max_output_tokens: u64,
        images: bool,
        /// The levels that the model accepts. Another level becomes the next one up, or else the highest.
        efforts: Vec<Effort>,
        thinking: Thinking,
        /// One entry for each tier.
        prices: Vec<Price>,
        /// More fields for every request, over the provider's.
        body: Map<String, Value>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

impl Api {
    /// Below the base URL.
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "v1/messages",
        }
    }
}

/// The header that carries the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Auth {
    Bearer,
    XApiKey,
    ApiKey,
}

/// How hard the model should think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// How a model on the `anthropic` format is asked to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    Adaptive,
    Budget,
}

/// How long the service keeps a prompt in its cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CacheLifetime {
    #[serde(rename = "5m")]
    FiveMinutes,
    #[serde(rename = "1h")]
    Hour,
}
