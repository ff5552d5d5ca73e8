//! The checkouts of a task on a branch: the one that it works in, and those in which its commits are checked.

use std::path::Path;

use baton_kernel::{Author, Exit, Input, Surroundings, Ticket};
use baton_workspace::{OWN_CHECKOUT, Opened, Snapshots};

use super::checkouts::{SETUP_TIMEOUT, setup_failed, setup_name};
use super::{Revocable, blocking, commands};
use crate::Driver;
use crate::config::project::{inferred_setup, is_dependency_file};
use crate::driver::resources::Resources;
use crate::driver::surroundings;

/// Where the inferred setups install.
const INSTALLED: [&str; 3] = ["node_modules", ".venv", "vendor"];

impl Driver {
    pub(super) fn open_own_checkout(&mut self, attempt: Ticket) {
        let commit = self.setup.branch.as_ref().map(|branch| branch.from.clone()).unwrap_or_default();
        let resources = self.resources.clone();
        self.spawn_revocable(Revocable::Wait(attempt), async move {
            Input::OwnCheckoutOpened { attempt, result: resources.open_own_checkout(commit).await }
        });
    }

    pub(super) fn check_out(&mut self, attempt: Ticket, name: String, tree: String) {
        self.background.give_way();
        self.resources.forget_checkout(&name);
        let mut resources = self.resources.clone();
        self.spawn_revocable(Revocable::Wait(attempt), async move {
            Input::CheckedOut { attempt, result: resources.check_out_snapshot(&name, tree).await }
        });
    }
}

impl Resources {
    pub(crate) async fn open_own_checkout(mut self, commit: String) -> Result<Surroundings, String> {
        let (origin, dependencies) = (self.origin.clone(), self.dependencies());
        let opened = self.open_and_set_up(OWN_CHECKOUT, move |it| it.open_own_checkout(&origin, &commit, dependencies));
        let Opened { folder, top, carried, .. } = opened.await?;
        let origin = self.origin.clone();
        let commit = self.with_snapshots(move |snapshots| snapshots.finish_own_checkout(&origin)).await?;
        let outside = if folder == top { "" } else { " Changes outside your folder are left out." };
        let git = format!(
            "Git: the task's own checkout of {commit:.12}. Baton commits the verified files to the person's branch, so \
             commit nothing. The checks run in a fresh checkout of that commit, with the person's ignored files and \
             none of the team's.{outside}{carried}"
        );
        let mut surroundings = surroundings::of_own_checkout(self.policy(&None).folder(), &self.origin, git);
        surroundings.facts += &self.withheld_line();
        Ok(surroundings)
    }

    /// Makes the checkout `name` hold the commit that a snapshot would be delivered as, ready for commands.
    pub(crate) async fn check_out_snapshot(&mut self, name: &str, tree: String) -> Result<(), String> {
        let (own_name, origin, dependencies) = (name.to_string(), self.origin.clone(), self.dependencies());
        let open = move |it: &Snapshots| it.check_out_snapshot(&own_name, &origin, &tree, dependencies);
        self.open_and_set_up(name, open).await.map(drop)
    }

    /// The setup runs in a checkout that has no dependencies, and again whenever a manifest or a lockfile has changed.
    pub(crate) async fn open_and_set_up(
        &mut self,
        name: &str,
        open: impl FnOnce(&Snapshots) -> baton_workspace::Result<Opened> + Send + 'static,
    ) -> Result<Opened, String> {
        let run_name = |run| setup_name(name, run);
        let runs = (1..u32::MAX).take_while(|run| self.commands.is_known(&run_name(*run))).last().unwrap_or(0);
        let (own_name, origin) = (name.to_string(), self.origin.clone());
        // One that a crash left running would write under the next. What one left for the team to use stays.
        if runs > 0 && (name != OWN_CHECKOUT || self.snapshots.is_setting_up(name)) {
            self.commands.end(&run_name(runs)).await;
        }
        let (opened, changes) =
            self.with_snapshots(move |it| Ok((open(it)?, it.changes_since_setup(&own_name, &origin)?))).await?;
        self.forget_checkout(name);
        let is_stale = changes.is_none_or(|paths| paths.iter().any(|path| is_dependency_file(path)));
        // Nobody has chosen an inferred one, so it gets no secrets.
        let setup = match self.config.setup.clone() {
            Some(command) => is_stale.then_some((command, Author::Person)),
            None if is_stale || self.lacks_the_teams_install(&opened) => setup_for(&opened).zip(Some(Author::Agent)),
            None => None,
        };
        if let Some((command, author)) = setup {
            self.snapshots.note_setting_up(name).map_err(|error| error.to_string())?;
            let spec = self.spec(command.clone(), author, &Some(name.into()), Some(SETUP_TIMEOUT));
            let ended = self.commands.run(&run_name(runs + 1), spec).await;
            let exit = commands::exit(ended.exit);
            if exit != Exit::Code(0) {
                return Err(setup_failed(&command, &exit, &ended.output));
            }
        }
        let (own_name, origin) = (name.to_string(), self.origin.clone());
        self.with_snapshots(move |snapshots| snapshots.note_set_up(&own_name, &origin)).await?;
        Ok(opened)
    }

    /// A fresh clone has no dependencies to copy, and no manifest need have changed for the team to install them.
    fn lacks_the_teams_install(&self, checkout: &Opened) -> bool {
        let teams_top = self.snapshots.checkout_path(OWN_CHECKOUT);
        let prefix = checkout.folder.strip_prefix(&checkout.top).unwrap_or(Path::new(""));
        let mut places = prefix.ancestors().flat_map(|folder| INSTALLED.map(|name| folder.join(name)));
        places.any(|place| teams_top.join(&place).is_dir() && !checkout.top.join(&place).exists())
    }

    /// Where the reviewer's diff begins. A commit also holds what was changed before its goal was set.
    pub(super) fn start_of_review(&self, start_of_goal: &str) -> baton_workspace::Result<String> {
        Ok(self.snapshots.committed_tree()?.unwrap_or_else(|| start_of_goal.into()))
    }

    pub(crate) async fn with_snapshots<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Snapshots) -> baton_workspace::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let snapshots = self.snapshots.clone();
        blocking(move || work(&snapshots)).await.map_err(|error| error.to_string())
    }

    /// A finished task keeps no checkout. Only the holder of its lock may call this. Blocks.
    pub(crate) fn put_away(&self) {
        if let Err(error) = self.snapshots.put_away(&self.origin) {
            tracing::warn!(%error, "cannot put the task's checkout away");
        }
    }
}

/// The packages of a monorepo share the lockfile at its top.
fn setup_for(checkout: &Opened) -> Option<String> {
    let at_top = || Some(format!("cd \"$BATON_CHECKOUT\" && {}", inferred_setup(&checkout.top)?));
    inferred_setup(&checkout.folder).or_else(at_top)
}
