//! What a person gives to start a task or to change one, and what of it is stored.

use std::path::{Path, PathBuf};

use baton_kernel::{GoalChange, GoalSpec};
use baton_store::Store;
use baton_transcript::Secrets;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::repository::Terms;
use crate::config::branch::Branch;
use crate::error::InTask;
use crate::{BranchOptions, Config, Error, MeasureOptions, Overrides, Result};

pub const SETUP_KEY: &str = "task";
pub const TEAM_KEY: &str = "team";

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    /// The person's folder. A task on a branch only reads it.
    pub workspace: PathBuf,
    #[serde(default)]
    pub branch: Option<Branch>,
    #[serde(serialize_with = "Overrides::without_secrets")]
    pub overrides: Overrides,
    /// The format version that the task began in. Its requests keep the form that they had then.
    #[serde(default = "format_1")]
    pub first_format: i64,
}

fn format_1() -> i64 {
    1
}

pub fn stored<T: DeserializeOwned>(store: &Store, id: &str, key: &str) -> Result<T> {
    let missing = || Error::Malformed { id: id.to_string(), diagnostic: format!("the setup row {key:?} is missing") };
    store.setup(key).in_task(id)?.ok_or_else(missing)
}

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    /// Made from the objective if none is given.
    pub id: Option<String>,
    /// With no objective, the task waits for a first message. The workspace defaults to the current folder.
    pub options: TaskOptions,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskOptions {
    pub objective: Option<String>,
    pub checks: Vec<String>,
    pub protect: Vec<String>,
    pub no_review: bool,
    /// The objective is only a message to main.
    pub no_goal: bool,
    pub plan: bool,
    pub measure: MeasureOptions,
    pub branch: BranchOptions,
    pub workspace: Option<PathBuf>,
    pub overrides: Overrides,
}

impl TaskOptions {
    /// The part that is about the goal, with its new globs checked and its text free of secrets.
    pub(crate) fn goal(
        &self,
        current: Option<&GoalSpec>,
        workspace: &Path,
        terms: &Terms,
        secrets: &Secrets,
    ) -> Result<GoalChange> {
        let is_first_goal = current.is_none() && self.objective.is_some() && !self.no_goal;
        // In a glob a leading `/` means the top of the workspace, so a whole path would protect nothing.
        let top = format!("{}/", workspace.display());
        let from_top = |glob: &String| glob.strip_prefix(&top).map_or(glob.clone(), |rest| format!("./{rest}"));
        let protect: Vec<String> =
            Terms::joined(&terms.protect, &self.protect, is_first_goal).iter().map(from_top).collect();
        for glob in protect.iter().filter(|glob| current.is_none_or(|goal| !goal.protect.contains(glob))) {
            baton_workspace::require_covered_file(glob, workspace)
                .map_err(|error| Error::bad_option("protect", format!("{error}{}", terms.origin_of(glob)), ""))?;
        }
        let masked = |texts: &[String]| texts.iter().map(|text| secrets.masked(text)).collect::<Vec<_>>();
        Ok(GoalChange {
            objective: self.objective.as_ref().map(|text| secrets.masked(text.trim())),
            // The repository's are known by their exact text, which keeps secret variables from them.
            checks: Terms::joined(&terms.checks, &masked(&self.checks), is_first_goal),
            protect: masked(&protect),
            no_review: self.no_review,
            no_goal: self.no_goal,
            plan: self.plan,
            measure: self.measure.applied_to(current.and_then(|goal| goal.measure.as_ref()), secrets)?,
        })
    }

    /// The branch that the task `id` has once these are applied. A goal that is a number always has one.
    pub(crate) fn branch(&self, id: &str, setup: &Setup, config: &Config) -> Result<Option<Branch>> {
        let needed_name = self.measure.has_command().then(|| format!("baton/{id}"));
        self.branch.applied_to(setup.branch.as_ref(), needed_name, &setup.workspace, config)
    }
}

pub fn real_folder(folder: &Path) -> Result<PathBuf> {
    let real = folder.canonicalize().ok().filter(|real| real.is_dir());
    let problem = || format!("there is no folder {}", folder.display());
    let real = real.ok_or_else(|| Error::bad_option("workspace", problem(), "; -C names the workspace"))?;
    if real.to_str().is_none() {
        return Err(Error::Usage(format!("the path {} is not UTF-8; rename the folder", real.display())));
    }
    Ok(real)
}
