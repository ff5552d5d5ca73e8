//! The files that agents work on: file tools, snapshots and isolated checkouts.
//!
//! Every function blocks, and may be called from several threads at once.

mod branches;
mod cancel;
mod checkouts;
mod checkpoints;
mod disk;
mod files;
pub mod folders;
mod git;
mod globs;
mod guard;
mod ignores;
mod lock;
mod parallel;
mod private;
mod question;
mod snapshots;
mod walk;

pub use branches::{NewCommit, OWN_CHECKOUT, OpenCheckouts, Origin, Packed, travels};
pub use cancel::Cancel;
pub use checkouts::{Carried, Closed, Closing, Dependencies, KeptBecause, Leftovers, OnConflict, Opened};
pub use checkpoints::{
    Checkpoint, HistoryChange, Keep, NewCheckpoint, NotKept, NotKeptReason, Restored, RestoredRef, SkipReason, Skipped,
    Start,
};
pub use disk::{open_file, remove_tree, save};
pub use files::{Seen, ToolContext, run_tool, schema};
pub use guard::{How, IgnoredChanges, IgnoredGroup, Protected, ProtectedChange, require_covered_file};
pub use ignores::{head_of, shared_git_dir};
pub use snapshots::{ChangeKind, FileChange, Snapshots};

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("could not run git ({0}); snapshots and isolated checkouts need it on PATH")]
    NoGit(io::Error),
    #[error("git {command} failed: {message}")]
    Git { command: &'static str, message: String },
    #[error("the snapshot was cancelled")]
    Cancelled,
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Names the file that an I/O error is about.
trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::File { path: path.into(), source })
    }
}
