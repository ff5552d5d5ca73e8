//! The means to act on one task's files and commands. Making one does no I/O.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_commands::{Commands, Spec};
use baton_kernel::{Exit, Folder, Inspection, JobId, Page, Span};
use baton_mcp::{Servers, Surroundings};
use baton_sandbox::Policy;
use baton_transcript::Secrets;
use baton_workspace::Snapshots;

use crate::{Config, phrases};

#[derive(Clone)]
pub struct Resources {
    pub config: Arc<Config>,
    pub secrets: Secrets,
    pub commands: Commands,
    pub snapshots: Snapshots,
    pub servers: Servers,
    /// The task's own folder.
    pub folder: PathBuf,
    home: PathBuf,
    workspace: PathBuf,
    policies: HashMap<Folder, Arc<Policy>>,
}

impl Resources {
    pub fn new(config: Config, home: &Path, folder: &Path, workspace: &Path) -> Self {
        let (secrets, withheld) = config.secrets();
        let surroundings =
            Surroundings { workspace: workspace.into(), cache: home.join("cache"), secrets: secrets.clone() };
        let snapshots = Snapshots::new(folder.into(), home.into());
        let extra = vec![("BATON_UNMERGED".to_string(), snapshots.unmerged_dir().into())];
        Self {
            commands: Commands::new(folder.join("jobs"), secrets.clone(), withheld, extra),
            servers: Servers::new(&config.mcp, surroundings),
            config: Arc::new(config),
            secrets,
            snapshots,
            folder: folder.into(),
            home: home.into(),
            workspace: workspace.into(),
            policies: HashMap::new(),
        }
    }

    pub fn policy(&mut self, folder: &Folder) -> Arc<Policy> {
        let make = || {
            let path =
                folder.as_ref().map_or_else(|| self.workspace.clone(), |name| self.snapshots.checkout_path(name));
            Arc::new(Policy::new(&self.config.sandbox, &self.home, &path).with_readable(self.snapshots.unmerged_dir()))
        };
        self.policies.entry(folder.clone()).or_insert_with(make).clone()
    }

    pub fn forget_checkout(&mut self, name: &str) {
        self.policies.remove(&Some(name.to_string()));
    }

    /// Runs a command or picks it up, and gives its exit and output.
    pub fn run(
        &mut self,
        name: String,
        command: String,
        folder: &Folder,
        timeout: Option<Span>,
        may_start: bool,
    ) -> impl Future<Output = (Exit, String)> + use<> {
        let spec = Spec { command, policy: self.policy(folder), timeout: timeout.map(Into::into), may_start };
        let commands = self.commands.clone();
        async move {
            let ended = commands.run(&name, spec).await;
            let exit = match ended.exit {
                baton_commands::Exit::Code(code) => Exit::Code(code),
                baton_commands::Exit::Signal(signal) => Exit::Signal(signal),
                baton_commands::Exit::TimedOut => Exit::TimedOut,
                baton_commands::Exit::Lost => Exit::Lost,
                baton_commands::Exit::NotStarted(why) => Exit::NotStarted(why),
            };
            (exit, ended.output)
        }
    }

    pub fn page(&self, job: JobId, offset: u64) -> Result<Page, String> {
        let chunk = self.commands.read(&job.to_string(), offset).map_err(|error| format!("{job}: {error}"))?;
        Ok(Page { text: chunk.text, next: chunk.next, total: chunk.total })
    }

    /// Where the reviewer's diff is kept.
    pub fn diff_file(&self) -> PathBuf {
        self.folder.join("review.diff")
    }

    /// Takes a snapshot and compares it with the baseline, showing up to `diff_bytes` of the diff. Blocks.
    pub fn inspect(
        &mut self,
        baseline: Option<&str>,
        protect: &[String],
        diff_bytes: Option<usize>,
    ) -> baton_workspace::Result<Inspection> {
        let policy = self.policy(&None);
        let Some(from) = baseline else {
            return Ok(Inspection { workspace: self.snapshots.take_baseline(&policy)?, ..Inspection::default() });
        };
        let mut inspection = Inspection { workspace: self.snapshots.take(&policy)?, ..Inspection::default() };
        let to = &inspection.workspace;
        if !protect.is_empty() {
            inspection.protected_changed = self.snapshots.protected_changes(&policy, from, to, protect)?;
        }
        if let Some(bytes) = diff_bytes {
            (inspection.diff, inspection.diff_is_whole) = self.diff(from, to, &self.diff_file(), bytes)?;
        }
        Ok(inspection)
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
