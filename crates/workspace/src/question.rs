//! Asks the user's own git about a folder, with no task's store at hand.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::ignores::has_special_files;
use crate::{Error, Result};

const GIT_PATIENCE: Duration = Duration::from_secs(30);

/// A git command that only reads. Unlike our others it has the user's settings, since they are what is asked for.
pub struct Question(std::process::Child);

impl Question {
    pub fn ask(folder: &Path, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new("git");
        // With these, no setting in the repository can make it run a program.
        command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "safe.directory=*"]);
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_OPTIONAL_LOCKS", "0");
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        if folder.ancestors().find(|parent| parent.join(".git").exists()).is_some_and(has_special_files) {
            command.env("GIT_DIR", "/dev/null");
        }
        command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().map(Self).map_err(Error::NoGit)
    }

    /// The fields of its output. A broken repository gives none, as it does for a snapshot.
    pub fn answer(mut self) -> Result<Vec<String>> {
        let (sender, receiver) = mpsc::channel();
        let mut stdout = self.0.stdout.take().ok_or_else(|| io::Error::other("git has no output"))?;
        thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(stdout.read_to_end(&mut bytes).map(|_| bytes))
        });
        let late = "git gave no answer; look for a pipe or device among the files that the repository's .git names";
        let bytes =
            receiver.recv_timeout(GIT_PATIENCE).map_err(|_| io::Error::new(io::ErrorKind::TimedOut, late))??;
        Ok(String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect())
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        if let Err(error) = self.0.kill().and_then(|()| self.0.wait()) {
            tracing::warn!("could not end git: {error}");
        }
    }
}
