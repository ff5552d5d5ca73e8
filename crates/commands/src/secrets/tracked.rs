//! Asking git which values its tracked files hold, without running anything that the workspace supplies.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use baton_sandbox::Reach;

const PATIENCE: Duration = Duration::from_secs(5);

/// If git cannot say, all the values stay secret.
pub fn without_tracked(mut values: Vec<String>, workspace: &Path, path: &str) -> Vec<String> {
    match tracked(&values, workspace, path) {
        Ok(tracked) => values.retain(|value| !tracked.contains(value.as_bytes())),
        Err(error) => tracing::debug!(%error, "git could not say which values are tracked"),
    }
    values
}

fn tracked(values: &[String], workspace: &Path, path: &str) -> io::Result<HashSet<Vec<u8>>> {
    // git takes a pattern a line, and with none it would refuse.
    let patterns: String =
        values.iter().filter(|value| !value.contains('\n')).flat_map(|value| [value, "\n"]).collect();
    if patterns.is_empty() {
        return Ok(HashSet::new());
    }
    let mut git = grep(workspace, path)?.spawn()?;
    let (Some(input), Some(output)) = (git.stdin.take(), git.stdout.take()) else { return Ok(HashSet::new()) };
    let (sender, receiver) = std::sync::mpsc::channel();
    let asking = std::thread::Builder::new().spawn(move || sender.send(ask(input, &patterns, output)).is_ok());
    let answer = asking.and_then(|_| receiver.recv_timeout(PATIENCE).map_err(io::Error::other)?);
    git.kill()?;
    git.wait()?;
    answer
}

fn grep(workspace: &Path, path: &str) -> io::Result<Command> {
    let git = Reach::of(workspace).program_outside("git", path.as_ref());
    let mut command = Command::new(git.ok_or(io::ErrorKind::NotFound)?);
    command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "protocol.allow=never"]);
    command.args(["--no-pager", "grep", "--no-textconv", "--no-recurse-submodules", "--no-color", "--no-line-number"]);
    // The values go through a pipe, since anybody can read a process's arguments.
    command.args(["--no-column", "-I", "-h", "--only-matching", "--fixed-strings", "-f", "-", "--", ":/"]);
    command.env_clear().env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
    command.current_dir(workspace).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    Ok(command)
}

fn ask(mut input: ChildStdin, patterns: &str, output: ChildStdout) -> io::Result<HashSet<Vec<u8>>> {
    input.write_all(patterns.as_bytes())?;
    drop(input);
    BufReader::new(output).split(b'\n').collect()
}
