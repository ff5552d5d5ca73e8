//! Finds the work that no commit held at the start, and that the task has since replaced or deleted.

use std::collections::BTreeSet;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use xxhash_rust::xxh3::Xxh3;

use super::history::History;
use super::kept::{self, Kept, OVERWRITTEN, RESTORED, SMALL_BYTES};
use super::list::{List, Record};
use crate::git::fields;
use crate::snapshots::{Difference, Snapshots, Store, blobs, differences, is_hash};
use crate::{At, Result, disk};

const LFS_POINTER: &[u8] = b"version https://git-lfs";

impl Snapshots {
    /// The files that were uncommitted, untracked or ignored at `start`, and that are changed or gone at `to`. Both
    /// are names or hashes. Ignored files are in no tree: they count as the task's last checkpoint found them, `auto`
    /// and `restore` aside. Files that a person has restored are left out. A task from before checkpoints
    /// has no answer.
    pub fn overwritten_work(&self, policy: &Policy, start: &str, to: &str) -> Result<Vec<String>> {
        let store = self.open(policy)?;
        let list = List::read(&store.path)?;
        let Some(start) = list.find_start(start).filter(|start| start.kept.is_some()) else { return Ok(Vec::new()) };
        let to = if is_hash(to) { to } else { &list.find(to)?.checkpoint.tree };
        let mut changes = differences(&store, &start.checkpoint.tree, to)?;
        changes.retain(|change| {
            change
                .before
                .as_ref()
                .is_some_and(|before| change.after.as_ref().is_none_or(|after| after.blob != before.blob))
        });
        let mut uncommitted = Vec::new();
        // The innermost repository around a file answers for it.
        for history in Kept::of(&store, start)?.into_histories().iter().rev() {
            let own: Vec<_> = changes.extract_if(.., |change| change.path.starts_with(history.place())).collect();
            if !own.is_empty() {
                let committed = committed(&store, history, &own)?;
                uncommitted.extend(own.into_iter().filter(|change| !committed.contains(&change.path)));
            }
        }
        changes.extend(uncommitted);
        let mut paths: BTreeSet<_> = changes.iter().map(Difference::name).collect();
        paths.extend(read_note(&note_path(&store, start, OVERWRITTEN))?);
        let restored = BTreeSet::from_iter(read_note(&restored_note_path(&store, &list, start))?);
        Ok(paths.difference(&restored).cloned().collect())
    }

    /// The folders of installed packages that `start` found, and that are gone now. No restore brings them back.
    pub fn missing_dependencies(&self, policy: &Policy, start: &str) -> Result<Vec<String>> {
        let store = self.open(policy)?;
        let list = List::read(&store.path)?;
        let Some(start) = list.find_start(start) else { return Ok(Vec::new()) };
        let mut folders = Kept::of(&store, start)?.dependencies;
        folders.retain(|folder| !policy.folder().join(folder).is_dir());
        folders.sort();
        Ok(folders.iter().map(|folder| folder.to_string_lossy().into()).collect())
    }
}

fn note_path(store: &Store, start: &Record, extension: &str) -> PathBuf {
    kept::folder_in(store).join(format!("{}.{extension}", start.checkpoint.name))
}

/// It is named after the task's latest checkpoint, since after the next the task may have overwritten the files again.
fn restored_note_path(store: &Store, list: &List, start: &Record) -> PathBuf {
    let latest = &list.latest_of_task().unwrap_or(start).checkpoint.name;
    note_path(store, start, &format!("{latest}.{RESTORED}"))
}

fn read_note(note: &Path) -> Result<Vec<String>> {
    Ok(fields(&disk::read_or_empty(note).at(note)?).map(|path| String::from_utf8_lossy(path).into()).collect())
}

/// Notes that files are again as `start` has them, so that nobody is told to restore them over later edits.
pub fn note_restored(store: &Store, list: &List, start: &Record, paths: &[String]) -> Result<()> {
    let note = restored_note_path(store, list, start);
    let all: String = read_note(&note)?.iter().chain(paths).map(|path| format!("{path}\0")).collect();
    disk::save(&note, all.as_bytes()).at(&note)
}

/// Notes which of the latest start's kept files are changed or gone. Later, the person may have done it.
pub fn note_kept_files(store: &Store, list: &List, folder: &Path) -> Result<()> {
    let Some(start) = list.starts().next_back() else { return Ok(()) };
    let left_out = store.left_out()?;
    let mut paths = Vec::new();
    for file in Kept::of(store, start)?.files {
        let is_untouched = folder.join(file.path()).symlink_metadata().is_ok_and(|metadata| file.looks_like(&metadata));
        let has_its_content = || file.bytes <= SMALL_BYTES && file.is_in(store, folder);
        if !is_untouched && !has_its_content() && !left_out.iter().any(|path| path == file.path()) {
            paths.extend(file.path.as_encoded_bytes());
            paths.push(0);
        }
    }
    store.git.cancel().check()?;
    let noted = note_path(store, start, OVERWRITTEN);
    if disk::read_or_empty(&noted).at(&noted)? != paths {
        disk::save(&noted, &paths).at(&noted)?;
    }
    Ok(())
}

/// The paths of those `changes` whose earlier content the start's commit has too.
fn committed(store: &Store, history: &History, changes: &[Difference]) -> Result<BTreeSet<PathBuf>> {
    let head = history.committed_files(store)?;
    let mut committed = BTreeSet::new();
    let mut doubtful = Vec::new();
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for change in changes {
        let Some(before) = &change.before else { continue };
        // A parent is listed only if it is a submodule whose history was not kept.
        let in_submodule = change.path.ancestors().skip(1).any(|parent| head.contains_key(parent));
        let blob = head.get(&change.path);
        if in_submodule || blob == Some(&before.blob) {
            committed.insert(change.path.clone());
        } else if let Some(blob) = blob {
            doubtful.push(&change.path);
            ours.push(before.blob.as_str());
            theirs.push(blob.as_str());
        }
    }
    // Hashes differ for the same file if the repository uses SHA-256, converts line ends or holds an LFS pointer.
    let mut digests = vec![None; doubtful.len()];
    blobs::read_each(store.git.command("cat-file", blobs::BATCH), &ours, |index, content| {
        digests[index] = Some(digest_of_lines(content)?);
        Ok(())
    })?;
    blobs::read_each(history.command(store, "cat-file", blobs::BATCH)?, &theirs, |index, content| {
        if content.fill_buf()?.starts_with(LFS_POINTER) || digests[index] == Some(digest_of_lines(content)?) {
            committed.insert(doubtful[index].clone());
        }
        Ok(())
    })?;
    Ok(committed)
}

/// The same for LF and CRLF.
fn digest_of_lines(content: &mut dyn BufRead) -> io::Result<u128> {
    let mut hasher = Xxh3::new();
    for piece in content.split(b'\r') {
        hasher.update(&piece?);
    }
    Ok(hasher.digest128())
}
