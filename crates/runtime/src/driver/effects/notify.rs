//! Running the person's `notify` command.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use baton_kernel::{Event, Input, Record};
use baton_transcript::{headline, title};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, Command};

use crate::error::InTask;
use crate::{Config, Driver, Result};

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Notification {
    /// For standard input.
    pub event: Value,
    /// For `$BATON_MESSAGE`.
    pub message: String,
}

impl Notification {
    fn of(task: &str, record: &Record) -> Self {
        let mut event = serde_json::json!(record);
        event["task"] = task.into();
        let news = match &record.event {
            Event::Achieved { receipt } => format!("is achieved: {}", title(&receipt.objective)),
            Event::Blocked { code, message } => format!("is blocked ({code}): {message}"),
            Event::QuestionAsked { text, .. } => format!("asks: {text}"),
            _ => "needs you".into(),
        };
        Self { event, message: format!("Baton task {task} {news}") }
    }

    /// The error is one line. With no command there is nobody to tell, which is no failure.
    pub async fn send(self, config: &Config, home: &Path, workspace: &Path) -> Result<(), String> {
        let Some(script) = &config.notify else { return Ok(()) };
        // It runs unconfined, so nothing that agents can write in the workspace may decide what it runs.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(home).env("PATH", baton_sandbox::path_outside(workspace));
        command.env("BATON_MESSAGE", one_line(&self.message));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        for name in config.catalog().key_variables() {
            command.env_remove(name);
        }
        match tokio::time::timeout(TIMEOUT, run(command, format!("{}\n", self.event))).await {
            Ok(outcome) => outcome.map_err(|error| error.to_string()),
            Err(_) => Err(format!("the command did not end within {} s", TIMEOUT.as_secs())),
        }
    }
}

fn one_line(text: &str) -> String {
    const CHARS: usize = 400;
    let words: Vec<&str> =
        text.split(|char: char| char.is_whitespace() || char.is_control()).filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(CHARS).collect()
}

async fn run(mut command: Command, event: String) -> io::Result<()> {
    let mut child = command.spawn()?;
    let (stdin, stderr) = (child.stdin.take(), child.stderr.take());
    let feed = async {
        if let Some(mut stdin) = stdin
            && let Err(error) = stdin.write_all(event.as_bytes()).await
        {
            tracing::debug!(%error, "the notify command did not read its event");
        }
    };
    let mut printed = Vec::new();
    let listen = async {
        if let Some(stderr) = stderr
            && let Err(error) = keep_start(stderr, &mut printed).await
        {
            tracing::debug!(%error, "cannot read what the notify command printed");
        }
        // What the command leaves running may keep the pipe open, so only its exit counts.
        std::future::pending().await
    };
    let status = tokio::select! {
        biased;
        ((), never) = async { tokio::join!(feed, listen) } => never,
        status = child.wait() => status?,
    };
    if status.success() {
        return Ok(());
    }
    let printed = headline(&String::from_utf8_lossy(&printed));
    Err(io::Error::other(format!("the command failed ({status}) {printed}").trim_end().to_string()))
}

/// Reads to the end, so that the command never waits, and holds only as much as a message needs.
async fn keep_start(stderr: ChildStderr, start: &mut Vec<u8>) -> io::Result<u64> {
    const KEPT_BYTES: u64 = 64 << 10;
    let mut limited = stderr.take(KEPT_BYTES);
    tokio::io::copy(&mut limited, start).await?;
    tokio::io::copy(&mut limited.into_inner(), &mut tokio::io::sink()).await
}

impl Driver {
    pub(super) fn notify(&mut self, seq: u64) -> Result<()> {
        let record = self.store.records_after(seq - 1, 1).in_task(&self.id)?.pop();
        let notification = record.map(|record| Notification::of(&self.id, &record));
        let resources = self.resources.clone();
        let (home, workspace) = (self.home.clone(), self.setup.workspace.clone());
        self.work.spawn(async move {
            let result = match notification {
                Some(notification) => notification.send(&resources.config, home.path(), &workspace).await,
                None => Ok(()),
            };
            Input::Notified { seq, result: result.map_err(|error| resources.secrets.masked(&error)) }
        });
        Ok(())
    }
}
