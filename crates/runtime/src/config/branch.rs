//! Where a task on a branch starts, and where its work goes.

use std::path::Path;

use baton_kernel::BranchSettings;
use baton_workspace::Origin;
use serde::{Deserialize, Serialize};

use super::forge;
use crate::error::as_bad;
use crate::{Config, Error, Result};

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchOptions {
    pub name: Option<String>,
    /// What to start from, instead of `HEAD`.
    pub from: Option<String>,
    /// The branch that `from` was taken from, where that is a bare commit.
    pub base: Option<String>,
    pub pull_request: Option<bool>,
    /// The task works as on a branch, and is given a name only if it wins.
    pub is_attempt: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    #[serde(flatten)]
    pub settings: BranchSettings,
    /// The commit that the task started from.
    pub from: String,
    /// The branch that had it, into which a pull request asks to be merged.
    pub base: Option<String>,
}

impl BranchOptions {
    /// The task's branch once these are applied. `needed_name` is for a goal that cannot do without one.
    pub(crate) fn applied_to(
        &self,
        current: Option<&Branch>,
        needed_name: Option<String>,
        workspace: &Path,
        config: &Config,
    ) -> Result<Option<Branch>> {
        let origin = Origin::new(workspace);
        let name = self.name.clone().or(needed_name.filter(|_| current.is_none() && !self.is_attempt));
        let mut branch = match current {
            Some(_) if self.from.is_some() => {
                return Err(Error::bad_option("from", "the task has its starting commit", ", so --from is too late"));
            }
            Some(current) => current.clone(),
            None if name.is_some() || self.is_attempt => {
                let from = self.from.as_deref().unwrap_or("HEAD");
                let commit = origin.commit_of(from).map_err(as_bad(self.field_of_start()))?;
                let base = origin.branch_of(from)?.or_else(|| self.base.clone());
                Branch { settings: BranchSettings::default(), from: commit, base }
            }
            None if self.from.is_some() || self.pull_request == Some(true) => {
                let problem = "a starting commit or a pull request needs a branch";
                return Err(Error::bad_option("branch", problem, "; name one with --branch"));
            }
            None => return Ok(None),
        };
        if let Some(name) = name.filter(|name| branch.settings.name.as_ref() != Some(name)) {
            origin.require_free(&name).map_err(as_bad("branch"))?;
            if self.pull_request.unwrap_or(branch.settings.pull_request) {
                origin.require_free_on_remote(&name, &branch.from).map_err(as_bad("branch"))?;
            }
            branch.settings.name = Some(name);
        }
        if self.pull_request == Some(true) {
            origin.remote().map_err(as_bad("pull_request"))?;
            forge::require_program(config, workspace)?;
        }
        branch.settings.pull_request = self.pull_request.unwrap_or(branch.settings.pull_request);
        Ok(Some(branch))
    }

    /// The option that is at fault if there is no commit to start from.
    pub(crate) fn field_of_start(&self) -> &'static str {
        if self.from.is_some() { "from" } else { "workspace" }
    }

    /// Whether these ask for something other than what a task has.
    pub(crate) fn differ_from(&self, current: Option<&Branch>) -> bool {
        let settings = current.map(|branch| branch.settings.clone()).unwrap_or_default();
        (self.name.is_some() && self.name != settings.name)
            || self.pull_request.is_some_and(|wanted| wanted != settings.pull_request)
    }
}
