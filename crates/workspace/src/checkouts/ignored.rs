//! Which of a few paths a folder ignores.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::git::{Git, fields};
use crate::ignores::{Ignores, git_dirs, repository_of};

/// Those of `paths` that the ignore rules of `folder` cover and that git does not track.
pub fn among(git: &Git, folder: &Path, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
    let repository = repository_of(folder);
    let top = repository.unwrap_or(folder);
    let mut ignored: HashSet<_> = paths.iter().filter(|path| is_covered(top, &folder.join(path))).cloned().collect();
    if repository.is_some() && !ignored.is_empty() {
        let tracked = git.ask(top, folder, "ls-files", &["-z"])?.unwrap_or_default();
        for path in fields(&tracked) {
            ignored.remove(Path::new(OsStr::from_bytes(path)));
        }
    }
    Ok(ignored)
}

fn is_covered(top: &Path, file: &Path) -> bool {
    let Ok(inner) = file.strip_prefix(top) else { return false };
    let mut ignores = Ignores::default();
    let mut path = top.to_owned();
    for name in inner {
        let exclude = path.join(".git").exists().then(|| git_dirs(&path)[1].join("info/exclude"));
        ignores = ignores.with(&path, exclude.into_iter().chain([path.join(".gitignore")]));
        path.push(name);
        if ignores.cover(&path, path != file || path.is_dir()) {
            return true;
        }
    }
    false
}
