//! A merge that has been decided. From the moment it is saved, it only goes forward.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::merge::SYMLINK;
use crate::disk::{self, Draft, if_present};
use crate::{At, Result};

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// A checkout's name, or none for the workspace.
    pub into: Option<String>,
    pub files: Vec<String>,
    /// Step N is still to do for as long as the staged file N exists.
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub path: OsString,
    /// The fingerprint of the file that the merge saw.
    pub before: Option<u64>,
    /// Git's mode for the new file, or none to delete it.
    pub mode: Option<u32>,
}

impl Plan {
    pub fn apply(&self, folder: &Path, stage: &Path) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            let (target, staged) = (folder.join(&step.path), stage.join(index.to_string()));
            if staged.exists() {
                step.apply(folder, &target, &staged).at(&target)?;
                fs::remove_file(&staged).at(&staged)?;
            }
        }
        Ok(())
    }
}

impl Step {
    fn apply(&self, folder: &Path, target: &Path, staged: &Path) -> io::Result<()> {
        let now = fingerprint(target);
        if now.is_some() && now != self.before && (self.mode.is_none() || now != fingerprint(staged)) {
            // Somebody changed the file after the merge was decided. Their version stays beside it.
            let mut aside = target.file_name().unwrap_or_default().to_owned();
            aside.push(".before-merge");
            disk::rename(target, &aside)?;
        }
        let Some(mode) = self.mode else {
            if_present(disk::remove(target))?;
            let parents = target.ancestors().skip(1).take_while(|parent| *parent != folder);
            let _ = parents.into_iter().try_for_each(fs::remove_dir);
            return Ok(());
        };
        let old = target.symlink_metadata().ok();
        if old.as_ref().is_some_and(fs::Metadata::is_dir) {
            remove_empty_folders(target)?;
        }
        if mode == SYMLINK {
            return Draft::symlink(target, staged, &fs::read(staged)?)?.commit();
        }
        let draft = Draft::file(target, staged, old.as_ref().filter(|old| old.is_file()), |file| {
            io::copy(&mut File::open(staged)?, file)?;
            let kept = file.metadata()?.mode() & 0o777;
            match (kept & 0o100 != 0, mode & 0o100 != 0) {
                (false, true) => file.set_permissions(Permissions::from_mode(kept | (kept & 0o444) >> 2)),
                (true, false) => file.set_permissions(Permissions::from_mode(kept & !0o111)),
                _ => Ok(()),
            }
        });
        draft?.commit()
    }
}

fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

/// A hash of a file's content or a symlink's destination.
pub fn fingerprint(path: &Path) -> Option<u64> {
    if let Ok(destination) = path.read_link() {
        return Some(xxh3_64(destination.as_os_str().as_bytes()));
    }
    let (mut reader, mut hasher) = (BufReader::new(disk::open_file(path).ok()?.0), Xxh3::new());
    while let chunk @ [_, ..] = reader.fill_buf().ok()? {
        hasher.update(chunk);
        let bytes = chunk.len();
        reader.consume(bytes);
    }
    Some(hasher.digest())
}
