//! Keeps this process's writes, edits and merges out of each other's way.

use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

static HELD: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// The sole right to change a file, or everything in a folder.
pub struct PathLock(PathBuf);

impl PathLock {
    pub fn acquire(path: &Path) -> Self {
        let overlaps =
            |held: &mut Vec<PathBuf>| held.iter().any(|other| other.starts_with(path) || path.starts_with(other));
        let held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        RELEASED.wait_while(held, overlaps).unwrap_or_else(PoisonError::into_inner).push(path.into());
        Self(path.into())
    }
}

impl Drop for PathLock {
    fn drop(&mut self) {
        HELD.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| *other != self.0);
        RELEASED.notify_all();
    }
}
