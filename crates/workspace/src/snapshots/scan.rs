//! Lists the tracked and unignored files of a folder.

use std::collections::{BTreeSet, HashSet};
use std::convert::Infallible;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;
use xxhash_rust::xxh3::xxh3_64;

use super::import::folder_of;
use super::listing::{self, UNSETTLED};
use super::placeholder::TOO_LARGE_BYTES;
use crate::git::{self, Git};
use crate::ignores::{git_dirs, repository_of};
use crate::private::{Finder, PrivatePath};
use crate::walk::{self, Entry, Walk};
use crate::{At, Result, disk, parallel};

pub type Files = Vec<(Vec<u8>, u64)>;

pub struct Scanner<'a> {
    git: &'a Git,
    policy: &'a Policy,
    folder: &'a Path,
    left_out: Option<&'a Path>,
    started: SystemTime,
    too_large: Mutex<BTreeSet<Vec<u8>>>,
    private: Finder<'a>,
}

#[derive(Default)]
struct Found {
    files: Files,
    repositories: Vec<PathBuf>,
}

impl<'a> Scanner<'a> {
    pub fn new(git: &'a Git, policy: &'a Policy, folder: &'a Path, left_out: Option<&'a Path>) -> Self {
        let private = Finder::new(folder);
        Self { git, policy, folder, left_out, started: SystemTime::now(), too_large: Mutex::default(), private }
    }

