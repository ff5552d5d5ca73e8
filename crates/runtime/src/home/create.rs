//! Starting and copying tasks.

use std::fs;
use std::path::{Path, PathBuf};

use baton_kernel::{self as kernel, BranchSettings, Input, Settings};
use baton_workspace::{Origin, remove_tree};

use super::socket::{self, Access, Lock};
use crate::config::setup::{SETUP_KEY, Setup, stored};
use crate::driver::UnsavedTask;
use crate::error::{InTask, as_usage};
use crate::{Driver, Error, Home, NewTask, Result, TaskOptions, now};

impl Home {
    /// Creates a task and takes it up. If it exists already with the same objective, takes that up.
    pub async fn start(&self, NewTask { id, options }: NewTask) -> Result<Driver> {
        let id = id.unwrap_or_else(|| self.fresh_id(options.objective.as_deref().unwrap_or("chat")));
        if let Some(driver) = self.create(&id, &options).await? {
            return Ok(driver);
        }
        self.lock(&id).await?.carry_on(&options)
    }

    /// None if the id is in use, even if another process took it only a moment ago.
    pub(super) async fn create(&self, id: &str, options: &TaskOptions) -> Result<Option<Driver>> {
        if self.has(id) {
            return Ok(None);
        }
        let unsaved = UnsavedTask::new(self, id, options).await?;
        self.claim(id).await?.map(|lock| Driver::create(self, id, unsaved, lock)).transpose()
    }

    /// Copies a task, running or not, as a new paused task in the same workspace. Gives the new id.
    pub async fn fork(&self, id: &str, new_id: Option<String>) -> Result<String> {
        let original = self.read(id)?;
        let from = self.existing(id)?;
        let mut setup: Setup = stored(&original, id, SETUP_KEY)?;
        let new_id = new_id.unwrap_or_else(|| self.fresh_id(id));
        // The original keeps its branch and its pull request.
        if let Some(branch) = &mut setup.branch {
            let name = format!("baton/{new_id}");
            Origin::new(&setup.workspace).require_free(&name).map_err(as_usage)?;
            branch.settings = BranchSettings { name: Some(name), pull_request: false };
        }
        let _lock = self.claim(&new_id).await?.ok_or_else(|| self.id_in_use(&new_id))?;
        let folder = self.folder(&new_id)?;
        let copied = original.copy_to(&folder, |copy| {
            let mut task = copy.load()?;
            task.apply(Input::Request(kernel::Request::Fork), now()).expect("a fork is never refused");
            let branch = setup.branch.as_ref().map(|branch| branch.settings.clone());
            task.apply(Input::Configure(Settings { branch, ..task.settings().clone() }), now())
                .expect("only a name differs");
            let mut transition = task.take_transition();
            transition.rows.push(baton_store::setup_row(SETUP_KEY, &setup));
            copy.commit(&transition)?;
            copy_files(&from, &folder, &setup.workspace)?;
            // Launchers and editable installs in the copied checkouts would still run the original's code.
            if let Some(resources) = setup.branch.as_ref().and_then(|_| self.resources(&new_id, &setup).ok()) {
                resources.put_away();
            }
            Ok(())
        });
        if copied.is_err()
            && let Err(error) = remove_tree(&folder)
        {
            tracing::warn!(task = new_id, %error, "cannot remove what a failed fork left");
        }
        copied.and_then(baton_store::Store::close).in_task(id).map(|()| new_id)
    }

    /// Makes and locks the folder of a task that does not exist yet. None if it does.
    async fn claim(&self, id: &str) -> Result<Option<Lock>> {
        let folder = self.folder(id)?;
        if self.has_group(id) {
            return Err(self.id_in_use(id));
        }
        self.create_folders().and_then(|()| fs::create_dir_all(&folder)).in_task(id)?;
        match socket::lock_or_connect(id, &folder).await? {
            Access::Locked(lock) if !self.has(id) => {
                self.wake_server(id);
                Ok(Some(lock))
            }
            Access::Locked(_) | Access::Connected(_) => Ok(None),
        }
    }

    /// Tasks and groups share their ids.
    pub(crate) fn id_in_use(&self, id: &str) -> Error {
        let owner = if self.has_group(id) { "group" } else { "task" };
        Error::bad_option("id", format!("there is a {owner} {id} already"), "; choose another --id")
    }

    /// The first words of the objective, and a few random letters.
    pub(crate) fn fresh_id(&self, objective: &str) -> String {
        let words = objective.split(|char: char| !char.is_ascii_alphanumeric());
        let words = words.filter(|word| (1..=12).contains(&word.len()) && !["the", "a", "an"].contains(word));
        let stem: String = words.take(3).map(|word| word.to_ascii_lowercase() + "-").collect();
        let stem = if stem.is_empty() { "task-" } else { &stem };
        let mut ids = std::iter::repeat_with(|| format!("{stem}{:04x}", fastrand::u16(..)));
        ids.find(|id| !self.has(id) && !self.has_group(id)).unwrap_or_default()
    }
}

/// Copies the folders inside a task's: job output, snapshots and checkouts.
fn copy_files(from: &Path, to: &Path, workspace: &Path) -> std::io::Result<()> {
    let mut parts: Vec<PathBuf> = fs::read_dir(from)?.flatten().map(|entry| entry.path()).collect();
    parts.retain(|part| part.is_dir() || part.extension().is_some_and(|extension| extension == "diff"));
    if parts.is_empty() {
        return Ok(());
    }
    // The user's PATH may lead into the workspace, where agents write.
    let mut copy = std::process::Command::new("cp");
    let copied = copy.env("PATH", baton_sandbox::path_outside(workspace)).arg("-RPp").args(parts).arg(to).output()?;
    let failure = || std::io::Error::other(baton_transcript::headline(&String::from_utf8_lossy(&copied.stderr)));
    copied.status.success().then_some(()).ok_or_else(failure)
}
