//! Tasks that are at work in one folder. Whoever comes second tells both, with a file `met/OTHER` in each task's folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use baton_kernel::Activity;

use super::{files_in, open_or_create};
use crate::Home;
use crate::error::remove_if_present;
use crate::home::socket;

/// More would tell a person nothing new, and would make a crowded folder slow to join.
const MOST_NEIGHBOURS: usize = 8;

impl Home {
    /// Marks a task as at work, and gives the others that are at work in that folder, above it or below it.
    pub(crate) fn arrive(&self, id: &str, workspace: &Path) -> io::Result<Vec<String>> {
        let marks = self.neighbours_folder("at-work");
        let folder = workspace.to_string_lossy();
        // It never left, as when a server takes it up again. Those that came since have told it.
        if fs::read_to_string(marks.join(id)).is_ok_and(|marked| marked == folder) {
            return Ok(Vec::new());
        }
        // The mark comes before the look, so of two that start together at least one sees the other.
        let mut mark = open_or_create(&marks.join(id))?;
        mark.set_len(0)?;
        mark.write_all(folder.as_bytes())?;
        let overlaps = |theirs: String| {
            !theirs.is_empty() && (workspace.starts_with(&theirs) || Path::new(&theirs).starts_with(workspace))
        };
        let mut neighbours = Vec::new();
        for (other, mark) in files_in(&marks) {
            if neighbours.len() == MOST_NEIGHBOURS {
                break;
            } else if other == id || !fs::read_to_string(&mark).is_ok_and(overlaps) {
                continue;
            } else if self.is_at_work(&other) {
                open_or_create(&self.met_folder(id).join(&other))?;
                open_or_create(&self.met_folder(&other).join(id))?;
                neighbours.push(other);
            } else {
                remove_if_present(&mark);
            }
        }
        neighbours.sort();
        Ok(neighbours)
    }

    pub(crate) fn depart(&self, id: &str) {
        remove_if_present(&self.neighbours_folder("at-work").join(id));
    }

    /// A mark outlives a driver that was killed, and a server drives a task that it has let go of.
    fn is_at_work(&self, id: &str) -> bool {
        let is_unfinished = |activity| matches!(activity, Activity::Working | Activity::Waiting);
        socket::is_driven(&self.tasks_folder().join(id))
            || (self.is_served() && self.status(id).is_ok_and(|task| is_unfinished(task.status.activity)))
    }

    /// The tasks that this one has yet to be told of, each with the file to remove once it has been.
    pub(crate) fn newly_met(&self, id: &str) -> impl Iterator<Item = (String, PathBuf)> + use<> {
        files_in(&self.met_folder(id))
    }

    fn met_folder(&self, id: &str) -> PathBuf {
        self.tasks_folder().join(id).join("met")
    }
}
