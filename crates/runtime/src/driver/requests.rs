//! Taking in what a person asks.

use baton_kernel::{Command, DialogId, Input};
use baton_store::setup_change;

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
        Ok(self.task.apply(Input::Command(command), now())?)
    }

    fn resume(&mut self, changes: TaskOptions) -> Result<()> {
        let mut setup = self.setup.clone();
        setup.workspace = real_folder(changes.workspace.as_ref().unwrap_or(&setup.workspace))?;
        setup.overrides.extend(changes.overrides.clone());
        let resources = self.home.resources(&self.id, &setup)?;
        let staff = staff(&self.team, &resources.config)?;
        let goal = changes.goal(self.task.goal_spec(), &setup.workspace, &resources.secrets)?;
        let message = changes.objective.filter(|_| goal.is_none());
        self.obey(Command::SetGoal(goal))?;
        if let Some(text) = message {
            self.obey(Command::Send { to: DialogId::main(), text })?;
        }
        self.setup_changes.push(setup_change(SETUP_KEY, &setup));
        (self.setup, self.resources) = (setup, resources);
        self.restaff(staff)?;
        self.obey(Command::Resume)
    }
}
