//! Driving a task that moves between machines: a say before each effect, and packing, unpacking and arriving.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use baton_kernel::{Author, Effect, Exit, Input, Spend, Task, TaskCopy, Transition};
use baton_store::{Store, setup_row};
use baton_transcript::Charge;
use baton_workspace::{OWN_CHECKOUT, OpenCheckouts, Packed, Snapshots};

use super::Driver;
use super::effects::checkouts::{SETUP_TIMEOUT, setup_failed};
use super::effects::{Revocable, commands};
use super::resources::Resources;
use crate::config::setup::{SETUP_KEY, Setup, real_folder, stored};
use crate::error::InTask;
use crate::{Error, Home, Result, now};

/// Sees the effects of each commit before any starts, and may block. An error ends the driver as a crash would. An
/// effect that it takes out is left to the next driver.
pub type Gate = Box<dyn FnMut(&Task, &mut Vec<Effect>) -> Result<()> + Send>;

pub struct Arrival {
    /// As [`Home::unpack`] gave them.
    pub checkouts: OpenCheckouts,
    /// The last machine may have gone on after this copy was made.
    pub is_behind: bool,
    /// By agent, all that is known to have been spent, on any machine.
    pub spent: BTreeMap<String, Spend>,
}

impl Home {
    /// Makes a task's folder fit to be copied while the result is held. Its driver must stand still meanwhile. Blocks.
    pub fn pack(&self, id: &str) -> Result<Packed> {
        // This folds the write-ahead log in, which holds a page once for each time that it changed.
        Store::open(&self.existing(id)?).and_then(Store::close).in_task(id)?;
        let resources = self.stored_resources(id)?;
        Ok(resources.snapshots.pack(&resources.origin)?)
    }

    /// Makes a copy of a packed task at home here, with `workspace` for its repository. Blocks.
    pub fn unpack(&self, id: &str, workspace: &Path) -> Result<OpenCheckouts> {
        let folder = self.existing(id)?;
        self.create_folders().in_task(id)?;
        let mut store = Store::open(&folder).in_task(id)?;
        let setup = Setup { workspace: real_folder(workspace)?, ..stored(&store, id, SETUP_KEY)? };
        let moved = Transition { rows: vec![setup_row(SETUP_KEY, &setup)], ..Transition::default() };
        store.commit(&moved).and_then(|()| store.close()).in_task(id)?;
        Ok(Snapshots::new(folder, self.path().into()).unpack()?)
    }

    /// The git objects of a task's snapshots. Blocks.
    pub fn objects(&self, id: &str) -> Result<HashSet<String>> {
        let resources = self.stored_resources(id)?;
        Ok(resources.snapshots.objects(&resources.origin)?)
    }
}

impl Driver {
    pub fn set_gate(&mut self, gate: Gate) {
        self.gate = Some(gate);
    }

    /// A model or an MCP server has been asked, and leaving would lose its answer.
    pub fn awaits_answers(&self) -> bool {
        !self.open_requests.is_empty() || self.revocable.keys().any(|it| matches!(it, Revocable::ExternalCall(_)))
    }

    /// Makes the checkouts again, counts what was spent elsewhere, and tells the kernel. It comes before `drive`.
    pub async fn arrive(&mut self, Arrival { checkouts, is_behind, spent }: Arrival) -> Result<()> {
        let status = self.task.status();
        for (agent, total) in spent {
            let Spend { usage, cost_micros, assumed_price_calls, .. } =
                total - status.usage_by_agent.get(&agent).copied().unwrap_or_default();
            let charge = Charge { usage, cost_micros, is_upper_bound: assumed_price_calls > 0 };
            if charge != Charge::default() {
                self.apply(Input::Charged { agent, charge });
            }
        }
        self.rebuild(checkouts)
            .await
            .map_err(|error| Error::Failed(format!("its files cannot be put back: {error}")))?;
        self.apply(Input::Moved(if is_behind { TaskCopy::Behind } else { TaskCopy::Whole }));
        self.has_arrived = true;
        Ok(())
    }

    async fn rebuild(&mut self, mut checkouts: OpenCheckouts) -> Result<(), String> {
        if checkouts.remove(OWN_CHECKOUT).is_some() {
            let commit = self.setup.branch.as_ref().map(|branch| branch.from.clone()).unwrap_or_default();
            self.resources.clone().open_own_checkout(commit).await?;
            self.resources.enter_own_checkout();
        }
        for (name, tree) in checkouts {
            self.resources.rebuild_checkout(name, tree).await?;
        }
        Ok(())
    }

    /// A command that another machine may have started must count as lost, even if that machine is this one.
    pub(super) fn boot(&self) -> String {
        if self.has_arrived { format!("arrival {}", fastrand::u64(..)) } else { baton_commands::boot_id() }
    }
}

impl Resources {
    async fn rebuild_checkout(&mut self, name: String, tree: String) -> Result<(), String> {
        let (own_name, from, dependencies) = (name.clone(), self.policy(&None), self.dependencies());
        self.with_snapshots(move |it| it.rebuild_checkout(&own_name, &from, &tree, dependencies)).await?;
        let Some(command) = self.config.setup.clone() else { return Ok(()) };
        let spec = self.spec(command.clone(), Author::Person, &Some(name.clone()), Some(SETUP_TIMEOUT));
        let ended = self.commands.run(&format!("setup-{name}-at-{}", now().0), spec).await;
        match commands::exit(ended.exit) {
            Exit::Code(0) => Ok(()),
            exit => Err(setup_failed(&command, &exit, &ended.output)),
        }
    }
}
