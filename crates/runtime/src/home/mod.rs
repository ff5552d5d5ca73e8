//! Baton's home: where tasks are, and what is stored of them.

mod branches;
pub mod checkpoints;
mod create;
pub mod doctor;
pub mod gc;
pub mod neighbours;
mod output;
mod recheck;
mod remove;
mod requests;
pub mod server_socket;
pub mod socket;
pub mod status;
mod status_cache;
pub mod supervisor;
pub mod trouble;

use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use baton_kernel::{DialogId, Page, Record, Task};
use baton_store::Store;
use baton_transcript::Secrets;

use crate::config::name::{NAME_CHARS, is_plain_name};
use crate::config::setup::{SETUP_KEY, Setup, stored};
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::{Config, Error, Result};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// `$BATON_HOME`, or `~/.baton`.
    pub fn from_environment() -> Result<Self> {
        let named = std::env::var_os("BATON_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.or_else(|| Some(std::env::home_dir()?.join(".baton")));
        Ok(Self::at(&path.ok_or_else(|| Error::usage("there is no home folder; set BATON_HOME"))?))
    }

    pub fn at(path: &Path) -> Self {
        Self(path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn tasks_folder(&self) -> PathBuf {
        self.0.join("tasks")
    }

    /// Tasks are private to their user, also in a home that was there already.
    pub(crate) fn create_folders(&self) -> std::io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.tasks_folder())?;
        std::fs::set_permissions(self.tasks_folder(), Permissions::from_mode(0o700))
    }

    /// Where the task is, or would be.
    pub fn folder(&self, id: &str) -> Result<PathBuf> {
        if !is_plain_name(id) {
            let rule =
                format!("use up to {NAME_CHARS} letters, digits, `-`, `_` and `.`, starting with a letter or digit");
            return Err(Error::bad_option("id", format!("the id {id:?} is not a plain name; {rule}"), ""));
        }
        Ok(self.tasks_folder().join(id))
    }

    /// A task that has lost its store is still a task, but one whose creation was cut short is not.
    pub fn has(&self, id: &str) -> bool {
        let has_traces = |folder: &Path| ["task.db-wal", "jobs"].iter().any(|name| folder.join(name).exists());
        self.folder(id).is_ok_and(|folder| baton_store::exists(&folder) || has_traces(&folder))
    }

    pub(crate) fn existing(&self, id: &str) -> Result<PathBuf> {
        let folder = self.folder(id)?;
        if baton_store::exists(&folder) {
            Ok(folder)
        } else if self.has(id) {
            Err(Error::Malformed { id: id.to_string(), diagnostic: "its store is missing".into() })
        } else {
            Err(Error::NoSuchTask(id.to_string()))
        }
    }

    pub(crate) fn task_ids(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.tasks_folder()).into_iter().flatten().flatten();
        let mut ids: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.retain(|id| self.has(id));
        ids.sort();
        ids
    }

    pub(crate) fn read(&self, id: &str) -> Result<Store> {
        Store::open_to_read(&self.existing(id)?).in_task(id)
    }

    pub(crate) fn load(&self, id: &str) -> Result<(Task, Setup)> {
        self.load_with(id, Store::load)
    }

    pub(super) fn load_with(
        &self,
        id: &str,
        load: fn(&Store) -> Result<Task, baton_store::Error>,
    ) -> Result<(Task, Setup)> {
        let store = self.read(id)?;
        Ok((load(&store).in_task(id)?, stored(&store, id, SETUP_KEY)?))
    }

    pub(crate) fn resources(&self, id: &str, setup: &Setup) -> Result<Resources> {
        let mut config = Config::load(&self.0, &setup.overrides)?;
        config.is_format_1 = setup.first_format == 1;
        Ok(Resources::new(config, &self.0, &self.folder(id)?, &setup.workspace).of(setup))
    }

    /// Enough to end commands and save files with, whatever state the configuration is in.
    pub(crate) fn bare_resources(&self, id: &str, workspace: &Path) -> Result<Resources> {
        Ok(Resources::new(Config::default(), self.path(), &self.folder(id)?, workspace))
    }

    /// All that happened to a dialog in one course.
    pub fn course(&self, id: &str, dialog: &DialogId, course: u32) -> Result<Vec<Record>> {
        self.read(id)?.course(dialog, course).in_task(id)
    }

    /// A page of a job's output, running or ended.
    pub fn output(&self, id: &str, job: baton_kernel::JobId, offset: u64) -> Result<Page> {
        self.stored_resources(id)?
            .page(job, &baton_commands::Query { offset, ..Default::default() })
            .map_err(Error::Failed)
    }

    /// The values that nothing stored for this task may hold.
    pub fn secrets(&self, id: &str) -> Result<Secrets> {
        Ok(self.stored_resources(id)?.secrets)
    }

    pub(crate) fn stored_resources(&self, id: &str) -> Result<Resources> {
        self.resources(id, &stored(&self.read(id)?, id, SETUP_KEY)?)
    }
}
