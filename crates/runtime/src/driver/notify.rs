//! Running the user's `notify` command when a task is achieved, blocked or asking.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use baton_kernel::{Event, Record};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::Driver;

const TIMEOUT: Duration = Duration::from_secs(30);

impl Driver {
    pub(super) fn notify(&mut self, record: &Record) {
        let (Event::Achieved { .. } | Event::Blocked { .. } | Event::QuestionAsked { .. }, Some(script)) =
            (&record.event, &self.resources.config.notify)
        else {
            return;
        };
        let mut event = serde_json::json!(record);
        event["task"] = self.id.as_str().into();
        // It runs unconfined, so nothing that agents can write in the workspace may decide what it runs.
        let mut command = Command::new("/bin/sh");
        command.current_dir(self.home.path()).env("PATH", baton_mcp::path_outside(&self.setup.workspace));
        command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true);
        for name in self.resources.config.catalog().key_variables() {
            command.env_remove(name);
        }
        while self.notifications.try_join_next().is_some() {}
        // The command's own complaints go to stderr; its failure is no reason to stop the task.
        self.notifications
            .spawn(async move { _ = tokio::time::timeout(TIMEOUT, run(command, format!("{event}\n"))).await });
    }
}

async fn run(mut command: Command, event: String) -> io::Result<()> {
    let mut child = command.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        _ = stdin.write_all(event.as_bytes()).await;
    }
    child.wait().await.map(drop)
}
