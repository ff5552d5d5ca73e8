//! How far the log has come, kept outside the database.
//!
//! SQLite takes a damaged or missing write-ahead log for one that ends early, and goes back to an earlier commit
//! without a word. The mark is written after each commit and never synced, so it can lag but never lead.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::Error;

pub const FILE: &str = "last-commit";

pub struct Mark {
    path: PathBuf,
    /// Opened at the first commit.
    file: Option<File>,
}

impl Mark {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join(FILE), file: None }
    }

    /// Zero if there is none, or if it is torn.
    pub fn read(&self) -> u64 {
        let bytes = fs::read(&self.path).unwrap_or_default();
        match bytes.as_chunks() {
            ([seq, inverse], []) if u64::from_le_bytes(*seq) == !u64::from_le_bytes(*inverse) => {
                u64::from_le_bytes(*seq)
            }
            _ => 0,
        }
    }

    pub fn write(&mut self, seq: u64) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(File::options().write(true).create(true).truncate(false).open(&self.path)?),
        };
        file.write_all_at([seq.to_le_bytes(), (!seq).to_le_bytes()].as_flattened(), 0)
    }

    /// For a store that has no write-ahead log any more.
    pub fn remove(self) -> io::Result<()> {
        match fs::remove_file(self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

pub fn check(marked: u64, logged: u64) -> Result<(), Error> {
    if logged >= marked {
        return Ok(());
    }
    Err(Error::Malformed(format!(
        "task.db-wal is damaged or missing, and events {} to {marked} with it. Put that file back, or delete the file \
         `{FILE}` beside it to go on from before them, which may repeat those steps",
        logged + 1
    )))
}
