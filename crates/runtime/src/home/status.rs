//! Finding tasks and looking at them, without driving them.

use std::path::PathBuf;
use std::thread;

use baton_kernel::{Status, Task};
use baton_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status_cache::StoredStatus;
use super::{socket, trouble};
use crate::config::setup::Setup;
use crate::{Error, Home, Result};

/// Hides a task whose own store cannot say that it is archived.
pub(crate) const ARCHIVED_MARK: &str = "archived";
const LEAST_TASKS_PER_THREAD: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskStatus {
    pub id: String,
    #[serde(flatten)]
    pub status: Status,
    pub workspace: PathBuf,
    pub model: String,
    /// The backlog or the attempts that it is one of.
    #[serde(default)]
    pub group: Option<String>,
    /// A process is driving the task now.
    pub driven: bool,
    /// The `seq` of the latest event.
    pub seq: u64,
    /// Why the task cannot be read.
    pub diagnostic: Option<String>,
    /// Why the last process that tried could not drive it.
    pub trouble: Option<String>,
}

impl TaskStatus {
    pub(crate) fn of(id: &str, task: &Task, setup: &Setup, driven: bool) -> Self {
        Self { driven, ..Self::stored(id, StoredStatus::of(task, setup)) }
    }

    fn stored(id: &str, StoredStatus { status, workspace, model, seq, .. }: StoredStatus) -> Self {
        Self { id: id.to_string(), status, workspace, model, seq, ..Self::default() }
    }
}

pub(crate) fn the_one(ids: &[String], given: Option<&str>) -> Result<String> {
    match (ids, given) {
        ([only], _) => Ok(only.clone()),
        ([], Some(given)) => Err(Error::NoSuchTask(given.to_string())),
        ([], None) => Err(Error::usage("there is no task yet; `baton run` starts one")),
        (several, _) => Err(Error::Usage(format!("name the task: {}", several[..several.len().min(8)].join(", ")))),
    }
}

impl Home {
    /// The task that a whole id or the start of one means. With none: the only task, or the only one in this folder.
    pub fn resolve(&self, given: Option<&str>) -> Result<String> {
        the_one(&self.candidates(given)?, given)
    }

    pub(crate) fn candidates(&self, given: Option<&str>) -> Result<Vec<String>> {
        if let Some(id) = given.filter(|id| self.has(id)) {
            return Ok(vec![id.to_string()]);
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
        Ok(ids)
    }

    /// A server or a group counts even while it has let go of a task that only waits.
    pub(crate) fn is_driven(&self, id: &str) -> bool {
        self.folder(id).is_ok_and(|folder| socket::is_driven(&folder))
            || self.is_served()
            || self.driver_of_group_of(id).is_some()
    }

    /// A malformed task has a status too, with its diagnostic.
    pub fn status(&self, id: &str) -> Result<TaskStatus> {
        self.status_from(id, self.stored_status(id))
    }

    /// Where main's files are: the workspace or, on a branch, the task's own checkout once that has been made.
    pub fn working_folder(&self, id: &str) -> Result<PathBuf> {
        let (task, setup) = self.load(id)?;
        let own = Some(&task.surroundings().workspace).filter(|folder| setup.branch.is_some() && !folder.is_empty());
        Ok(own.map_or(setup.workspace, PathBuf::from))
    }

    /// As [`Self::status`], and it reads the transcripts too, to find all the damage that a driver would.
    pub fn examine(&self, id: &str) -> Result<TaskStatus> {
        let loaded = self.load_with(id, Store::load_checked);
        self.status_from(id, loaded.map(|(task, setup)| StoredStatus::of(&task, &setup)))
    }

    pub(crate) fn status_of(&self, id: &str, task: &Task, setup: &Setup) -> TaskStatus {
        self.completed(id, StoredStatus::of(task, setup))
    }

    /// Adds what no store knows.
    fn completed(&self, id: &str, stored: StoredStatus) -> TaskStatus {
        let trouble = if stored.is_over { None } else { trouble::read(&self.tasks_folder().join(id)) };
        let driven = trouble.is_none() && self.is_driven(id);
        TaskStatus { trouble, driven, group: self.group_of(id), ..TaskStatus::stored(id, stored) }
    }

    fn status_from(&self, id: &str, stored: Result<StoredStatus>) -> Result<TaskStatus> {
        match stored {
            Ok(stored) => Ok(self.completed(id, stored)),
            Err(Error::Malformed { diagnostic, .. }) => Ok(self.unreadable(id, diagnostic)),
            Err(error) => Err(error),
        }
    }

    /// Every task, the latest first. One that cannot be read does not hide the others.
    pub fn statuses(&self) -> Vec<TaskStatus> {
        let ids = self.task_ids();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let shares = ids.chunks(ids.len().div_ceil(cores).max(LEAST_TASKS_PER_THREAD));
        let read = |ids: &[String]| ids.iter().map(|id| self.status(id)).collect::<Vec<_>>();
        thread::scope(|scope| {
            let readers: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
            let statuses = readers.into_iter().flat_map(|reader| reader.join().expect("reading does not panic"));
            self.list(ids.iter().zip(statuses))
        })
    }

    pub(super) fn list<'a>(&self, statuses: impl Iterator<Item = (&'a String, Result<TaskStatus>)>) -> Vec<TaskStatus> {
        let shown = statuses.map(|(id, status)| status.unwrap_or_else(|error| self.unreadable(id, error.to_string())));
        let mut tasks: Vec<TaskStatus> = shown.collect();
        tasks.sort_by_cached_key(|task| std::cmp::Reverse(task.status.updated));
        tasks
    }

    fn unreadable(&self, id: &str, diagnostic: String) -> TaskStatus {
        let archived = self.tasks_folder().join(id).join(ARCHIVED_MARK).exists();
        let status = Status { archived, ..Status::default() };
        TaskStatus { id: id.to_string(), status, diagnostic: Some(diagnostic), ..TaskStatus::default() }
    }
}
