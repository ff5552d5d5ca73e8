//! Keeps what was built since the start from answering for the sources.
//!
//! Build tools go by times, which any command can set. So before a verification's commands, sources are dated now.
//! Nothing is ever dated into the past: an ignored file may be a person's data, or an input of an older product.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::clock::{Moment, changed_since};
use super::ignored::ChangedPath;
use super::survey::Survey;
use crate::folders::{FolderKind, kind_of};
use crate::globs::Globs;
use crate::snapshots::{LargeFiles, differences};
use crate::walk::Standing;
use crate::{At, Result, Snapshots, disk};

const BYTECODE_CACHE: &str = "__pycache__";
const TYPESCRIPTS_RECORD: &str = "tsbuildinfo";
/// Some file systems cannot tell times apart that are closer than this.
const MARGIN: Duration = Duration::from_secs(2);

/// A file of the workspace, and the time that it claims to have been modified at.
struct Dated {
    path: PathBuf,
    modified: SystemTime,
}

impl Snapshots {
    /// Makes each source that a stale product may stand for newer than all products. Files that the globs `spared` cover
    /// are left alone. True if any source got another time.
    pub fn outdate_builds(&self, policy: &Policy, start: &str, spared: &[String]) -> Result<bool> {
        let survey = self.survey(policy, start)?;
        let mut ignored = survey.changed_ignored();
        if ignored.iter().any(|it| is_product(it) && it.path.extension().is_some_and(is_javascript)) {
            survey.remove_typescripts_records()?;
            ignored.retain(|it| it.path.extension().is_none_or(|extension| extension != TYPESCRIPTS_RECORD));
        }
        self.note_written(&ignored)?;
        let products = ignored.iter().filter(|it| is_product(it));
        let mut products: Vec<_> = products.filter_map(|it| Some(survey.dated(&it.path)?.0)).collect();
        let store = self.open(policy)?;
        let now = store.snapshot(policy, LargeFiles::Placeholders)?;
        // A file in a folder that was moved differs, and has kept both its times.
        let differing: HashSet<_> = differences(&store, start, &now.tree)?.into_iter().map(|it| it.path).collect();
        let began = survey.exemptions.note.time;
        let (mut stale, mut changed, mut unchanged) = (Vec::new(), Vec::new(), Vec::new());
        for (file, metadata) in now.paths().filter_map(|path| survey.dated(path)) {
            let lag = disk::changed_at(&metadata).duration_since(file.modified).unwrap_or_default();
            if !changed_since(&metadata, began) && !differing.contains(&file.path) {
                unchanged.push(file);
            } else if survey.exemptions.include(&file.path) {
                // Only the user's global rules ignore it.
                products.push(file);
            } else if file.modified < began || lag > MARGIN || metadata.is_symlink() {
                stale.push(file);
            } else {
                changed.push(file);
            }
        }
        // `parser.c` may have been edited in place of `parser.y`.
        let names: HashSet<_> = products.iter().filter_map(|product| product.path.file_prefix()).collect();
        unchanged.retain(|source| source.path.file_prefix().is_some_and(|name| names.contains(name)));
        let newest = products.iter().map(|product| product.modified).max();
        stale.extend(changed.into_iter().chain(unchanged).filter(|source| Some(source.modified) <= newest));
        let spared = Globs::new(spared)?;
        stale.retain(|source| !spared.cover(&source.path));
        if stale.is_empty() {
            return Ok(false);
        }
        let present = SystemTime::now();
        products.iter().filter(|it| it.modified > present).for_each(|it| date_now(&survey.folder.join(&it.path)));
        Moment::now(&self.guard_records(start)?)?.next_tick()?;
        // Build tools go by the file that a link leads to.
        let real = stale.iter().filter_map(|source| survey.folder.join(&source.path).canonicalize().ok());
        let is_ours = |real: &PathBuf| real.strip_prefix(&survey.folder).is_ok_and(|inner| !spared.cover(inner));
        real.filter(is_ours).for_each(|real| date_now(&real));
        Ok(true)
    }

    /// Python goes by the second that is written inside its bytecode. So of the project's own sources, the bytecode is
    /// removed if it or its source has changed since the start.
    pub fn remove_new_bytecode(&self, policy: &Policy, start: &str) -> Result<()> {
        let survey = self.survey(policy, start)?;
        let exemptions = &survey.exemptions;
        let is_cache = |path: &Path| path.ends_with(BYTECODE_CACHE);
        let has_changed =
            |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| changed_since(&it, exemptions.note.time));
        let found = survey.find(
            |folder| is_cache(folder) || !exemptions.include_all_new_in(folder),
            |path, entry, _| {
                // A link in the cache's place would lead to bytecode that is out of reach.
                (path.parent().is_some_and(is_cache) || is_cache(path))
                    && !entry.kind.is_dir()
                    && !exemptions.files.contains_key(path)
                    && [entry.path.clone(), source_of_bytecode(&entry.path)].iter().any(has_changed)
            },
        );
        found.into_iter().try_for_each(|(path, _)| survey.remove(&path))
    }
}

impl Survey<'_> {
    /// A link has the time of the file that it leads to. The metadata is the link's own.
    fn dated(&self, path: &Path) -> Option<(Dated, Metadata)> {
        let full = self.folder.join(path);
        let own = full.symlink_metadata().ok()?;
        let file = if own.is_symlink() { full.metadata().ok()? } else { own.clone() };
        file.is_file().then_some((Dated { path: path.into(), modified: file.modified().ok()? }, own))
    }

    /// TypeScript goes by the hashes that it has noted of the sources, and never looks at its output.
    fn remove_typescripts_records(&self) -> Result<()> {
        let found = self.find(
            |folder| kind_of(&self.folder.join(folder)) != Some(FolderKind::Dependencies),
            |path, entry, standing| {
                standing == Standing::Ignored
                    && entry.kind.is_file()
                    && path.extension().is_some_and(|extension| extension == TYPESCRIPTS_RECORD)
                    && !self.exemptions.files.contains_key(path)
            },
        );
        found.into_iter().try_for_each(|(path, _)| self.remove(&path))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        let path = self.folder.join(path);
        disk::if_present(disk::remove(&path)).map(drop).at(&path)
    }
}

/// Any ignored file may be one, but for dependencies, which nothing here builds, and caches, which go by content.
fn is_product(file: &ChangedPath) -> bool {
    matches!(file.within, None | Some(FolderKind::Build))
}

/// `a.py` for `__pycache__/a.cpython-313.pyc`.
fn source_of_bytecode(bytecode: &Path) -> PathBuf {
    let name = Path::new(bytecode.file_prefix().unwrap_or_default()).with_extension("py");
    bytecode.parent().unwrap_or(bytecode).with_file_name(name)
}

fn is_javascript(extension: &OsStr) -> bool {
    ["js", "mjs", "cjs"].iter().any(|known| extension == *known)
}

/// A file that belongs to somebody else, as a container's output may, keeps its time.
fn date_now(path: &Path) {
    let time = |tv_nsec| Timespec { tv_sec: 0, tv_nsec };
    let times = Timestamps { last_access: time(UTIME_OMIT), last_modification: time(UTIME_NOW) };
    if let Err(error) = disk::open_file(path).and_then(|(file, _)| Ok(rustix::fs::futimens(file, &times)?)) {
        tracing::warn!(%error, path = %path.display(), "could not set a file's time");
    }
}
