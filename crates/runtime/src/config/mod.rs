//! The user's `config.toml`.

pub mod branch;
pub mod forge;
pub mod init;
pub mod mcp_json;
pub mod measure;
pub mod name;
pub mod overrides;
pub mod project;
pub mod repository;
pub mod setup;
pub mod text;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use baton_kernel::Limits;
use baton_models::{Catalog, Effort, Model, ModelConfig, ProviderConfig};
use baton_transcript::Secrets;
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::config::overrides::Overrides;
use crate::config::repository::Terms;
use crate::config::text::located;
use crate::{Error, Result, read_text};

const FILE_BYTES: usize = 1_000_000;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub notify: Option<String>,
    /// Opens a pull request, in place of `gh`.
    pub pull_request: Option<String>,
    /// Prepares a checkout, in place of the copying of dependencies.
    pub setup: Option<String>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub models: BTreeMap<String, ModelConfig>,
    pub agents: BTreeMap<String, AgentConfig>,
    pub limits: Limits,
    pub goal: GoalConfig,
    pub sandbox: baton_sandbox::Settings,
    pub mcp: BTreeMap<String, baton_mcp::Settings>,
    #[serde(skip)]
    pub(crate) terms: Terms,
    #[serde(skip)]
    pub(crate) is_format_1: bool,
    /// What the rest was read from.
    #[serde(skip)]
    source: Table,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    pub model: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GoalConfig {
    pub defer: bool,
    pub compare: bool,
    pub parallel_checks: bool,
}

impl Default for GoalConfig {
    fn default() -> Self {
        Self { defer: true, compare: true, parallel_checks: false }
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
        let located = |error| in_file(located(&text, &error));
        let mut table: Table = text.parse().map_err(located)?;
        overrides.lay_over(&mut table);
        let mut config: Self = serde_path_to_error::deserialize(table.clone()).map_err(|error| {
            // Only the file has lines, so it is read again alone to learn whether the fault is there.
            let in_overrides = || Error::Usage(format!("{}: {}", error.path(), error.inner().message()));
            toml::from_str::<Self>(&text).err().map_or_else(in_overrides, located)
        })?;
        config.source = table;
        config.terms = overrides.terms()?;
        config.limits.check().map_err(Error::Usage)?;
        for (name, server) in &config.mcp {
            server.check().map_err(|problem| Error::Usage(format!("mcp.{name}: {problem}")))?;
        }
        Ok(config)
    }

    /// A fault elsewhere in the file may be the very thing to notify of.
    pub(crate) fn for_notifying(home: &Path, overrides: &Overrides) -> Self {
        Self::load(home, overrides).unwrap_or_else(|_| {
            let text = File::open(home.join("config.toml")).ok().and_then(|file| read_text(file, FILE_BYTES).ok());
            let mut table: Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
            overrides.lay_over(&mut table);
            Self { notify: table.get("notify").and_then(|script| script.as_str()).map(String::from), ..Self::default() }
        })
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.source == other.source
    }

    pub fn catalog(&self) -> Catalog {
        let catalog = Catalog::new(self.providers.clone(), self.models.clone());
        if self.is_format_1 { catalog.for_format_1() } else { catalog }
    }

    /// The configured model, or else the one that a key in the environment points to.
    pub fn model_name(&self) -> Result<String> {
        self.model.clone().or_else(|| self.catalog().default_model(&environment)).ok_or_else(|| {
            Error::bad_option(
                "model",
                "no model is set up: set ANTHROPIC_API_KEY, OPENAI_API_KEY, DEEPSEEK_API_KEY, GEMINI_API_KEY or \
                 OPENROUTER_API_KEY",
                ", or pass --model ollama/NAME; `baton demo` needs no key",
            )
        })
    }

    pub fn resolve(&self, model: &str) -> Result<Model> {
        self.catalog().resolve(model, self.effort, &environment).map_err(|error| match error {
            baton_models::ModelError::MissingKey { .. } => {
                Error::bad_option("model", error, " (`baton demo` needs none)")
            }
            other => Error::bad_option("model", other, ""),
        })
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
        overrides.set("agents", &self.agents);
        overrides.set("limits", &self.limits);
        overrides.set("goal", &self.goal);
        overrides.mark_fixed();
        Ok(())
    }
}