    /// Relative paths in order, with their stamps. `kept` are listed even if they are ignored.
    /// What repositories track is remembered in `records`.
    pub fn scan<'p>(&self, records: &Path, kept: impl Iterator<Item = &'p [u8]>) -> Result<Files> {
        if !self.is_open(self.folder) {
            return Ok(Files::new());
        }
        let mut tracked = match repository_of(self.folder) {
            Some(top) => self.tracked(records, top, self.folder)?,
            None => Vec::new(),
        };
        let kept: Vec<_> = kept.collect();
        let in_order = OnceLock::new();
        let has_project_files = |folder: &Path| {
            let paths: &BTreeSet<_> = in_order.get_or_init(|| git::fields(&tracked).chain(kept.clone()).collect());
            let prefix = [self.relative(folder), b"/"].concat();
            let mut after = paths.range::<[u8], _>((Bound::Included(&prefix[..]), Bound::Unbounded));
            after.next().is_some_and(|path| path.starts_with(&prefix))
        };
        let walk = Walk::new(self.folder, self.folder, &[".gitignore"]).with_project_files(&has_project_files);
        let (mut files, mut repositories) = (Files::new(), Vec::new());
        for found in walk.run(Found::default, |found, entry| self.visit(entry, found)) {
            files.extend(found.files);
            repositories.extend(found.repositories);
        }
        self.git.cancel().check()?;
        files.sort();
        for top in &repositories {
            tracked.extend(self.tracked(records, top, top)?);
        }
        self.add_missed(&mut files, git::fields(&tracked));
        self.add_missed(&mut files, kept.into_iter());
        // A new `.gitignore` that ignores itself would hide its neighbours, and leave no trace of it.
        let mut folders: Vec<_> = files.iter().map(|(path, _)| folder_of(path)).collect();
        folders.dedup();
        let ignore_files: Vec<_> = folders.into_iter().map(|folder| [folder, b".gitignore"].concat()).collect();
        self.add_missed(&mut files, ignore_files.iter().map(Vec::as_slice));
        Ok(files)
    }

    /// Of what was found so far, the files that are too large to keep, and what is private.
    pub fn into_notes(self) -> (BTreeSet<Vec<u8>>, BTreeSet<PrivatePath>) {
        (self.too_large.into_inner().unwrap_or_else(PoisonError::into_inner), self.private.into_found())
    }

    /// Adds those of `paths` that exist and are not listed yet, and keeps `files` in order.
    fn add_missed<'p>(&self, files: &mut Files, paths: impl Iterator<Item = &'p [u8]>) {
        // Most paths come in order, so the next file is the first to try.
        let mut next = 0;
        let mut missed = HashSet::new();
        for path in paths {
            if files.get(next).is_some_and(|(listed, _)| listed == path) {
                next += 1;
            } else if let Ok(place) = files.binary_search_by_key(&path, |(listed, _)| listed) {
                next = place + 1;
            } else {
                missed.insert(path);
            }
        }
        let listed = files.len();
        files.extend(missed.into_iter().filter_map(|path| Some((path.to_vec(), self.look_up(path)?))));
        for (path, _) in &files[listed..] {
            self.private.look_at(OsStr::from_bytes(path).as_ref());
        }
        if files.len() > listed {
            files.sort();
        }
    }

    /// Says whether to enter a folder.
    fn visit(&self, Entry { path, kind, listed }: &Entry, found: &mut Found) -> bool {
        if self.git.cancel().is_cancelled() {
            return false;
        }
        let Ok(metadata) = listed.metadata() else { return false };
        self.private.note(OsStr::from_bytes(self.relative(path)).as_ref(), &metadata);
        if !kind.is_dir() {
            let stamp = self.note(self.relative(path), &metadata);
            found.files.extend(stamp.map(|stamp| (self.relative(path).into(), stamp)));
            return false;
        }
        let is_open = self.is_open(path);
        if is_open && path.join(".git").exists() {
            found.repositories.push(path.clone());
        }
        is_open
    }

    /// Gives the stamp of a file that was found, and notes if it is too large.
    fn note(&self, relative: &[u8], metadata: &Metadata) -> Option<u64> {
        if metadata.is_file() && metadata.len() > TOO_LARGE_BYTES {
            self.too_large.lock().unwrap_or_else(PoisonError::into_inner).insert(relative.into());
        }
        stamp(metadata, self.started)
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p [u8] {
        let rest = &path.as_os_str().as_bytes()[self.folder.as_os_str().len()..];
        rest.strip_prefix(b"/").unwrap_or(rest)
    }

    /// Whether snapshots may look into `folder`.
    pub fn is_open(&self, folder: &Path) -> bool {
        !self.left_out.is_some_and(|path| folder.starts_with(path))
            && self.policy.check_read(folder).is_ok_and(|real| real == folder)
    }

    /// What the repository at `top` tracks below `folder`, each path ending in a zero byte. Git is asked only when
    /// its index has changed. A broken repository tracks nothing, and stops no snapshot.
    fn tracked(&self, records: &Path, top: &Path, folder: &Path) -> Result<Vec<u8>> {
        let [git_dir, _] = git_dirs(top);
        let Ok(index) = git_dir.join("index").metadata() else { return Ok(Vec::new()) };
        let stamp = stamp(&index, self.started).unwrap_or(UNSETTLED);
        let cache = records.join(format!("tracked-{:016x}", xxh3_64(folder.as_os_str().as_bytes())));
        let cached = listing::read(&cache)?;
        if let Some(paths) = listing::if_intact(&cached).and_then(|body| body.strip_prefix(&stamp.to_le_bytes())) {
            return Ok(paths.into());
        }
        let Some(output) = self.git.ask(top, folder, "ls-files", &["-z"])? else { return Ok(Vec::new()) };
        let prefix = self.relative(folder);
        let separator: &[u8] = if prefix.is_empty() { b"" } else { b"/" };
        let paths = git::fields(&output).flat_map(|path| [prefix, separator, path, b"\0"]).collect::<Vec<_>>().concat();
        if stamp != UNSETTLED {
            fs::write(&cache, listing::with_checksum([&stamp.to_le_bytes(), &paths[..]].concat())).at(&cache)?;
        }
        Ok(paths)
    }

    /// The stamp of a file that the walk did not reach. Its name may come from a forged index.
    pub fn look_up(&self, relative: &[u8]) -> Option<u64> {
        let relative = Path::new(OsStr::from_bytes(relative));
        let is_plain = |part| matches!(part, Component::Normal(name) if !walk::is_bookkeeping(name));
        let path = relative.components().all(is_plain).then(|| self.folder.join(relative))?;
        let metadata = path.symlink_metadata().ok()?;
        if self.is_open(path.parent()?) { self.note(relative.as_os_str().as_bytes(), &metadata) } else { None }
    }
}

/// Gives each file the stamp that it has in `folder`.
pub fn restamp(folder: &Path, files: &mut [(&[u8], u64)]) {
    let started = SystemTime::now();
    let restamp = |(path, old): &mut (&[u8], u64)| {
        let metadata = folder.join(OsStr::from_bytes(path)).symlink_metadata();
        *old = metadata.ok().and_then(|metadata| stamp(&metadata, started)).unwrap_or(UNSETTLED);
        Ok::<_, Infallible>(())
    };
    let Ok(()) = parallel::try_each(files.chunks_mut(parallel::BATCH_FILES), parallel::cores(), restamp);
}

fn stamp(metadata: &Metadata, started: SystemTime) -> Option<u64> {
    let tick = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2_000 } else { 20 });
    let is_settled = disk::changed_at(metadata) + tick < started;
    (metadata.is_file() || metadata.is_symlink()).then(|| if is_settled { disk::stamp(metadata) } else { UNSETTLED })
}
