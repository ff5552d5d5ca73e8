//! What is stored of a group, and where.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use baton_kernel::Time;
use serde::{Deserialize, Serialize};

use crate::config::name::is_plain_name;
use crate::home::server_socket;
use crate::{BranchOptions, Error, Home, Overrides, Result, TaskOptions};

const RECORD: &str = "group.json";
pub const LOCK: &str = "lock";

#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    pub id: String,
    pub created: Time,
    pub ending: Ending,
    /// What every task gets. It has a workspace and a starting commit, and neither an objective nor overrides.
    pub options: TaskOptions,
    #[serde(serialize_with = "Overrides::without_secrets")]
    pub overrides: Overrides,
    pub jobs: usize,
    pub budget_micros: Option<u64>,
    /// What tasks that have been deleted had spent.
    pub deleted_micros: u64,
    /// No further task is started.
    pub is_stopped: bool,
    pub members: Vec<Member>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Backlog { base: Base, allow_red: bool },
    Attempts { branch: String, winner: Option<String> },
}

/// How the checks did on the starting commit.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    Unchecked,
    Green,
    Red(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    pub name: String,
    /// The file that its objective came from.
    pub source: Option<PathBuf>,
    /// In place of the group's.
    pub model: Option<String>,
    /// Its task was deleted, and is not made again unless its file is given again.
    pub is_deleted: bool,
    /// It has lost, and has been stopped and put away.
    pub is_retired: bool,
    /// What it scored among the finalists, or why it gave no score.
    pub final_score: Option<Result<f64, String>>,
    /// Why its task could not be made, or could not be given the branch.
    pub trouble: Option<String>,
}

pub fn task_id(group: &str, member_name: &str) -> String {
    format!("{group}.{member_name}")
}

impl Member {
    pub fn backlog_branch(&self, group: &str) -> String {
        format!("baton/{group}/{}", self.name)
    }
}

impl Group {
    pub fn task_id(&self, member: &Member) -> String {
        task_id(&self.id, &member.name)
    }

    pub fn is_backlog(&self) -> bool {
        matches!(self.ending, Ending::Backlog { .. })
    }

    pub fn workspace(&self) -> &Path {
        self.options.workspace.as_deref().unwrap_or(Path::new("."))
    }

    pub fn commit(&self) -> &str {
        self.options.branch.from.as_deref().unwrap_or("HEAD")
    }

    pub fn winner(&self) -> Option<&str> {
        match &self.ending {
            Ending::Attempts { winner, .. } => winner.as_deref(),
            Ending::Backlog { .. } => None,
        }
    }

    pub fn has_lost(&self, member: &Member) -> bool {
        self.winner().is_some_and(|winner| winner != member.name)
    }

    /// The failure that keeps a backlog from starting.
    pub fn red(&self) -> Option<&str> {
        match &self.ending {
            Ending::Backlog { base: Base::Red(failure), allow_red: false } => Some(failure),
            Ending::Backlog { .. } | Ending::Attempts { .. } => None,
        }
    }

    pub fn needs_base_check(&self) -> bool {
        matches!(self.ending, Ending::Backlog { base: Base::Unchecked, allow_red: false })
    }

    /// The branch that a member's work goes to, if it goes anywhere.
    pub fn branch_of(&self, member: &Member) -> String {
        match &self.ending {
            Ending::Backlog { .. } => member.backlog_branch(&self.id),
            Ending::Attempts { branch, .. } => branch.clone(),
        }
    }

    pub fn options_of(&self, member: &Member, objective: String) -> TaskOptions {
        let mut overrides = self.overrides.clone();
        overrides.set("model", &member.model);
        let shared = self.options.branch.clone();
        let branch = match self.ending {
            Ending::Backlog { .. } => BranchOptions { name: Some(self.branch_of(member)), ..shared },
            Ending::Attempts { .. } => BranchOptions { is_attempt: true, pull_request: None, ..shared },
        };
        TaskOptions { objective: Some(objective), overrides, branch, ..self.options.clone() }
    }

    pub fn member_mut(&mut self, name: &str) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.name == name)
    }
}

pub fn in_group(id: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::Failed(format!("group {id}: {error}"))
}

