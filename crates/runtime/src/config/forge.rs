//! Finding out before the work, and not after it, that it would reach no pull request.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use baton_commands::missing_program;
use baton_kernel::Task;
use tokio::process::Command;

use super::setup::Setup;
use crate::{Config, Error, Result};

const PATIENCE: Duration = Duration::from_secs(5);
/// How `gh` exits when nobody is logged in.
const GH_NEEDS_LOGIN: i32 = 4;
const GH_LOGIN_REFUSED: &str = "HTTP 401";
pub const GH_KNOWS_NO_REMOTE: &str = "none of the git remotes";

fn refusal(problem: impl ToString) -> Error {
    Error::bad_option("pull_request", problem, "")
}

/// The program that opens pull requests must be installed.
pub fn require_program(config: &Config, workspace: &Path) -> Result<()> {
    match (missing_program(config.pull_request.as_deref().unwrap_or("gh"), workspace), &config.pull_request) {
        (None, _) => Ok(()),
        (Some(program), Some(_)) => {
            Err(refusal(format!("the `pull_request` command cannot run: there is no program {program} on PATH")))
        }
        (Some(_), None) => {
            Err(refusal("a pull request needs `gh` on PATH, or a `pull_request` command in config.toml"))
        }
    }
}

/// Refuses only what is sure to fail. A forge that is slow or down now may be back when the work is done.
pub async fn require_login(setup: &Setup, config: &Config) -> Result<()> {
    if config.pull_request.is_some() || !setup.branch.as_ref().is_some_and(|branch| branch.settings.pull_request) {
        return Ok(());
    }
    let mut gh = Command::new("gh");
    gh.args(["repo", "view", "--json", "owner"]).current_dir(&setup.workspace).stdin(Stdio::null()).kill_on_drop(true);
    gh.env("PATH", baton_sandbox::path_outside(&setup.workspace)).env("GH_PROMPT_DISABLED", "1");
    let Ok(Ok(ran)) = tokio::time::timeout(PATIENCE, gh.output()).await else { return Ok(()) };
    let complaint = String::from_utf8_lossy(&ran.stderr);
    if ran.status.code() == Some(GH_NEEDS_LOGIN) || complaint.contains(GH_LOGIN_REFUSED) {
        Err(refusal("a pull request needs a login, and `gh` has none that works; run `gh auth login`"))
    } else if complaint.contains(GH_KNOWS_NO_REMOTE) {
        Err(refusal(
            "`gh` is logged in at none of the git remotes; run `gh auth login` or, for a forge other than GitHub, put a \
             `pull_request` command in config.toml",
        ))
    } else {
        Ok(())
    }
}

/// A configured command can only open a pull request, so nothing tells whether the last one is still open.
pub fn follow_up_warning(task: &Task, config: &Config) -> Option<String> {
    let branch = task.settings().branch.as_ref().filter(|branch| branch.pull_request)?;
    let delivery = task.delivery().filter(|delivery| branch.name.as_ref() == Some(&delivery.branch))?;
    let address = delivery.pull_request.as_ref()?;
    let advice = "If that is merged or closed, open another from the branch when the work is done.";
    let warning = format!("This work will only be pushed to the pull request {address}. {advice}");
    (config.pull_request.is_some() && task.receipt().is_none()).then_some(warning)
}
