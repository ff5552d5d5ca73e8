//! Isolated checkouts: a callee's own copy of its caller's files, and the way back.
//!
//! Each step ends by saving a record, and a step whose record is missing is done again from its start.

mod closed;
mod merge;
mod open;
mod plan;

pub use closed::Closed;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::disk::{self, Draft};
use crate::lock::PathLock;
use crate::snapshots::{self, Difference, Snapshots, Store};
use crate::{At, Error, Result};
use merge::Merge;
use plan::Plan;

const OPENED: &str = "opened.json";
const PLAN: &str = "plan.json";
const CLOSED: &str = "closed.json";
const STAGE: &str = "stage";

#[derive(Serialize, Deserialize)]
struct Opened {
    /// The snapshot that the checkout started from.
    base: String,
    history: Option<open::History>,
}

impl Snapshots {
    pub fn checkout_path(&self, name: &str) -> PathBuf {
        self.task_dir.join("checkouts").join(name)
    }

    /// Where changes that were not merged are kept.
    pub fn unmerged_dir(&self) -> PathBuf {
        self.task_dir.join("unmerged")
    }

    /// Makes a git checkout of the current files of `from.folder()`, unless `name` is open already.
    /// A name serves once: it cannot be opened again after it was closed.
    pub fn open_checkout(&self, name: &str, from: &Policy) -> Result<()> {
        let store = self.open_for(name, from)?;
        let records = store.records(Some(name));
        if records.join(CLOSED).exists() {
            return Err(Error::Invalid(format!("the checkout `{name}` was closed; a new one needs a new name")));
        }
        if records.join(OPENED).exists() {
            return Ok(());
        }
        let folder = from.folder().canonicalize().at(from.folder())?;
        let history = match store.checkout_name(&folder) {
            Some(caller) => {
                load::<Opened>(&store.records(Some(&caller)).join(OPENED))?.and_then(|opened| opened.history)
            }
            None => open::History::of(&store.git, &folder)?,
        };
        let base = {
            let _lock = PathLock::acquire(&folder);
            finish_merges_into(&store, &folder)?;
            store.take(from)?
        };
        open::populate(&store, &store.checkout(name), &base, history.as_ref())?;
        store.hand_down(&folder, name)?;
        save(&records.join(OPENED), &Opened { base, history })
    }

    /// Merges the checkout's changes into `into.folder()`, or keeps them aside. Once it has an
    /// outcome, every later call returns the same one.
    pub fn close_checkout(&self, name: &str, into: &Policy, merge: bool) -> Result<Closed> {
        let store = self.open_for(name, into)?;
        let records = store.records(Some(name));
        // A caller's own checkout may be gone by the time that its callee is cancelled.
        let folder = into.folder().canonicalize().unwrap_or_else(|_| into.folder().into());
        let _lock = PathLock::acquire(&folder);
        finish_merges_into(&store, &folder)?;
        let closed = match load(&records.join(CLOSED))? {
            Some(closed) => closed,
            None => close(&store, name, into, merge.then_some(&folder))?,
        };
        let checkout = store.checkout(name);
        if matches!(closed, Closed::Merged { .. }) {
            // Only tidying, which can take minutes for a large checkout. What is left goes with the task.
            let _ = std::thread::Builder::new().spawn(move || disk::remove_tree(&checkout));
        }
        Ok(closed)
    }

    fn open_for(&self, name: &str, policy: &Policy) -> Result<Store> {
        if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
            return Err(Error::Invalid(format!("`{name}` cannot name a checkout: use letters, digits, `-` and `_`")));
        }
        for folder in [self.task_dir.join("checkouts"), self.unmerged_dir()] {
            fs::create_dir_all(&folder).at(&folder)?;
        }
        self.open(policy)
    }
}

fn close(store: &Store, name: &str, into: &Policy, merge_into: Option<&Path>) -> Result<Closed> {
    let records = store.records(Some(name));
    let Some(Opened { base, .. }) = load(&records.join(OPENED))? else {
        return Ok(Closed::Kept { name: name.into(), files: Vec::new(), conflicts: Vec::new() });
    };
    let checkout = store.checkout(name);
    let result = store.take(&Policy::new(into.settings(), &store.task_dir, &checkout))?;
    let changes = snapshots::differences(store, &base, &result)?;
    let files: Vec<_> = changes.iter().map(Difference::name).collect();
    let mut conflicts = Vec::new();
    if let Some(folder) = merge_into {
        match (Merge { store, policy: into, folder, stage: records.join(STAGE) }).prepare(&changes)? {
            Ok(steps) => {
                let plan = Plan { into: store.checkout_name(folder), files, steps };
                save(&records.join(PLAN), &plan)?;
                return finish(plan, &records, folder);
            }
            Err(paths) => conflicts = paths,
        }
    }
    let patch = store.task_dir.join("unmerged").join(format!("{name}.patch"));
    let fill = |file: &mut _| snapshots::patch(store, &base, &result, file).map_err(io::Error::other);
    Draft::file(&patch, &patch, None, fill).and_then(Draft::commit).at(&patch)?;
    let versions = patch.with_extension("");
    disk::reset_folder(&versions).at(&versions)?;
    let in_conflict = changes.iter().filter(|change| conflicts.contains(&change.path));
    let blobs: Vec<_> =
        in_conflict.filter_map(|change| Some((change.after.as_ref()?, versions.join(&change.path)))).collect();
    merge::extract(store, &blobs)?;
    let conflicts = conflicts.iter().map(|path| path.to_string_lossy().into()).collect();
    let closed = Closed::Kept { name: name.into(), files, conflicts };
    save(&records.join(CLOSED), &closed)?;
    Ok(closed)
}

/// A merge that a crash cut short comes before anything else that uses the folder.
fn finish_merges_into(store: &Store, folder: &Path) -> Result<()> {
    let (all_records, into) = (store.records(Some("")), store.checkout_name(folder));
    for entry in disk::if_present(fs::read_dir(&all_records)).at(&all_records)?.into_iter().flatten() {
        let records = entry?.path();
        if let Some(plan) = load::<Plan>(&records.join(PLAN))?.filter(|plan| plan.into == into && folder.is_dir()) {
            finish(plan, &records, folder)?;
        }
    }
    Ok(())
}

fn finish(plan: Plan, records: &Path, folder: &Path) -> Result<Closed> {
    plan.apply(folder, &records.join(STAGE))?;
    let closed = Closed::Merged { files: plan.files };
    save(&records.join(CLOSED), &closed)?;
    fs::remove_file(records.join(PLAN)).at(records)?;
    Ok(closed)
}

fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let json = disk::if_present(fs::read(path)).at(path)?;
    json.map(|json| serde_json::from_slice(&json).map_err(io::Error::from).at(path)).transpose()
}

fn save(path: &Path, record: &impl Serialize) -> Result<()> {
    serde_json::to_vec(record).map_err(io::Error::from).and_then(|json| disk::save(path, &json)).at(path)
}
