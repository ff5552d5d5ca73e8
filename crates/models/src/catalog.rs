//! Turns `PROVIDER/MODEL` into a [`Model`], from the built-in tables and the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::de::DeserializeOwned;

use crate::route::Route;
use crate::{Effort, Model, ModelConfig, ProviderConfig};

const PROVIDERS: &str = include_str!("../data/providers.toml");
const MODELS: &str = include_str!("../data/models.toml");

/// Looks up an environment variable.
pub(crate) type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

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
}

impl Catalog {
    pub fn new(providers: BTreeMap<String, ProviderConfig>, models: BTreeMap<String, ModelConfig>) -> Self {
        Self { providers, models }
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
        [self.providers.get(name), preset(name)].into_iter().flatten().cloned().reduce(ProviderConfig::over)
    }

    /// `env` supplies the key and the proxy variables.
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
        let config = self.model_config(name, id, &provider);
        Route::new(&provider, key, env)
            .and_then(|route| Model::new(provider_name, id, route, provider, config, effort))
            .map_err(|problem| ModelError::BadSetting { model: name.into(), problem })
    }

    fn model_config(&self, name: &str, id: &str, provider: &ProviderConfig) -> ModelConfig {
        let own = [name, id].into_iter().filter_map(|name| self.models.get(name).cloned());
        let window = ModelConfig { context_tokens: provider.context_tokens, ..ModelConfig::default() };
        let own = own.chain([window]).fold(ModelConfig::default(), ModelConfig::over);
        let mut listed = listed_model(id).filter(|_| provider.self_hosted != Some(true)).unwrap_or_default();
        if let Some(window) = own.context_tokens {
            // A window narrowed by the user still has to leave room for input.
            listed.max_output_tokens = listed.max_output_tokens.map(|tokens| tokens.min(window / 4));
        }
        own.over(listed)
    }
}

/// A variable that is set and not blank. Keys pasted from a file often end in a line break.
pub(crate) fn variable(env: Env<'_>, name: &str) -> Option<String> {
    env(name).map(|value| value.trim().to_string()).filter(|value| !value.is_empty())
}

static PRESETS: LazyLock<Vec<(&str, ProviderConfig)>> =
    LazyLock::new(|| tables(PROVIDERS).map(|(name, text)| (name, parse(text))).collect());

fn preset(name: &str) -> Option<&'static ProviderConfig> {
    PRESETS.iter().find(|(preset, _)| *preset == name).map(|(_, config)| config)
}

/// Routers write `claude-sonnet-5-6` as `anthropic/claude-sonnet-5.6`.
fn listed_model(id: &str) -> Option<ModelConfig> {
    let id = id.rsplit('/').next()?;
    let dashed = id.replace('.', "-");
    tables(MODELS).find(|(name, _)| *name == id || *name == dashed).map(|(_, text)| parse(text))
}

/// The name and text of each table of a data file, in order, so that a start parses only what it uses.
fn tables(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    file.split("\n[")
        .skip(1)
        .filter_map(|table| table.split_once(']'))
        .map(|(name, text)| (name.trim_matches('"'), text))
}

fn parse<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the built-in tables are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_table_by_table_agrees_with_reading_the_whole_file() {
        let models: BTreeMap<_, _> = tables(MODELS).map(|(name, text)| (name.to_string(), parse(text))).collect();
        assert_eq!(models, parse::<BTreeMap<String, ModelConfig>>(MODELS));
        let presets: BTreeMap<_, _> = PRESETS.iter().map(|(name, preset)| (name.to_string(), preset.clone())).collect();
        assert_eq!(presets, parse::<BTreeMap<String, ProviderConfig>>(PROVIDERS));
    }
}
