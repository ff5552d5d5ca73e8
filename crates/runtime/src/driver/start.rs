//! How a process comes to drive a task, new or stored.

use std::collections::HashMap;
use std::path::Path;

use baton_kernel::{self as kernel, Input, Recheck};
use baton_models::Client;
use baton_workspace::Origin;
use tokio::sync::broadcast;
use tokio::task::JoinSet;

use super::Driver;
use super::clock::ClockWatch;
use super::effects::checkpoints::Background;
use super::listener::Listener;
use super::loaded::Loaded;
use super::locked::{LockedTask, UnsavedTask};
use super::mailbox::Mailbox;
use super::neighbours::Neighbours;
use super::resources::Resources;
use super::surroundings::PendingSurroundings;
use crate::config::forge;
use crate::error::InTask;
use crate::home::socket::Lock;
use crate::home::trouble;
use crate::team::models::Models;
use crate::{Config, Error, Home, Request, Result, TaskOptions, now};

const WAITING_UPDATES: usize = 256;

impl LockedTask {
    /// Fails if the task cannot run here. Nothing runs before [`Driver::drive`].
    pub fn into_driver(self) -> Result<Driver> {
        let loaded = self.read_configuration()?;
        Driver::new(self, loaded)
    }

    /// As [`Self::into_driver`], with a request first. The request is stored only if the task can then run.
    pub fn into_driver_with(mut self, request: Request) -> Result<Driver> {
        let loaded = match self.apply(request)? {
            Some(loaded) => loaded,
            None => self.read_configuration()?,
        };
        let mut driver = Driver::new(self, loaded)?;
        driver.commit()?;
        Ok(driver)
    }

    /// The same command again carries a task on, and brings back the servers' secrets, which are not stored.
    pub(crate) fn carry_on(mut self, asked: &TaskOptions) -> Result<Driver> {
        Config::load(self.home.path(), &asked.overrides)?;
        if let Some(servers) = asked.overrides.servers() {
            self.setup.overrides.extend(servers);
        }
        let loaded = self.read_configuration()?;
        // A different command must not quietly get the old task.
        if let Some(difference) = self.difference_from(asked, &loaded.resources)? {
            let advice = "choose a new --id, or change it with `baton resume`";
            return Err(Error::Usage(format!("task {} has another {difference}; {advice}", self.id)));
        }
        if self.task.receipt().is_some() {
            self.task.apply(Input::Request(kernel::Request::Recheck(Recheck::Block)), now())?;
        }
        Driver::new(self, loaded)
    }

    fn difference_from(&self, asked: &TaskOptions, resources: &Resources) -> Result<Option<&'static str>> {
        let Resources { secrets, config, .. } = resources;
        if asked.objective.as_ref().is_some_and(|text| secrets.masked(text.trim()) != self.task.objective()) {
            return Ok(Some("objective"));
        }
        let workspace = &self.setup.workspace;
        let folder = asked.workspace.as_deref().or(asked.objective.as_ref().map(|_| Path::new(".")));
        if folder.is_some_and(|folder| folder.canonicalize().ok().as_ref() != Some(workspace)) {
            return Ok(Some("workspace"));
        }
        if asked.branch.differ_from(self.setup.branch.as_ref()) {
            return Ok(Some("branch or pull request"));
        }
        let current = self.task.goal_spec();
        let wanted =
            self.task.goal_after(&asked.goal(current, workspace, &config.terms, secrets)?).map_err(Error::Usage)?;
        Ok((wanted.as_ref() != current).then_some("goal: its checks, protected files, measure or review differ"))
    }
}

impl Driver {
    pub(crate) fn create(home: &Home, id: &str, unsaved: UnsavedTask, lock: Lock) -> Result<Self> {
        let (locked, loaded, surroundings) = unsaved.save(home, id, lock)?;
        let mut driver = Self::new(locked, loaded)?;
        driver.created_task = true;
        driver.pending_surroundings = surroundings;
        Ok(driver)
    }

    fn new(locked: LockedTask, loaded: Loaded) -> Result<Self> {
        let LockedTask { lock, home, id, mut task, store, setup_rows, team, setup: _ } = locked;
        let Loaded { setup, resources, models } = loaded;
        match &models {
            Ok(models) if models.settings == *task.settings() => {}
            Ok(models) => task.apply(Input::Configure(models.settings.clone()), now())?,
            Err(_) if task.receipt().is_some() => {}
            Err(error) => return Err(error.clone()),
        }
        let listener = Listener::open(&resources.folder, &lock).in_task(&id)?;
        trouble::clear(&resources.folder);
        let (mailbox, requests) = Mailbox::new();
        let mut driver = Self {
            home,
            id,
            task,
            store,
            setup,
            setup_rows,
            team,
            resources,
            models,
            client: Client::new(),
            courses: HashMap::new(),
            work: JoinSet::new(),
            revocable: HashMap::new(),
            spent_files: Vec::new(),
            side_work: JoinSet::new(),
            open_requests: HashMap::new(),
            open_snapshots: HashMap::new(),
            open_setups: HashMap::new(),
            background: Background::new(),
            clock: ClockWatch::new(),
            neighbours: Neighbours::default(),
            pending_surroundings: None,
            gate: None,
            has_arrived: false,
            updates: broadcast::Sender::new(WAITING_UPDATES),
            mailbox,
            requests,
            listener,
            purse: None,
            created_task: false,
            has_begun: false,
            lock,
        };
        driver.mark_folder();
        Ok(driver)
    }

    /// Tells the kernel to go on.
    pub(super) async fn begin(&mut self) {
        let workspace = self.resources.policy(&None);
        let mut surroundings = self.task.surroundings().clone();
        // A task on a branch learns them when its checkout is open.
        if self.setup.branch.is_none() && Path::new(&surroundings.workspace) != workspace.folder() {
            surroundings = self
                .pending_surroundings
                .take()
                .unwrap_or_else(|| PendingSurroundings::begin(workspace))
                .finish()
                .await;
            surroundings.facts += &self.resources.withheld_line();
        }
        self.resources.leave_out_own_output();
        let tidied = self.resources.name_old_trees(&self.task);
        if let Err(error) = tidied.and_then(|()| self.resources.remove_spent_checkouts(&self.task)) {
            tracing::warn!(task = self.id, %error, "cannot tidy the task's snapshots and checkouts");
        }
        self.has_begun = true;
        tracing::info!(task = self.id, seq = self.task.last_seq(), "driver starts");
        self.heed_neighbours();
        self.apply(Input::Drive { boot: self.boot(), surroundings });
    }

    /// What a person who leaves this task alone should know first.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self.models.iter().flat_map(Models::warnings).collect();
        warnings.extend(self.team.notices.iter().chain(&self.team.left_out_tools).cloned());
        let is_dirty = || Origin::new(&self.setup.workspace).has_uncommitted_changes().unwrap_or(false);
        if self.created_task && self.setup.branch.is_some() && is_dirty() {
            warnings.push("Your uncommitted changes are left out: a task on a branch starts from a commit.".into());
        }
        warnings.extend(self.neighbours.warning());
        warnings.extend(forge::follow_up_warning(&self.task, &self.resources.config));
        if !self.resources.withheld.is_empty() {
            let names = self.resources.withheld.join(", ");
            warnings.push(format!("Withheld from the agents' commands: {names}. `sandbox.env` passes one on."));
        }
        if self.resources.config.sandbox.enabled && self.home.path().starts_with(&self.setup.workspace) {
            warnings.push(
                "Baton's home is inside the workspace, so commands cannot create files in the folders above it.".into(),
            );
        }
        warnings
    }
}
