//! The means to act on one task's files and commands.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_commands::{Commands, Spec, find_secrets};
use baton_kernel::{Author, Folder, GoalSpec, Span, Task};
use baton_mcp::{Servers, Surroundings};
use baton_sandbox::Policy;
use baton_transcript::Secrets;
use baton_workspace::{OWN_CHECKOUT, Protected, Snapshots};

use crate::config::setup::Setup;
use crate::{Config, phrases};

/// The kernel names a throwaway checkout with this and a number.
const SCRATCH_PREFIX: &str = "scratch-";

#[derive(Clone)]
pub struct Resources {
    pub config: Arc<Config>,
    pub secrets: Secrets,
    pub commands: Commands,
    pub snapshots: Snapshots,
    pub servers: Servers,
    /// The task's own folder.
    pub folder: PathBuf,
    /// The variables that agents' commands do not get, apart from the providers' keys.
    pub withheld: Vec<String>,
    /// For the person's folder.
    pub origin: Arc<Policy>,
    /// The task's own checkout is its workspace.
    pub is_on_branch: bool,
    checkouts: HashMap<String, Place>,
    /// With the globs that it was made from.
    protected: (Vec<String>, Arc<Protected>),
}

/// How commands and file tools work in one checkout.
#[derive(Clone)]
struct Place {
    policy: Arc<Policy>,
    variables: Vec<(String, OsString)>,
}

impl Resources {
    /// Reads nothing but the workspace's `.env` files.
    pub fn new(config: Config, home: &Path, folder: &Path, workspace: &Path) -> Self {
        let (keys, key_variables) = config.secrets();
        let found = find_secrets(std::env::vars_os(), workspace, &keys);
        let snapshots = Snapshots::new(folder.into(), home.into());
        let policy = Policy::new(&config.sandbox, home, workspace);
        let extra = vec![("BATON_UNMERGED".to_string(), snapshots.unmerged_dir().into())];
        let is_withheld = |name: &&String| !key_variables.contains(name) && !config.sandbox.env.contains(name);
        Self {
            withheld: found.variables.iter().filter(is_withheld).cloned().collect(),
            commands: Commands::new(folder.join("jobs"), keys, key_variables, extra).with_secrets(&found),
            servers: servers(&config, home, workspace, &found.secrets),
            config: Arc::new(config),
            secrets: found.secrets,
            folder: folder.into(),
            is_on_branch: false,
            origin: Arc::new(policy.with_readable(snapshots.unmerged_dir()).with_readable(snapshots.originals_dir())),
            snapshots,
            checkouts: HashMap::new(),
            protected: Default::default(),
        }
    }

    #[must_use]
    pub fn of(self, setup: &Setup) -> Self {
        Self { is_on_branch: setup.branch.is_some(), ..self }
    }

    /// From now on MCP servers run in the task's own checkout, which has just been found or made.
    pub fn enter_own_checkout(&mut self) {
        self.forget_checkout(OWN_CHECKOUT);
        let own = self.policy(&None);
        self.servers = servers(&self.config, own.baton_home(), own.folder(), &self.secrets);
    }

    pub fn policy(&mut self, folder: &Folder) -> Arc<Policy> {
        self.place(folder).map(|place| place.policy.clone()).unwrap_or_else(|| self.origin.clone())
    }

    /// None for the person's folder.
    fn place(&mut self, folder: &Folder) -> Option<&Place> {
        let name = folder.as_deref().or(self.is_on_branch.then_some(OWN_CHECKOUT))?;
        Some(self.checkout(name))
    }

    fn checkout(&mut self, name: &str) -> &Place {
        self.checkouts.entry(name.into()).or_insert_with(|| Place {
            policy: Arc::new(self.snapshots.checkout_policy(name, &self.origin)),
            variables: self.snapshots.checkout_variables(name, &self.origin),
        })
    }

    pub fn forget_checkout(&mut self, name: &str) {
        self.checkouts.remove(name);
    }

