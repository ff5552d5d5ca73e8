//! The runtime's side: run, pick up, read and end.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use baton_transcript::{DIGEST_BYTES, Digest, Secrets};
use tokio::io::AsyncReadExt;
use tokio::task::{JoinSet, spawn_blocking};
use tracing::warn;

use crate::environment::Environment;
use crate::output::{self, Activity, Source};
use crate::ports::{self, PortWait};
use crate::reading::{Chunk, Query, ReadError, Reader};
use crate::request::Request;
use crate::secrets::FoundSecrets;
use crate::spec::{Ended, Exit, Spec};
use crate::state::{StateFile, Status};
use crate::watch::Watch;
use crate::{ending, launcher, shell};

/// One task's commands, each under a name that the caller gives once.
#[derive(Clone)]
pub struct Commands {
    dir: PathBuf,
    environment: Arc<Environment>,
    /// Masked in all output.
    secrets: Secrets,
    /// The commands that are known to have nothing running, so that their files need not be read again.
    over: Arc<Mutex<HashSet<String>>>,
}

impl Commands {
    /// No command gets the `key_variables`, or a variable that holds one of the `keys`. All get the `extra` ones.
    pub fn new(dir: PathBuf, keys: Secrets, key_variables: Vec<String>, extra: Vec<(String, OsString)>) -> Self {
        let environment = Environment { keys: keys.clone(), key_variables, secret_variables: Vec::new(), extra };
        Self { dir, environment: Arc::new(environment), secrets: keys, over: Arc::default() }
    }

    /// Masks what was found, and withholds it from all commands but the person's.
    pub fn with_secrets(mut self, found: &FoundSecrets) -> Self {
        Arc::make_mut(&mut self.environment).secret_variables = found.variables.clone();
        self.secrets = found.secrets.clone();
        self
    }

    /// Starts the command unless it has started before, and waits for its shell to exit. Dropping the future leaves the
    /// command running, and calling again picks it up.
    pub async fn run(&self, name: &str, spec: Spec) -> Ended {
        let mut ended = self.run_unexplained(name, &spec).await;
        shell::explain_denial(&mut ended.output, &ended.exit, &spec.policy);
        ended
    }

    /// As [`Self::run`]. If the command succeeds, the output ends with its standard output, whatever else it printed.
    pub async fn run_for_stdout(&self, name: &str, spec: Spec) -> Ended {
        let spec = Spec { command: shell::with_stdout_last(&spec.command), ..spec };
        let mut ended = self.run_unexplained(name, &spec).await;
        if ended.exit != Exit::Code(0) {
            shell::explain_denial(&mut ended.output, &ended.exit, &spec.policy);
        }
        ended
    }

    async fn run_unexplained(&self, name: &str, spec: &Spec) -> Ended {
        let started = if spec.may_start { self.start(name, spec).await } else { Ok(()) };
        if let Err(error) = &started {
            warn!(name, %error, "a command's keeper met an error");
        }
        let (exit, printed_bytes) = match (wait_for_exit(&self.state(name)).await, started) {
            (Ok(Status { exit: Some((exit, bytes)), .. }), _) => (exit, Some(bytes)),
            (Ok(Status { tree: None, .. }), Err(error)) => (Exit::NotStarted(error.to_string()), None),
            (Ok(Status { tree: None, .. }), _) if spec.may_start => {
                (Exit::NotStarted("It was cancelled before it started.".into()), None)
            }
            (Ok(_), _) => (Exit::Lost, None),
            (Err(error), _) => {
                warn!(name, %error, "a command's state is unreadable");
                (Exit::Lost, None)
            }
        };
        match self.digest(name, printed_bytes).await {
            Ok((Digest { text, is_whole }, total_bytes)) => Ended { exit, output: text, is_whole, total_bytes },
            Err(error) => {
                Ended { exit, output: format!("[output unreadable: {error}]"), is_whole: false, total_bytes: 0 }
            }
        }
    }

    /// Ends the command with all that it started, and returns when they are gone. If it has not started, it never will.
    pub async fn end(&self, name: &str) {
        if let Err(error) = self.create_dir() {
            warn!(name, %error, "the folder of commands could not be made");
        }
        ending::end(&self.state(name)).await;
    }

    /// Whether the command has started, or was ended before it could.
    pub fn is_known(&self, name: &str) -> bool {
        self.state(name).status().is_ok_and(|status| status.is_claimed())
    }

    /// Whether nothing of the command runs, or ever will.
    pub fn is_over(&self, name: &str) -> bool {
        self.state(name).status().is_ok_and(|status| status.is_over())
    }

    /// Whether anyone has ended the command, by name or with all the others.
    pub fn was_ended(&self, name: &str) -> bool {
        self.state(name).status().is_ok_and(|status| status.cancelled)
    }

    /// Ends every command that has been run so far, and what finished ones left running.
    pub async fn end_all(&self) {
        self.end_leftovers(&[]).await;
    }

