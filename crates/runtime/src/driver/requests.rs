//! Taking in what a person asks.

use baton_kernel::{Input, Request as Command, Resume};
use baton_store::setup_row;

use super::Driver;
use super::start::staff;
use crate::config::setup::{SETUP_KEY, real_folder};
use crate::{Request, Result, TaskOptions, now};

impl Driver {
    /// Returns once the request is on disk.
    pub fn request(&mut self, request: Request) -> Result<()> {
        self.try_request(request)?
    }

    /// The inner error refuses the request. The outer one ends the driver, whose store has failed.
    pub(super) fn try_request(&mut self, request: Request) -> Result<Result<()>> {
        let outcome = match request {
            Request::Command(command) => self.obey(command),
            Request::Resume(changes) => self.resume(changes),
        };
        self.commit().map(|()| outcome)
    }

    fn obey(&mut self, mut command: Command) -> Result<()> {
        if let Command::Send { text, .. } | Command::Answer { text, .. } = &mut command {
            self.resources.secrets.mask(text);
        }
        Ok(self.task.apply(Input::Request(command), now())?)
    }

    fn resume(&mut self, changes: TaskOptions) -> Result<()> {
        let mut setup = self.setup.clone();
        setup.workspace = real_folder(changes.workspace.as_ref().unwrap_or(&setup.workspace))?;
        setup.overrides.extend(changes.overrides.clone());
        let resources = self.home.resources(&self.id, &setup)?;
        let (models, settings) = staff(&self.team, &resources.config)?;
        let goal = changes.goal(self.task.goal_spec(), &setup.workspace, &resources.secrets)?;
        self.obey(Command::Resume(Resume { settings: Some(settings), goal, words: None }))?;
        self.setup_rows.push(setup_row(SETUP_KEY, &setup));
        self.setup = setup;
        self.resources = resources;
        self.models = models;
        self.minds.clear();
        Ok(())
    }
}
