//! Puts the workspace's files back as a checkpoint has them.
//!
//! Nothing changes until what it replaces is durable in a checkpoint, and each file changes in one step. So a restore
//! needs no journal: one that was killed is finished by running it again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use baton_sandbox::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kept::{self, Kept, KeptFile};
use super::list::{Checkpoint, Keep, List, NewCheckpoint, RESTORE, Record, START};
use super::put_back::{Outcome, SkipReason, Skipped, Target};
use super::{journals, keeper, overwritten};
use crate::lock::PathLock;
use crate::private::{self, Private};
use crate::snapshots::{
    EMPTY_TREE, Entry, LargeFiles, Snapshot, Snapshots, Store, blobs, differences, inside, is_hash, real_folder,
};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
    /// The files as they were. Restoring this checkpoint undoes the restore.
    pub saved_as: Checkpoint,
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    pub skipped: Vec<Skipped>,
}

impl Snapshots {
    /// Restores the files and folders at `paths`, or all if there are none. Relative paths start at the workspace.
    /// A hash in place of a name means that tree alone, without the files that are kept beside it.
    pub fn restore(&self, policy: &Policy, name: &str, paths: &[PathBuf]) -> Result<Restored> {
        let folder = real_folder(policy)?;
        let store = self.without_cancel().open(policy)?;
        let _lock = PathLock::acquire(&folder);
        let mut list = List::read(&store.path)?;
        let record = list.find(name)?.clone();
        let kept = if is_hash(name) { Kept::default() } else { Kept::of(&store, &record)? };
        let private = private_in(&store, &list, &record)?;
        let (kept_folder, saved_at) = (kept::folder_in(&store), SystemTime::now());
        let target = Target { folder: &folder, kept_folder, saved_at, private };
        let now = store.snapshot(policy, LargeFiles::Placeholders)?;
        let chosen = choose(&store, &folder, [&now.tree, &record.checkpoint.tree], &kept, paths)?;
        let mut plan = Plan::new(&store, &target, [&now.tree, &record.checkpoint.tree], &kept, &chosen)?;
        plan.add_journals(&target, &now, &kept, &chosen);
        let saved = plan.save_the_rest(&store, policy, &target)?;
        let saved_as = add_checkpoint(&store, &mut list, &record.checkpoint.name, &now, &saved)?;
        let mut restored = Restored { saved_as, written: Vec::new(), deleted: Vec::new(), skipped: Vec::new() };
        plan.apply(&store, policy, &target, &mut restored)?;
        if record.label == START && !is_hash(name) && !restored.written.is_empty() {
            overwritten::note_restored(&store, &list, &record, &restored.written)?;
        }
        restored.written.sort();
        restored.deleted.sort();
        restored.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(restored)
    }
}

/// A person's own files come back as they were. Of a task's, whatever was private at any checkpoint comes back so,
/// since some checkpoints are made of a bare tree.
fn private_in(store: &Store, list: &List, record: &Record) -> Result<Private> {
    let is_persons = [START, RESTORE].contains(&record.label.as_str());
    let mut noted = Vec::new();
    for record in if is_persons { std::slice::from_ref(record) } else { &list.records } {
        noted.extend(Kept::of(store, record)?.private);
    }
    Ok(Private::new(noted))
}

/// The paths as snapshots spell them. Each must name something, now or in the checkpoint.
fn choose(store: &Store, folder: &Path, trees: [&str; 2], kept: &Kept, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(vec![PathBuf::new()]);
    }
    let mut known: Vec<PathBuf> = kept.files.iter().map(|file| file.path().into()).collect();
    for tree in trees {
        known.extend(differences(store, EMPTY_TREE, tree)?.into_iter().map(|file| file.path));
    }
    let find = |path: &PathBuf| {
        let refused = |why: &str| Error::Invalid(format!("`{}` {why}", path.display()));
        let chosen = inside(folder, path).ok_or_else(|| refused("matches no file: it is outside the workspace"))?;
        // A name that is not UTF-8 is shown with replacement characters, and may be typed so.
        let matching = known.iter().flat_map(|file| file.ancestors());
        let mut matching = matching.filter(|known| *known == chosen || chosen == Path::new(&*known.to_string_lossy()));
        let found = matching.next().filter(|_| !path.as_os_str().is_empty());
        found.map(PathBuf::from).ok_or_else(|| refused("matches no file of the checkpoint or the workspace"))
    };
    let mut chosen: Vec<_> = paths.iter().map(find).collect::<Result<_>>()?;
    let kept_folder = kept::folder_in(store);
    for file in &kept.files {
        if file.database(&kept_folder).is_some_and(|database| chosen.iter().any(|chosen| chosen == database)) {
            chosen.push(file.path().into());
        }
    }
    Ok(chosen)
}

