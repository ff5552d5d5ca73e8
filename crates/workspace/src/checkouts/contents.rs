//! The files that a snapshot or a commit gives a checkout.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::history::split_listed;
use crate::Result;
use crate::git::fields;
use crate::snapshots::{Store, require_hash};

/// Files, and the folders above them. Paths are kept as bytes, which hash several times faster.
#[derive(Default)]
pub struct Contents {
    files: HashSet<OsString>,
    folders: HashSet<OsString>,
}

impl Contents {
    /// A file may be named more than once.
    pub fn of(files: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut contents = Self::default();
        for file in files {
            if contents.has_file(&file) {
                continue;
            }
            for folder in file.ancestors().skip(1) {
                if contents.has_files_in(folder) {
                    break;
                }
                contents.folders.insert(folder.into());
            }
            contents.files.insert(file.into());
        }
        contents
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.files.contains(path.as_os_str())
    }

    pub fn has_files_in(&self, folder: &Path) -> bool {
        self.folders.contains(folder.as_os_str())
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(Path::new)
    }
}

/// The files that `ls-tree --long` listed, with their sizes in bytes.
pub fn parse_sizes(listing: &[u8]) -> Vec<(PathBuf, u64)> {
    // A submodule has `-` for its size.
    let sized = |(about, path): (&str, &Path)| Some((path.into(), about.rsplit(' ').next()?.parse().ok()?));
    fields(listing).filter_map(split_listed).filter_map(sized).collect()
}

/// The files of a snapshot, with their sizes in bytes.
pub fn sizes_in(store: &Store, tree: &str) -> Result<Vec<(PathBuf, u64)>> {
    require_hash(tree)?;
    Ok(parse_sizes(&store.git.command("ls-tree", &["-r", "-z", "--long", tree]).bytes()?))
}

/// The files of a snapshot. Without their sizes, git need not look each one up.
pub fn names_in(store: &Store, tree: &str) -> Result<Vec<PathBuf>> {
    require_hash(tree)?;
    let names = store.git.command("ls-tree", &["-r", "-z", "--name-only", tree]).bytes()?;
    Ok(fields(&names).map(|name| OsStr::from_bytes(name).into()).collect())
}
