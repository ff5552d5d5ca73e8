//! Frees the objects that no snapshot needs, by writing the others into one pack.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::snapshots::{Store, blobs};
use crate::{At, Result, disk};

const STATE: &str = "packs.json";
const MOST_PACKS: usize = 48;
const LEAST_GROWTH_BYTES: u64 = 16 << 20;
/// A file counts as large from here.
const LARGE_BYTES: u64 = 1 << 20;
/// The room for old versions of large files.
const OLD_VERSIONS_BYTES: u64 = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The packs that were there when the list began, which thinning leaves alone. They hold the first start, which is
    /// most of a store and stays anyway, or the trees of a task from before checkpoints, which no list names.
    spared: BTreeSet<String>,
    /// The size of the other packs, when they were last written anew.
    packed_bytes: u64,
}

impl State {
    fn read(store: &Store) -> Result<Self> {
        let path = store.path.join(STATE);
        serde_json::from_slice(&fs::read(&path).at(&path)?).map_err(io::Error::from).at(&path)
    }

    fn save(&self, store: &Store) -> Result<()> {
        let path = store.path.join(STATE);
        disk::save(&path, &serde_json::to_vec(self).map_err(io::Error::from)?).at(&path)
    }
}

/// The trees that must stay.
#[derive(Default)]
pub struct Roots {
    /// With all their files.
    pub whole: Vec<String>,
    /// With their large files only while there is room. The newest come first.
    pub partial: Vec<String>,
}

/// The size of each pack, by name.
fn sizes(store: &Store) -> Result<BTreeMap<String, u64>> {
    let mut sizes = BTreeMap::new();
    for path in disk::list(&store.packs()).at(&store.path)? {
        *sizes.entry(pack_name(&path)).or_default() += path.metadata().at(&path)?.len();
    }
    Ok(sizes)
}

fn pack_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

pub fn total_bytes(store: &Store) -> Result<u64> {
    Ok(sizes(store)?.values().sum())
}

pub fn spare_present(store: &Store) -> Result<()> {
    // A pack that a crash left without its index holds nothing that git can see.
    let is_finished = |name: &String| store.packs().join(name).with_extension("idx").exists();
    State { spared: sizes(store)?.into_keys().filter(is_finished).collect(), packed_bytes: 0 }.save(store)
}

/// Waiting for growth in proportion keeps the cost of all packing in proportion to what was stored.
pub fn are_piling_up(store: &Store) -> Result<bool> {
    let state = State::read(store)?;
    let mut sizes = sizes(store)?;
    sizes.retain(|name, _| !state.spared.contains(name));
    let growth = sizes.values().sum::<u64>().saturating_sub(state.packed_bytes);
    Ok(sizes.len() > MOST_PACKS || growth > LEAST_GROWTH_BYTES.max(state.packed_bytes / 2))
}

/// Replaces all packs but the spared ones.
pub fn repack(store: &Store, roots: &Roots) -> Result<()> {
    let mut state = State::read(store)?;
    let name = replace(store, roots, &state.spared)?;
    state.packed_bytes = sizes(store)?.get(&name).copied().unwrap_or(0);
    state.save(store)
}

/// Replaces the spared packs too.
pub fn repack_all(store: &Store, roots: &Roots) -> Result<()> {
    replace(store, roots, &BTreeSet::new())?;
    spare_present(store)
}

/// About what [`repack_all`] would leave.
pub fn needed_bytes(store: &Store, roots: &Roots) -> Result<u64> {
    const INDEX_ENTRY_BYTES: u64 = 32;
    let needed = needed(store, roots)?;
    let sizes = blobs::sizes(store, &needed.iter().map(String::as_str).collect::<Vec<_>>())?;
    Ok(sizes.iter().flatten().map(|size| size.stored_bytes + INDEX_ENTRY_BYTES).sum())
}

/// Returns the new pack's name. It is durable before any other goes.
fn replace(store: &Store, roots: &Roots, spared: &BTreeSet<String>) -> Result<String> {
    let keep: Vec<_> = spared.iter().map(|name| format!("--keep-pack={name}.pack")).collect();
    let mut arguments = vec!["--quiet", "--window=0", "--non-empty", "objects/pack/pack"];
    arguments.extend(keep.iter().map(String::as_str));
    let objects: String = needed(store, roots)?.into_iter().map(|object| object + "\n").collect();
    let answer = store.git.command("pack-objects", &arguments).answer(objects.as_bytes())?;
    let new = format!("pack-{}", String::from_utf8_lossy(&answer).trim());
    let folder = store.packs();
    disk::open_folder(&folder).and_then(|folder| folder.sync_all()).at(&folder)?;
    let mut old: Vec<PathBuf> = disk::list(&folder).at(&folder)?;
    old.retain(|path| pack_name(path) != new && !spared.contains(&pack_name(path)));
    // In order, so a pack's index goes first, and git does not see a pack that has none.
    for path in old {
        fs::remove_file(&path).at(&path)?;
    }
    Ok(new)
}

fn needed(store: &Store, roots: &Roots) -> Result<Vec<String>> {
    let mut needed = reachable(store, &roots.whole)?;
    let whole: HashSet<_> = needed.iter().cloned().collect();
    let others = reachable(store, &roots.partial)?;
    let others: Vec<_> = others.iter().map(String::as_str).filter(|object| !whole.contains(*object)).collect();
    let trees = reachable_trees(store, &roots.partial)?;
    let mut room = OLD_VERSIONS_BYTES;
    for (object, size) in others.iter().zip(blobs::sizes(store, &others)?) {
        let Some(size) = size else { continue };
        if size.content_bytes >= LARGE_BYTES && !trees.contains(*object) {
            let Some(rest) = room.checked_sub(size.stored_bytes) else { continue };
            room = rest;
        }
        needed.push(object.to_string());
    }
    Ok(needed)
}

/// The objects of `trees` that the store has, those of the first tree first.
fn reachable(store: &Store, trees: &[String]) -> Result<Vec<String>> {
    list_objects(store, trees, &[])
}

/// A folder with very many files is as large as a large file, and must never be dropped.
fn reachable_trees(store: &Store, trees: &[String]) -> Result<HashSet<String>> {
    Ok(list_objects(store, trees, &["--filter=blob:none"])?.into_iter().collect())
}

fn list_objects(store: &Store, trees: &[String], options: &[&str]) -> Result<Vec<String>> {
    let present = blobs::sizes(store, &trees.iter().map(String::as_str).collect::<Vec<_>>())?;
    let input: String =
        trees.iter().zip(present).filter(|(_, size)| size.is_some()).map(|(tree, _)| format!("{tree}\n")).collect();
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let arguments = [&["--objects", "--no-object-names", "--missing=allow-any"], options, &["--stdin"]].concat();
    let output = store.git.command("rev-list", &arguments).answer(input.as_bytes())?;
    Ok(String::from_utf8_lossy(&output).lines().map(String::from).collect())
}
