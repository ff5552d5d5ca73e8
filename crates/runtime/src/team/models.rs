//! The model that each agent of a team runs on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use baton_kernel::Settings;
use baton_models::Model;
use baton_transcript::Usage;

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
        let mut settings =
            Settings { limits: config.limits.clone(), defer: config.goal.defer, agents: BTreeMap::new() };
        let mut by_agent = BTreeMap::new();
        for (name, agent) in agents {
            let model = own_model(name, agent, config)?.map_or(default.clone(), Arc::new);
            let facts = baton_kernel::Agent {
                provider: model.provider().to_string(),
                context_tokens: model.context_tokens(),
                tools: agent.work_tools(),
            };
            settings.agents.insert(name.clone(), facts);
            by_agent.insert(name.clone(), model);
        }
        Ok(Self { by_agent, settings })
    }

    /// The names of the models whose price is unknown.
    pub fn unpriced(&self) -> BTreeSet<&str> {
        let models = self.by_agent.values();
        models.filter(|model| model.cost_micros(&Usage::default()).is_none()).map(|model| model.name()).collect()
    }
}

/// The model that an agent's file asks for, if it asks for one.
pub fn own_model(name: &str, agent: &Agent, config: &Config) -> Result<Option<Model>> {
    let own = agent.model.as_ref().map(|model| config.resolve(model)).transpose();
    own.map_err(|error| Error::Usage(format!("agent {name}: {error}")))
}
