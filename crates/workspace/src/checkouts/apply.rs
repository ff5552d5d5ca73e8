//! Carries out a merge that has been worked out: all of it, or none.
//!
//! 1. The new files are written to a hidden folder inside the target, and the outcome beside the journal.
//! 2. The journal is saved.
//! 3. Each file is renamed into place, and its old version is kept in the hidden folder.
//! 4. The outcome is renamed into place, which makes the merge count.
//!
//! Only the first two need room on the disk. A merge that stops before the last is undone, and is never continued.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::AtFlags;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::place::{self, Place};
use crate::disk::{self, Draft, if_present};
use crate::snapshots::SYMLINK;
use crate::{At, Result};

const JOURNAL: &str = "merge.json";
const OUTCOME: &str = "outcome.json";
/// Format 1's record of a merge, which it would finish at any later time.
const OLD_PLAN: &str = "plan.json";

#[derive(Serialize, Deserialize)]
pub struct Step {
    /// The name of the staged content.
    pub number: usize,
    pub path: OsString,
    /// The fingerprint of the file that the merge saw.
    pub before: Option<u64>,
    /// Git's mode for the new file, or none to delete it.
    pub mode: Option<u32>,
    /// How many of the folders above it are yet to be made.
    pub new_folders: usize,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    /// A checkout's name, or none for the workspace.
    into: Option<String>,
    /// Each with the fingerprint of what it writes.
    steps: Vec<(Step, Option<u64>)>,
}

/// A merge that belongs to the checkout at `place`, and changes `folder`.
pub struct Transaction<'a> {
    pub place: &'a Place,
    pub folder: &'a Path,
}

/// Undoes the merges into `folder` that a crash cut short. That comes before any other use of the folder.
pub fn recover(any: &Place, folder: &Path) -> Result<()> {
    let into = any.holding(folder).map(|checkout| checkout.name);
    for place in any.all()? {
        let journal = place::load::<Journal>(&place.records().join(JOURNAL))?;
        if let Some(journal) = journal.filter(|journal| journal.into == into) {
            Transaction { place: &place, folder }.end(&journal)?;
        }
    }
    Ok(())
}

/// Drops a merge that format 1 left half done. Merging again finds its first files already there, and does the rest.
pub fn forget_old_plan(place: &Place, folder: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct OldPlan {
        steps: Vec<OldStep>,
    }
    #[derive(Deserialize)]
    struct OldStep {
        path: OsString,
    }
    let file = place.records().join(OLD_PLAN);
    let Some(plan) = place::load::<OldPlan>(&file)? else { return Ok(()) };
    for (number, step) in plan.steps.iter().enumerate() {
        let draft = Draft::path(&folder.join(&step.path), &place.records().join(format!("stage/{number}")));
        if_present(disk::remove(&draft)).at(&draft)?;
    }
    disk::remove(&file).at(&file)
}

