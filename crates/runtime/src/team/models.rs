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

/// The model that an agent's file asks for, if it asks for one.
pub fn own_model(name: &str, agent: &Agent, config: &Config) -> Result<Option<Model>> {
    let own = agent.model.as_ref().map(|model| config.resolve(model)).transpose();
    own.map_err(|error| Error::Usage(format!("agent {name}: {error}")))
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
