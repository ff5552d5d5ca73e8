//! Lists the tracked and unignored files of a folder.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;

use super::listing::UNSETTLED;
use crate::git::{self, Git};
use crate::ignores::repository_of;
use crate::walk::{self, Entry, Walk};
use crate::{Result, disk};

type Files = Vec<(Vec<u8>, u64)>;

pub struct Scanner<'a> {
    git: &'a Git,
    policy: &'a Policy,
    folder: &'a Path,
    left_out: Option<&'a Path>,
    started: SystemTime,
}

#[derive(Default)]
struct Found {
    files: Files,
    repositories: Vec<PathBuf>,
}

impl<'a> Scanner<'a> {
    pub fn new(git: &'a Git, policy: &'a Policy, folder: &'a Path, left_out: Option<&'a Path>) -> Self {
        Self { git, policy, folder, left_out, started: SystemTime::now() }
    }

    /// Relative paths in order, with their stamps. `kept` are listed even if they are ignored.
    pub fn scan<'p>(&self, kept: impl Iterator<Item = &'p [u8]>) -> Result<Files> {
        if !self.is_open(self.folder) {
            return Ok(Files::new());
        }
        let walk = Walk::new(self.folder, self.folder, &[".gitignore"]);
        let (mut files, mut repositories) = (Files::new(), Vec::new());
        for found in walk.run(Found::default, |found, entry| self.visit(entry, found)) {
            files.extend(found.files);
            repositories.extend(found.repositories);
        }
        files.sort();
        let own = repository_of(self.folder).map(|top| (top, self.folder));
        let mut tracked = Vec::new();
        for (top, folder) in own.into_iter().chain(repositories.iter().map(|top| (top.as_path(), top.as_path()))) {
            tracked.extend(self.tracked(top, folder)?);
        }
        self.add_missed(&mut files, tracked.iter().map(Vec::as_slice).chain(kept.map(|path| -> &[u8] { path })));
        // A new `.gitignore` that ignores itself would hide its neighbours, and leave no trace of it.
        let mut folders: Vec<_> =
            files.iter().map(|(path, _)| &path[..memchr::memrchr(b'/', path).map_or(0, |end| end + 1)]).collect();
        folders.dedup();
        let ignore_files: Vec<_> = folders.into_iter().map(|folder| [folder, b".gitignore"].concat()).collect();
        self.add_missed(&mut files, ignore_files.iter().map(Vec::as_slice));
        Ok(files)
    }

    /// Adds those of `paths` that exist and are not listed yet, and keeps `files` in order.
    fn add_missed<'p>(&self, files: &mut Files, paths: impl Iterator<Item = &'p [u8]>) {
        // Most paths come in order, so the next file is the first to try.
        let mut next = 0;
        let is_missed = |path: &&[u8]| {
            let is_next = files.get(next).is_some_and(|(listed, _)| listed == path);
            let place = if is_next { Ok(next) } else { files.binary_search_by_key(path, |(listed, _)| listed) };
            place.inspect(|place| next = place + 1).is_err()
        };
        let missed: HashSet<_> = paths.filter(is_missed).collect();
        files.extend(missed.into_iter().filter_map(|path| Some((path.to_vec(), self.look_up(path)?))));
        files.sort();
    }

    /// Says whether to enter a folder.
    fn visit(&self, Entry { path, kind, listed }: &Entry, found: &mut Found) -> bool {
        if !kind.is_dir() {
            let stamp = listed.metadata().ok().and_then(|metadata| stamp(&metadata, self.started));
            found.files.extend(stamp.map(|stamp| (self.relative(path).into(), stamp)));
            return false;
        }
        let is_open = self.is_open(path);
        if is_open && path.join(".git").exists() {
            found.repositories.push(path.clone());
        }
        is_open
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p [u8] {
        let rest = &path.as_os_str().as_bytes()[self.folder.as_os_str().len()..];
        rest.strip_prefix(b"/").unwrap_or(rest)
    }

    fn is_open(&self, folder: &Path) -> bool {
        !self.left_out.is_some_and(|path| folder.starts_with(path))
            && self.policy.check_read(folder).is_ok_and(|real| real == folder)
    }

    /// What the repository at `top` tracks below `folder`. A broken one tracks nothing, and stops no snapshot.
    fn tracked(&self, top: &Path, folder: &Path) -> Result<Vec<Vec<u8>>> {
        let output = self.git.ask(top, folder, "ls-files", &["-z"])?.unwrap_or_default();
        let prefix = self.relative(folder);
        let separator: &[u8] = if prefix.is_empty() { b"" } else { b"/" };
        Ok(git::fields(&output).map(|path| [prefix, separator, path].concat()).collect())
    }

    /// The stamp of a file that the walk did not reach. Its name may come from a forged index.
    pub fn look_up(&self, relative: &[u8]) -> Option<u64> {
        let relative = Path::new(OsStr::from_bytes(relative));
        let is_plain = |part| matches!(part, Component::Normal(name) if !walk::is_bookkeeping(name));
        let path = relative.components().all(is_plain).then(|| self.folder.join(relative))?;
        let stamp = stamp(&path.symlink_metadata().ok()?, self.started)?;
        self.is_open(path.parent()?).then_some(stamp)
    }
}

/// Gives each file the stamp that it has in `folder`.
pub fn restamp(folder: &Path, files: &mut [(&[u8], u64)]) {
    let started = SystemTime::now();
    for (path, old) in files {
        let metadata = folder.join(OsStr::from_bytes(path)).symlink_metadata();
        *old = metadata.ok().and_then(|metadata| stamp(&metadata, started)).unwrap_or(UNSETTLED);
    }
}

fn stamp(metadata: &Metadata, started: SystemTime) -> Option<u64> {
    let tick = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2_000 } else { 20 });
    let is_settled = disk::changed_at(metadata) + tick < started;
    (metadata.is_file() || metadata.is_symlink()).then(|| if is_settled { disk::stamp(metadata) } else { UNSETTLED })
}
