//! All that one of a task's commands has printed.

use std::io::{ErrorKind, Write};

use baton_kernel::JobId;

use crate::{Error, Home, Result};

impl Home {
    /// Writes a job's output so far, as plain text with secrets masked. Blocks.
    pub fn write_output(&self, id: &str, job: JobId, output: &mut dyn Write) -> Result<()> {
        let written = self.stored_resources(id)?.commands.write_output(&job.to_string(), output);
        written.map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Error::Usage(format!("task {id} has no output of {job}; `baton log {id}` shows its commands"))
            }
            _ => Error::Failed(format!("task {id}: {job}: {error}")),
        })
    }
}
