//! All that one of a task's commands has printed.

use std::io::Write;

use baton_kernel::{Event, JobId};

use crate::{Error, Home, Result};

impl Home {
    /// Writes a job's output so far, as plain text with secrets masked. Blocks.
    pub fn write_output(&self, id: &str, job: JobId, output: &mut dyn Write) -> Result<()> {
        if !self.has_started(id, job)? {
            return Err(Error::Usage(format!("task {id} has had no {job}; `baton log {id}` shows its commands")));
        }
        let written = self.stored_resources(id)?.commands.write_output(&job.to_string(), output);
        written.map_err(|error| Error::Failed(format!("task {id}: {job}: {error}")))
    }

    /// Only the log can tell a mistyped handle from a command that printed nothing.
    fn has_started(&self, id: &str, job: JobId) -> Result<bool> {
        let mut history = self.history(id, 0);
        while let Some(record) = history.next_stored()? {
            if matches!(record.event, Event::JobStarted { handle, .. } if handle == job) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
