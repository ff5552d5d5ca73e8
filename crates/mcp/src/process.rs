//! A server's process: what it starts with, and how it is sure to end.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use baton_sandbox::path_outside;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::settings::{Settings, Template};
use crate::surroundings::Surroundings;

/// Leads the server's process group, and ends it once its input closes: also when Baton is killed.
/// The server's own input closes then too, so it has a second to leave by itself.
const GUARD: &str = "trap '' TERM; read -r _; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0";

/// The variables that a server inherits, in either case. Any other may hold a key or point into the workspace.
const INHERITED: &str = "HOME USER LOGNAME SHELL LANG LC_ALL LC_CTYPE TZ TMPDIR DISPLAY WAYLAND_DISPLAY DOCKER_HOST \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR \
    NODE_EXTRA_CA_CERTS NPM_CONFIG_REGISTRY PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX";

/// Confined commands may write the usual caches, and `npx` or `uvx` would run what they left there.
const CACHES: [(&str, &str); 4] =
    [("npm_config_cache", "npm"), ("UV_CACHE_DIR", "uv"), ("PIP_CACHE_DIR", "pip"), ("DENO_DIR", "deno")];

/// Dropping it ends the server and all that the server started.
pub struct Process {
    stderr: watch::Receiver<VecDeque<String>>,
    exit: watch::Receiver<Option<String>>,
    _watchers: JoinSet<()>,
}

impl Process {
    pub fn start(
        program: &Template,
        settings: &Settings,
        surroundings: &Surroundings,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let mut command = command(program, settings, surroundings)?;
        let (lifeline, mut child) = spawn_guarded(&mut command).map_err(|error| {
            let advice = "`command` is one program, by its whole path or on PATH outside the workspace";
            format!("could not start {:?}: {error}; {advice}", command.as_std().get_program())
        })?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let (lines, last_lines) = watch::channel(VecDeque::new());
        let (exit, last_exit) = watch::channel(None);
        let mut watchers = JoinSet::new();
        watchers.spawn(keep_last_lines(stderr, lines));
        watchers.spawn(async move {
            let ending = match child.wait().await {
                Ok(status) => status.to_string(),
                Err(error) => error.to_string(),
            };
            exit.send_replace(Some(ending));
            drop(lifeline);
        });
        Ok((Self { stderr: last_lines, exit: last_exit, _watchers: watchers }, (stdout, stdin)))
    }

    pub fn has_ended(&self) -> bool {
        self.exit.borrow().is_some()
    }

    /// How the server ended, if it does so soon: a closed pipe is noticed before the exit that closed it.
    pub async fn ending(&self) -> Option<String> {
        let mut stderr = self.stderr.clone();
        let mut exit = self.exit.clone();
        let settled = async { while stderr.changed().await.is_ok() || exit.changed().await.is_ok() {} };
        if tokio::time::timeout(Duration::from_secs(3), settled).await.is_err() {
            tracing::debug!("an MCP server is still running after its connection failed");
        }
        self.exit.borrow().as_ref().map(|status| format!("it ended ({status})"))
    }

    /// The end of the server's stderr, as the end of a sentence.
    pub fn last_words(&self) -> String {
        let printed: String = self.stderr.borrow().iter().map(String::as_str).collect();
        if printed.trim().is_empty() { String::new() } else { format!("; it printed: {}", printed.trim()) }
    }
}

fn command(program: &Template, settings: &Settings, surroundings: &Surroundings) -> Result<Command, String> {
    let Surroundings { workspace, cache, .. } = surroundings;
    let mut command = Command::new(program.fill("command", workspace)?);
    for argument in &settings.args {
        command.arg(argument.fill("args", workspace)?);
    }
    // Launchers look for packages and settings in their folder and in each one above it.
    let folder = settings.cwd.as_ref().map(|folder| folder.fill("cwd", workspace)).transpose()?;
    command.current_dir(Path::new("/").join(folder.unwrap_or_default()));
    let is_inherited = |name: &OsString| INHERITED.split(' ').any(|listed| name.eq_ignore_ascii_case(listed));
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_inherited(name)));
    command.env("PATH", path_outside(workspace)).envs(CACHES.map(|(name, folder)| (name, cache.join(folder))));
    for (name, value) in &settings.env {
        command.env(name, value.fill(&format!("env.{name}"), workspace)?);
    }
    Ok(command)
}

fn spawn_guarded(command: &mut Command) -> io::Result<(Option<ChildStdin>, Child)> {
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", GUARD]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
    let mut guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let group = guard.id().expect("the guard has not been waited for").cast_signed();
    let child = command.process_group(group).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok((guard.stdin.take(), child.spawn()?))
}

async fn keep_last_lines(stderr: ChildStderr, lines: watch::Sender<VecDeque<String>>) {
    const LINES: usize = 20;
    const LINE_BYTES: u64 = 2_000;
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    while (&mut stderr).take(LINE_BYTES).read_until(b'\n', &mut line).await.is_ok_and(|bytes| bytes > 0) {
        lines.send_modify(|lines| {
            lines.push_back(String::from_utf8_lossy(&line).into());
            lines.drain(..lines.len().saturating_sub(LINES));
        });
        line.clear();
    }
}