impl Transaction<'_> {
    /// Takes `steps` and saves `outcome` as the file `record`, or does neither.
    pub fn run(&self, steps: Vec<Step>, outcome: &impl Serialize, record: &Path) -> Result<()> {
        let journal = self.journal(steps);
        let done = self.begin(&journal, outcome).and_then(|()| self.commit(&journal, record));
        let ended = self.end(&journal);
        match (done, ended) {
            (Ok(()), Err(error)) => {
                tracing::warn!(%error, "could not tidy up after a merge");
                Ok(())
            }
            (done, ended) => ended.and(done),
        }
    }

    fn journal(&self, steps: Vec<Step>) -> Journal {
        let steps = steps.into_iter().map(|step| {
            let after = step.mode.and_then(|_| fingerprint(&self.place.stage().join(step.number.to_string())));
            (step, after)
        });
        Journal { into: self.place.holding(self.folder).map(|checkout| checkout.name), steps: steps.collect() }
    }

    fn begin(&self, journal: &Journal, outcome: &impl Serialize) -> Result<()> {
        let hidden =
            disk::reset_folder(&self.hidden()).and_then(|()| disk::open_folder(&self.hidden())).at(self.folder)?;
        for (step, _) in &journal.steps {
            if let Some(mode) = step.mode {
                self.write_new(&hidden, step, mode).at(&self.folder.join(&step.path))?;
            }
        }
        disk::sync_tree(&self.hidden()).at(self.folder)?;
        place::save(&self.place.records().join(OUTCOME), outcome)?;
        place::save(&self.place.records().join(JOURNAL), journal)
    }

    fn commit(&self, journal: &Journal, record: &Path) -> Result<()> {
        let mut filled = BTreeSet::from([self.hidden()]);
        for (step, _) in &journal.steps {
            let target = self.folder.join(&step.path);
            self.take(step).at(&target)?;
            filled.extend(step.mode.and(target.parent()).map(PathBuf::from));
        }
        disk::sync_each(&Vec::from_iter(filled)).at(self.folder)?;
        disk::rename(&self.place.records().join(OUTCOME), record.file_name().unwrap_or_default()).at(record)
    }

    /// Undoes the merge unless it counts, and clears up.
    fn end(&self, journal: &Journal) -> Result<()> {
        let records = self.place.records();
        if records.join(JOURNAL).exists() {
            let counts = !records.join(OUTCOME).exists();
            for (step, after) in journal.steps.iter().rev() {
                let target = self.folder.join(&step.path);
                if !counts {
                    self.undo(step, *after).at(&target)?;
                } else if step.mode.is_none() {
                    remove_empty_parents(&target, Path::new(&step.path).iter().count() - 1);
                }
            }
        }
        self.remove_hidden()?;
        for name in [JOURNAL, OUTCOME] {
            if_present(disk::remove(&records.join(name))).at(&records)?;
        }
        disk::remove_tree(&self.place.stage()).at(&records)
    }

    /// A crash before the journal was saved leaves the hidden folder, and nothing to undo.
    pub fn remove_hidden(&self) -> Result<()> {
        disk::remove_tree(&self.hidden()).at(self.folder)
    }

    /// Its name is a draft's, so snapshots and searches pass it by. Other tasks may be merging into the same folder.
    fn hidden(&self) -> PathBuf {
        let task = self.place.task_dir.file_name().unwrap_or_default();
        Draft::path(&self.folder.join("merge"), &Path::new(task).join(&self.place.name))
    }

    fn new_file(&self, step: &Step) -> PathBuf {
        self.hidden().join(format!("{}.new", step.number))
    }

    fn old_file(&self, step: &Step) -> PathBuf {
        self.hidden().join(format!("{}.old", step.number))
    }

    fn write_new(&self, hidden: &File, step: &Step, mode: u32) -> io::Result<()> {
        let staged = self.place.stage().join(step.number.to_string());
        let new = self.new_file(step);
        let (_, name) = disk::split(&new)?;
        if mode == SYMLINK {
            return Ok(rustix::fs::symlinkat(fs::read(&staged)?, hidden, name)?);
        }
        let old = self.folder.join(&step.path).symlink_metadata().ok().filter(fs::Metadata::is_file);
        let mut file = disk::create_in(hidden, name, old.as_ref())?;
        if old.is_none() {
            file.set_permissions(Permissions::from_mode(file.metadata()?.mode() & staged.metadata()?.mode() & 0o777))?;
        }
        io::copy(&mut File::open(&staged)?, &mut file)?;
        let kept = file.metadata()?.mode() & 0o777;
        match (kept & 0o100 != 0, mode & 0o100 != 0) {
            (false, true) => file.set_permissions(Permissions::from_mode(kept | (kept & 0o444) >> 2)),
            (true, false) => file.set_permissions(Permissions::from_mode(kept & !0o111)),
            _ => Ok(()),
        }
    }

    fn take(&self, step: &Step) -> io::Result<()> {
        let target = self.folder.join(&step.path);
        if fingerprint(&target) != step.before {
            return Err(io::Error::other("it was changed during the merge"));
        }
        // With a second name for the old file, the path is never empty for the commands that are running.
        let old = self.old_file(step);
        if step.before.is_some() && (step.mode.is_none() || link(&target, &old).is_err()) {
            move_file(&target, &old)?;
        }
        if step.mode.is_some() { move_file(&self.new_file(step), &target).map(drop) } else { Ok(()) }
    }

    /// Leaves alone a file that somebody has changed since. Doing it twice does no harm.
    fn undo(&self, step: &Step, after: Option<u64>) -> io::Result<()> {
        let target = self.folder.join(&step.path);
        let now = fingerprint(&target);
        let is_ours = now.is_some() && now == after && self.new_file(step).symlink_metadata().is_err();
        if step.before.is_none() {
            if is_ours {
                disk::remove(&target)?;
            }
            remove_empty_parents(&target, step.new_folders);
            return Ok(());
        }
        let old = self.old_file(step);
        if (is_ours || now.is_none()) && old.symlink_metadata().is_ok() {
            match move_file(&old, &target) {
                // Newer files are where it was.
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::NotADirectory) => {}
                moved => moved?.sync_all()?,
            }
        }
        Ok(())
    }
}

