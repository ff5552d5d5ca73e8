//! Commands that yield to another task's turn: services, and checks whose task has lost its own.
//!
//! The taker of the turn ends them itself, since their task may have no driver. It leaves the reason in that task's
//! folder, as `yielding/JOB`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use baton_commands::Commands;
use baton_kernel::{Displacement, JobId, Turn};
use baton_transcript::Secrets;
use futures_util::future::try_join_all;

use super::{files_in, open_or_create};
use crate::Home;
use crate::error::remove_if_present;

fn list_for(turn: Turn) -> &'static str {
    match turn {
        Turn::Checks => "checks",
        Turn::Service => "service",
        Turn::Measurement => "measurement",
    }
}

impl Home {
    /// Comes before the command starts.
    pub(crate) fn yield_to(&self, turn: Turn, workspace: &Path, id: &str, job: JobId) -> io::Result<()> {
        open_or_create(&self.reason_file(id, &job.to_string()))?;
        open_or_create(&self.place_of(turn, workspace).join(list_for(turn)).join(format!("{job}@{id}"))).map(drop)
    }

    /// None unless another task has ended the command.
    pub(crate) fn displacement(&self, id: &str, job: JobId) -> Option<Displacement> {
        serde_json::from_slice(&fs::read(self.reason_file(id, &job.to_string())).ok()?).ok()
    }

    fn reason_file(&self, id: &str, job: &str) -> PathBuf {
        self.tasks_folder().join(id).join("yielding").join(job)
    }

    /// Returns when the commands are gone. What yields even to the start of a service yields to the checks too.
    pub(super) async fn clear_the_way(&self, place: &Path, turn: Turn, taker: &str) -> io::Result<()> {
        let turns = [Some(turn), (turn == Turn::Checks).then_some(Turn::Service)].into_iter().flatten();
        let listed: Vec<_> = turns.flat_map(|turn| files_in(&place.join(list_for(turn)))).collect();
        try_join_all(listed.iter().map(|(name, entry)| self.displace(name, entry, taker))).await.map(drop)
    }

    async fn displace(&self, name: &str, entry: &Path, taker: &str) -> io::Result<()> {
        let Some((job, id)) = name.split_once('@') else { return Ok(()) };
        let commands = Commands::new(self.tasks_folder().join(id).join("jobs"), Secrets::default(), vec![], vec![]);
        let reason = self.reason_file(id, job);
        // The file goes with its task, so a later task of the same name is safe.
        if reason.exists() && !commands.is_over(job) {
            if id == taker {
                return Ok(());
            }
            tracing::info!(task = id, job, by = taker, "a command makes way");
            fs::write(reason, serde_json::to_vec(&Displacement { by: taker.into(), ports: commands.ports(job) })?)?;
            commands.end(job).await;
        }
        remove_if_present(entry);
        Ok(())
    }
}
