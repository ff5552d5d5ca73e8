//! Finds what a snapshot lacks and a person may have made: ignored files and nested repositories, outside the folders
//! that tools fill.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use baton_sandbox::Policy;

use super::not_kept::{NotKept, NotKeptReason};
use crate::folders::FolderKind;
use crate::snapshots::{Scanner, Snapshot, Store};
use crate::{Result, folders, walk};

const MOST_FILES: usize = 10_000;

/// Relative paths, those nearest the top first.
#[derive(Default)]
pub struct Ignored {
    pub files: Vec<PathBuf>,
    /// The folders below the top that have a `.git`.
    pub repositories: Vec<PathBuf>,
    /// The folders of installed packages.
    pub dependencies: Vec<PathBuf>,
    /// The other folders that were passed over, but for builds and caches.
    pub not_kept: Vec<NotKept>,
}

/// Goes breadth first, so that when a limit is reached the files near the top, such as `.env`, are safe.
pub fn find(store: &Store, policy: &Policy, top: &Path, snapshot: &Snapshot, patience: Duration) -> Result<Ignored> {
    let left_out = store.left_out()?;
    let mut known: HashSet<_> = left_out.iter().map(|path| path.as_os_str()).collect();
    for path in snapshot.paths() {
        for path in path.ancestors() {
            if !known.insert(path.as_os_str()) {
                break;
            }
        }
    }
    let search = Search { scanner: store.scanner(policy, top), top, known };
    let deadline = Instant::now() + patience;
    let mut ignored = Ignored::default();
    let mut pending = VecDeque::from([PathBuf::new()]);
    while let Some(folder) = pending.pop_front() {
        store.git.cancel().check()?;
        // The snapshot has walked the folders that it knows, so to look into them again takes no longer than it did.
        let is_bounded = folder.as_os_str().is_empty() || search.known.contains(folder.as_os_str());
        let reason = if !is_bounded && Instant::now() > deadline {
            Some(NotKeptReason::TooManyFiles)
        } else {
            match search.list(&folder, if is_bounded { usize::MAX } else { MOST_FILES }) {
                Ok(Some(found)) => {
                    pending.extend(found.folders);
                    ignored.repositories.extend(found.repository);
                    ignored.dependencies.extend(found.dependencies);
                    ignored.add_files(found.files)
                }
                Ok(None) => Some(NotKeptReason::TooManyFiles),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(_) => Some(NotKeptReason::Unreadable),
            }
        };
        ignored.not_kept.extend(reason.map(|reason| NotKept::new(&folder, reason)));
    }
    Ok(ignored)
}

impl Ignored {
    /// A folder with more files than there is room for is passed over, so that it does not crowd out all the others.
    fn add_files(&mut self, files: Vec<PathBuf>) -> Option<NotKeptReason> {
        if self.files.len() + files.len() > MOST_FILES {
            return Some(NotKeptReason::TooManyFiles);
        }
        self.files.extend(files);
        None
    }
}

struct Search<'a> {
    scanner: Scanner<'a>,
    top: &'a Path,
    /// The snapshot's files, and the folders above them.
    known: HashSet<&'a OsStr>,
}

#[derive(Default)]
struct Found {
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    dependencies: Vec<PathBuf>,
    /// The folder itself, if it is a nested repository.
    repository: Option<PathBuf>,
}

impl Search<'_> {
    /// The ignored files in `folder`, and the folders to look into; none if it holds more than `most_entries`.
    fn list(&self, folder: &Path, most_entries: usize) -> io::Result<Option<Found>> {
        let mut found = Found::default();
        for (index, entry) in fs::read_dir(self.top.join(folder))?.enumerate() {
            if index == most_entries {
                return Ok(None);
            }
            let entry = entry?;
            let kind = entry.file_type()?;
            let name = entry.file_name();
            let path = folder.join(&name);
            let is_known = self.known.contains(path.as_os_str());
            if name == ".git" && !folder.as_os_str().is_empty() {
                found.repository = Some(folder.into());
            }
            if walk::is_bookkeeping(&name) {
                continue;
            }
            if kind.is_dir() {
                let real = entry.path();
                match folders::kind_of(&real) {
                    _ if is_known => found.folders.push(path),
                    None if self.scanner.is_open(&real) => found.folders.push(path),
                    Some(FolderKind::Dependencies) => found.dependencies.push(path),
                    None | Some(FolderKind::Build | FolderKind::Cache) => {}
                }
            } else if !is_known && (kind.is_file() || kind.is_symlink()) {
                found.files.push(path);
            }
        }
        found.files.sort();
        found.folders.sort();
        Ok(Some(found))
    }
}
