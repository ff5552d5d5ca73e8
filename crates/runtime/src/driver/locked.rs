//! A task whose lock this process holds, and which nothing drives. It takes requests, and needs no key for that.

use std::path::Path;
use std::sync::Arc;

use baton_kernel::{self as kernel, Effect, Input, RowUpdate, Task};
use baton_store::{FORMAT_VERSION, Store, setup_row};
use baton_workspace::Cancel;
use futures_util::FutureExt;

use super::loaded::{Loaded, require_programs};
use super::requests::Recipient;
use super::resources::Resources;
use super::surroundings::PendingSurroundings;
use crate::config::forge;
use crate::config::repository::RepositorySettings;
use crate::config::setup::{SETUP_KEY, Setup, TEAM_KEY, real_folder, stored};
use crate::error::InTask;
use crate::home::socket::Lock;
use crate::team::Team;
use crate::team::models::{absent_agents, require_agents};
use crate::{Config, Home, Overrides, Request, Result, TaskOptions, TaskStatus, now};

pub struct LockedTask {
    pub(super) home: Home,
    pub(super) id: String,
    pub(super) task: Task,
    pub(super) store: Store,
    pub(super) setup: Setup,
    /// Rows of the runtime's own, for the next commit.
    pub(super) setup_rows: Vec<RowUpdate>,
    pub(super) team: Team,
    // Last, so that it is dropped last.
    pub(super) lock: Lock,
}

/// A new task, whole and checked, but only in memory: bad input must create nothing.
pub struct UnsavedTask {
    task: Task,
    team: Team,
    loaded: Loaded,
    /// None for a task on a branch, which has yet to make its own folder.
    surroundings: Option<PendingSurroundings>,
}

impl UnsavedTask {
    pub async fn new(home: &Home, id: &str, options: &TaskOptions) -> Result<Self> {
        let workspace = real_folder(options.workspace.as_deref().unwrap_or(Path::new(".")))?;
        let overrides = options.overrides.clone();
        let mut setup = Setup { workspace, branch: None, overrides, first_format: FORMAT_VERSION };
        let mut resources = home.resources(id, &setup)?;
        let surroundings = PendingSurroundings::begin(resources.policy(&None));
        let mut team = read_workspace(home, &mut resources, &mut setup.overrides, options)?;
        setup.branch = options.branch(id, &setup, &resources.config)?;
        let surroundings = setup.branch.is_none().then_some(surroundings);
        let resources = resources.of(&setup);
        let loaded = Loaded::new(setup, resources, &team);
        let mut task = Task::new(loaded.models()?.settings.clone(), now());
        let goal =
            options.goal(None, &loaded.setup.workspace, &loaded.resources.config.terms, &loaded.resources.secrets)?;
        require_programs(&goal, &loaded)?;
        task.apply(Input::Request(kernel::Request::SetGoal(goal)), now())?;
        forge::require_login(&loaded.setup, &loaded.resources.config).await?;
        team.add_server_tools(&loaded.resources.servers).await?;
        Ok(Self { task, team, loaded, surroundings })
    }

    /// Its goal and what would be stored of it, for a group that tries its options out.
    pub fn into_parts(self) -> (kernel::GoalSpec, Setup) {
        (self.task.goal_spec().cloned().unwrap_or_default(), self.loaded.setup)
    }

    pub(super) fn save(
        self,
        home: &Home,
        id: &str,
        lock: Lock,
    ) -> Result<(LockedTask, Loaded, Option<PendingSurroundings>)> {
        let Self { mut task, team, loaded, surroundings } = self;
        let setup = loaded.setup.clone();
        let mut first = task.take_transition();
        first.rows.extend([setup_row(SETUP_KEY, &setup), setup_row(TEAM_KEY, &team)]);
        let store = Store::create(&loaded.resources.folder, &first).in_task(id)?;
        tracing::info!(task = id, "task created");
        let id = id.to_string();
        let locked = LockedTask { home: home.clone(), id, task, store, setup, setup_rows: Vec::new(), team, lock };
        Ok((locked, loaded, surroundings))
    }
}

