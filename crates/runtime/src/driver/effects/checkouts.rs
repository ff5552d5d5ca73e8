//! Opening and closing checkouts: a callee's own, and a verification's throwaway ones.

use baton_kernel::{Author, CheckoutEnd, DialogId, Exit, Fate, Folder, Input, Span};
use baton_sandbox::Policy;
use baton_transcript::digest;
use baton_workspace::{Closed, Closing, Dependencies, Keep, NewCheckpoint, OnConflict, Opened, Snapshots};

use super::{blocking, commands};
use crate::Driver;
use crate::driver::resources::Resources;

const SETUP_TIMEOUT: Span = Span::minutes(30);

impl Driver {
    pub(super) fn open_checkout(&mut self, dialog: DialogId, name: String, from: &Folder) {
        let from = self.resources.policy(from);
        let opening =
            self.open(name, move |snapshots, name, dependencies| snapshots.open_checkout(name, &from, dependencies));
        self.work.spawn(async move {
            let describe = |opened| format!("You work in your own checkout, and your reply merges it back.\n{opened}");
            Input::CheckoutOpened { dialog, result: opening.await.map(describe) }
        });
    }

    pub(super) fn open_scratch(&mut self, name: String, tree: String, start: Option<String>) {
        let workspace = self.resources.policy(&None);
        let opening = self.open(name.clone(), move |snapshots, name, dependencies| {
            snapshots.open_scratch(name, &workspace, &tree, start.as_deref(), dependencies)
        });
        self.work.spawn(async move { Input::ScratchOpened { name, result: opening.await.map(drop) } });
    }

    /// The person's setup command, if they gave one, stands in for the copying of dependencies.
    fn open<F>(&mut self, name: String, make: F) -> impl Future<Output = Result<Opened, String>> + use<F>
    where
        F: FnOnce(&Snapshots, &str, Dependencies) -> baton_workspace::Result<Opened> + Send + 'static,
    {
        self.background.give_way();
        let mut resources = self.resources.clone();
        let setup = resources.config.setup.clone();
        let dependencies = if setup.is_some() { Dependencies::LeaveToSetup } else { Dependencies::Copy };
        async move {
            let (snapshots, own_name) = (resources.snapshots.clone(), name.clone());
            let opened = blocking(move || make(&snapshots, &own_name, dependencies)).await;
            let opened = opened.map_err(|error| error.to_string())?;
            if let Some(command) = setup {
                resources.run_setup(command, name).await?;
            }
            Ok(opened)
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

fn checkpoint_merge(snapshots: &Snapshots, workspace: &Policy, callee: &DialogId) {
    let reason = format!("the work of {callee} was merged");
    if let Err(error) =
        snapshots.checkpoint(workspace, &NewCheckpoint { label: "merge", reason: &reason, keep: Keep::WhileRecent })
    {
        tracing::warn!(%error, "no checkpoint was taken after a merge");
    }
}

impl Resources {
    async fn run_setup(&mut self, command: String, checkout: String) -> Result<(), String> {
        let name = format!("setup-{checkout}");
        let spec = self.spec(command.clone(), Author::Person, &Some(checkout.clone()), Some(SETUP_TIMEOUT));
        let ended = self.commands.run(&name, spec).await;
        match commands::exit(ended.exit) {
            Exit::Code(0) => {
                let snapshots = self.snapshots.clone();
                blocking(move || snapshots.finish_setup(&checkout)).await.map_err(|error| error.to_string())
            }
            exit => Err(format!("the setup `{command}` failed ({exit}):\n{}", digest(&ended.output, 4000))),
        }
    }
}
