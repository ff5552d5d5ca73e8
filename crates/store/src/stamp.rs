//! Telling that a store has not changed, without opening it.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use crate::file::{FILE, WAL};
use crate::mark;

/// The size and times of a database file that holds every commit of its store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    inode: u64,
    bytes: u64,
    pub modified: SystemTime,
    /// Unlike `modified`, no program can set this.
    changed: (i64, i64),
}

impl Stamp {
    /// None from a store's first commit until it is closed, and so also after a crash.
    pub fn of(folder: &Path) -> Option<Self> {
        let is_empty = |name: &str| match fs::metadata(folder.join(name)) {
            Ok(file) => file.len() == 0,
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        // The mark outlasts a write-ahead log that was lost. Commits move from that log to the file, so it comes last.
        if !is_empty(WAL) || !is_empty(mark::FILE) {
            return None;
        }
        let file = fs::metadata(folder.join(FILE)).ok()?;
        let changed = (file.ctime(), file.ctime_nsec());
        Some(Self { inode: file.ino(), bytes: file.len(), modified: file.modified().ok()?, changed })
    }
}
