//! Which files belong to a folder, for both search and snapshots.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, FileType};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::disk::Draft;
use crate::ignores::{Ignores, git_dirs, repository_of};
use crate::question::Question;
use crate::{folders, parallel};

/// Threads share a large folder in pieces of this many entries.
const BATCH_ENTRIES: usize = 64;

pub struct Entry {
    pub path: PathBuf,
    pub kind: FileType,
    /// Its `metadata` is cheaper than the path's.
    pub listed: DirEntry,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Included,
    Ignored,
}

/// A walk that honours ignore files, in git or not, takes in dotfiles and follows no symlinks.
/// What is in an [installed](folders::is_installed) folder counts as ignored, unless the project has files there.
pub struct Walk<'a> {
    start: &'a Path,
    has_project_files: &'a (dyn Fn(&Path) -> bool + Sync),
    ignore_files: &'static [&'static str],
    in_git: bool,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// A stack, which keeps few folders open and comes close to path order.
    jobs: Vec<(Job, Ignores)>,
    running: usize,
}

enum Job {
    List(PathBuf),
    Visit(Vec<Entry>),
}

impl<'a> Walk<'a> {
    /// With no repository to bound them, the ignore files above `start` count only as far up as `folder`.
    pub fn new(start: &'a Path, folder: &Path, ignore_files: &'static [&'static str]) -> Self {
        let repository = repository_of(start);
        let top = repository.unwrap_or(if repository_of(folder).is_none() { folder } else { start });
        let walk = Self {
            start,
            has_project_files: &has_tracked_files,
            ignore_files,
            in_git: repository.is_some(),
            queue: Mutex::default(),
            changed: Condvar::new(),
        };
        let above: Vec<_> = start.ancestors().skip(1).take_while(|parent| parent.starts_with(top)).collect();
        let enter = |ignores, parent: &&Path| walk.enter(parent, ignores, |name| parent.join(name).exists());
        let jobs = vec![(Job::List(start.into()), above.iter().rfold(Ignores::default(), enter))];
        Self { queue: Mutex::new(Queue { jobs, running: 0 }), ..walk }
    }

    /// Says which folders have files of the project, in place of asking git what it tracks.
    pub fn with_project_files(self, has_project_files: &'a (dyn Fn(&Path) -> bool + Sync)) -> Self {
        Self { has_project_files, ..self }
    }

    /// Calls `visit` on all below the start, and enters a folder if it says true. Returns each thread's state.
    pub fn run<S: Send>(self, state: impl Fn() -> S + Sync, visit: impl Fn(&mut S, &Entry) -> bool + Sync) -> Vec<S> {
        self.run_with_ignored(state, |state, entry, standing| standing == Standing::Included && visit(state, entry))
    }

    /// As [`Self::run`], and visits what is ignored too.
    pub fn run_with_ignored<S: Send>(
        self,
        state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Entry, Standing) -> bool + Sync,
    ) -> Vec<S> {
        let visit_all = |state: &mut S, entries: Vec<Entry>, ignores: Ignores| {
            let mut folders = Vec::new();
            for entry in entries {
                let is_ignored = ignores.cover(&entry.path, entry.kind.is_dir());
                let standing = if is_ignored { Standing::Ignored } else { Standing::Included };
                if visit(state, &entry, standing) && entry.kind.is_dir() {
                    let inside = if is_ignored { Ignores::Everything } else { ignores.clone() };
                    folders.push((Job::List(entry.path), inside));
                }
            }
            folders
        };
        let work = || {
            let mut state = state();
            while let Some((job, ignores)) = self.next() {
                self.finish(match job {
                    Job::List(folder) => self.list(&folder, ignores),
                    Job::Visit(entries) => visit_all(&mut state, entries, ignores),
                });
            }
            state
        };
        parallel::on_threads(parallel::cores(), work)
    }

    fn next(&self) -> Option<(Job, Ignores)> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_while(queue, |queue| queue.jobs.is_empty() && queue.running > 0);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        let job = queue.jobs.pop()?;
        queue.running += 1;
        Some(job)
    }

    fn finish(&self, more: Vec<(Job, Ignores)>) {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        queue.jobs.extend(more.into_iter().rev());
        queue.running -= 1;
        self.changed.notify_all();
    }

    fn list(&self, folder: &Path, above: Ignores) -> Vec<(Job, Ignores)> {
        let listed = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
        let mut named: Vec<_> = listed.map(|listed| (listed.file_name(), listed)).collect();
        named.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let holds = |wanted: &str| named.binary_search_by(|(name, _)| name.as_os_str().cmp(wanted.as_ref())).is_ok();
        let is_installed = !matches!(above, Ignores::Everything)
            && folder != self.start
            && folders::is_installed(folder, holds)
            && !(self.has_project_files)(folder);
        let ignores = if is_installed { Ignores::Everything } else { self.enter(folder, above, holds) };
        let mut entries = named
            .into_iter()
            .filter(|(name, _)| !is_bookkeeping(name))
            .filter_map(|(_, listed)| Some(Entry { path: listed.path(), kind: listed.file_type().ok()?, listed }));
        let batches = std::iter::repeat_with(|| entries.by_ref().take(BATCH_ENTRIES).collect::<Vec<_>>());
        batches.take_while(|batch| !batch.is_empty()).map(|batch| (Job::Visit(batch), ignores.clone())).collect()
    }

    /// The patterns that apply inside `folder`. A repository within another starts afresh.
    fn enter(&self, folder: &Path, above: Ignores, holds: impl Fn(&str) -> bool) -> Ignores {
        if matches!(above, Ignores::Everything) {
            return above;
        }
        let exclude = holds(".git").then(|| git_dirs(folder)[1].join("info/exclude"));
        let above = if self.in_git && exclude.is_some() { Ignores::default() } else { above };
        let own = self.ignore_files.iter().filter(|name| holds(name)).map(|name| folder.join(name));
        above.with(folder, exclude.into_iter().chain(own))
    }
}

/// In doubt it has, so that nothing is hidden.
fn has_tracked_files(folder: &Path) -> bool {
    if repository_of(folder).is_none() {
        return false;
    }
    match Question::ask(folder, &["ls-files", "-z"]).and_then(Question::answer) {
        Ok(tracked) => !tracked.is_empty(),
        Err(error) => {
            tracing::warn!(folder = %folder.display(), %error, "could not tell what git tracks");
            true
        }
    }
}

/// Git's own files and half-written ones are never content.
pub fn is_bookkeeping(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git") || Draft::is_draft(name)
}
