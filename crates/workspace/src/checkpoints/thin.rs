//! Which checkpoints and snapshots stay, as a task goes on and once it has finished.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use baton_sandbox::Policy;
use serde_json::Value;

use super::kept;
use super::list::{Keep, List, Record};
use super::packs::{self, Roots};
use crate::snapshots::{Snapshots, Store, is_hash};
use crate::{At, Result, disk};

/// So many of the newest checkpoints of each kind all stay.
const RECENT: u64 = 32;
/// So many of the trees that `take` gave out last keep even their large files.
const WHOLE_TAKEN: usize = 2;

impl Snapshots {
    /// For a finished task: keeps only the pinned checkpoints, the task's latest and what open checkouts need, and
    /// returns the bytes freed. Of a task from before checkpoints, pin every tree that matters first; with none pinned,
    /// nothing goes.
    pub fn gc(&self, policy: &Policy) -> Result<u64> {
        let Some((store, mut list)) = self.open_to_collect(policy)? else { return Ok(0) };
        let before = packs::total_bytes(&store)?;
        list.records.retain(is_pinned);
        list.save()?;
        store.forget_latest()?;
        packs::repack_all(&store, &lasting_roots(&store, &list)?)?;
        Ok(before.saturating_sub(packs::total_bytes(&store)?) + kept::remove_unused(&store, &list)?)
    }

    /// About what [`Self::gc`] would free. Changes nothing.
    pub fn gc_dry_run(&self, policy: &Policy) -> Result<u64> {
        let Some((store, list)) = self.open_to_collect(policy)? else { return Ok(0) };
        let needed = packs::needed_bytes(&store, &lasting_roots(&store, &list)?)?;
        Ok(packs::total_bytes(&store)?.saturating_sub(needed))
    }

    /// The list has the task's latest checkpoint pinned, but is not saved.
    fn open_to_collect(&self, policy: &Policy) -> Result<Option<(Store, List)>> {
        if !List::read(&self.store_path())?.records.iter().any(is_pinned) {
            return Ok(None);
        }
        let store = self.open(policy)?;
        let mut list = List::read(&store.path)?;
        let latest = list.latest_of_task().map(|record| record.checkpoint.name.clone());
        if let Some(record) = list.records.iter_mut().find(|record| Some(&record.checkpoint.name) == latest.as_ref()) {
            record.keep = Keep::Always;
        }
        Ok(Some((store, list)))
    }
}

fn is_pinned(record: &Record) -> bool {
    record.keep == Keep::Always
}

/// Thins the list and frees what that leaves unneeded, if there is enough to gain.
pub fn if_due(store: &Store, list: &mut List) -> Result<()> {
    let newest: HashMap<_, _> = list.records.iter().map(|record| (record.kind().to_owned(), record.serial)).collect();
    let stays = |record: &Record| is_pinned(record) || survives(record.serial, newest[record.kind()]);
    let surplus = list.records.iter().filter(|record| !stays(record)).count() as u64;
    if surplus < RECENT && !packs::are_piling_up(store)? {
        return Ok(());
    }
    if surplus > 0 {
        list.records.retain(stays);
        list.save()?;
        kept::remove_unused(store, list)?;
    }
    let mut roots = lasting_roots(store, list)?;
    roots.whole.extend(store.listed_trees(&store.records(None))?);
    let mut kinds = HashSet::new();
    for record in list.records.iter().rev() {
        let is_newest_of_kind = kinds.insert(record.kind());
        let trees = if is_newest_of_kind { &mut roots.whole } else { &mut roots.partial };
        trees.push(record.checkpoint.tree.clone());
    }
    let mut taken = store.lately_taken()?.into_iter().rev();
    roots.whole.extend(taken.by_ref().take(WHOLE_TAKEN));
    roots.partial.extend(taken);
    packs::repack(store, &roots)
}

/// After the recent ones every second stays, from twice that age every fourth, and so on.
fn survives(serial: u64, newest: u64) -> bool {
    let age = newest.saturating_sub(serial);
    serial.is_multiple_of((age / RECENT + 1).next_power_of_two())
}

/// The pinned trees, and those that open checkouts rest on.
fn lasting_roots(store: &Store, list: &List) -> Result<Roots> {
    let pinned = list.records.iter().filter(|record| is_pinned(record));
    let mut whole: Vec<_> = pinned.map(|record| record.checkpoint.tree.clone()).collect();
    let checkouts = store.records(Some(""));
    for records in disk::list(&checkouts).at(&checkouts)? {
        if records.is_dir() && !records.join("closed.json").exists() {
            whole.extend(store.listed_trees(&records)?);
            whole.extend(named_in_records(&records)?);
        }
    }
    Ok(Roots { whole, partial: Vec::new() })
}

/// Every hash in a checkout's records, whatever their shape.
fn named_in_records(records: &Path) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for path in disk::list(records).at(records)? {
        if path.extension().is_some_and(|extension| extension == "json") {
            let json = disk::read_or_empty(&path).at(&path)?;
            values.push(serde_json::from_slice(&json).map_err(std::io::Error::from).at(&path)?);
        }
    }
    let mut hashes = Vec::new();
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) if is_hash(&text) => hashes.push(text),
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.into_iter().map(|(_, field)| field)),
            _ => {}
        }
    }
    Ok(hashes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn survivors_grow_with_the_logarithm_and_none_comes_back() {
        let survivors = |newest| (1..=newest).filter(|serial| survives(*serial, newest)).collect::<HashSet<_>>();
        assert_eq!(survivors(RECENT).len() as u64, RECENT);
        assert!(survivors(100_000).len() < 250);
        for newest in 1..300 {
            let mut later = survivors(newest + 1);
            assert!(later.remove(&(newest + 1)) && later.is_subset(&survivors(newest)));
        }
    }
}
