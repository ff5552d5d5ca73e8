//! Lists the tracked and unignored files of a folder.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;
use ignore::{DirEntry, WalkState};

use super::listing::UNSETTLED;
use crate::git::{self, Git};
use crate::{disk, walk};

type Files = Vec<(Vec<u8>, u64)>;

pub struct Scanner<'a> {
    git: &'a Git,
    policy: &'a Policy,
    folder: &'a Path,
    left_out: Option<&'a Path>,
    started: SystemTime,
}

enum Sighting {
    File(Vec<u8>, u64),
    Repository(PathBuf),
}

impl<'a> Scanner<'a> {
    pub fn new(git: &'a Git, policy: &'a Policy, folder: &'a Path, left_out: Option<&'a Path>) -> Self {
        Self { git, policy, folder, left_out, started: SystemTime::now() }
    }

    /// Relative paths in order, with their stamps. `kept` are listed even if they are ignored.
    pub fn scan<'p>(&self, kept: impl Iterator<Item = &'p [u8]>) -> Files {
        let (mut files, repositories) = self.walk();
        let mut tracked = Vec::new();
        tracked.extend(walk::repository_of(self.folder).into_iter().flat_map(|top| self.tracked(top, self.folder)));
        tracked.extend(repositories.iter().flat_map(|top| self.tracked(top, top)));
        self.add_missed(&mut files, tracked.iter().map(Vec::as_slice).chain(kept.map(|path| -> &[u8] { path })));
        // A new `.gitignore` that ignores itself would hide its neighbours, and leave no trace of it.
        let folders: HashSet<_> =
            files.iter().map(|(path, _)| &path[..memchr::memrchr(b'/', path).map_or(0, |end| end + 1)]).collect();
        let ignore_files: Vec<_> = folders.into_iter().map(|folder| [folder, b".gitignore"].concat()).collect();
        self.add_missed(&mut files, ignore_files.iter().map(Vec::as_slice));
        files
    }

    /// Adds those of `paths` that exist and are not listed yet, and leaves `files` in order.
    fn add_missed<'p>(&self, files: &mut Files, paths: impl Iterator<Item = &'p [u8]>) {
        files.sort_unstable();
        let is_missed = |path: &&[u8]| files.binary_search_by_key(path, |(listed, _)| listed).is_err();
        let missed: HashSet<_> = paths.filter(is_missed).collect();
        files.extend(missed.into_iter().filter_map(|path| Some((path.to_vec(), self.look_up(path)?))));
        files.sort();
    }

    fn walk(&self) -> (Files, Vec<PathBuf>) {
        let (sender, receiver) = mpsc::channel();
        walk::walker(self.folder, self.folder).ignore(false).git_global(false).build_parallel().run(|| {
            let report = |sighting| _ = sender.send(sighting);
            Box::new(move |entry| entry.map_or(WalkState::Continue, |entry| self.visit(&entry, report)))
        });
        let (mut files, mut repositories) = (Vec::new(), Vec::new());
        for sighting in receiver.try_iter() {
            match sighting {
                Sighting::File(path, stamp) => files.push((path, stamp)),
                Sighting::Repository(top) => repositories.push(top),
            }
        }
        (files, repositories)
    }

    fn visit(&self, entry: &DirEntry, report: impl Fn(Sighting)) -> WalkState {
        let path = entry.path();
        if entry.depth() > 0 && walk::is_bookkeeping(entry.file_name()) {
            if entry.depth() > 1 && entry.file_name() == ".git" {
                path.parent().into_iter().for_each(|top| report(Sighting::Repository(top.into())));
            }
            return WalkState::Skip;
        }
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            return if self.is_open(path) { WalkState::Continue } else { WalkState::Skip };
        }
        if let Some(stamp) = entry.metadata().ok().and_then(|metadata| self.stamp(&metadata)) {
            report(Sighting::File(self.relative(path).into(), stamp));
        }
        WalkState::Continue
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
    fn tracked(&self, top: &Path, folder: &Path) -> Vec<Vec<u8>> {
        let output = self.git.at(top, "ls-files", &["-z"]).inside(folder).bytes().unwrap_or_default();
        let prefix = self.relative(folder);
        let separator: &[u8] = if prefix.is_empty() { b"" } else { b"/" };
        git::fields(&output).map(|path| [prefix, separator, path].concat()).collect()
    }

    /// The stamp of a file that the walk did not reach. Its name may come from a forged index.
    fn look_up(&self, relative: &[u8]) -> Option<u64> {
        let relative = Path::new(OsStr::from_bytes(relative));
        let is_plain = |part| matches!(part, Component::Normal(name) if !walk::is_bookkeeping(name));
        let path = relative.components().all(is_plain).then(|| self.folder.join(relative))?;
        let stamp = self.stamp(&path.symlink_metadata().ok()?)?;
        self.is_open(path.parent()?).then_some(stamp)
    }

    fn stamp(&self, metadata: &Metadata) -> Option<u64> {
        let tick = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2_000 } else { 20 });
        let is_settled = disk::changed_at(metadata) + tick < self.started;
        (metadata.is_file() || metadata.is_symlink())
            .then(|| if is_settled { disk::stamp(metadata) } else { UNSETTLED })
    }
}
