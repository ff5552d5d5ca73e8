//! Closes a checkout: merges its changes, hands a conflict back to the callee, or keeps the changes for the caller.

use std::collections::HashSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::apply::{self, Transaction};
use super::closed::{Closed, KeptBecause, Leftovers};
use super::merge::{Markers, Merge};
use super::place::{self, Place};
use super::record::{HandedBack, Record};
use super::{environment, ignored, leftovers, names, remove};
use crate::disk::{self, Draft};
use crate::lock::PathLock;
use crate::snapshots::{self, Difference, Snapshots, Store, blobs};
use crate::{At, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    /// Each of the callee's replies is a new `attempt`. One that was handed back gives the same outcome again.
    Merge { attempt: u32, on_conflict: OnConflict },
    /// Apply nothing: the callee failed, or was cancelled.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    HandBack,
    Keep,
}

impl Snapshots {
    /// Ends the work in a checkout that was opened from `into.folder()`. Once it is merged or kept, every later call
    /// gives that outcome.
    pub fn close_checkout(&self, name: &str, into: &Policy, how: Closing) -> Result<Closed> {
        let (place, _lock) = Place::lock(self, name)?;
        let store = self.open(into)?;
        // A caller's own checkout may be gone by the time that its callee is cancelled.
        let folder = into.folder().canonicalize().unwrap_or_else(|_| into.folder().into());
        let _folder_lock = PathLock::acquire(&folder);
        apply::recover(&place, &folder)?;
        Transaction { place: &place, folder: &folder }.remove_hidden()?;
        apply::forget_old_plan(&place, &folder)?;
        let closed = match (load_closed(&place)?, Record::load(&place)?) {
            (Some(closed), _) => closed,
            (None, Some(record)) if record.scratch.is_some() => {
                return Err(Error::Invalid(format!("the checkout `{name}` is a throwaway one; discard it instead")));
            }
            (None, Some(record)) => match (how, &record.handed_back) {
                (Closing::Merge { attempt, .. }, Some(last)) if attempt == last.attempt => last.outcome.clone(),
                _ => Work::read(&store, &place, record, into, &folder)?.close(how)?,
            },
            (None, None) => never_opened(&place)?,
        };
        if matches!(closed, Closed::Merged { .. })
            && let Err(error) = remove::remove(&place)
        {
            tracing::warn!(%error, "could not remove a merged checkout");
        }
        Ok(closed)
    }
}

fn load_closed(place: &Place) -> Result<Option<Closed>> {
    let mut closed = place::load(&place.closed_file())?;
    // Format 1 stored neither the paths nor the reason.
    if let Some(Closed::Kept { conflicts, because, patch, versions, .. }) = &mut closed {
        *patch = place.patch();
        *versions = if versions.is_absolute() { versions.clone() } else { place.unmerged() };
        if *because == KeptBecause::NoMergeAsked && !conflicts.is_empty() {
            *because = KeptBecause::Conflict;
        }
    }
    Ok(closed)
}

/// Nobody has worked there, so whatever an unfinished opening left can go.
fn never_opened(place: &Place) -> Result<Closed> {
    remove::remove_with_record(place)?;
    Ok(Closed::Kept {
        files: Vec::new(),
        conflicts: Vec::new(),
        because: KeptBecause::NoMergeAsked,
        patch: place.patch(),
        versions: place.unmerged(),
        leftovers: Leftovers::default(),
    })
}

/// A callee's work, and the two folders that it stands between.
struct Work<'a> {
    store: &'a Store,
    place: &'a Place,
    record: Record,
    callee: Policy,
    caller: &'a Policy,
    callers_folder: &'a Path,
    /// The snapshot of the callee's folder.
    result: String,
    changes: Vec<Difference>,
    /// Changed by the setup command alone, and so not among `changes`.
    set_up: Vec<PathBuf>,
}

impl<'a> Work<'a> {
    fn read(store: &'a Store, place: &'a Place, record: Record, caller: &'a Policy, folder: &'a Path) -> Result<Self> {
        let callee = environment::own_policy(place, &record, caller);
        // This also refuses a link in the working folder's place.
        disk::open_folder(callee.folder()).at(callee.folder())?;
        apply::recover(place, callee.folder())?;
        let result = store.take(&callee)?;
        record.forget_listing(place)?;
        let mut changes = snapshots::differences(store, &record.base, &result)?;
        // A file that arrived with a conflict may be ignored in the checkout. Its snapshot lacks it, but it is there.
        let lacking =
            changes.iter().filter(|change| change.after.is_none() && callee.folder().join(&change.path).exists());
        let lacking: Vec<_> = lacking.map(|change| change.path.as_os_str().as_bytes()).collect();
        if !lacking.is_empty() {
            let mut present = store.entries(&callee, &lacking)?;
            for change in changes.iter_mut().filter(|change| change.after.is_none()) {
                change.after = present.remove(&change.path);
            }
            changes.retain(|change| change.before != change.after);
        }
        let is_set_up = |change: &mut Difference| record.set_up.get(&change.name()) == Some(&change.after);
        let set_up = changes.extract_if(.., is_set_up).map(|change| change.path).collect();
        Ok(Self { store, place, record, callee, caller, callers_folder: folder, result, changes, set_up })
    }