    /// Ends every command but those to `keep`, and what finished ones left running. Names, in order, those that had
    /// something running.
    pub async fn end_leftovers(&self, keep: &[String]) -> Vec<String> {
        let keep: HashSet<_> = keep.iter().map(|name| file_stem(name)).collect();
        let mut endings = JoinSet::new();
        for name in self.unfinished().into_iter().filter(|name| !keep.contains(name)) {
            let state = self.state(&name);
            endings.spawn(async move { ending::end(&state).await.then_some(name) });
        }
        let mut names: Vec<_> = endings.join_all().await.into_iter().flatten().collect();
        names.sort();
        names
    }

    /// A page of output, from a command that is running or has ended. It is empty if nothing has been printed. A
    /// pattern may take a pass over all the output, so this blocks.
    pub fn read(&self, name: &str, query: &Query) -> Result<Chunk, ReadError> {
        self.reader(name)?.read(query)
    }

    /// Writes all that the command has printed so far, as plain text with secrets masked. Blocks.
    pub fn write_output(&self, name: &str, destination: &mut dyn Write) -> io::Result<()> {
        self.reader(name)?.write_all(destination)
    }

    /// Looks at every process on the machine to find the CPU time, so it is not for a tight loop.
    pub fn probe(&self, name: &str) -> Activity {
        let live = self.state(name).status().ok().filter(|status| status.keeper.is_some());
        let cpu = live.and_then(|status| status.tree?.cpu());
        Activity { cpu, ..output::activity(&self.file(name, output::EXTENSION)) }
    }

    /// The TCP ports on which the command, or anything that it started, listens. In order, and known on Linux only.
    pub fn ports(&self, name: &str) -> Vec<u16> {
        ports::of_command(&self.state(name))
    }

    /// Waits for a command that is being started to listen on the `ports` that its last run had.
    pub async fn wait_for_ports(&self, name: &str, ports: &[u16], limit: Duration) -> PortWait {
        tokio::time::timeout(limit, ports::wait(&self.state(name), ports)).await.unwrap_or(PortWait::TimedOut)
    }

    /// Resolves once the command has printed more than `total_bytes`, which may be never.
    pub async fn prints_after(&self, name: &str, total_bytes: u64) {
        let path = self.file(name, output::EXTENSION);
        Watch::until(&path, || (output::activity(&path).total_bytes > total_bytes).then_some(())).await;
    }

    /// Asks for a keeper if none has been, and waits until that one lets go. Of keepers that race, only one goes on.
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
                variables: self.environment.variables(spec),
                secrets: self.secret_values().await?,
            };
            let mut keeper_error = String::new();
            launcher::submit(&request)?.read_to_string(&mut keeper_error).await?;
            if !keeper_error.is_empty() {
                return Err(io::Error::other(keeper_error));
            }
        }
        if state.status()?.is_claimed() { Ok(()) } else { Err(io::Error::other("Its keeper process would not start.")) }
    }

    async fn secret_values(&self) -> io::Result<Vec<String>> {
        if !self.secrets.has_candidates() {
            return Ok(self.secrets.values().to_vec());
        }
        let secrets = self.secrets.clone();
        Ok(spawn_blocking(move || secrets.values().to_vec()).await?)
    }

    /// Of the output as far as `until`, with its length.
    async fn digest(&self, name: &str, until: Option<u64>) -> io::Result<(Digest, u64)> {
        let reader = self.reader(name)?;
        // Handing a little output to another thread would take longer than reading it.
        if until.is_some_and(|bytes| bytes <= DIGEST_BYTES as u64) {
            return reader.digest(until);
        }
        spawn_blocking(move || reader.digest(until)).await?
    }

    /// The commands that may have something running.
    fn unfinished(&self) -> Vec<String> {
        let entries = match std::fs::read_dir(&self.dir) {
            Ok(entries) => entries,
            Err(error) => {
                if error.kind() != io::ErrorKind::NotFound {
                    warn!(%error, "the commands could not be listed");
                }
                return Vec::new();
            }
        };
        let suffix = format!(".{}", StateFile::EXTENSION);
        let mut over = self.over.lock().unwrap_or_else(PoisonError::into_inner);
        let mut names = Vec::new();
        for file in entries.flatten().map(|entry| entry.file_name()) {
            let name = file.to_str().and_then(|file| file.strip_suffix(&suffix));
            let Some(name) = name.filter(|name| !over.contains(*name)) else { continue };
            if self.is_over(name) {
                over.insert(name.into());
            } else {
                names.push(name.into());
            }
        }
        names
    }

    fn reader(&self, name: &str) -> io::Result<Reader<'static>> {
        Ok(Reader { source: Source::open(&self.file(name, output::EXTENSION))?, secrets: self.secrets.clone() })
    }

    fn create_dir(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)
    }

    fn state(&self, name: &str) -> StateFile {
        StateFile(self.file(name, StateFile::EXTENSION))
    }

    fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.dir.join(format!("{}.{extension}", file_stem(name)))
    }
}

fn file_stem(name: &str) -> String {
    name.replace('/', "_")
}

/// Waits until the shell has exited or there is no keeper to say so.
async fn wait_for_exit(state: &StateFile) -> io::Result<Status> {
    let status = state.wait_for(|status| status.exit.is_some() || status.keeper.is_none()).await?;
    if status.exit.is_none() {
        ending::end_unkept(state, &status).await;
    }
    Ok(status)
}
