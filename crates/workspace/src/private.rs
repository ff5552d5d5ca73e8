//! The files and folders that not everybody could read. A git tree has no place for that, and a key that came back
//! with the usual permissions would be open to other users.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::disk;

/// A relative path and its permissions, as a checkpoint stores them.
pub type PrivatePath = (OsString, u32);

/// Collects the paths that fewer users can read than can enter the workspace.
pub struct Finder<'a> {
    top: &'a Path,
    readers_of_top: u32,
    found: Mutex<BTreeSet<PrivatePath>>,
}

impl<'a> Finder<'a> {
    pub fn new(top: &'a Path) -> Self {
        let readers_of_top = top.metadata().map_or(0, |metadata| (metadata.mode() & 0o011) << 2);
        Self { top, readers_of_top, found: Mutex::default() }
    }

    pub fn note(&self, relative: &Path, metadata: &Metadata) {
        if self.readers_of_top & !metadata.mode() != 0 {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            found.insert((relative.into(), metadata.mode() & 0o777));
        }
    }

    /// Looks at `relative` and the folders above it.
    pub fn look_at(&self, relative: &Path) {
        for path in relative.ancestors().filter(|path| !path.as_os_str().is_empty()) {
            if let Ok(metadata) = self.top.join(path).symlink_metadata() {
                self.note(path, &metadata);
            }
        }
    }

    pub fn into_found(self) -> BTreeSet<PrivatePath> {
        self.found.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The private ones of `files`, and of the folders above them.
pub fn among<'a>(top: &Path, files: impl Iterator<Item = &'a Path>) -> BTreeSet<PrivatePath> {
    let finder = Finder::new(top);
    files.for_each(|file| finder.look_at(file));
    finder.into_found()
}

pub struct Private(HashMap<PathBuf, u32>);

impl Private {
    pub fn new(paths: impl IntoIterator<Item = PrivatePath>) -> Self {
        Self(paths.into_iter().map(|(path, mode)| (path.into(), mode)).collect())
    }

    /// The owner can always go on using it.
    pub fn widest_mode(&self, relative: &Path) -> u32 {
        self.0.get(relative).map_or(0o777, |mode| mode | 0o700)
    }

    /// Makes the folders above `relative` that were private, or closes them again.
    pub fn close_folders_above(&self, top: &Path, relative: &Path) -> io::Result<()> {
        let private: Vec<_> = relative.ancestors().skip(1).filter(|folder| self.0.contains_key(*folder)).collect();
        for path in private.into_iter().rev() {
            let folder = disk::make_folder(&top.join(path))?;
            let mode = folder.metadata()?.mode() & 0o7777;
            let closed = mode & (self.widest_mode(path) | 0o7000);
            if closed != mode {
                folder.set_permissions(Permissions::from_mode(closed))?;
            }
        }
        Ok(())
    }
}
