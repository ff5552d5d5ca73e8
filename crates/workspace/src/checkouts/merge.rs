//! Works out a three-way merge, file by file, without touching the folder that it is for.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use rustix::fs::Access;

use super::apply::{Step, fingerprint};
use crate::snapshots::{Difference, Entry, SYMLINK, Store, blobs};
use crate::{At, Error, Result, disk};

/// The names on a checkout's conflict markers. They hold its name, so no other text is taken for one.
pub struct Markers {
    ours: String,
    theirs: String,
}

impl Markers {
    pub fn of(checkout: &str) -> Self {
        Self { ours: format!("yours, in checkout {checkout}"), theirs: format!("your caller's, not in {checkout}") }
    }

    pub fn are_in(&self, file: &Path) -> bool {
        let Ok((file, _)) = disk::open_file(file) else { return false };
        let markers = [format!("<<<<<<< {}", self.ours), format!(">>>>>>> {}", self.theirs)];
        let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
        lines.any(|line| markers.iter().any(|marker| line.trim_ascii_end() == marker.as_bytes()))
    }
}

pub struct Merge<'a> {
    pub store: &'a Store,
    /// For the folder that the changes go into.
    pub policy: &'a Policy,
    pub folder: &'a Path,
    /// The folder that they come from.
    pub source: &'a Path,
    pub stage: PathBuf,
    pub markers: Markers,
}

#[derive(Default)]
pub struct Prepared {
    /// With their content staged.
    pub steps: Vec<Step>,
    /// Conflicts that have a step, which writes markers.
    pub marked: Vec<PathBuf>,
    /// Conflicts that have none.
    pub unmarked: Vec<PathBuf>,
}

impl Prepared {
    pub fn conflicts(&self) -> Vec<PathBuf> {
        let mut conflicts = [&self.marked[..], &self.unmarked].concat();
        conflicts.sort();
        conflicts
    }
}

/// How a file that both sides changed came out, with git's mode for it.
enum Combined {
    Clean(u32),
    Marked(u32),
    Impossible,
}