/// It is pinned, since it may hold the only copy of what a person wrote after the task.
fn add_checkpoint(store: &Store, list: &mut List, name: &str, now: &Snapshot, saved: &Kept) -> Result<Checkpoint> {
    let new = NewCheckpoint { label: RESTORE, reason: &format!("before restoring {name}"), keep: Keep::Always };
    let kept = saved.save_if_any(store)?;
    match list.repeated(&new, &now.tree).filter(|latest| kept.is_none() || latest.kept == kept) {
        Some(latest) => Ok(latest.checkpoint.clone()),
        None => list.add(store, &new, now, kept),
    }
}

enum Source<'a> {
    Tree(Entry),
    Kept(&'a KeptFile),
}

#[derive(Default)]
struct Plan<'a> {
    writes: BTreeMap<PathBuf, Source<'a>>,
    /// Files that the checkpoint lacks, and that were asked for or are in the way.
    deletions: BTreeSet<PathBuf>,
    /// Paths whose present content is in the snapshot that was just taken.
    in_snapshot: HashSet<PathBuf>,
    /// Of those deletions, the journals that are later than their databases, with these. They go even if they are ignored.
    journals: BTreeMap<PathBuf, PathBuf>,
    skipped: Vec<(PathBuf, SkipReason)>,
}

impl<'a> Plan<'a> {
    fn new(store: &Store, target: &Target, trees: [&str; 2], kept: &'a Kept, chosen: &[PathBuf]) -> Result<Self> {
        let [now, wanted] = trees;
        let is_chosen = |path: &Path| chosen.iter().any(|chosen| path.starts_with(chosen));
        let differences = differences(store, now, wanted)?;
        let entries = differences.iter().flat_map(|difference| difference.before.iter().chain(&difference.after));
        let not_kept = blobs::not_kept(store, entries.map(|entry| entry.blob.as_str()))?;
        let kept_paths: HashSet<_> = kept.files.iter().map(KeptFile::path).collect();
        let left_out = store.left_out()?;
        let mut plan = Self::default();
        let mut surplus = Vec::new();
        for difference in differences {
            let path = difference.path;
            if difference.before.is_some_and(|before| !not_kept.contains(&before.blob)) {
                plan.in_snapshot.insert(path.clone());
            }
            match difference.after {
                _ if kept_paths.contains(path.as_path()) => {}
                None => surplus.push(path),
                Some(_) if !is_chosen(&path) => {}
                Some(entry) if not_kept.contains(&entry.blob) => plan.skipped.push((path, SkipReason::NotKept)),
                Some(entry) => plan.writes.extend([(path, Source::Tree(entry))]),
            }
        }
        for file in kept.files.iter().filter(|file| is_chosen(file.path())) {
            let has_its_mode = target.look_at(file.path()).is_some_and(|now| now.mode() & 0o777 == file.mode);
            let is_as_it_was = has_its_mode && file.is_in(store, target.folder);
            if !is_as_it_was && !left_out.iter().any(|path| path == file.path()) {
                plan.writes.insert(file.path().into(), Source::Kept(file));
            }
        }
        plan.deletions = surplus.into_iter().filter(|path| is_chosen(path) || plan.is_in_the_way(path)).collect();
        Ok(plan)
    }

    /// Deletes the journals of the databases that are restored, unless the checkpoint has them too.
    fn add_journals(&mut self, target: &Target, now: &Snapshot, kept: &Kept, chosen: &[PathBuf]) {
        let kept: HashSet<_> = kept.files.iter().map(KeptFile::path).collect();
        let chosen = kept.iter().copied().filter(|path| chosen.iter().any(|chosen| path.starts_with(chosen)));
        let restored = self.writes.keys().map(PathBuf::as_path).chain(chosen);
        let is_saved = |path: &Path| kept.contains(path) || now.paths().any(|listed| listed == path);
        for database in restored {
            for journal in journals::of(target.folder, database) {
                if self.deletions.contains(&journal) || !is_saved(&journal) && !self.writes.contains_key(&journal) {
                    self.journals.insert(journal, database.into());
                }
            }
        }
        self.deletions.extend(self.journals.keys().cloned());
    }