/// Renames through no symbolic link. It makes the folders above `to`, and replaces empty ones at it.
/// Gives the folder to flush.
fn move_file(from: &Path, to: &Path) -> io::Result<File> {
    if to.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        disk::remove_empty_folders(to)?;
    }
    let (from_parent, from_name) = disk::split(from)?;
    let (to_parent, to_name) = disk::split(to)?;
    let to_folder = disk::make_folder(to_parent)?;
    rustix::fs::renameat(disk::open_folder(from_parent)?, from_name, &to_folder, to_name)?;
    Ok(to_folder)
}

/// Gives a file or symbolic link a second name, through no symbolic link.
pub fn link(from: &Path, to: &Path) -> io::Result<()> {
    let (from_parent, from_name) = disk::split(from)?;
    let (to_parent, to_name) = disk::split(to)?;
    let to_folder = disk::make_folder(to_parent)?;
    Ok(rustix::fs::linkat(disk::open_folder(from_parent)?, from_name, to_folder, to_name, AtFlags::empty())?)
}

fn remove_empty_parents(path: &Path, most: usize) {
    for parent in path.ancestors().skip(1).take(most) {
        if if_present(fs::remove_dir(parent)).is_err() {
            return;
        }
    }
}

/// A hash of a file's content or a symlink's destination.
pub fn fingerprint(path: &Path) -> Option<u64> {
    // A link above it leads to somebody else's file.
    if let Ok(destination) = path.read_link()
        && disk::open_folder(path.parent()?).is_ok()
    {
        return Some(xxh3_64(destination.as_os_str().as_bytes()));
    }
    let mut reader = BufReader::new(disk::open_file(path).ok()?.0);
    let mut hasher = Xxh3::new();
    while let chunk @ [_, ..] = reader.fill_buf().ok()? {
        hasher.update(chunk);
        let bytes = chunk.len();
        reader.consume(bytes);
    }
    Some(hasher.digest())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A merge that deletes `gone`, and writes `a`, `b` and `new/c`.
    struct Case {
        _root: tempfile::TempDir,
        place: Place,
        folder: PathBuf,
    }

    impl Case {
        fn new() -> (Self, Vec<Step>) {
            let root = tempfile::tempdir().unwrap();
            let real = root.path().canonicalize().unwrap();
            let place = Place { name: "c".into(), task_dir: real.join("task") };
            let folder = real.join("work");
            for name in ["gone", "a", "b"] {
                disk::save(&folder.join(name), b"old").unwrap();
            }
            let mut steps = Vec::new();
            for (number, path) in ["gone", "a", "new/c", "b"].into_iter().enumerate() {
                disk::save(&place.stage().join(number.to_string()), b"merged").unwrap();
                let before = fingerprint(&folder.join(path));
                let mode = (path != "gone").then_some(0o100_644);
                steps.push(Step { number, path: path.into(), before, mode, new_folders: path.matches('/').count() });
            }
            (Self { _root: root, place, folder }, steps)
        }

        fn transaction(&self) -> Transaction<'_> {
            Transaction { place: &self.place, folder: &self.folder }
        }

        fn state(&self) -> String {
            let mut paths: Vec<_> = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path()).collect();
            paths.sort();
            let show = |path: &PathBuf| {
                format!("{}={} ", path.file_name().unwrap().display(), fs::read_to_string(path).unwrap_or_default())
            };
            paths.iter().map(show).collect()
        }
    }

    #[test]
    fn a_merge_that_fails_at_its_last_file_is_rolled_back() {
        let (case, steps) = Case::new();
        fs::write(case.folder.join("b"), "newer").unwrap();
        assert!(case.transaction().run(steps, &"merged", &case.place.closed_file()).is_err());
        recover(&case.place, &case.folder).unwrap();
        assert_eq!(case.state(), "a=old b=newer gone=old ");
        assert!(!case.place.closed_file().exists());
    }

    #[test]
    fn a_merge_cut_short_anywhere_is_undone_around_newer_work() {
        for steps_taken in 0..=4 {
            let (case, steps) = Case::new();
            let transaction = case.transaction();
            let journal = transaction.journal(steps);
            transaction.begin(&journal, &"merged").unwrap();
            for (step, _) in &journal.steps[..steps_taken] {
                transaction.take(step).unwrap();
            }
            fs::write(case.folder.join("a"), "newer").unwrap();
            recover(&case.place, &case.folder).unwrap();
            assert_eq!(case.state(), "a=newer b=old gone=old ", "after {steps_taken} steps");
        }
    }

    #[test]
    fn a_merge_that_counts_is_only_tidied() {
        let (case, steps) = Case::new();
        let transaction = case.transaction();
        let journal = transaction.journal(steps);
        transaction.begin(&journal, &"merged").unwrap();
        transaction.commit(&journal, &case.place.closed_file()).unwrap();
        recover(&case.place, &case.folder).unwrap();
        assert_eq!(case.state(), "a=merged b=merged new= ");
    }
}