    fn close(&self, how: Closing) -> Result<Closed> {
        let Closing::Merge { attempt, on_conflict } = how else { return self.keep(KeptBecause::NoMergeAsked, &[]) };
        let still_marked = self.still_marked();
        if !still_marked.is_empty() {
            return self.keep(KeptBecause::MarkersLeft, &still_marked);
        }
        let conflicts = match self.merge() {
            Ok(Ok(merged)) => return Ok(merged),
            Ok(Err(conflicts)) => conflicts,
            Err(error) => return self.keep_after(error),
        };
        if on_conflict == OnConflict::HandBack {
            match self.hand_back(attempt) {
                Ok(Some(handed_back)) => return Ok(handed_back),
                Ok(None) => {}
                Err(error) => tracing::warn!(%error, "could not hand a conflict back"),
            }
        }
        self.keep(KeptBecause::Conflict, &conflicts)
    }

    fn still_marked(&self) -> Vec<PathBuf> {
        let markers = Markers::of(&self.place.name);
        let changed = self.changes.iter().map(|change| change.path.clone());
        changed
            .filter(|path| self.record.handed_back.is_some() && markers.are_in(&self.callee.folder().join(path)))
            .collect()
    }

    fn merge_into<'m>(&'m self, policy: &'m Policy, folder: &'m Path, source: &'m Path) -> Merge<'m> {
        Merge {
            store: self.store,
            policy,
            folder,
            source,
            stage: self.place.stage(),
            markers: Markers::of(&self.place.name),
        }
    }

    /// Merges, or changes nothing and gives the files in conflict.
    fn merge(&self) -> Result<Result<Closed, Vec<PathBuf>>> {
        let mut prepared =
            self.merge_into(self.caller, self.callers_folder, self.callee.folder()).prepare(&self.changes)?;
        let mut conflicts = prepared.conflicts();
        let ignored = ignored::among(&self.store.git, self.callers_folder, &conflicts)?;
        conflicts.retain(|path| !ignored.contains(path));
        if !conflicts.is_empty() {
            return Ok(Err(conflicts));
        }
        prepared.steps.retain(|step| !ignored.contains(Path::new(&step.path)));
        let files =
            self.changes.iter().filter(|change| !ignored.contains(&change.path)).map(Difference::name).collect();
        let set_aside = Vec::from_iter(ignored);
        let leftovers = leftovers::keep(self.store, self.place, &self.record, &self.result, &set_aside)?;
        let merged = Closed::Merged { files, leftovers };
        let transaction = Transaction { place: self.place, folder: self.callers_folder };
        transaction.run(prepared.steps, &merged, &self.place.closed_file())?;
        Ok(Ok(merged))
    }

    /// Merges the other way, with markers, and counts the callee's changes from the caller's files of today.
    /// None if the callee could do nothing about the conflict, as when the caller's folder is read-only.
    fn hand_back(&self, attempt: u32) -> Result<Option<Closed>> {
        let base = self.store.take(self.caller)?;
        let theirs = snapshots::differences(self.store, &self.record.base, &base)?;
        let prepared = self.merge_into(&self.callee, self.callee.folder(), self.callers_folder).prepare(&theirs)?;
        if prepared.conflicts().is_empty() {
            return Ok(None);
        }
        let callers_versions = self.place.callers_versions();
        disk::remove_tree(&callers_versions).at(&callers_versions)?;
        self.write_versions(&theirs, &prepared.unmarked, &callers_versions)?;
        let outcome = Closed::HandedBack {
            conflicts: shown(&prepared.conflicts()),
            unmarked: shown(&prepared.unmarked),
            callers_versions,
        };
        let handed_back = Some(HandedBack { attempt, outcome: outcome.clone() });
        let record = Record { base, handed_back, ..self.record.clone() };
        let transaction = Transaction { place: self.place, folder: self.callee.folder() };
        transaction.run(prepared.steps, &record, &self.place.opened_file())?;
        Ok(Some(outcome))
    }

    /// A merge that could not be undone is an error: the caller's files are not as they were.
    fn keep_after(&self, error: Error) -> Result<Closed> {
        apply::recover(self.place, self.callers_folder)?;
        match load_closed(self.place)? {
            Some(merged) => Ok(merged),
            None => self.keep(KeptBecause::Failed(error.to_string()), &[]),
        }
    }

    fn keep(&self, because: KeptBecause, conflicts: &[PathBuf]) -> Result<Closed> {
        disk::remove_tree(&self.place.stage()).at(&self.place.stage())?;
        let leftovers = leftovers::keep(self.store, self.place, &self.record, &self.result, &[])?;
        let patch = self.place.patch();
        let fill = |file: &mut _| {
            snapshots::patch(self.store, &self.record.base, &self.result, &self.set_up, file).map_err(io::Error::other)
        };
        Draft::file(&patch, &patch, None, fill).and_then(Draft::commit).at(&patch)?;
        let versions = place::below(&self.place.unmerged(), &self.record.prefix);
        self.write_versions(&self.changes, conflicts, &versions)?;
        let files = self.changes.iter().map(Difference::name).collect();
        let kept = Closed::Kept { files, conflicts: shown(conflicts), because, patch, versions, leftovers };
        place::save(&self.place.closed_file(), &kept)?;
        Ok(kept)
    }

    /// Writes the new content of the `changes` at `paths` under `folder`.
    fn write_versions(&self, changes: &[Difference], paths: &[PathBuf], folder: &Path) -> Result<()> {
        let paths: HashSet<_> = paths.iter().collect();
        let wanted = changes.iter().filter(|change| paths.contains(&change.path));
        let targets: Vec<_> =
            wanted.filter_map(|change| Some((change.after.as_ref()?, folder.join(&change.path)))).collect();
        blobs::write_contents(self.store, &targets)
    }
}

fn shown(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| names::of(path)).collect()
}
