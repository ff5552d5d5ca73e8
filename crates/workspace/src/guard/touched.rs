//! Protected files that were touched during a verification, even if they were put back.
//!
//! Writing to a file, or replacing it, moves its change time. Swapping a folder above it moves only the folder's.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};

use super::changes::{How, ProtectedChange};
use super::clock::{Moment, only_entries_changed, time_to_settle};
use super::exempt::PYTEST_HOOKS;
use super::start::{load_record, save_record};
use super::survey::Survey;
use super::watch;
use crate::globs::Globs;
use crate::{Result, Snapshots, disk};

const STAMPS: &str = "stamps.json";
const MOST_LINKS: usize = 40;

#[derive(Default, Serialize, Deserialize)]
struct Stamps {
    /// By path, each protected file and each folder and symlink on the way to one. None for one that is missing.
    paths: BTreeMap<String, Option<Stamp>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    changed: SystemTime,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), changed: disk::changed_at(metadata) }
    }
}

impl Snapshots {
    /// Begins a verification. Call it before the snapshot that the checks will run on.
    pub fn stamp_protected(&self, policy: &Policy, start: &str, globs: &[String]) -> Result<()> {
        if globs.is_empty() {
            return Ok(());
        }
        let (records, survey) = (self.guard_records(start)?, self.survey(policy, start)?);
        let files = survey.protected_files(&Globs::new(globs)?);
        let mut stamps = Stamps::default();
        let (mut folders, mut unsettled) = (Vec::new(), Duration::ZERO);
        for path in files.iter().flat_map(|file| way_to(&survey, file)).collect::<BTreeSet<_>>() {
            let real = survey.folder.join(&path);
            if let Ok(folder) = disk::open_folder(&real) {
                lift(&folder, &real);
                folders.push(path.clone());
            }
            let metadata = real.symlink_metadata().ok();
            stamps.paths.insert(path.to_string_lossy().into(), metadata.as_ref().map(Stamp::of));
            unsettled = unsettled.max(metadata.as_ref().map(time_to_settle).unwrap_or_default());
        }
        let moment = Moment::now(&records)?;
        watch::begin(&self.task_dir, &survey.folder, folders);
        save_record(&records.join(STAMPS), &stamps)?;
        // Until the clock moves on, a change could get the very time that was stamped.
        thread::sleep(unsettled);
        moment.next_tick().map(drop)
    }

    /// The protected files that were touched since [`Self::stamp_protected`].
    pub fn touched_protected(&self, policy: &Policy, start: &str, globs: &[String]) -> Result<Vec<ProtectedChange>> {
        if globs.is_empty() {
            return Ok(Vec::new());
        }
        let Some(stamps) = load_record::<Stamps>(&self.guard_records(start)?.join(STAMPS))? else {
            return Ok(Vec::new());
        };
        let (globs, survey) = (Globs::new(globs)?, self.survey(policy, start)?);
        let watched = watch::seen(&self.task_dir);
        let is_touched = |path: &PathBuf| {
            let before = stamps.paths.get(path.to_string_lossy().as_ref());
            watched.moved.contains(path) || before.is_some_and(|before| differs(&survey.folder.join(path), *before))
        };
        let mut touched = survey.protected_files(&globs);
        touched.retain(|file| way_to(&survey, file).iter().any(is_touched));
        // Any other file that came and went is taken for a test's scratch file.
        let hooks = watched.created.iter().filter(|file| file.ends_with(PYTEST_HOOKS));
        touched
            .extend(hooks.filter(|file| globs.cover(file) && !survey.exemptions.include(file)).map(PathBuf::as_path));
        let names: BTreeSet<String> = touched.iter().map(|file| file.to_string_lossy().into()).collect();
        Ok(names.into_iter().map(|path| ProtectedChange { path, how: How::Touched, original: None }).collect())
    }
}

/// In a container, the first write below a folder of the image copies that folder to the top layer, which looks
/// just like a swap. Giving the folder the time that it already has gets that done before it is stamped.
fn lift(folder: &File, path: &Path) {
    if let Err(error) = folder.metadata().and_then(|metadata| folder.set_modified(metadata.modified()?)) {
        tracing::debug!("could not set the time of {}: {error}", path.display());
    }
}

fn differs(path: &Path, before: Option<Stamp>) -> bool {
    let now = path.symlink_metadata().ok();
    if now.as_ref().map(Stamp::of) == before {
        return false;
    }
    let (Some(now), Some(before)) = (now, before) else { return true };
    now.ino() != before.inode || !only_entries_changed(&now)
}

/// The file and the folders above it. If it is a symlink to a file of the start, also all that leads there.
fn way_to(survey: &Survey, file: &Path) -> Vec<PathBuf> {
    let own = || file.ancestors().map(PathBuf::from).collect::<Vec<_>>();
    if !survey.folder.join(file).is_symlink() {
        return own();
    }
    let (mut way, mut reached, mut links) = (own(), survey.folder.clone(), 0);
    let mut ahead: Vec<_> = file.iter().rev().map(OsStr::to_owned).collect();
    while let Some(name) = ahead.pop() {
        if name == ".." {
            reached.pop();
            continue;
        }
        reached.push(name);
        way.extend(reached.strip_prefix(&survey.folder).map(PathBuf::from));
        if let Ok(destination) = reached.read_link()
            && links < MOST_LINKS
        {
            links += 1;
            reached.pop();
            ahead.extend(destination.iter().rev().filter(|name| *name != ".").map(OsStr::to_owned));
        }
    }
    // What else it leads to may be something that the checks build.
    let leads_to_source =
        reached.strip_prefix(&survey.folder).is_ok_and(|end| survey.exemptions.files.contains_key(end));
    if leads_to_source { way } else { own() }
}
