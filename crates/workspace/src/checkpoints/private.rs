//! The files and folders that not everybody could read. A git tree has no place for that, and a key that came back
//! with the usual permissions would be open to other users.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::disk;

/// A relative path and its permissions, as a checkpoint stores them.
pub type PrivatePath = (OsString, u32);

/// Those of `files`, and of the folders above them, that fewer users can read than can enter the workspace `top`.
pub fn among<'a>(top: &Path, files: impl Iterator<Item = &'a Path>) -> Vec<PrivatePath> {
    let readers_of_top = top.metadata().map_or(0, |metadata| (metadata.mode() & 0o011) << 2);
    let mut seen = HashSet::from([Path::new("")]);
    let mut private = Vec::new();
    for file in files {
        for path in file.ancestors().take_while(|path| seen.insert(*path)) {
            let Ok(metadata) = top.join(path).symlink_metadata() else { continue };
            if readers_of_top & !metadata.mode() != 0 {
                private.push((path.into(), metadata.mode() & 0o777));
            }
        }
    }
    private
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
