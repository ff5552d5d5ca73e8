//! Moving a task on a branch to another machine.
//!
//! Checkouts do not travel: they are large, and full of this machine's paths. Their snapshots do, and the other machine
//! makes the checkouts again from its own clone.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::OWN_CHECKOUT;
use super::ledger::Ledger;
use crate::checkouts::place::{self, Place};
use crate::checkouts::record::Record;
use crate::snapshots::{LATEST, Store};
use crate::{At, Keep, NewCheckpoint, Result, Snapshots, disk};

/// By name, the snapshot of each open checkout.
pub type OpenCheckouts = BTreeMap<String, String>;

/// A task whose snapshots and records stand still until this is dropped.
pub struct Packed {
    store: Store,
    _checkouts: Vec<File>,
}

/// It lies among a checkout's records, so pruning the store spares every snapshot that it names.
fn file(own: &Place) -> PathBuf {
    own.records().join("travel.json")
}

/// Whether a file or folder of a task is of use on another machine. The path starts at the task's folder.
///
/// Objects travel through [`Packed::new_packs`], since thinning writes the old ones into new files.
pub fn travels(path: &Path) -> bool {
    let is_local = ["checkouts", "snapshots/objects", "snapshots/history", "snapshots/lock"];
    let is_cache = path.starts_with("snapshots")
        && (path.ends_with(LATEST) || path.extension().is_some_and(|end| end == "lock" || end == "stage"));
    !is_cache && !is_local.iter().any(|local| path.starts_with(local))
}

impl Snapshots {
    /// Waits for merges and deliveries under way, and takes a snapshot of each open checkout.
    pub fn pack(&self, origin: &Policy) -> Result<Packed> {
        let (own, lock) = Place::lock(self, OWN_CHECKOUT)?;
        let (mut locks, mut open) = (vec![lock], OpenCheckouts::new());
        let others: Vec<Place> = own.all()?.into_iter().filter(is_unclosed_other).collect();
        for place in &others {
            locks.push(Place::lock(self, &place.name)?.1);
        }
        let ledger = Ledger::load(&own)?;
        if let (Some(_), Some(base), None) = (Record::load(&own)?, ledger.base_tree, ledger.left) {
            let new = NewCheckpoint { label: "auto", reason: "the task was uploaded", keep: Keep::WhileRecent };
            // A task that has only read has no start, and nothing to save.
            let has_begun = !self.checkpoints()?.is_empty();
            let policy = self.checkout_policy(OWN_CHECKOUT, origin);
            open.insert(own.name.clone(), if has_begun { self.checkpoint(&policy, &new)?.tree } else { base });
        }
        for place in others.into_iter().filter(is_unclosed_other) {
            let tree = match Record::load(&place)? {
                Some(Record { scratch: Some(_), base, .. }) => base,
                Some(Record { of_commit: None, .. }) => self.take(&self.checkout_policy(&place.name, origin))?,
                Some(_) | None => continue,
            };
            open.insert(place.name, tree);
        }
        place::save(&file(&own), &open)?;
        Ok(Packed { store: self.open(origin)?, _checkouts: locks })
    }

    /// For a copy that has just arrived. The task's own checkout comes back as one that was put away does, and each of
    /// the others needs [`Self::rebuild_checkout`].
    pub fn unpack(&self) -> Result<OpenCheckouts> {
        let (own, _lock) = Place::lock(self, OWN_CHECKOUT)?;
        let open: OpenCheckouts = place::load(&file(&own))?.unwrap_or_default();
        for place in own.all()?.iter().filter(|place| is_unclosed_other(place) && !open.contains_key(&place.name)) {
            self.discard_unused(&place.name)?;
        }
        let ledger = Ledger::load(&own)?;
        let is_as_new = |tree: &String| ledger.delivered.is_none() && ledger.base_tree.as_ref() == Some(tree);
        if let Some(tree) = open.get(OWN_CHECKOUT).filter(|tree| !is_as_new(tree)) {
            Ledger { left: Some(tree.clone()), ..ledger }.save(&own)?;
        }
        self.remove_commit_checkouts(&own)?;
        Ok(open)
    }

    pub fn objects(&self, origin: &Policy) -> Result<HashSet<String>> {
        objects(&self.open(origin)?)
    }
}

fn is_unclosed_other(place: &Place) -> bool {
    place.name != OWN_CHECKOUT && !place.closed_file().exists()
}

fn objects(store: &Store) -> Result<HashSet<String>> {
    let arguments = ["--batch-all-objects", "--unordered", "--batch-check=%(objectname)"];
    Ok(store.git.command("cat-file", &arguments).line()?.lines().map(String::from).collect())
}

impl Packed {
    /// Packs of the objects that `sent` lacks, which join it. For each file: its path in a copy, and where it is now.
    pub fn new_packs(&self, sent: &mut HashSet<String>) -> Result<Vec<(PathBuf, PathBuf)>> {
        let is_first = sent.is_empty();
        let new: String =
            objects(&self.store)?.into_iter().filter(|it| sent.insert(it.clone())).map(|it| it + "\n").collect();
        if new.is_empty() {
            return Ok(Vec::new());
        }
        // The first go as they are, since thinning spares them by name.
        let mut folder = self.store.packs();
        if !is_first {
            folder = self.store.path.join("travel.stage");
            disk::reset_folder(&folder).at(&folder)?;
            let arguments = ["--quiet", "--window=0", "travel.stage/pack"];
            self.store.git.command("pack-objects", &arguments).answer(new.as_bytes())?;
        }
        let placed = |file: PathBuf| Some((Path::new("snapshots/objects/pack").join(file.file_name()?), file));
        Ok(disk::list(&folder).at(&folder)?.into_iter().filter_map(placed).collect())
    }
}
