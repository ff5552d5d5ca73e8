//! Opening and closing checkouts: a callee's own, and a verification's throwaway ones.

use baton_kernel::{Author, CheckoutEnd, DialogId, Exit, Fate, Folder, Input, Span};
use baton_sandbox::Policy;
use baton_transcript::digest;
use baton_workspace::{Closed, Closing, Dependencies, Keep, NewCheckpoint, OnConflict, Opened, Snapshots};

use super::{blocking, commands};
use crate::Driver;
use crate::driver::resources::Resources;

pub const SETUP_TIMEOUT: Span = Span::minutes(30);

impl Driver {
    pub(super) fn open_checkout(&mut self, dialog: DialogId, name: String, from: &Folder) {
        let from = self.resources.policy(from);
        let opening = self.open(name.clone(), move |snapshots, name, dependencies| {
            snapshots.open_checkout(name, &from, dependencies)
        });
        let setup = self.resources.config.setup.as_ref();
        let setup = setup.map(|command| format!("\nIts dependencies come from `{command}`, which has been run there."));
        self.work.spawn(async move {
            let Some(opened) = opening.await.transpose() else { return Input::SetupCut { name } };
            let setup = setup.unwrap_or_default();
            let describe =
                |opened| format!("You work in your own checkout, and your reply merges it back.\n{opened}{setup}");
            Input::CheckoutOpened { dialog, result: opened.map(describe) }
        });
    }

    pub(super) fn open_scratch(&mut self, name: String, tree: String, start: Option<String>) {
        let (workspace, resources) = (self.resources.policy(&None), self.resources.clone());
        let opening = self.open(name.clone(), move |snapshots, name, dependencies| {
            let start = start.map(|start| resources.start_of_review(&start)).transpose()?;
            snapshots.open_scratch(name, &workspace, &tree, start.as_deref(), dependencies)
        });
        self.work.spawn(async move {
            match opening.await.transpose() {
                Some(opened) => Input::ScratchOpened { name, result: opened.map(|opened| describe_scratch(&opened)) },
                None => Input::SetupCut { name },
            }
        });
    }

    /// The person's setup command, if they gave one, stands in for the copying of dependencies. None if it is cut.
    fn open<F>(&mut self, name: String, make: F) -> impl Future<Output = Result<Option<Opened>, String>> + use<F>
    where
        F: FnOnce(&Snapshots, &str, Dependencies) -> baton_workspace::Result<Opened> + Send + 'static,
    {
        self.background.give_way();
        let mut resources = self.resources.clone();
        let setup = resources.setup_of(&name);
        if let Some(setup) = &setup {
            self.open_setups.insert(name.clone(), setup.name.clone());
        }
        let dependencies = resources.dependencies();
        async move {
            // An earlier run may have been ended while no driver was there to clear up after it.
            if setup.as_ref().is_some_and(|setup| !resources.commands.is_known(&setup.name)) {
                resources.discard_unused(&name).await?;
            }
            let own_name = name.clone();
            let opened = resources.with_snapshots(move |snapshots| make(snapshots, &own_name, dependencies)).await?;
            match setup {
                Some(setup) => resources.run_setup(setup, name, opened).await,
                None => Ok(Some(opened)),
            }
        }
    }

    pub(in crate::driver) fn end_unwanted_setups(&mut self) {
        // One whose checkout has opened is over, and what it left running is the callee's to use.
        self.open_setups.retain(|checkout, _| !self.task.has_opened(checkout));
        for (_, name) in self.open_setups.extract_if(|checkout, _| !self.task.wants_checkout(checkout)) {
            let commands = self.resources.commands.clone();
            self.side_work.spawn(async move {
                commands.end(&name).await;
                None
            });
        }
    }