impl Merge<'_> {
    pub fn prepare(&self, theirs: &[Difference]) -> Result<Prepared> {
        disk::reset_folder(&self.stage).at(&self.stage)?;
        // Deletions go first, since a file may be making way for a folder.
        let mut theirs: Vec<_> = theirs.iter().collect();
        theirs.sort_by_key(|change| change.after.is_some());
        // Taken before the files are stored, so that whatever the merge did not see counts as a later change.
        let seen: Vec<_> = theirs.iter().map(|change| fingerprint(&self.folder.join(&change.path))).collect();
        let paths: Vec<_> = theirs.iter().map(|change| change.path.as_os_str().as_bytes()).collect();
        let ours = self.store.entries(self.policy, &paths)?;
        let mut prepared = Prepared::default();
        let mut deleted = HashSet::new();
        let mut taken_whole = Vec::new();
        for (number, (change, before)) in theirs.into_iter().zip(seen).enumerate() {
            let target = self.folder.join(&change.path);
            let ours = ours.get(&change.path);
            if ours == change.after.as_ref() {
                continue;
            }
            let Some(new_folders) = self.room_for(&target, &deleted) else {
                prepared.unmarked.push(change.path.clone());
                continue;
            };
            let staged = self.stage.join(number.to_string());
            let mode = if ours != change.before.as_ref() {
                match self.combine(ours, change, &staged)? {
                    Combined::Clean(mode) => Some(mode),
                    Combined::Marked(mode) => {
                        prepared.marked.push(change.path.clone());
                        Some(mode)
                    }
                    Combined::Impossible => {
                        prepared.unmarked.push(change.path.clone());
                        continue;
                    }
                }
            } else if let Some(after) = &change.after {
                taken_whole.push((after, staged));
                Some(after.mode)
            } else {
                deleted.insert(target);
                None
            };
            prepared.steps.push(Step { number, path: change.path.clone().into(), before, mode, new_folders });
        }
        blobs::write_contents(self.store, &taken_whole)?;
        for step in prepared.steps.iter().filter(|step| step.before.is_none() && step.mode.is_some()) {
            self.pass_on_permissions(step)?;
        }
        Ok(prepared)
    }

    /// A new file is no more open than its author left it, or a folder around it.
    fn pass_on_permissions(&self, step: &Step) -> Result<()> {
        let Ok((_, original)) = disk::open_file(&self.source.join(&step.path)) else { return Ok(()) };
        let folders = Path::new(&step.path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let folders = folders.filter_map(|folder| self.source.join(folder).metadata().ok());
        // Who may not enter a folder loses all three permissions.
        let mode = folders.fold(original.mode(), |mode, folder| mode & ((folder.mode() & 0o111) * 0o7));
        let staged = self.stage.join(step.number.to_string());
        fs::set_permissions(&staged, Permissions::from_mode(mode & 0o777 | 0o600)).at(&staged)
    }

    /// How many folders a file at `path` needs made. None if it may not be written, or if something is in its way once
    /// the `deleted` files are gone.
    fn room_for(&self, path: &Path, deleted: &HashSet<PathBuf>) -> Option<usize> {
        let is_vacant = |path: &Path| deleted.contains(path) || path.symlink_metadata().is_err();
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        let (missing, parent) = path.ancestors().skip(1).enumerate().find(|(_, up)| !up.ancestors().any(is_vacant))?;
        let is_writable = |path: &Path| self.policy.check_write(path).is_ok_and(|real| real == path);
        let leads_elsewhere = path.ancestors().take_while(|inner| *inner != parent).any(Path::is_symlink);
        let mut contents = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten();
        let has_room = is_folder(parent)
            && is_writable(if leads_elsewhere { parent } else { path })
            && rustix::fs::access(parent, Access::WRITE_OK).is_ok()
            && (!is_folder(path) || contents.all(|entry| is_folder(entry.path()) || deleted.contains(entry.path())));
        has_room.then_some(missing)
    }

    /// Stages the merge of a file that both sides changed.
    fn combine(&self, ours: Option<&Entry>, change: &Difference, staged: &Path) -> Result<Combined> {
        let (Some(ours), Some(theirs)) = (ours, &change.after) else { return Ok(Combined::Impossible) };
        let base = change.before.as_ref();
        if [ours, theirs].into_iter().chain(base).any(|side| side.mode == SYMLINK) {
            return Ok(Combined::Impossible);
        }
        let mode = if base.is_some_and(|base| base.mode == ours.mode) { theirs.mode } else { ours.mode };
        // One side may have changed only the mode, which is no conflict even in a binary file.
        let is_unchanged = |side: &Entry| base.is_some_and(|base| base.blob == side.blob);
        if is_unchanged(ours) || is_unchanged(theirs) || ours.blob == theirs.blob {
            blobs::write_contents(self.store, &[(if is_unchanged(ours) { theirs } else { ours }, staged.into())])?;
            return Ok(Combined::Clean(mode));
        }
        let [ours_file, base_file, theirs_file] = ["ours", "base", "theirs"].map(|name| self.stage.join(name));
        // A file that both added grew from an empty one.
        fs::write(&base_file, "").at(&base_file)?;
        let mut inputs = vec![(ours, ours_file.clone()), (theirs, theirs_file)];
        inputs.extend(base.map(|base| (base, base_file)));
        blobs::write_contents(self.store, &inputs)?;
        let Markers { ours: our_label, theirs: their_label } = &self.markers;
        let arguments = ["-q", "-L", our_label, "-L", "base", "-L", their_label, "ours", "base", "theirs"];
        let combined = match self.store.git.command("merge-file", &arguments).inside(&self.stage).bytes() {
            Ok(_) => Combined::Clean(mode),
            // Git fails for overlapping changes, which it marks, and for binary files.
            Err(Error::Git { .. }) if self.markers.are_in(&ours_file) => Combined::Marked(mode),
            Err(Error::Git { .. }) => Combined::Impossible,
            Err(error) => return Err(error),
        };
        fs::rename(&ours_file, staged).at(staged)?;
        Ok(combined)
    }
}
