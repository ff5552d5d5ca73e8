//! Changes one file of the workspace for a restore, in a single step that a crash cannot split.

use std::fmt;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::Timespec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kept::{Content, KeptFile};
use crate::disk::{self, Draft};
use crate::git::read_all;
use crate::private::Private;
use crate::snapshots::SYMLINK;

/// A file that a restore left as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    pub reason: SkipReason,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    #[error("the checkpoint does not hold its content")]
    NotKept,
    #[error("what is there now could not be saved first")]
    NotSaved,
    #[error("an ignored or unsaved file is in the way")]
    InTheWay,
    #[error("it changed during the restore")]
    ChangedMeanwhile,
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for SkipReason {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.reason)
    }
}

pub type Outcome = Result<(), SkipReason>;

/// The folder that is being restored.
pub struct Target<'a> {
    pub folder: &'a Path,
    /// Where kept files are. It also names our drafts, so that a second run finds those of the first.
    pub kept_folder: PathBuf,
    /// What was written since then may be in no checkpoint.
    pub saved_at: SystemTime,
    pub private: Private,
}

impl Target<'_> {
    /// What is at `relative`, unless a file or symlink stands in place of one of its folders.
    pub fn look_at(&self, relative: &Path) -> Option<Metadata> {
        self.file_above(relative).is_none().then(|| self.folder.join(relative).symlink_metadata().ok())?
    }

    /// The file or symlink that stands where `relative` needs a folder.
    fn file_above<'p>(&self, relative: &'p Path) -> Option<&'p Path> {
        let parents: Vec<_> = relative.ancestors().skip(1).collect();
        let is_file = |parent: &&Path| self.folder.join(parent).symlink_metadata().is_ok_and(|found| !found.is_dir());
        parents.into_iter().rev().find(is_file)
    }

    pub fn delete(&self, relative: &Path) -> Outcome {
        if self.unchanged(relative)?.is_some() {
            disk::remove(&self.folder.join(relative))?;
        }
        for parent in relative.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()) {
            if fs::remove_dir(self.folder.join(parent)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Writes a file of a tree. One that it replaces passes on its owner and permissions, but for the executable bits.
    pub fn write_blob(&self, relative: &Path, mode: u32, content: &mut dyn BufRead) -> Outcome {
        let path = self.folder.join(relative);
        let old = self.make_room(relative)?;
        if mode == SYMLINK {
            return self.commit(relative, Draft::symlink(&path, &self.kept_folder, &read_all(content)?)?);
        }
        let draft = Draft::file(&path, &self.kept_folder, old.as_ref(), |file| {
            io::copy(content, file)?;
            let permissions = file.metadata()?.mode() & 0o666 & self.private.widest_mode(relative);
            let executable = if mode & 0o100 == 0 { 0 } else { 0o100 | (permissions & 0o044) >> 2 };
            file.set_permissions(Permissions::from_mode(permissions | executable))
        });
        self.commit(relative, draft?)
    }

    /// Writes a kept file, with the permissions that it had. It gets its old time only where it replaces nothing, since
    /// what was built from the file that it replaces must look out of date.
    pub fn write_kept(&self, kept: &KeptFile) -> Outcome {
        let path = self.folder.join(kept.path());
        let name = match &kept.content {
            Content::Copy(name) | Content::HardLink(name) => name,
            Content::Symlink(destination) => {
                self.make_room(kept.path())?;
                return self.commit(kept.path(), Draft::symlink(&path, &self.kept_folder, destination.as_bytes())?);
            }
        };
        let mut content = File::open(self.kept_folder.join(name))?;
        if matches!(kept.content, Content::HardLink(_)) && !kept.looks_like(&content.metadata()?) {
            return Err(SkipReason::NotKept);
        }
        let old = self.make_room(kept.path())?;
        let draft = Draft::file(&path, &self.kept_folder, old.as_ref(), |file| {
            file.set_permissions(Permissions::from_mode(kept.mode))?;
            io::copy(&mut content, file)?;
            // A linked file is known by its time alone.
            if old.is_some() && matches!(kept.content, Content::Copy(_)) {
                return Ok(());
            }
            let (seconds, nanoseconds) = kept.modified;
            disk::set_modified(file, Timespec { tv_sec: seconds, tv_nsec: nanoseconds })
        });
        self.commit(kept.path(), draft?)
    }

    /// Closes the private folders above `relative`, removes empty folders at it, and returns the regular file that is
    /// there, if any.
    fn make_room(&self, relative: &Path) -> Result<Option<Metadata>, SkipReason> {
        if self.file_above(relative).is_some() {
            return Err(SkipReason::InTheWay);
        }
        self.private.close_folders_above(self.folder, relative)?;
        let old = self.look_at(relative);
        if old.as_ref().is_some_and(Metadata::is_dir) {
            disk::remove_empty_folders(&self.folder.join(relative)).map_err(|_| SkipReason::InTheWay)?;
        }
        Ok(old.filter(Metadata::is_file))
    }

    fn commit(&self, relative: &Path, draft: Draft) -> Outcome {
        self.unchanged(relative)?;
        Ok(draft.commit()?)
    }

    /// Both times must be new: a hard link of ours sets the one, and the other may lie in the future.
    fn unchanged(&self, relative: &Path) -> Result<Option<Metadata>, SkipReason> {
        let Some(metadata) = self.look_at(relative) else { return Ok(None) };
        if disk::changed_at(&metadata) > self.saved_at && metadata.modified()? > self.saved_at {
            return Err(SkipReason::ChangedMeanwhile);
        }
        Ok(Some(metadata))
    }
}
