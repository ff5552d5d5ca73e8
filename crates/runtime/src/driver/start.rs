//! How a process comes to drive a task, new or stored.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use baton_kernel::{Input, Request as Command, Settings, Task};
use baton_models::{Client, Model};
use baton_store::{Store, setup_row};
use baton_transcript::Usage;
use tokio::sync::{broadcast, mpsc};
use tokio::task::JoinSet;

use super::{Driver, Mailbox};
use crate::config::setup::{SETUP_KEY, Setup, TEAM_KEY, real_folder, stored};
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::home::socket::{Door, Lock};
use crate::team::Team;
use crate::{Config, Error, Home, Result, TaskOptions, now};

const WAITING_LETTERS: usize = 64;
const WAITING_UPDATES: usize = 256;

/// A task in memory, before it has a store or after it has been read from one.
pub struct Draft {
    home: Home,
    id: String,
    task: Task,
    setup: Setup,
    team: Team,
    resources: Resources,
}

/// Each agent's model, and the settings that follow from them.
type Staff = (BTreeMap<String, Arc<Model>>, Settings);

pub(super) fn staff(team: &Team, config: &Config) -> Result<Staff> {
    let default = Arc::new(config.resolve(&config.model_name()?)?);
    let mut settings = Settings { limits: config.limits.clone(), defer: config.goal.defer, agents: BTreeMap::new() };
    let mut models = BTreeMap::new();
    for (name, agent) in &team.agents {
        let model = config.own_model(name, agent)?.map_or(default.clone(), Arc::new);
        let (provider, context_tokens) = (model.provider().to_string(), model.context_tokens());
        settings
            .agents
            .insert(name.clone(), baton_kernel::Agent { provider, context_tokens, tools: agent.work_tools() });
        models.insert(name.clone(), model);
    }
    if config.sandbox.enabled {
        baton_sandbox::level().map_err(Error::usage)?;
    }
    Ok((models, settings))
}

impl Draft {
    pub async fn new(home: &Home, id: &str, changes: TaskOptions) -> Result<Self> {
        let workspace = real_folder(changes.workspace.as_deref().unwrap_or(Path::new(".")))?;
        let mut setup = Setup { workspace, overrides: changes.overrides.clone() };
        let mut resources = home.resources(id, &setup)?;
        resources.config.fix_in(&mut setup.overrides)?;
        let mut team = Team::assemble(&resources.policy(&None), &resources.secrets)?;
        let mut task = Task::new(staff(&team, &resources.config)?.1, now());
        let first = Command::SetGoal(changes.goal(None, &setup.workspace, &resources.secrets)?);
        team.equip(&resources.servers).await?;
        task.apply(Input::Request(first), now())?;
        Ok(Self { home: home.clone(), id: id.to_string(), task, setup, team, resources })
    }
}

impl Driver {
    pub(crate) fn create(mut draft: Draft, lock: Lock) -> Result<Self> {
        let mut first = draft.task.take_transition();
        first.rows.extend([setup_row(SETUP_KEY, &draft.setup), setup_row(TEAM_KEY, &draft.team)]);
        let store = Store::create(&draft.resources.folder, &first).in_task(&draft.id)?;
        Ok(Self::new(draft, store, lock))
    }

    pub(crate) fn open(home: &Home, id: &str, lock: Lock) -> Result<Self> {
        Self::open_with(home, id, lock, |setup| home.resources(id, setup))
    }

    pub(crate) fn open_with(
        home: &Home,
        id: &str,
        lock: Lock,
        resources: impl Fn(&Setup) -> Result<Resources>,
    ) -> Result<Self> {
        let folder = home.existing(id)?;
        let store = Store::open(&folder).in_task(id)?;
        let task = store.load_checked().in_task(id)?;
        let (setup, team): (Setup, Team) = (stored(&store, id, SETUP_KEY)?, stored(&store, id, TEAM_KEY)?);
        let resources = resources(&setup)?;
        Ok(Self::new(Draft { home: home.clone(), id: id.to_string(), task, setup, team, resources }, store, lock))
    }

