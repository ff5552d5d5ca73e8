//! The user's `config.toml`, and what a task or a command line lays over it.

pub mod goal_line;
pub mod setup;
pub mod text;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use baton_kernel::Limits;
use baton_models::{Catalog, Effort, Model, ModelConfig, ProviderConfig};
use baton_transcript::Secrets;
use serde::{Deserialize, Serialize, Serializer};
use toml::{Table, Value};

use crate::config::text::line_at;
use crate::team::agents::Agent;
use crate::{Error, Result, read_text};

const FILE_BYTES: usize = 1_000_000;
/// Marks the overrides of a task that has begun: what was unset then stays unset, which TOML has no value for.
const FIXED: &str = "task-began";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub notify: Option<String>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub models: BTreeMap<String, ModelConfig>,
    pub limits: Limits,
    pub goal: GoalConfig,
    pub sandbox: baton_sandbox::Settings,
    pub mcp: BTreeMap<String, baton_mcp::Settings>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GoalConfig {
    pub defer: bool,
}

impl Default for GoalConfig {
    fn default() -> Self {
        Self { defer: true }
    }
}

/// Configuration keys that win over the file's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides(Table);

impl Overrides {
    /// Reads `KEY=VALUE`. A value that is not TOML is text, so `10m` and `ollama/qwen` need no quotes.
    pub fn add(&mut self, assignment: &str) -> Result<()> {
        let malformed = || Error::Usage(format!("{assignment:?} is not KEY=VALUE, such as limits.calls=500"));
        let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
        let value = value.trim().parse().unwrap_or_else(|_| Value::from(value.trim()));
        merge(&mut self.0, format!("{key} = {value}").parse().map_err(|_| malformed())?);
        Ok(())
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        if let Ok(value) = Value::try_from(value) {
            self.0.insert(key.to_string(), value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn model(&self) -> &str {
        self.0.get("model").and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn extend(&mut self, more: Self) {
        merge(&mut self.0, more.0);
    }

    /// The `[mcp]` part, if there is one.
    pub(crate) fn servers(&self) -> Option<Self> {
        self.0.get("mcp").map(|servers| Self(Table::from_iter([("mcp".to_string(), servers.clone())])))
    }

    /// The form that is stored.
    pub(crate) fn without_secrets<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serde_json::json!(self);
        let servers = keys.get_mut("mcp").and_then(serde_json::Value::as_object_mut);
        servers.into_iter().flat_map(|servers| servers.values_mut()).for_each(baton_mcp::withhold_values);
        keys.serialize(serializer)
    }
}

fn merge(under: &mut Table, over: Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merge(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}

pub(crate) fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

impl Config {
    pub fn load(home: &Path, overrides: &Overrides) -> Result<Self> {
        let path = home.join("config.toml");
        let in_file = |problem: String| Error::Usage(format!("{}: {problem}", path.display()));
        let text = match File::open(&path) {
            Ok(file) => read_text(file, FILE_BYTES).map_err(in_file)?,
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) => return Err(in_file(error.to_string())),
        };
        let located = |error: toml::de::Error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            in_file(format!("line {line}: {}", error.message()))
        };
        let mut table: Table = text.parse().map_err(located)?;
        let mut overrides = overrides.0.clone();
        if overrides.remove(FIXED).is_some() {
            table.retain(|key, _| !["effort", "limits"].contains(&key));
        }
        merge(&mut table, overrides);
        let config: Self = serde_path_to_error::deserialize(table).map_err(|error| {
            // Only the file has lines, so it is read again alone to learn whether the fault is there.
            let in_overrides = || Error::Usage(format!("{}: {}", error.path(), error.inner().message()));
            toml::from_str::<Self>(&text).err().map_or_else(in_overrides, located)
        })?;
        config.limits.check().map_err(Error::Usage)?;
        for (name, server) in &config.mcp {
            server.check().map_err(|problem| Error::Usage(format!("mcp.{name}: {problem}")))?;
        }
        Ok(config)
    }

    pub fn catalog(&self) -> Catalog {
        Catalog::new(self.providers.clone(), self.models.clone())
    }

    /// The configured model, or else the one that a key in the environment points to.
    pub fn model_name(&self) -> Result<String> {
        self.model.clone().or_else(|| self.catalog().default_model(&environment)).ok_or_else(|| {
            Error::usage(
                "no model is set up: set ANTHROPIC_API_KEY, OPENAI_API_KEY, DEEPSEEK_API_KEY, GEMINI_API_KEY or \
                 OPENROUTER_API_KEY, or pass --model ollama/NAME; `baton demo` needs no key",
            )
        })
    }

    pub fn resolve(&self, model: &str) -> Result<Model> {
        self.catalog().resolve(model, self.effort, &environment).map_err(|error| match error {
            baton_models::ModelError::MissingKey { .. } => Error::Usage(format!("{error} (`baton demo` needs none)")),
            other => Error::usage(other),
        })
    }

    /// The model that an agent's file asks for, if it asks for one.
    pub(crate) fn own_model(&self, name: &str, agent: &Agent) -> Result<Option<Model>> {
        let own = agent.model.as_ref().map(|model| self.resolve(model)).transpose();
        own.map_err(|error| Error::Usage(format!("agent {name}: {error}")))
    }

    /// The values to mask, and the variables to withhold from commands.
    pub(crate) fn secrets(&self) -> (Secrets, Vec<String>) {
        let mut variables = self.catalog().key_variables();
        let mut values: Vec<String> =
            variables.iter().filter_map(|name| Some(environment(name)?.trim().into())).collect();
        for secret in self.mcp.values().flat_map(baton_mcp::Settings::secrets) {
            variables.extend(secret.variable);
            values.push(secret.value);
        }
        (Secrets::new(values), variables)
    }

    /// The settings that stay as they were when a task began, whatever later happens to the file.
    pub(crate) fn fix_in(&self, overrides: &mut Overrides) -> Result<()> {
        overrides.set("model", self.model_name()?);
        overrides.set("effort", self.effort);
        overrides.set("limits", &self.limits);
        overrides.set("goal", &self.goal);
        overrides.set(FIXED, true);
        Ok(())
    }
}
