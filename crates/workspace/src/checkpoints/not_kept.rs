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
    TooManyFiles,
    Unreadable,
}

impl NotKept {
    pub(super) fn new(path: &Path, reason: NotKeptReason) -> Self {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        Self { path: path.to_string_lossy().into(), reason }
    }
}

impl fmt::Display for NotKept {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self.reason {
            NotKeptReason::TooLarge => "too large",
            NotKeptReason::TooManyFiles => "too many ignored files",
            NotKeptReason::Unreadable => "unreadable",
        };
        write!(f, "{} ({reason})", self.path)
    }
}