    /// The throwaway checkouts that a crash left behind.
    pub fn stray_checkouts(&self, task: &Task) -> baton_workspace::Result<Vec<String>> {
        let entries = match std::fs::read_dir(self.snapshots.checkout_path("")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut names = Vec::new();
        for entry in entries {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let is_scratch = name.strip_prefix(SCRATCH_PREFIX).is_some_and(|number| number.parse::<u64>().is_ok());
            if is_scratch && task.scratch_name() != Some(&name) {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Removes the checkouts that were merged or have strayed. Only the holder of the task's lock may call this.
    pub fn remove_spent_checkouts(&self, task: &Task) -> baton_workspace::Result<()> {
        self.snapshots.remove_merged_checkouts()?;
        for name in self.stray_checkouts(task)? {
            self.snapshots.discard(&name)?;
        }
        Ok(())
    }

    /// The files that `write` and `edit` refuse.
    pub fn protected(&mut self, goal: Option<&GoalSpec>) -> Arc<Protected> {
        let globs = goal.map_or(&[][..], |goal| &goal.protect);
        if self.protected.0 != globs {
            // Each glob was checked when it was given, and the verification would refuse the change anyway.
            let protected = Protected::new(globs).inspect_err(|error| tracing::warn!(%error, "cannot read the globs"));
            self.protected = (globs.to_vec(), Arc::new(protected.unwrap_or_default()));
        }
        self.protected.1.clone()
    }

    /// A command that may start.
    pub fn spec(&mut self, command: String, author: Author, folder: &Folder, timeout: Option<Span>) -> Spec {
        let is_repositorys = self.config.terms.repository_commands.contains(&command);
        Spec {
            command,
            policy: self.policy(folder),
            timeout: timeout.map(Into::into),
            may_start: true,
            author: match author {
                Author::Agent => baton_commands::Author::Agent,
                Author::Evidence => baton_commands::Author::Evidence,
                Author::Person if is_repositorys => baton_commands::Author::Agent,
                Author::Person | Author::Measure => baton_commands::Author::Person,
            },
            variables: self.place(folder).map(|place| place.variables.clone()).unwrap_or_default(),
        }
    }

    /// Baton's own output may be redirected to a file of the workspace, and is then no change to it.
    pub fn leave_out_own_output(&self) {
        for stream in [rustix::stdio::stdout(), rustix::stdio::stderr()] {
            if let Ok(file) = path_of(stream)
                && file.starts_with(self.origin.folder())
                && !self.is_on_branch
                && let Err(error) = self.snapshots.leave_out(&self.origin, &file)
            {
                tracing::warn!(%error, "cannot leave Baton's own output out of snapshots");
            }
        }
    }

    /// For agents, with its line break before it.
    pub fn withheld_line(&self) -> String {
        if self.withheld.is_empty() {
            return String::new();
        }
        format!("\nWithheld from your commands: {}", self.withheld.join(", "))
    }

    /// Where the reviewer's diff is kept.
    pub fn diff_file(&self) -> PathBuf {
        self.folder.join("review.diff")
    }

    /// Writes a diff to `file` and gives its start, and whether that is all. If not, the changed files come first.
    pub fn diff(&mut self, from: &str, to: &str, file: &Path, bytes: usize) -> baton_workspace::Result<(String, bool)> {
        let policy = self.policy(&None);
        self.snapshots.write_diff(&policy, from, to, file, &self.secrets)?;
        let mut start = Vec::new();
        std::fs::File::open(file)?.take(bytes as u64).read_to_end(&mut start)?;
        let text = String::from_utf8_lossy(&start);
        if start.len() < bytes {
            return Ok((text.into(), true));
        }
        let changes = self.snapshots.changes(&policy, from, to)?;
        Ok((format!("{}\n\n{text}", phrases::changes(&changes)), false))
    }
}

fn servers(config: &Config, home: &Path, workspace: &Path, secrets: &Secrets) -> Servers {
    let surroundings =
        Surroundings { workspace: workspace.into(), cache: home.join("cache"), secrets: secrets.clone() };
    Servers::new(&config.mcp, surroundings)
}

/// The file that a descriptor has open.
fn path_of(descriptor: std::os::fd::BorrowedFd<'_>) -> std::io::Result<PathBuf> {
    #[cfg(target_os = "macos")]
    return Ok(rustix::fs::getpath(descriptor)?.into_string().map_err(std::io::Error::other)?.into());
    #[cfg(not(target_os = "macos"))]
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&descriptor)))
}
