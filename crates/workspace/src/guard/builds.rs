//! Keeps what was built since the start from answering for the sources.
//!
//! Build tools go by times, which any command can set. So before a verification's commands, changed sources are dated
//! now, and what a compiler wrote is dated into the past. No other file is: it may be a person's data, or a generated
//! input of an older product.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use baton_sandbox::Policy;
use rustix::fs::{Timespec, UTIME_NOW};

use super::clock::{Moment, changed_since};
use super::ignored::ChangedPath;
use super::survey::Survey;
use crate::folders::{FolderKind, kind_of};
use crate::globs::Globs;
use crate::snapshots::{LargeFiles, Store, differences};
use crate::walk::Standing;
use crate::{At, Result, Snapshots, disk};

const BYTECODE_CACHE: &str = "__pycache__";
const TYPESCRIPTS_RECORD: &str = "tsbuildinfo";
/// Some file systems cannot tell times apart that are closer than this.
const MARGIN: Duration = Duration::from_secs(2);
const HEADROOM: Duration = Duration::from_secs(7 * 24 * 3600);
const NOW: Timespec = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
/// How programs, objects and libraries begin: ELF, an archive, Mach-O, and universal Mach-O or a Java class.
const COMPILED: [&[u8; 4]; 4] = [b"\x7fELF", b"!<ar", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// A file of the workspace, and the time that it claims to have been modified at.
struct Dated {
    path: PathBuf,
    modified: SystemTime,
    /// That time is earlier than its last change, as after `cp -p`.
    hides_its_change: bool,
}

struct Times {
    /// The sources that changed since the start.
    changed: Vec<Dated>,
    products: Vec<Dated>,
    /// Among those that did not.
    oldest_source: SystemTime,
}

impl Snapshots {
    /// Makes what was built since `start` look out of date. Files that the globs `spared` cover are left alone.
    /// True if any file got another time.
    pub fn outdate_builds(&self, policy: &Policy, start: &str, spared: &[String]) -> Result<bool> {
        let survey = self.survey(policy, start)?;
        let mut ignored = survey.changed_ignored();
        if ignored.iter().any(|it| is_product(it) && it.path.extension().is_some_and(is_javascript)) {
            survey.remove_typescripts_records()?;
            ignored.retain(|it| it.path.extension().is_none_or(|extension| extension != TYPESCRIPTS_RECORD));
        }
        self.note_written(&ignored)?;
        let mut times = survey.read_times(&self.open(policy)?, policy, start)?;
        let products = ignored.iter().filter(|it| is_product(it));
        times.products.extend(products.filter_map(|it| Some(survey.dated(&it.path)?.0)));
        let spared = Globs::new(spared)?;
        let set_time = |file: &Dated, time: Timespec| survey.set_modified(&file.path, time, &spared);

        let too_old = times.oldest_source - MARGIN;
        times.products.retain(|product| product.modified > too_old);
        let (compiled, others): (Vec<_>, Vec<_>) = times.products.iter().partition(|it| survey.is_compiled(&it.path));
        // Each call gives a later time than the last, or a cache would take two versions of a product for one.
        let headroom = HEADROOM.saturating_sub(survey.exemptions.note.time.elapsed().unwrap_or_default());
        let past = too_old.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(headroom);
        compiled.iter().for_each(|product| set_time(product, past.try_into().unwrap_or_default()));

        times.changed.retain(|source| !spared.cover(&source.path));
        let newest_product = others.iter().map(|product| product.modified).max();
        if !times.changed.iter().any(|source| source.hides_its_change || Some(source.modified) <= newest_product) {
            return Ok(!compiled.is_empty());
        }
        let present = SystemTime::now();
        others.iter().filter(|product| product.modified > present).for_each(|product| set_time(product, NOW));
        Moment::now(&self.guard_records(start)?)?.next_tick()?;
        // One source may be generated from another, so they keep their order.
        times.changed.sort_by_key(|source| source.modified);
        times.changed.iter().for_each(|source| set_time(source, NOW));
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
    /// Its products are those that a snapshot holds, since only the user's global rules ignore them.
    fn read_times(&self, store: &Store, policy: &Policy, start: &str) -> Result<Times> {
        let now = store.snapshot(policy, LargeFiles::Placeholders)?;
        // A file in a folder that was moved differs, and has kept both its times.
        let differing: HashSet<_> = differences(store, start, &now.tree)?.into_iter().map(|it| it.path).collect();
        let began = self.exemptions.note.time;
        let mut times = Times { changed: Vec::new(), products: Vec::new(), oldest_source: began };
        for (file, metadata) in now.paths().filter_map(|path| self.dated(path)) {
            if !changed_since(&metadata, began) && !differing.contains(&file.path) {
                times.oldest_source = times.oldest_source.min(file.modified);
            } else if self.exemptions.include(&file.path) {
                times.products.push(file);
            } else {
                times.changed.push(file);
            }
        }
        Ok(times)
    }

    /// A link has the time of the file that it leads to, as it has for build tools. The metadata is the link's own.
    fn dated(&self, path: &Path) -> Option<(Dated, Metadata)> {
        let full = self.folder.join(path);
        let own = full.symlink_metadata().ok()?;
        let file = if own.is_symlink() { full.metadata().ok()? } else { own.clone() };
        let modified = file.modified().ok()?;
        let hides_its_change = modified < self.exemptions.note.time || modified + MARGIN < disk::changed_at(&own);
        file.is_file().then_some((Dated { path: path.into(), modified, hides_its_change }, own))
    }

    /// Cargo and Maven notice for themselves what their output in `target` was built from. Other times there would
    /// only have them build every dependency again.
    fn is_compiled(&self, path: &Path) -> bool {
        let mut beginning = [0; 4];
        let read = |real: PathBuf| disk::open_file(&real)?.0.read_exact(&mut beginning);
        !path.iter().any(|part| part == "target")
            && self.folder.join(path).canonicalize().and_then(read).is_ok()
            && COMPILED.contains(&&beginning)
    }

    /// A file that belongs to somebody else, as a container's output may, keeps its time.
    fn set_modified(&self, path: &Path, time: Timespec, spared: &Globs) {
        let is_ours = |real: &PathBuf| real.strip_prefix(&self.folder).is_ok_and(|inner| !spared.cover(inner));
        let Some(real) = self.folder.join(path).canonicalize().ok().filter(is_ours) else { return };
        if let Err(error) = disk::open_file(&real).and_then(|(file, _)| disk::set_modified(&file, time)) {
            tracing::warn!(%error, path = %real.display(), "could not set a file's time");
        }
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
