//! Turns `PROVIDER/MODEL` into a [`Model`], from the built-in tables and the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crate::config::{Effort, ModelConfig, ProviderConfig};
use crate::env::{Env, variable};
use crate::model::Model;
use crate::route::Route;
use crate::table;

const PROVIDERS: &str = include_str!("../data/providers.toml");

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the model {0:?} is not PROVIDER/MODEL; try one such as anthropic/claude-sonnet-5-6")]
    BadName(String),
    #[error("there is no provider {name:?}; use one of {known}, or add it under [providers] in config.toml")]
    UnknownProvider { name: String, known: String },
    #[error("the provider {provider} needs a key; set {variable}")]
    MissingKey { provider: String, variable: String },
    #[error("cannot use {model}: {problem}")]
    BadSetting { model: String, problem: String },
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    providers: BTreeMap<String, ProviderConfig>,
    models: BTreeMap<String, ModelConfig>,
    is_format_1: bool,
}

impl Catalog {
    pub fn new(providers: BTreeMap<String, ProviderConfig>, models: BTreeMap<String, ModelConfig>) -> Self {
        Self { providers, models, is_format_1: false }
    }

    /// For a task that was created in format 1. Its models are priced as any others are, but their requests are
    /// written as they were then, so that they still extend the old ones.
    pub fn for_format_1(self) -> Self {
        Self { is_format_1: true, ..self }
    }

    /// The default model of the first provider whose key is set.
    pub fn default_model(&self, env: Env<'_>) -> Option<String> {
        self.provider_names().find_map(|name| {
            let provider = self.provider(name)?;
            variable(env, &provider.api_key_env?)?;
            Some(format!("{name}/{}", provider.default_model?))
        })
    }

    /// Every variable that may hold a key, including a preset's that the user has replaced.
    pub fn key_variables(&self) -> Vec<String> {
        let providers = PRESETS.iter().map(|(_, preset)| preset).chain(self.providers.values());
        let mut seen = BTreeSet::new();
        providers.filter_map(|provider| provider.api_key_env.clone()).filter(|name| seen.insert(name.clone())).collect()
    }

    /// The presets in order of preference, then the user's own providers.
    pub fn provider_names(&self) -> impl Iterator<Item = &str> {
        let own = self.providers.keys().map(String::as_str).filter(|name| preset(name).is_none());
        PRESETS.iter().map(|(name, _)| *name).chain(own)
    }

    /// The user's settings for a provider, laid over its preset.
    pub fn provider(&self, name: &str) -> Option<ProviderConfig> {
        let mut preset = preset(name).cloned();
        let Some(own) = self.providers.get(name) else { return preset };
        if let Some(preset) = &mut preset
            && own.base_url.is_some()
        {
            // As in the vendors' SDKs, an address that the user wrote out wins over the usual variable.
            preset.base_url_env = None;
        }
        Some(own.clone().over(preset.unwrap_or_default()))
    }

    /// `env` supplies the key, the address and the proxy variables.
    pub fn resolve(&self, name: &str, effort: Option<Effort>, env: Env<'_>) -> Result<Model, ModelError> {
        let (provider_name, id) = name
            .split_once('/')
            .filter(|(provider, id)| !provider.is_empty() && !id.trim().is_empty() && !name.contains(char::is_control))
            .ok_or_else(|| ModelError::BadName(name.into()))?;
        let provider = self.provider(provider_name).ok_or_else(|| ModelError::UnknownProvider {
            name: provider_name.into(),
            known: self.provider_names().collect::<Vec<_>>().join(", "),
        })?;
        let key = provider.api_key_env.as_ref().and_then(|name| variable(env, name));
        if let (None, Some(variable), false) = (&key, &provider.api_key_env, provider.self_hosted == Some(true)) {
            return Err(ModelError::MissingKey { provider: provider_name.into(), variable: variable.clone() });
        }
        let bad_setting = |problem| ModelError::BadSetting { model: name.into(), problem };
        let route = Route::new(&provider, key, env).map_err(bad_setting)?;
        let listed = if provider.self_hosted == Some(true) { ModelConfig::default() } else { self.listed(&route, id) };
        let config = self.own_settings(name, id, &provider, listed);
        let mut model = Model::new(provider_name, id, route, provider, config, effort).map_err(bad_setting)?;
        model.is_format_1 = self.is_format_1;
        Ok(model)
    }

    /// Whether the user has a `[models]` table of this name.
    pub(crate) fn describes(&self, name: &str) -> bool {
        self.models.contains_key(name)
    }

    fn listed(&self, route: &Route, id: &str) -> ModelConfig {
        let listed = table::find(route.url.host_str().unwrap_or_default(), id).unwrap_or_default();
        if self.is_format_1 {
            return ModelConfig { prices: listed.prices, ..table::find_in_format_1(id).unwrap_or_default() };
        }
        listed
    }

    /// The user's settings for a model, laid over its `listed` ones.
    fn own_settings(&self, name: &str, id: &str, provider: &ProviderConfig, mut listed: ModelConfig) -> ModelConfig {
        let own = [name, id].into_iter().filter_map(|name| self.models.get(name).cloned());
        let window = ModelConfig { context_tokens: provider.context_tokens, ..ModelConfig::default() };
        let own = own.chain([window]).fold(ModelConfig::default(), ModelConfig::over);
        if let Some(window) = own.context_tokens {
            // A window narrowed by the user still has to leave room for input.
            listed.max_output_tokens = listed.max_output_tokens.map(|tokens| tokens.min(window / 4));
        }
        own.over(listed)
    }
}

/// Read table by table, because their order matters.
static PRESETS: LazyLock<Vec<(&str, ProviderConfig)>> = LazyLock::new(|| {
    let tables = PROVIDERS.split("\n[").skip(1).filter_map(|table| table.split_once(']'));
    tables.map(|(name, text)| (name.trim_matches('"'), toml::from_str(text).expect("the presets are valid"))).collect()
});

fn preset(name: &str) -> Option<&'static ProviderConfig> {
    PRESETS.iter().find(|(preset, _)| *preset == name).map(|(_, config)| config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_table_by_table_agrees_with_reading_the_whole_file() {
        let presets: BTreeMap<_, _> = PRESETS.iter().map(|(name, preset)| (name.to_string(), preset.clone())).collect();
        assert_eq!(presets, toml::from_str::<BTreeMap<String, ProviderConfig>>(PROVIDERS).unwrap());
    }
}