impl Home {
    pub(super) fn groups_folder(&self) -> PathBuf {
        self.path().join("groups")
    }

    pub(super) fn group_folder(&self, id: &str) -> PathBuf {
        self.groups_folder().join(id)
    }

    pub fn has_group(&self, id: &str) -> bool {
        is_plain_name(id) && self.group_folder(id).join(RECORD).exists()
    }

    pub(super) fn group_ids(&self) -> Vec<String> {
        let entries = fs::read_dir(self.groups_folder()).into_iter().flatten().flatten();
        let mut ids: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.retain(|id| self.has_group(id));
        ids.sort();
        ids
    }

    /// The group that a task is one of.
    pub(crate) fn group_of(&self, task: &str) -> Option<String> {
        let splits = task.match_indices('.').map(|(at, _)| (&task[..at], &task[at + 1..]));
        let mut owners = splits.filter(|(id, name)| self.has_group(id) && self.objective_file(id, name).is_file());
        owners.next().map(|(id, _)| id.to_string())
    }

    /// The process that drives a group.
    pub(super) fn driver_of_group(&self, id: &str) -> Option<u32> {
        let folder = self.group_folder(id);
        server_socket::is_bound(&folder).then(|| fs::read_to_string(folder.join(LOCK)).ok()?.trim().parse().ok())?
    }

    pub(crate) fn driver_of_group_of(&self, task: &str) -> Option<u32> {
        self.driver_of_group(&self.group_of(task)?)
    }

    pub(crate) fn wake_group_of(&self, task: &str) {
        if let Some(id) = self.group_of(task) {
            server_socket::wake(&self.group_folder(&id), task);
        }
    }

    /// Has the group's driver read the record again.
    pub(super) fn wake_group(&self, id: &str) {
        server_socket::wake(&self.group_folder(id), id);
    }

    pub(super) fn create_group_folder(&self, id: &str) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.objective_file(id, "")).map_err(in_group(id))
    }

    fn objective_file(&self, id: &str, name: &str) -> PathBuf {
        self.group_folder(id).join("members").join(name)
    }

    pub(super) fn objective_of(&self, id: &str, name: &str) -> Result<String> {
        fs::read_to_string(self.objective_file(id, name)).map_err(in_group(id))
    }

    pub(super) fn save_objective(&self, id: &str, name: &str, text: &str) -> Result<()> {
        if self.objective_of(id, name).is_ok_and(|saved| saved == text) {
            return Ok(());
        }
        baton_workspace::save(&self.objective_file(id, name), text.as_bytes()).map_err(in_group(id))
    }

    pub(super) fn load_group(&self, id: &str) -> Result<Group> {
        if !self.has_group(id) {
            return Err(Error::NoSuchTask(id.to_string()));
        }
        let bytes = fs::read(self.group_folder(id).join(RECORD)).map_err(in_group(id))?;
        let malformed = |error: serde_json::Error| Error::Malformed { id: id.into(), diagnostic: error.to_string() };
        serde_json::from_slice(&bytes).map_err(malformed)
    }

    /// Whoever reads the record in order to change it holds this meanwhile.
    pub(super) fn lock_record(&self, id: &str) -> Result<File> {
        let file = File::create(self.group_folder(id).join("edit.lock")).map_err(in_group(id))?;
        file.lock().map(|()| file).map_err(in_group(id))
    }

    pub(super) fn save_group(&self, group: &Group) -> Result<()> {
        let bytes = serde_json::to_vec(group).map_err(|error| in_group(&group.id)(error.into()))?;
        baton_workspace::save(&self.group_folder(&group.id).join(RECORD), &bytes).map_err(in_group(&group.id))
    }

    pub(super) fn change_group(&self, id: &str, change: impl FnOnce(&mut Group)) -> Result<Group> {
        let _lock = self.lock_record(id)?;
        let mut group = self.load_group(id)?;
        change(&mut group);
        self.save_group(&group).map(|()| group)
    }

    pub(super) fn change_member(&self, id: &str, name: &str, change: impl FnOnce(&mut Member)) -> Result<()> {
        self.change_group(id, |group| group.member_mut(name).map_or((), change)).map(drop)
    }
}