    /// Whether the file at `path` stands where a folder must be, or lies in a folder that must become a file.
    fn is_in_the_way(&self, path: &Path) -> bool {
        let next = self.writes.range(path.to_path_buf()..).next();
        next.is_some_and(|(next, _)| next.starts_with(path))
            || path.ancestors().any(|parent| self.writes.contains_key(parent))
    }

    /// Keeps the files that would be replaced and that the snapshot lacks. One that cannot be kept stays.
    fn save_the_rest(&mut self, store: &Store, policy: &Policy, target: &Target) -> Result<Kept> {
        let is_unsaved = |path: &&PathBuf| {
            !self.in_snapshot.contains(*path) && target.look_at(path).is_some_and(|metadata| !metadata.is_dir())
        };
        let unsaved: Vec<_> = self.writes.keys().chain(&self.deletions).filter(is_unsaved).cloned().collect();
        let companions =
            self.writes.keys().chain(&self.deletions).flat_map(|it| journals::companions(target.folder, it));
        let to_keep: BTreeSet<_> = companions.chain(unsaved.clone()).collect();
        let mut kept = keeper::keep(store, policy, target.folder, to_keep.into_iter().collect(), u64::MAX)?;
        kept.private = private::among(target.folder, self.writes.keys().chain(&self.deletions).map(PathBuf::as_path));
        let saved: HashSet<_> = kept.files.iter().map(KeptFile::path).collect();
        for path in unsaved.into_iter().filter(|path| !saved.contains(path.as_path())) {
            self.writes.remove(&path);
            self.deletions.remove(&path);
            self.journals.remove(&path);
            self.skipped.push((path, SkipReason::NotSaved));
        }
        Ok(kept)
    }

    fn apply(&self, store: &Store, policy: &Policy, target: &Target, restored: &mut Restored) -> Result<()> {
        for (path, reason) in &self.skipped {
            restored.skip(path, reason.clone());
        }
        let deletions = self.deletions.iter().filter(|path| !self.journals.contains_key(*path));
        let (in_the_way, others): (Vec<_>, Vec<_>) = deletions.partition(|path| self.is_in_the_way(path));
        for path in in_the_way {
            restored.note_deletion(path, target.delete(path));
        }
        let mut entries = Vec::new();
        for (path, source) in &self.writes {
            match source {
                Source::Kept(file) if file.database(&target.kept_folder).is_some_and(|it| restored.has_skipped(it)) => {
                    restored.skip(path, SkipReason::Failed("its database could not be restored".into()));
                }
                Source::Kept(file) => restored.note_write(path, target.write_kept(file)),
                Source::Tree(entry) => entries.push((path, entry)),
            }
        }
        let hashes: Vec<_> = entries.iter().map(|(_, entry)| entry.blob.as_str()).collect();
        blobs::read_each(store.git.command("cat-file", blobs::BATCH), &hashes, |index, content| {
            let (path, entry) = entries[index];
            restored.note_write(path, target.write_blob(path, entry.mode, content));
            Ok(())
        })?;
        for (journal, database) in &self.journals {
            if !restored.has_skipped(database) {
                restored.note_deletion(journal, target.delete(journal));
            }
        }
        if others.is_empty() {
            return Ok(());
        }
        // The ignore files are back now. What they ignore stays, though it showed for as long as they were gone.
        let unignored = store.list(policy)?;
        for path in others {
            if unignored.binary_search_by_key(&path.as_os_str().as_bytes(), |(listed, _)| listed).is_ok() {
                restored.note_deletion(path, target.delete(path));
            }
        }
        Ok(())
    }
}

impl Restored {
    fn note_write(&mut self, path: &Path, outcome: Outcome) {
        match outcome {
            Ok(()) => self.written.push(path.to_string_lossy().into()),
            Err(reason) => self.skip(path, reason),
        }
    }

    fn note_deletion(&mut self, path: &Path, outcome: Outcome) {
        match outcome {
            Ok(()) => self.deleted.push(path.to_string_lossy().into()),
            Err(reason) => self.skip(path, reason),
        }
    }

    fn has_skipped(&self, path: &Path) -> bool {
        self.skipped.iter().any(|skipped| Path::new(&skipped.path) == path)
    }

    fn skip(&mut self, path: &Path, reason: SkipReason) {
        self.skipped.push(Skipped { path: path.to_string_lossy().into(), reason });
    }
}
