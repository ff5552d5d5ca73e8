//! The model that each agent of a team runs on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use baton_kernel::{KeepWarm, Settings};
use baton_models::{ASSUMED_PRICE, Model, Pricing};

use super::agents::Agent;
use crate::{Config, Error, Result};

/// Having one proves that every agent's model is known and has its key.
pub struct Models {
    pub by_agent: BTreeMap<String, Arc<Model>>,
    /// What the kernel is told of the models and the limits.
    pub settings: Settings,
}

impl Models {
    pub fn resolve(agents: &BTreeMap<String, Agent>, config: &Config) -> Result<Self> {
        let default = Arc::new(config.resolve(&config.model_name()?)?);
        let mut settings = Settings {
            limits: config.limits.clone(),
            defer: config.goal.defer,
            compare: config.goal.compare,
            notifies: config.notify.is_some(),
            takes_turns: !config.goal.parallel_checks,
            branch: None,
            agents: BTreeMap::new(),
        };
        let mut by_agent = BTreeMap::new();
        for (name, agent) in agents {
            let model = own_model(name, agent, config)?.map_or(default.clone(), Arc::new);
            let facts = baton_kernel::Agent {
                provider: model.provider().to_string(),
                context_tokens: model.context_tokens(),
                tools: agent.work_tools(),
                keep_warm: model.refreshes().map(|(every, at_most)| KeepWarm { every: every.into(), at_most }),
            };
            settings.agents.insert(name.clone(), facts);
            by_agent.insert(name.clone(), model);
        }
        Ok(Self { by_agent, settings })
    }

    pub fn one_per_provider(&self) -> impl Iterator<Item = &Model> {
        self.by_agent.values().map(|model| (model.provider(), &**model)).collect::<BTreeMap<_, _>>().into_values()
    }

    pub fn warnings(&self) -> BTreeSet<String> {
        self.by_agent.values().filter_map(|model| assumed_price(model)).collect()
    }
}

/// The model that the configuration or else an agent's file asks for, if either asks for one.
pub fn own_model(name: &str, agent: &Agent, config: &Config) -> Result<Option<Model>> {
    let wanted = match config.agents.get(name) {
        Some(configured) => Some(&configured.model),
        None if agent.is_foreign => return Ok(agent.model.as_ref().and_then(|wish| granted(wish, config))),
        None => agent.model.as_ref(),
    };
    let own = wanted.map(|model| config.resolve(model)).transpose();
    own.map_err(|error| {
        Error::Usage(format!("agent {name}: {error}; `-c agents.{name}.model=…` gives it another model"))
    })
}

/// The model that a foreign file names, if the task's provider has it and it takes the task's settings.
fn granted(wish: &str, config: &Config) -> Option<Model> {
    config.resolve(&config.catalog().sibling(&config.model_name().ok()?, wish)?).ok()
}

/// A name that was given for this task or this repository must be an agent's.
pub fn require_agents<'a>(mut names: impl Iterator<Item = &'a String>, agents: &BTreeMap<String, Agent>) -> Result<()> {
    names.find(|name| !agents.contains_key(*name)).map_or(Ok(()), |name| {
        let known = agents.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Err(Error::Usage(format!("agents.{name}: there is no such agent; choose from {known}")))
    })
}

/// The user's own file may name an agent that only other repositories have, so that is no error.
pub fn absent_agents(config: &Config, agents: &BTreeMap<String, Agent>) -> Vec<String> {
    let absent = config.agents.keys().filter(|name| !agents.contains_key(*name));
    absent.map(|name| format!("agents.{name} in config.toml is not used: there is no such agent here.")).collect()
}

/// What a person should know of a model whose price is unknown.
pub fn assumed_price(model: &Model) -> Option<String> {
    (model.pricing() == Pricing::Assumed).then(|| {
        format!(
            "The price of {} is unknown, so it counts at ${} in and ${} out for a million tokens; set `prices` under [models].",
            model.name(),
            ASSUMED_PRICE.input,
            ASSUMED_PRICE.output
        )
    })
}
