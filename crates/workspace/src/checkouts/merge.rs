//! Works out a three-way merge, file by file, without touching the caller's folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use rustix::fs::Access;

use super::plan::{Step, fingerprint};
use crate::snapshots::{Difference, Entry, Store};
use crate::{At, Error, Result, disk};

pub const SYMLINK: u32 = 0o120_000;

pub struct Merge<'a> {
    pub store: &'a Store,
    pub policy: &'a Policy,
    pub folder: &'a Path,
    pub stage: PathBuf,
}

impl Merge<'_> {
    /// The steps that bring in `theirs`, with their content staged; or the files in conflict.
    pub fn prepare(&self, theirs: &[Difference]) -> Result<Result<Vec<Step>, Vec<PathBuf>>> {
        disk::reset_folder(&self.stage).at(&self.stage)?;
        // Deletions go first, since a file may be making way for a folder.
        let mut theirs: Vec<_> = theirs.iter().collect();
        theirs.sort_by_key(|change| change.after.is_some());
        // Taken before the files are stored, so that whatever the merge did not see counts as a later change.
        let before: Vec<_> = theirs.iter().map(|change| fingerprint(&self.folder.join(&change.path))).collect();
        let paths: Vec<_> = theirs.iter().map(|change| change.path.as_os_str().as_bytes()).collect();
        let ours = self.store.entries(self.policy, &paths)?;
        let deleted: HashSet<_> = theirs
            .iter()
            .filter(|change| change.after.is_none())
            .map(|change| self.folder.join(&change.path))
            .collect();
        let (mut steps, mut blobs, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
        for (change, before) in theirs.into_iter().zip(before) {
            let staged = self.stage.join(steps.len().to_string());
            let ours = ours.get(&change.path).cloned();
            let mode = match (Some(&ours).filter(|ours| **ours != change.before), &change.after) {
                (Some(ours), after) if ours == after => continue,
                _ if !self.has_room(&self.folder.join(&change.path), &deleted) => None,
                (None, None) => fs::write(&staged, "").map(|()| Some(None)).at(&staged)?,
                (None, Some(after)) => {
                    blobs.push((after, staged));
                    Some(Some(after.mode))
                }
                (Some(ours), after) => self.merge_file([ours, &change.before, after], &staged)?.map(Some),
            };
            match mode {
                Some(mode) => steps.push(Step { path: change.path.as_os_str().into(), before, mode }),
                None => conflicts.push(change.path.clone()),
            }
        }
        if !conflicts.is_empty() {
            return Ok(Err(conflicts));
        }
        extract(self.store, &blobs)?;
        disk::sync_tree(&self.stage).at(&self.stage)?;
        Ok(Ok(steps))
    }

    /// Whether a file may be written at `path`, with nothing in its way once the `deleted` ones are gone.
    fn has_room(&self, path: &Path, deleted: &HashSet<PathBuf>) -> bool {
        let is_vacant = |path: &Path| deleted.contains(path) || path.symlink_metadata().is_err();
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        let Some(parent) = path.ancestors().skip(1).find(|parent| !parent.ancestors().any(is_vacant)) else {
            return false;
        };
        let is_writable = |path: &Path| self.policy.check_write(path).is_ok_and(|real| real == path);
        let leads_elsewhere = path.ancestors().take_while(|inner| *inner != parent).any(Path::is_symlink);
        let mut contents = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten();
        is_folder(parent)
            && is_writable(if leads_elsewhere { parent } else { path })
            && rustix::fs::access(parent, Access::WRITE_OK).is_ok()
            && (!is_folder(path) || contents.all(|entry| is_folder(entry.path()) || deleted.contains(entry.path())))
    }

    /// Stages the merge of a file that both sides changed, and returns its mode; none on conflict.
    fn merge_file(&self, sides: [&Option<Entry>; 3], staged: &Path) -> Result<Option<u32>> {
        let [Some(ours), Some(base), Some(theirs)] = sides else { return Ok(None) };
        if [ours, base, theirs].iter().any(|side| side.mode == SYMLINK) {
            return Ok(None);
        }
        let mode = if ours.mode == base.mode { theirs.mode } else { ours.mode };
        // One side may have changed only the mode, which is no conflict even in a binary file.
        if base.blob == ours.blob || base.blob == theirs.blob || ours.blob == theirs.blob {
            extract(self.store, &[(if base.blob == ours.blob { theirs } else { ours }, staged.into())])?;
            return Ok(Some(mode));
        }
        let inputs = [(ours, "ours"), (base, "base"), (theirs, "theirs")];
        extract(self.store, &inputs.map(|(side, name)| (side, self.stage.join(name))))?;
        match self.store.git.command("merge-file", &["-q", "ours", "base", "theirs"]).inside(&self.stage).bytes() {
            Ok(_) => fs::rename(self.stage.join("ours"), staged).map(|()| Some(mode)).at(staged),
            // Git fails for overlapping changes, and for binary files.
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Writes each entry's content as a plain file.
pub fn extract(store: &Store, blobs: &[(&Entry, PathBuf)]) -> Result<()> {
    let ask = |input: &mut dyn Write| blobs.iter().try_for_each(|(entry, _)| writeln!(input, "{}", entry.blob));
    let receive = |output: &mut dyn BufRead| {
        for (_, path) in blobs {
            let mut header = String::new();
            output.read_line(&mut header)?;
            let bytes = header.trim_end().parse().map_err(|_| io::Error::other(format!("git said {header}")))?;
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            io::copy(&mut output.take(bytes), &mut File::create(path)?)?;
            output.read_exact(&mut [0])?;
        }
        Ok(())
    };
    store.git.command("cat-file", &["--batch=%(objectsize)"]).stream(ask, receive)
}
