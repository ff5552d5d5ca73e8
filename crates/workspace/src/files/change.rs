//! Replacing a file exactly once, whenever the process is killed.
//!
//! The order is draft, journal, rename. The rename both changes the file and takes the draft away,
//! so a journal without its draft means that the change was made.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use baton_transcript::{FileVersion, ToolOutput};
use serde::{Deserialize, Serialize};

use super::version::version_of;
use super::{Refusal, ToolContext, refuse};
use crate::disk::{self, Draft, if_present};
use crate::lock::PathLock;

#[derive(Serialize, Deserialize)]
struct Journal {
    /// Tells a draft that a `git clean` removed from one that was renamed.
    stamp_before: Option<u64>,
    output: ToolOutput,
}

pub struct Replacement<'a> {
    pub before: Option<&'a Metadata>,
    pub content: &'a [u8],
    pub report: String,
    /// The lines of the new content that the dialog has not been shown. None if it knew nothing of the old content.
    pub unread: Option<Vec<Range<u32>>>,
    /// Running the call again would change the file again, so its journal must outlast a power cut too.
    pub repeatable: bool,
}

/// Runs `change` with the file to itself, unless this call has already changed it.
pub fn once(
    path: &str,
    context: &ToolContext,
    change: impl FnOnce(&Path) -> Result<ToolOutput, Refusal>,
) -> Result<ToolOutput, Refusal> {
    let path = context.writable(path)?;
    let _lock = PathLock::acquire(&path);
    if context.repeated
        && let Some(output) = recover(&path, &context.journal)?
    {
        return Ok(output);
    }
    let folder = context.policy.folder();
    if !folder.is_dir() {
        return refuse(format!("the folder {} is gone.", folder.display()));
    }
    change(&path)
}

fn recover(path: &Path, journal_path: &Path) -> io::Result<Option<ToolOutput>> {
    let draft = Draft::path(path, journal_path);
    let stamp = if_present(path.symlink_metadata())?.as_ref().map(disk::stamp);
    // A journal that is cut short was still being written, so nothing was renamed.
    let journal = if_present(fs::read(journal_path))?.and_then(|json| serde_json::from_slice::<Journal>(&json).ok());
    match journal {
        Some(journal) if journal.stamp_before != stamp && !draft.exists() => Ok(Some(journal.output)),
        _ => {
            if_present(fs::remove_file(journal_path))?;
            if_present(disk::remove(&draft))?;
            Ok(None)
        }
    }
}

impl Replacement<'_> {
    pub fn apply(self, path: &Path, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        if self.before.is_some_and(|before| before.mode() & 0o222 == 0) {
            return refuse("it is read-only. If it is meant to change, run `chmod u+w` on it first.");
        }
        let mut output = ToolOutput::ok(self.report);
        let draft = Draft::file(path, &context.journal, self.before, |file| {
            file.write_all(self.content)?;
            let metadata = file.metadata()?;
            output.saw = self.unread.map(|unread| FileVersion { unread, ..version_of(path, &metadata, self.content) });
            Ok(())
        })?;
        let journal = Journal { stamp_before: self.before.map(disk::stamp), output };
        journal.write(&context.journal, self.repeatable)?;
        draft.commit()?;
        Ok(journal.output)
    }
}

impl Journal {
    fn write(&self, path: &Path, durable: bool) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = File::create(path)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        if durable {
            file.sync_all()?;
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    }
}
