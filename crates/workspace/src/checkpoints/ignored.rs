//! Finds the ignored files that a start keeps: whatever its snapshot lacks, outside the folders that tools fill.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::kept::Keeper;
use super::not_kept::{NotKept, NotKeptReason};
use crate::snapshots::{Scanner, Snapshot, Store};
use crate::{Result, folders, walk};

const MOST_FILES: usize = 10_000;
const MOST_NAMED: usize = 100;
const PATIENCE: Duration = Duration::from_secs(3);

/// Goes breadth first, so that when a limit is reached the files near the top, such as `.env`, are safe.
pub fn keep_all(store: &Store, keeper: &mut Keeper, snapshot: &Snapshot) -> Result<()> {
    let left_out = store.left_out()?;
    let listed = snapshot.files.iter().map(|(path, _)| Path::new(OsStr::from_bytes(path)));
    let mut known: HashSet<_> = left_out.iter().map(|path| path.as_os_str()).collect();
    for path in listed {
        for path in path.ancestors() {
            if !known.insert(path.as_os_str()) {
                break;
            }
        }
    }
    let search = Search { scanner: store.scanner(keeper.policy, keeper.folder), top: keeper.folder, known };
    let deadline = Instant::now() + PATIENCE;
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
                    keep_files(keeper, &found.files, deadline)?
                }
                Ok(None) => Some(NotKeptReason::TooManyFiles),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(_) => Some(NotKeptReason::Unreadable),
            }
        };
        keeper.kept.not_kept.extend(reason.map(|reason| NotKept::new(&folder, reason)));
    }
    shorten(&mut keeper.kept.not_kept);
    Ok(())
}

/// A folder with more files than there is room for is passed over, so that it does not crowd out all the others.
fn keep_files(keeper: &mut Keeper, files: &[PathBuf], deadline: Instant) -> Result<Option<NotKeptReason>> {
    if keeper.kept.files.len() + files.len() > MOST_FILES && !files.is_empty() {
        return Ok(Some(NotKeptReason::TooManyFiles));
    }
    for path in files {
        if Instant::now() > deadline {
            return Ok(Some(NotKeptReason::TooManyFiles));
        }
        keeper.keep(path)?;
    }
    Ok(None)
}

/// Names folders in place of the deepest paths, until the list is short enough to read.
fn shorten(not_kept: &mut Vec<NotKept>) {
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
            if walk::is_bookkeeping(&name) {
                continue;
            }
            if kind.is_dir() {
                let real = entry.path();
                if is_known || (folders::kind_of(&real).is_none() && self.scanner.is_open(&real)) {
                    found.folders.push(path);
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
