//! Baton's home: where tasks are, and how to look at them without driving them.

pub mod doctor;
pub mod socket;
pub mod supervisor;
mod tasks;

use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use baton_kernel::{DialogId, Page, Record, Status, Task};
use baton_store::Store;
use baton_transcript::Secrets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::setup::{SETUP_KEY, Setup, stored};
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::{Config, Error, Result};

const NAME_CHARS: usize = 48;
/// Hides a task whose own store cannot say that it is archived.
pub(crate) const ARCHIVED_MARK: &str = "archived";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskStatus {
    pub id: String,
    #[serde(flatten)]
    pub status: Status,
    pub workspace: PathBuf,
    pub model: String,
    /// A process is driving the task now.
    pub driven: bool,
    /// The `seq` of the latest event.
    pub seq: u64,
    /// Why the task cannot be read.
    pub diagnostic: Option<String>,
}

pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= NAME_CHARS
        && name.chars().all(|char| char.is_ascii_alphanumeric() || "-_.".contains(char))
}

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
            return Err(Error::Usage(format!("the id {id:?} is not a plain name; {rule}")));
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

    /// The task that a whole id or the start of one means. With none: the only task, or the only one in this folder.
    pub fn resolve(&self, given: Option<&str>) -> Result<String> {
        if let Some(id) = given.filter(|id| self.has(id)) {
            return Ok(id.to_string());
        }
        let mut ids = self.task_ids();
        if let Some(start) = given {
            self.folder(start)?;
            ids.retain(|id| id.starts_with(start));
        } else if ids.len() > 1 {
            let here = std::env::current_dir().unwrap_or_default();
            let mut tasks: Vec<TaskStatus> = self.statuses().into_iter().filter(|task| !task.status.archived).collect();
            let is_here = |task: &TaskStatus| here.starts_with(&task.workspace) && task.diagnostic.is_none();
            if tasks.iter().any(is_here) {
                tasks.retain(is_here);
            }
            ids = tasks.into_iter().map(|task| task.id).collect();
        }
        match (ids.as_slice(), given) {
            ([only], _) => Ok(only.clone()),
            ([], Some(given)) => Err(Error::NoSuchTask(given.to_string())),
            ([], None) => Err(Error::usage("there is no task yet; `baton run` starts one")),
            (several, _) => Err(Error::Usage(format!("name the task: {}", several[..several.len().min(8)].join(", ")))),
        }
    }

    pub(crate) fn read(&self, id: &str) -> Result<Store> {
        Store::open_to_read(&self.existing(id)?).in_task(id)
    }

    pub(crate) fn load(&self, id: &str) -> Result<(Task, Setup)> {
        self.load_with(id, Store::load)
    }

    fn load_with(&self, id: &str, load: fn(&Store) -> Result<Task, baton_store::Error>) -> Result<(Task, Setup)> {
        let store = self.read(id)?;
        Ok((load(&store).in_task(id)?, stored(&store, id, SETUP_KEY)?))
    }

    pub(crate) fn resources(&self, id: &str, setup: &Setup) -> Result<Resources> {
        Ok(Resources::new(Config::load(&self.0, &setup.overrides)?, &self.0, &self.folder(id)?, &setup.workspace))
    }

    /// A server counts even while it has let go of a task that only waits.
    pub(crate) fn is_driven(&self, id: &str) -> bool {
        self.folder(id).is_ok_and(|folder| socket::is_driven(&folder)) || self.is_served()
    }

    /// A malformed task has a status too, with its diagnostic.
    pub fn status(&self, id: &str) -> Result<TaskStatus> {
        self.status_from(id, self.load(id))
    }

    /// As [`Self::status`], and it reads the transcripts too, to find all the damage that a driver would.
    pub fn examine(&self, id: &str) -> Result<TaskStatus> {
        self.status_from(id, self.load_with(id, Store::load_checked))
    }

    fn status_from(&self, id: &str, loaded: Result<(Task, Setup)>) -> Result<TaskStatus> {
        match loaded {
            Ok((task, setup)) => Ok(TaskStatus::of(id, &task, &setup, self.is_driven(id))),
            Err(Error::Malformed { diagnostic, .. }) => Ok(self.unreadable(id, diagnostic)),
            Err(error) => Err(error),
        }
    }

    /// Every task, the latest first. One that cannot be read does not hide the others.
    pub fn statuses(&self) -> Vec<TaskStatus> {
        self.list(|id| self.status(id))
    }

    pub(crate) fn list(&self, status: impl Fn(&str) -> Result<TaskStatus>) -> Vec<TaskStatus> {
        let status = |id: String| status(&id).unwrap_or_else(|error| self.unreadable(&id, error.to_string()));
        let mut tasks: Vec<TaskStatus> = self.task_ids().into_iter().map(status).collect();
        tasks.sort_by_key(|task| std::cmp::Reverse(task.status.updated));
        tasks
    }

    fn unreadable(&self, id: &str, diagnostic: String) -> TaskStatus {
        let archived = self.tasks_folder().join(id).join(ARCHIVED_MARK).exists();
        let status = Status { archived, ..Status::default() };
        TaskStatus { id: id.to_string(), status, diagnostic: Some(diagnostic), ..TaskStatus::default() }
    }

    /// All that happened to a dialog in one course.
    pub fn course(&self, id: &str, dialog: &DialogId, course: u32) -> Result<Vec<Record>> {
        self.read(id)?.course(dialog, course).in_task(id)
    }

    /// A page of a job's output, running or ended.
    pub fn output(&self, id: &str, job: baton_kernel::JobId, offset: u64) -> Result<Page> {
        self.stored_resources(id)?.page(job, offset).map_err(Error::Failed)
    }

    /// The values that nothing stored for this task may hold.
    pub fn secrets(&self, id: &str) -> Result<Secrets> {
        Ok(self.stored_resources(id)?.secrets)
    }

    fn stored_resources(&self, id: &str) -> Result<Resources> {
        self.resources(id, &stored(&self.read(id)?, id, SETUP_KEY)?)
    }
}

impl TaskStatus {
    pub(crate) fn of(id: &str, task: &Task, setup: &Setup, driven: bool) -> Self {
        Self {
            id: id.to_string(),
            status: task.status(),
            workspace: setup.workspace.clone(),
            model: setup.overrides.model().to_string(),
            driven,
            seq: task.last_seq(),
            diagnostic: None,
        }
    }
}
