//! Keeps what was built since the start from answering for the sources.
//!
//! Build tools go by times, which any command can set. So before a verification's commands, the times are made to say
//! that all of it is out of date. What was built before the start stays valid, as far as its sources are unchanged.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use baton_sandbox::Policy;
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::clock::changed_since;
use super::ignored::ChangedPath;
use super::survey::Survey;
use crate::folders::FolderKind;
use crate::snapshots::{LargeFiles, Store, differences};
use crate::{At, Result, Snapshots, disk};

const BYTECODE_CACHE: &str = "__pycache__";
/// Some tools and file systems cannot tell times apart that are closer than this.
const MARGIN: Duration = Duration::from_secs(2);
const HEADROOM: Duration = Duration::from_secs(7 * 24 * 3600);

impl Snapshots {
    /// Dates each product that changed since `start` before all sources, and each source that changed after the start.
    /// True if any file got another time.
    pub fn outdate_builds(&self, policy: &Policy, start: &str) -> Result<bool> {
        let survey = self.survey(policy, start)?;
        let changed = survey.changed_ignored();
        self.note_written(&changed)?;
        let (back_dated, oldest) = read_source_times(&self.open(policy)?, policy, &survey, start)?;
        let too_old = oldest.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(MARGIN);
        // Each call gives a later time than the last, or a cache would take two versions of a product for one.
        let headroom = HEADROOM.saturating_sub(survey.exemptions.note.time.elapsed().unwrap_or_default());
        let date = Timespec::try_from(too_old.saturating_sub(headroom)).unwrap_or_default();
        let too_old = UNIX_EPOCH + too_old;
        let products = changed.iter().filter(|file| is_product(&survey, file));
        let mut products: Vec<_> = products.map(|file| file.path.clone()).collect();
        products.extend(cargos_records_of(&survey.folder, &products));
        products.retain(|path| file_at(&survey, path).is_some_and(|(_, modified)| modified > too_old));
        for product in &products {
            set_modified(&survey.folder.join(product), date);
        }
        for source in &back_dated {
            set_modified(&survey.folder.join(source), Timespec { tv_sec: 0, tv_nsec: UTIME_NOW });
        }
        Ok(!products.is_empty() || !back_dated.is_empty())
    }

    /// Python goes by the time that is written inside its bytecode, so what it has compiled from the project's own
    /// sources since the start is removed.
    pub fn remove_new_bytecode(&self, policy: &Policy, start: &str) -> Result<()> {
        let survey = self.survey(policy, start)?;
        let exemptions = &survey.exemptions;
        let is_cache = |path: &Path| path.ends_with(BYTECODE_CACHE);
        let found = survey.find(
            |folder| is_cache(folder) || !exemptions.include_all_new_in(folder),
            |path, entry, _| {
                // A link in the cache's place would lead to bytecode that is out of reach.
                (path.parent().is_some_and(is_cache) || is_cache(path))
                    && !entry.kind.is_dir()
                    && !exemptions.files.contains_key(path)
                    && entry.listed.metadata().is_ok_and(|metadata| changed_since(&metadata, exemptions.note.time))
            },
        );
        for (path, _) in found {
            let path = survey.folder.join(path);
            disk::if_present(disk::remove(&path)).at(&path)?;
        }
        Ok(())
    }
}

/// The sources whose time hides that they changed, and the oldest time of the others.
fn read_source_times(
    store: &Store,
    policy: &Policy,
    survey: &Survey,
    start: &str,
) -> Result<(Vec<PathBuf>, SystemTime)> {
    let now = store.snapshot(policy, LargeFiles::Placeholders)?;
    let differing: HashSet<_> = differences(store, start, &now.tree)?.into_iter().map(|it| it.path).collect();
    let began = survey.exemptions.note.time;
    let mut back_dated = Vec::new();
    let mut oldest = began;
    for path in now.files.iter().map(|(path, _)| Path::new(OsStr::from_bytes(path))) {
        let Some((metadata, modified)) = file_at(survey, path) else { continue };
        // A file in a folder that was moved differs, and has kept both its times.
        let has_changed = changed_since(&metadata, began) || differing.contains(path);
        let lag = disk::changed_at(&metadata).duration_since(modified).unwrap_or_default();
        if has_changed && (modified < began || lag > MARGIN) {
            back_dated.push(path.into());
        } else {
            oldest = oldest.min(modified);
        }
    }
    Ok((back_dated, oldest))
}

/// Any ignored file may be one, but for dependencies, which nothing here builds, and caches, which go by content.
fn is_product(survey: &Survey, file: &ChangedPath) -> bool {
    match file.within {
        Some(FolderKind::Build) => true,
        // A start may hold a large file by a hard link, and knows it by its time.
        None => file_at(survey, &file.path).is_some_and(|(metadata, _)| metadata.nlink() == 1),
        Some(FolderKind::Dependencies | FolderKind::Cache) => false,
    }
}

/// Cargo judges `deps/NAME-HASH` by the time of `.fingerprint/PACKAGE-HASH/dep-*`, and not by its own.
fn cargos_records_of(workspace: &Path, products: &[PathBuf]) -> Vec<PathBuf> {
    fn hash_of(path: &Path) -> Option<&str> {
        Some(path.file_stem()?.to_str()?.rsplit_once('-')?.1)
    }
    let units: HashSet<_> =
        products.iter().filter_map(|path| Some((path.parent()?.parent()?, hash_of(path)?))).collect();
    let list = |folder: &Path| disk::list(&workspace.join(folder)).unwrap_or_default();
    let mut records = Vec::new();
    for profile in units.iter().map(|(profile, _)| *profile).collect::<HashSet<_>>() {
        for unit in list(&profile.join(".fingerprint")) {
            if hash_of(&unit).is_some_and(|hash| units.contains(&(profile, hash))) {
                records.extend(list(&unit));
            }
        }
    }
    records
}

/// A regular file, and when it claims to have been modified.
fn file_at(survey: &Survey, path: &Path) -> Option<(Metadata, SystemTime)> {
    let metadata = survey.folder.join(path).symlink_metadata().ok().filter(Metadata::is_file)?;
    metadata.modified().ok().map(|modified| (metadata, modified))
}

/// A file that belongs to somebody else, as a container's output may, keeps its time.
fn set_modified(path: &Path, time: Timespec) {
    let times = Timestamps { last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, last_modification: time };
    if let Err(error) = disk::open_file(path).and_then(|(file, _)| Ok(rustix::fs::futimens(file, &times)?)) {
        tracing::warn!(%error, path = %path.display(), "could not set a file's time");
    }
}
