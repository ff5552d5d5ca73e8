//! The runtime's side: run, pick up, read and end.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use baton_transcript::Secrets;
use rustix::process::{Signal, kill_process};
use tokio::io::AsyncReadExt;
use tokio::task::{JoinSet, spawn_blocking};

use crate::environment::Environment;
use crate::launcher::{self, Request};
use crate::output::{self, Reader};
use crate::state::{Record, StateFile, Status};
use crate::watch::Watch;
use crate::{Activity, Chunk, Ended, Exit, Spec, shell, tree};

/// One task's commands, each under a name that the caller gives once.
#[derive(Clone)]
pub struct Commands {
    dir: PathBuf,
    environment: Arc<Environment>,
}

impl Commands {
    pub fn new(dir: PathBuf, secrets: Secrets, withheld_env: Vec<String>, extra_env: Vec<(String, OsString)>) -> Self {
        Self { dir, environment: Arc::new(Environment { secrets, withheld: withheld_env, extra: extra_env }) }
    }

    /// Starts the command unless it has started before, and waits for its shell to exit. Dropping the future leaves the
    /// command running, and calling again picks it up.
    pub async fn run(&self, name: &str, spec: Spec) -> Ended {
        let state = self.state(name);
        let started = if spec.may_start { self.start(name, &spec).await } else { Ok(()) };
        let (exit, printed_bytes) = match (settle(&state).await, started) {
            (Ok(Status { exit: Some((exit, bytes)), .. }), _) => (exit, Some(bytes)),
            (Ok(Status { tree: None, .. }), Err(error)) => (Exit::NotStarted(error.to_string()), None),
            (Ok(Status { tree: None, .. }), _) if spec.may_start => {
                (Exit::NotStarted("It was cancelled before it started.".into()), None)
            }
            _ => (Exit::Lost, None),
        };
        let reader = Reader::open(&self.file(name, output::EXTENSION), &self.environment.secrets);
        let summary = reader.and_then(|reader| reader.summary(printed_bytes));
        let (mut output, total_bytes) = summary.unwrap_or_else(|error| (format!("[output unreadable: {error}]"), 0));
        shell::explain_denial(&mut output, &exit, spec.policy.settings());
        Ended { exit, output, total_bytes }
    }

    /// Ends the command with all that it started, and returns when they are gone. If it has not started, it never will.
    pub async fn end(&self, name: &str) {
        _ = self.create_dir();
        end(self.state(name)).await;
    }

    /// Ends every command that has been run so far, and what finished ones left running.
    pub async fn end_all(&self) {
        let entries = std::fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let states = entries.filter(|path| path.extension().is_some_and(|found| found == StateFile::EXTENSION));
        states.map(StateFile).map(end).collect::<JoinSet<_>>().join_all().await;
    }

    /// A page of output, from a command that is running or has ended. It is empty if nothing has been printed.
    pub fn read(&self, name: &str, offset: u64) -> io::Result<Chunk> {
        Reader::open(&self.file(name, output::EXTENSION), &self.environment.secrets)?.page(offset)
    }

    /// Looks at every process on the machine to find the CPU time, so it is not for a tight loop.
    pub fn probe(&self, name: &str) -> Activity {
        let live = self.state(name).status().ok().filter(|status| status.keeper.is_some());
        let cpu = live.and_then(|status| status.tree?.cpu());
        Activity { cpu, ..output::activity(&self.file(name, output::EXTENSION)) }
    }

    /// Resolves once the command has printed more than `total_bytes`, which may be never.
    pub async fn prints_after(&self, name: &str, total_bytes: u64) {
        let path = self.file(name, output::EXTENSION);
        Watch::until(&path, || (output::activity(&path).total_bytes > total_bytes).then_some(())).await;
    }

    /// Asks for a keeper if none has been, and waits until that one lets go. Keepers settle any race among themselves.
    async fn start(&self, name: &str, spec: &Spec) -> io::Result<()> {
        // A launcher that dies takes its unread requests with it.
        const ATTEMPTS: usize = 3;
        let state = self.state(name);
        for _ in 0..ATTEMPTS {
            if state.status()?.is_claimed() {
                return Ok(());
            }
            // With the file there, `end_all` finds a command whose keeper is still on its way.
            state.create().or_else(|_| self.create_dir().and_then(|()| state.create()))?;
            let request = Request {
                spec: spec.clone(),
                state: std::path::absolute(&state.0)?,
                variables: self.environment.variables(&spec.policy),
                secrets: self.environment.secrets.values().to_vec(),
            };
            let mut complaint = String::new();
            launcher::submit(&request)?.read_to_string(&mut complaint).await?;
            if !complaint.is_empty() {
                return Err(io::Error::other(complaint));
            }
        }
        state
            .status()?
            .is_claimed()
            .then_some(())
            .ok_or_else(|| io::Error::other("Its keeper process would not start."))
    }

    fn create_dir(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)
    }

    fn state(&self, name: &str) -> StateFile {
        StateFile(self.file(name, StateFile::EXTENSION))
    }

    fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.dir.join(format!("{}.{extension}", name.replace('/', "_")))
    }
}

/// Waits until the shell has exited or there is no keeper to say so.
async fn settle(state: &StateFile) -> io::Result<Status> {
    let status = wait_for(state, |status| status.exit.is_some() || status.keeper.is_none()).await?;
    if status.exit.is_none() {
        sweep(state, &status).await;
    }
    Ok(status)
}

async fn end(state: StateFile) {
    const PATIENCE: Duration = tree::GRACE.saturating_mul(4);
    if state.status().is_ok_and(|status| status.gone) {
        return;
    }
    // A keeper locks and then reads; this writes and then looks for the lock. So one of the two sees the other.
    _ = state.append(&Record::Cancelled);
    if let Ok(Status { keeper: Some(keeper), .. }) = state.status() {
        _ = kill_process(keeper, Signal::TERM);
        _ = kill_process(keeper, Signal::CONT);
        _ = tokio::time::timeout(PATIENCE, wait_for(&state, |status| status.gone || status.keeper.is_none())).await;
    }
    if let Ok(status) = state.status() {
        sweep(&state, &status).await;
    }
}

/// Ends what a dead or stuck keeper left, since nobody is reading its output or keeping its time.
async fn sweep(state: &StateFile, status: &Status) {
    if let Some(tree) = status.tree.filter(|_| !status.gone)
        && let Ok(true) = spawn_blocking(move || tree.end(std::thread::sleep)).await
    {
        _ = state.append(&Record::Gone);
    }
}

async fn wait_for(state: &StateFile, wanted: impl Fn(&Status) -> bool) -> io::Result<Status> {
    Watch::until(&state.0, || state.status().map(|status| wanted(&status).then_some(status)).transpose()).await
}
