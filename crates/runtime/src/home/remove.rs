//! Archiving and deleting tasks.

use std::fs;
use std::path::Path;
use std::time::Duration;

use baton_workspace::remove_tree;

use super::socket::{self, Access};
use super::status::ARCHIVED_MARK;
use crate::error::{InTask, remove_if_present};
use crate::{Error, Home, Request, Result};

/// Starts a name that is no id, under which a deletion that is cut short leaves no half of a task.
const BEING_DELETED: &str = ".deleted-";

impl Home {
    /// Stops and hides any task, even one that cannot be read.
    pub async fn archive(&self, id: &str) -> Result<()> {
        match self.request(id, Request::Archive).await {
            Err(Error::Malformed { .. }) => {
                fs::write(self.folder(id)?.join(ARCHIVED_MARK), "").in_task(id)?;
                self.end_commands(id).await
            }
            outcome => outcome,
        }
    }

    /// Shows an archived task again, as it is.
    pub async fn unarchive(&self, id: &str) -> Result<()> {
        remove_if_present(&self.folder(id)?.join(ARCHIVED_MARK));
        match self.request(id, Request::Unarchive).await {
            Err(Error::Malformed { .. }) => {
                self.wake_server(id);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Stops a task, waits for its driver to leave, and removes all that Baton holds of it.
    pub async fn delete(&self, id: &str) -> Result<()> {
        const TRIES: u32 = 500;
        let folder = self.folder(id)?;
        if !self.has(id) {
            let whole = self.resolve(Some(id))?;
            return Err(Error::Usage(format!("deleting needs the whole id, such as {whole}")));
        }
        let mut pid = 0;
        for attempt in 0..TRIES {
            match socket::lock_or_connect(id, &folder).await? {
                Access::Connected(driver) => {
                    pid = driver.pid;
                    if attempt == 0
                        && let Err(error) = driver.request(Request::Archive).await
                    {
                        tracing::warn!(task = id, %error, "cannot ask the driver to leave");
                    }
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                Access::Locked(_lock) => {
                    self.end_commands(id).await?;
                    self.note_deletion(id)?;
                    self.depart(id);
                    tracing::info!(task = id, "task deleted");
                    return self.delete_folder(id, &folder).in_task(id);
                }
            }
        }
        Err(Error::Driven { id: id.to_string(), pid })
    }

    /// Removes the folder of a task or a group, and what earlier deletions have left.
    pub(crate) fn delete_folder(&self, id: &str, folder: &Path) -> std::io::Result<()> {
        fs::rename(folder, self.tasks_folder().join(format!("{BEING_DELETED}{id}-{}", fastrand::u32(..))))?;
        let entries = fs::read_dir(self.tasks_folder())?.flatten();
        let mut doomed = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(BEING_DELETED));
        doomed.try_for_each(|entry| remove_tree(&entry.path()))
    }
}
