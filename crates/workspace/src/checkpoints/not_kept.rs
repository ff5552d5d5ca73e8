//! What a checkpoint could not keep, and why.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NotKept {
    /// A file, or a folder for files in it.
    pub path: String,
    pub reason: NotKeptReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotKeptReason {
    /// Too large to copy, and no hard link could be made.
    TooLarge,
    /// Too large to copy. A hard link outlives its deletion, but not a write into it.
    OnlyLinked,
    TooManyFiles,
    Unreadable,
}

impl NotKept {
    pub(super) fn new(path: &Path, reason: NotKeptReason) -> Self {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        Self { path: path.to_string_lossy().into(), reason }
    }
}

/// Names folders in place of the deepest paths, until the list is short enough to read.
pub fn shorten(not_kept: &mut Vec<NotKept>) {
    const MOST_NAMED: usize = 100;
    let depth = |item: &NotKept| item.path.matches('/').count();
    while not_kept.len() > MOST_NAMED {
        let deepest = not_kept.iter().map(depth).max().unwrap_or(0);
        for item in not_kept.iter_mut().filter(|item| depth(item) == deepest) {
            *item = NotKept::new(Path::new(&item.path).parent().unwrap_or(Path::new("")), item.reason);
        }
        not_kept.sort_by(|one, other| one.path.cmp(&other.path));
        not_kept.dedup_by(|one, other| one.path == other.path);
    }
}

impl fmt::Display for NotKept {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self.reason {
            NotKeptReason::TooLarge => "too large",
            NotKeptReason::OnlyLinked => "too large to copy; a deletion can be undone, but a write into it cannot",
            NotKeptReason::TooManyFiles => "too many ignored files",
            NotKeptReason::Unreadable => "unreadable",
        };
        write!(f, "{} ({reason})", self.path)
    }
}
