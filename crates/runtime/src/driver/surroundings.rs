//! What agents are told of the machine, the repository and the sandbox.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::Surroundings;
use baton_sandbox::{Confinement, Policy, Reach};
use baton_transcript::headline;
use tokio::process::Child;
use tokio::task::JoinHandle;

/// The first request waits for `git status` no longer than this.
const PATIENCE: Duration = Duration::from_millis(300);
const NAMED_FILES: usize = 8;

/// Begins at once, so that git works while the task is being checked and stored.
pub struct PendingSurroundings {
    policy: Arc<Policy>,
    repository: Option<Repository>,
}

struct Repository {
    head: String,
    git_status: JoinHandle<io::Result<Child>>,
}

impl PendingSurroundings {
    pub fn begin(policy: Arc<Policy>) -> Self {
        let repository = baton_workspace::head_of(policy.folder()).map(|head| {
            let policy = policy.clone();
            Repository { head, git_status: tokio::task::spawn_blocking(move || git_status(&policy)) }
        });
        Self { policy, repository }
    }

    pub async fn finish(self) -> Surroundings {
        let git = match self.repository {
            Some(Repository { head, git_status }) => {
                format!("Git, at the start: {}{}", headline(&head), uncommitted(git_status).await)
            }
            None => "Git: no repository".into(),
        };
        let facts = [system(), git, sandbox(self.policy.settings())].join("\n");
        Surroundings { workspace: self.policy.folder().display().to_string(), facts }
    }
}

/// For a task in a checkout of its own, of which `git` tells. The facts name no checkout, since agents in other ones
/// hear them too.
pub fn of_own_checkout(folder: &Path, origin: &Policy, git: String) -> Surroundings {
    let facts = [system(), git, sandbox(origin.settings())].join("\n");
    Surroundings { workspace: folder.display().to_string(), facts }
}

fn system() -> String {
    format!("System: {} {}, bash", std::env::consts::OS, std::env::consts::ARCH)
}

/// Confined, since a repository's settings can make git run programs.
fn git_status(policy: &Policy) -> io::Result<Child> {
    let mut reach = Reach::of(policy.folder());
    let path = reach.path_outside(&std::env::var_os("PATH").unwrap_or_default());
    let mut git = Command::new(reach.program_outside("git", &path).ok_or(io::ErrorKind::NotFound)?);
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain", "--", "."]);
    Confinement::without_making_caches(policy)?.apply(&mut git);
    git.current_dir(policy.folder()).env_clear().env("PATH", path);
    git.envs(std::env::var_os("HOME").map(|home| ("HOME", home)));
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    tokio::process::Command::from(git).kill_on_drop(true).spawn()
}

/// Says nothing where git gives no answer in time.
async fn uncommitted(git_status: JoinHandle<io::Result<Child>>) -> String {
    let answer = async { git_status.await.ok()?.ok()?.wait_with_output().await.ok() };
    let Some(output) = tokio::time::timeout(PATIENCE, answer).await.ok().flatten().filter(|ran| ran.status.success())
    else {
        tracing::debug!("git status gave no answer");
        return String::new();
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let named: Vec<String> = text.lines().take(NAMED_FILES).map(headline).collect();
    match text.lines().count() {
        0 => ", clean".into(),
        count if count <= NAMED_FILES => format!(", with the person's uncommitted work: {}", named.join(", ")),
        count => format!(", with the person's uncommitted work in {count} files: {}, …", named.join(", ")),
    }
}

fn sandbox(settings: &baton_sandbox::Settings) -> String {
    if !settings.enabled {
        return "Sandbox: off".into();
    }
    let more: String = settings.write.iter().map(|path| format!("{}, ", path.display())).collect();
    let network = if settings.network { "on" } else { "off" };
    format!(
        "Sandbox: you can write only your folder, {more}the temp folder and package caches. The network is {network}."
    )
}