    pub(super) fn close_checkout(&mut self, dialog: DialogId, name: String, into: &Folder, fate: Fate) {
        self.background.give_way();
        self.resources.forget_checkout(&name);
        let snapshots = self.resources.snapshots.clone();
        let is_into_workspace = into.is_none();
        let into = self.resources.policy(into);
        let closing = match fate {
            Fate::Merge => Closing::Merge { attempt: 1, on_conflict: OnConflict::HandBack },
            Fate::MergeAgain => Closing::Merge { attempt: 2, on_conflict: OnConflict::Keep },
            Fate::SetAside => Closing::Keep,
        };
        self.work.spawn_blocking(move || {
            let closed = match snapshots.close_checkout(&name, &into, closing) {
                Ok(closed) => closed,
                Err(error) => {
                    let kept = snapshots.checkout_path(&name);
                    let note = format!(
                        "Its changes may not have been applied ({error}). A person finds them in {}.",
                        kept.display()
                    );
                    return Input::CheckoutClosed { dialog, end: CheckoutEnd::Kept, note };
                }
            };
            let end = match closed {
                Closed::Merged { .. } => CheckoutEnd::Merged,
                Closed::HandedBack { .. } => CheckoutEnd::HandedBack,
                Closed::Kept { .. } => CheckoutEnd::Kept,
            };
            if end == CheckoutEnd::Merged && is_into_workspace {
                checkpoint_merge(&snapshots, &into, &dialog);
            }
            Input::CheckoutClosed { dialog, end, note: closed.to_string() }
        });
    }

    pub(super) fn discard_scratch(&mut self, name: String) {
        self.resources.forget_checkout(&name);
        let snapshots = self.resources.snapshots.clone();
        self.side_work.spawn(blocking(move || {
            if let Err(error) = snapshots.discard(&name) {
                tracing::warn!(%error, name, "cannot remove a throwaway checkout");
            }
            None
        }));
    }
}

fn describe_scratch(opened: &Opened) -> String {
    format!("Folder: {}, a throwaway copy.{}", opened.folder.display(), opened.carried)
}

fn checkpoint_merge(snapshots: &Snapshots, workspace: &Policy, callee: &DialogId) {
    let reason = format!("the work of {callee} was merged");
    if let Err(error) =
        snapshots.checkpoint(workspace, &NewCheckpoint { label: "merge", reason: &reason, keep: Keep::WhileRecent })
    {
        tracing::warn!(%error, "no checkpoint was taken after a merge");
    }
}

/// Under this name a run of the setup is found again after a crash.
pub fn setup_name(checkout: &str, run: u32) -> String {
    format!("setup-{checkout}-{run}")
}

pub fn setup_failed(command: &str, exit: &Exit, output: &str) -> String {
    format!("the setup `{command}` failed ({exit}):\n{}", digest(output, 4000)).trim_end_matches([':', '\n']).into()
}

/// One run of the setup command.
struct Setup {
    command: String,
    name: String,
}

impl Resources {
    pub(crate) fn dependencies(&self) -> Dependencies {
        if self.config.setup.is_some() { Dependencies::LeaveToSetup } else { Dependencies::Copy }
    }

    /// A run that a crash left is picked up. One that was ended has used up its name.
    fn setup_of(&self, checkout: &str) -> Option<Setup> {
        let command = self.config.setup.clone()?;
        let mut names = (1_u32..).map(|run| setup_name(checkout, run));
        Some(Setup { command, name: names.find(|name| !self.commands.was_ended(name))? })
    }

    async fn run_setup(&mut self, setup: Setup, checkout: String, opened: Opened) -> Result<Option<Opened>, String> {
        let Setup { command, name } = setup;
        let spec = self.spec(command.clone(), Author::Person, &Some(checkout.clone()), Some(SETUP_TIMEOUT));
        let ended = self.commands.run(&name, spec).await;
        if self.commands.was_ended(&name) {
            // Its shell has exited, but others of its processes may still be writing.
            self.commands.end(&name).await;
            return self.discard_unused(&checkout).await.map(|()| None);
        }
        match commands::exit(ended.exit) {
            Exit::Code(0) => {
                let workspace = self.policy(&None);
                self.with_snapshots(move |snapshots| snapshots.finish_setup(&checkout, &workspace)).await?;
                Ok(Some(opened))
            }
            exit => Err(setup_failed(&command, &exit, &ended.output)),
        }
    }

    pub(crate) async fn discard_unused(&self, checkout: &str) -> Result<(), String> {
        let checkout = checkout.to_owned();
        self.with_snapshots(move |snapshots| snapshots.discard_unused(&checkout)).await
    }
}
