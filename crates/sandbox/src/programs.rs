//! Finding programs that work in a folder cannot have supplied.
//!
//! An activated virtual environment or `npm run` puts folders of the workspace on `PATH`, and agents write there.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::resolve::{Resolved, Resolver};

/// What work in one folder could replace. It remembers the links that it has seen, so do not keep it.
pub struct Reach {
    resolver: Resolver,
    folder: PathBuf,
}

impl Reach {
    pub fn of(folder: &Path) -> Self {
        let mut resolver = Resolver::default();
        let real = std::path::absolute(folder).ok().and_then(|absolute| resolver.resolve(&absolute));
        Self { resolver, folder: real.map_or_else(|| folder.into(), |real| real.path) }
    }

    /// Whether the way to `path`, which need not exist yet, leads through the folder. A relative path counts.
    pub fn includes(&mut self, path: &Path) -> bool {
        let Self { resolver, folder } = self;
        let is_inside = |step: Resolved| step.links.iter().chain([&step.path]).any(|place| place.starts_with(&folder));
        // The folder that `..` leaves does not show in the real path.
        let mut steps = path.ancestors().filter(|step| step.ends_with("..")).filter_map(Path::parent).chain([path]);
        path.is_relative() || steps.any(|step| resolver.resolve(step).is_none_or(is_inside))
    }

    /// A value of `PATH`, without the entries that are within reach.
    pub fn path_outside(&mut self, path: &OsStr) -> OsString {
        join_paths(split_paths(path).filter(|entry| !self.includes(entry))).unwrap_or_default()
    }

    /// The first program of this name on `path` that is out of reach.
    pub fn program_outside(&mut self, name: &str, path: &OsStr) -> Option<PathBuf> {
        const ANY_MAY_RUN: u32 = 0o111;
        let is_program = |file: &Path| {
            file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & ANY_MAY_RUN != 0)
        };
        split_paths(path).map(|entry| entry.join(name)).find(|file| is_program(file) && !self.includes(file))
    }
}

/// This process's `PATH`, without the entries that work in `workspace` could put a program in.
pub fn path_outside(workspace: &Path) -> OsString {
    Reach::of(workspace).path_outside(&std::env::var_os("PATH").unwrap_or_default())
}
