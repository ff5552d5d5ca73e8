//! What a task gets from the configuration, which is read at each start and each resume.

use baton_kernel::GoalChange;

use crate::config::setup::{Setup, real_folder};
use crate::driver::resources::Resources;
use crate::team::Team;
use crate::team::models::{Models, require_agents};
use crate::{Error, Result};

pub struct Loaded {
    pub setup: Setup,
    pub resources: Resources,
    /// Or why no model can work here, which only an achieved task may go on with.
    pub models: Result<Models>,
}

impl Loaded {
    pub fn new(setup: Setup, resources: Resources, team: &Team) -> Self {
        let models = usable_models(&setup, &resources, team);
        Self { setup, resources, models }
    }

    pub fn models(&self) -> Result<&Models> {
        self.models.as_ref().map_err(Error::clone)
    }
}

fn usable_models(setup: &Setup, resources: &Resources, team: &Team) -> Result<Models> {
    real_folder(&setup.workspace)?;
    require_agents(setup.overrides.agents(), &team.agents)?;
    let mut models = Models::resolve(&team.agents, &resources.config)?;
    models.settings.branch = setup.branch.as_ref().map(|branch| branch.settings.clone());
    if resources.config.sandbox.enabled {
        baton_sandbox::level().map_err(Error::usage)?;
    }
    Ok(models)
}

/// A misspelt check would cost a round each time that it is run. A setup may supply any program.
pub fn require_programs(goal: &GoalChange, loaded: &Loaded) -> Result<()> {
    let measure = goal.measure.iter().map(|measure| &measure.command);
    for check in goal.checks.iter().chain(measure).filter(|_| loaded.resources.config.setup.is_none()) {
        if let Some(program) = baton_commands::missing_program(check, &loaded.setup.workspace) {
            let origin = loaded.resources.config.terms.origin_of(check);
            let problem = format!("the check `{check}` cannot run: there is no program {program} on PATH{origin}");
            return Err(Error::bad_option("checks", problem, ""));
        }
    }
    Ok(())
}