/// Reads what a workspace gives a task once and for all: its team, and its settings, which join `overrides`.
fn read_workspace(
    home: &Home,
    resources: &mut Resources,
    overrides: &mut Overrides,
    asked: &TaskOptions,
) -> Result<Team> {
    let policy = resources.policy(&None);
    let repository = RepositorySettings::read(&policy, &resources.secrets, &resources.config, asked)?;
    let mut team = Team::assemble(&policy, &resources.secrets)?;
    overrides.extend(repository.overrides);
    require_agents(overrides.agents(), &team.agents)?;
    // The repository has no say in the sandbox, the providers or the servers, so the other resources stand.
    let mut config = Config::load(home.path(), overrides)?;
    let absent = absent_agents(&config, &team.agents);
    config.agents.retain(|name, _| team.agents.contains_key(name));
    config.fix_in(overrides)?;
    resources.config = Arc::new(Config::load(home.path(), overrides)?);
    team.notices.extend(repository.summary.into_iter().chain(repository.warnings).chain(absent));
    Ok(team)
}

impl LockedTask {
    pub(crate) fn load(home: &Home, id: &str, lock: Lock) -> Result<Self> {
        let store = Store::open(&home.existing(id)?).in_task(id)?;
        let task = store.load_checked().in_task(id)?;
        let setup = stored(&store, id, SETUP_KEY)?;
        let team = stored(&store, id, TEAM_KEY)?;
        Ok(Self { home: home.clone(), id: id.to_string(), task, store, setup, setup_rows: Vec::new(), team, lock })
    }

    pub(crate) fn task(&self) -> &Task {
        &self.task
    }

    pub(crate) fn status(&self) -> TaskStatus {
        TaskStatus::of(&self.id, &self.task, &self.setup, true)
    }

    pub(super) fn read_configuration(&self) -> Result<Loaded> {
        let resources = self.home.resources(&self.id, &self.setup)?;
        Ok(Loaded::new(self.setup.clone(), resources, &self.team))
    }

    pub(super) fn apply(&mut self, request: Request) -> Result<Option<Loaded>> {
        let Self { home, id, task, setup, team, .. } = self;
        let secrets = || Ok(home.resources(id, setup)?.secrets);
        let loaded = Recipient { home, id, task, setup, team }.apply(request, secrets)?;
        if let Some(loaded) = &loaded {
            self.setup_rows.push(setup_row(SETUP_KEY, &loaded.setup));
        }
        Ok(loaded)
    }

    /// Stores a request, ends the commands that it cancels, saves the files if it stops the task, and lets go.
    pub(crate) async fn store_request(mut self, request: Request) -> Result<()> {
        self.apply(request)?;
        // A broken configuration must not keep a task from stopping.
        let mut resources = self
            .home
            .resources(&self.id, &self.setup)
            .or_else(|_| self.home.bare_resources(&self.id, &self.setup.workspace).map(|bare| bare.of(&self.setup)))?;
        loop {
            let mut transition = self.task.take_transition();
            transition.rows.append(&mut self.setup_rows);
            self.store.commit(&transition).in_task(&self.id)?;
            let endings = transition.effects.into_iter().filter_map(|effect| match effect {
                Effect::EndCommand { job } => Some(resources.end_command(job).boxed()),
                Effect::EndAllCommands => Some(resources.end_all_commands().boxed()),
                Effect::Checkpoint { attempt, occasion } => {
                    Some(resources.checkpoint(&self.task, attempt, occasion, Cancel::default()).boxed())
                }
                // The next driver asks for the rest again.
                _ => None,
            });
            let gone = futures_util::future::join_all(endings).await;
            if gone.is_empty() {
                return self.close();
            }
            for input in gone {
                self.task.apply(input, now())?;
            }
        }
    }

    pub(crate) fn close(self) -> Result<()> {
        self.home.close_store(&self.id, self.store)
    }
}
