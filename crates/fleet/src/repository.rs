//! The remote repository and a worker's clones of it, through the worker's own git, outside the sandbox.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use baton_runtime::Error;
use tokio::process::Command;
use tokio::runtime::Handle;

use crate::records::Order;

/// A first clone of a large repository fits in this.
const PATIENCE: Duration = Duration::from_secs(30 * 60);
const PATIENCE_TO_LIST: Duration = Duration::from_secs(30);
/// In the task's folder: the delivered commits, so that every worker pushes the same ones.
const COMMITS: &str = "delivered.bundle";

async fn git(folder: &Path, arguments: &[&dyn ArgumentLike]) -> Result<String> {
    let mut command = Command::new("git");
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
    command.args(arguments.iter().map(|argument| argument.as_ref())).current_dir(folder);
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, command.output()).await.context("git gave no answer")?;
    let output = output.context("cannot run git")?;
    if !output.status.success() {
        let printed = String::from_utf8_lossy(&output.stderr);
        let is_reason = |line: &&str| line.starts_with("fatal:") || line.starts_with(" ! ");
        bail!("{}", printed.lines().find(is_reason).unwrap_or(&printed).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

trait ArgumentLike: AsRef<OsStr> + Sync {}
impl<T: AsRef<OsStr> + Sync> ArgumentLike for T {}

/// What a remote repository has now.
pub struct Remote {
    /// As any machine can name it.
    pub address: String,
    listing: String,
}

impl Remote {
    pub async fn list(given: &str) -> Result<Self> {
        let is_secret =
            |url: url::Url| url.password().is_some() || (url.scheme() != "ssh" && !url.username().is_empty());
        if url::Url::parse(given).is_ok_and(is_secret) {
            bail!(Error::Usage("--repo holds a login, which agents could read; give git a credential helper".into()));
        }
        let address = Path::new(given).canonicalize().map_or(given.into(), |path| path.display().to_string());
        let arguments: [&dyn ArgumentLike; 7] =
            [&"ls-remote", &"--symref", &"--", &address, &"HEAD", &"refs/heads/*", &"refs/tags/*"];
        let listed = tokio::time::timeout(PATIENCE_TO_LIST, git(Path::new("/"), &arguments)).await;
        match listed.unwrap_or_else(|_| Err(anyhow!("it gave no answer"))) {
            Ok(listing) => Ok(Self { address, listing }),
            Err(error) => bail!(Error::Usage(format!("the repository {given} cannot be cloned: {error}"))),
        }
    }

    fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.listing.lines().filter_map(move |line| line.strip_suffix(name)?.strip_suffix('\t'))
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        self.values_of(&format!("refs/heads/{branch}")).next().is_some()
    }

    /// The commit that a name stands for, and the branch if it is one.
    pub fn start(&self, name: &str) -> Result<(String, Option<String>)> {
        let head = self.values_of("HEAD").find_map(|value| value.strip_prefix("ref: refs/heads/"));
        let branch = if name == "HEAD" { head } else { Some(name).filter(|name| self.has_branch(name)) };
        let names = ["refs/heads/{}", "refs/tags/{}^{}", "refs/tags/{}", "{}"].map(|form| form.replacen("{}", name, 1));
        let listed = names.iter().flat_map(|name| self.values_of(name)).find(|value| !value.starts_with("ref:"));
        let is_hash = [40, 64].contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let unknown =
            || Error::Usage(format!("{} has no {name}; --from takes a branch, a tag or a whole hash", self.address));
        Ok((listed.or(is_hash.then_some(name)).ok_or_else(unknown)?.into(), branch.map(String::from)))
    }
}

/// One task's clone, with its starting commit checked out.
pub struct TaskClone {
    pub folder: PathBuf,
    start: String,
}

impl TaskClone {
    /// Clones by way of `mirror`, which one caller may use at a time. The remote is asked only for a new commit.
    pub async fn make(order: &Order, mirror: &Path, folder: PathBuf) -> Result<Self> {
        let (address, start) = (&order.repository, order.options.branch.from.clone().unwrap_or_default());
        let cloned = async {
            std::fs::create_dir_all(mirror)?;
            // A fetch that was cut short may have brought the commit without its files, but not this name for it.
            let kept = format!("refs/baton/{start}");
            if git(mirror, &[&"--git-dir=.", &"show-ref", &"--verify", &kept]).await.is_err() {
                let format = if start.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
                // With no such branch, a clone gets no local one.
                git(mirror, &[&"init", &"--bare", &format, &"--initial-branch=no-branch-of-baton"]).await?;
                git(mirror, &[&"fetch", &"--prune", &"--", address, &"+refs/heads/*:refs/heads/*"]).await?;
                git(mirror, &[&"fetch", &"--", address, &format!("{start}:{kept}")]).await?;
            }
            baton_workspace::remove_tree(&folder)?;
            git(mirror, &[&"clone", &"--no-checkout", &"--origin=origin", &"--", &mirror, &folder]).await?;
            git(&folder, &[&"remote", &"set-url", &"--", &"origin", address]).await?;
            git(&folder, &[&"checkout", &"--detach", &start]).await?;
            if folder.join(".gitmodules").exists() {
                git(&folder, &[&"submodule", &"update", &"--init", &"--recursive"]).await?;
            }
            anyhow::Ok(())
        };
        cloned.await.map_err(|error| anyhow!("the repository {address} cannot be cloned: {error}"))?;
        Ok(Self { folder, start })
    }

    /// Puts the commits of the clone's branches into a task's folder. Blocks.
    pub fn save_commits(&self, task_folder: &Path) -> Result<()> {
        Handle::current().block_on(async {
            let since = format!("^{}", self.start);
            if !git(&self.folder, &[&"rev-list", &"-1", &"--branches", &since]).await?.is_empty() {
                git(&self.folder, &[&"bundle", &"create", &task_folder.join(COMMITS), &"--branches", &since]).await?;
            }
            Ok(())
        })
    }

    pub async fn restore_commits(&self, task_folder: &Path) -> Result<()> {
        let bundle = task_folder.join(COMMITS);
        if bundle.exists() {
            git(&self.folder, &[&"fetch", &bundle, &"refs/heads/*:refs/heads/*"]).await?;
        }
        Ok(())
    }

    /// Moves the remote branch only from `pushed` or, with none, creates it. One that is there already is no error.
    pub async fn push(&self, branch: &str, commit: &str, pushed: Option<&str>) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", pushed.unwrap_or_default());
        let moved = git(&self.folder, &[&"push", &lease, &"origin", &format!("{commit}:refs/heads/{branch}")]).await;
        moved.map(drop).map_err(|error| anyhow!("the goal is achieved, but {branch} cannot be pushed: {error}"))
    }
}