    fn new(Draft { home, id, task, setup, team, resources }: Draft, store: Store, lock: Lock) -> Self {
        let (mailbox, letters) = mpsc::channel(WAITING_LETTERS);
        Self {
            home,
            id,
            task,
            store,
            setup,
            setup_rows: Vec::new(),
            team,
            resources,
            models: BTreeMap::new(),
            client: Client::new(),
            minds: HashMap::new(),
            work: JoinSet::new(),
            revocable: HashMap::new(),
            spent_journals: Vec::new(),
            notifications: JoinSet::new(),
            updates: broadcast::Sender::new(WAITING_UPDATES),
            mailbox: Mailbox(mailbox),
            letters,
            door: None,
            lock,
        }
    }

    /// The same command again carries a task on, and brings back the servers' secrets, which are not stored.
    pub(crate) fn carry_on(mut self, asked: &TaskOptions) -> Result<Self> {
        if let Some(servers) = asked.overrides.servers() {
            self.setup.overrides.extend(servers);
            self.resources = self.home.resources(&self.id, &self.setup)?;
        }
        self.expect_same(asked).map(|()| self)
    }

    /// A different command must not quietly get the old task.
    fn expect_same(&self, asked: &TaskOptions) -> Result<()> {
        let (id, current, workspace) = (&self.id, self.task.goal_spec(), &self.setup.workspace);
        Config::load(self.home.path(), &asked.overrides)?;
        let folder = asked.workspace.as_deref().or(asked.objective.as_ref().map(|_| Path::new(".")));
        let objective = asked.objective.as_ref().map(|text| self.resources.secrets.masked(text.trim()));
        let difference = if objective.is_some_and(|objective| objective != self.task.objective()) {
            "objective"
        } else if folder.is_some_and(|folder| folder.canonicalize().ok().as_ref() != Some(workspace)) {
            "workspace"
        } else if self
            .task
            .goal_after(&asked.goal(current, workspace, &self.resources.secrets)?)
            .map_err(Error::Usage)?
            .as_ref()
            != current
        {
            "goal: its checks, protected files or review differ"
        } else {
            return Ok(());
        };
        Err(Error::Usage(format!(
            "task {id} has another {difference}; choose a new --id, or change it with `baton resume`"
        )))
    }

    /// What a person who leaves this task alone should know first.
    pub fn warnings(&self) -> Vec<String> {
        let config = &self.resources.config;
        let models =
            self.team.agents.values().map(|agent| agent.model.as_deref().unwrap_or(self.setup.overrides.model()));
        let is_unpriced =
            |name: &&str| config.resolve(name).is_ok_and(|model| model.cost_micros(&Usage::default()).is_none());
        let unpriced = models.collect::<BTreeSet<_>>().into_iter().filter(is_unpriced);
        let mut warnings: Vec<String> = unpriced
            .map(|model| format!("The price of {model} is unknown, so limits.cost_usd does not count it."))
            .collect();
        if config.sandbox.enabled && self.home.path().starts_with(&self.setup.workspace) {
            warnings.push(
                "Baton's home is inside the workspace, so commands cannot create files in the folders above it.".into(),
            );
        }
        warnings
    }

    /// Checks that the task can run here, opens the door, and tells the kernel.
    pub(super) fn begin(&mut self) -> Result<()> {
        if self.task.receipt().is_none() {
            real_folder(&self.setup.workspace)?;
            self.restaff(staff(&self.team, &self.resources.config)?)?;
        }
        self.door = Some(Door::open(&self.resources.folder, &self.lock).in_task(&self.id)?);
        self.apply(Input::Drive { boot: baton_commands::boot_id() });
        Ok(())
    }

    pub(super) fn restaff(&mut self, (models, settings): Staff) -> Result<()> {
        if settings != *self.task.settings() {
            self.task.apply(Input::Configure(settings), now())?;
        }
        self.models = models;
        self.minds.clear();
        Ok(())
    }
}
