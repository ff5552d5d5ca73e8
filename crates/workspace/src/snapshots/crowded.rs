//! Builds the tree of a snapshot in which very many files of one folder changed.
//!
//! For each file, `git fast-import` searches its folder from the start: 40,000 files in one folder take it nine times
//! as long as 10,000. So it stores them under numbers, in small folders, and the true tree is made through an index.

use std::collections::BTreeMap;
use std::io::Write;

use super::Store;
use super::import::folder_of;
use crate::git::{fields, read_all};
use crate::{At, Result, disk};

/// Up to here, the search costs less than this detour.
const MOST_IN_A_FOLDER: usize = 3_000;

/// Whether too many of `paths` share a folder.
pub fn are_crowded<'a>(paths: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut counts = BTreeMap::<_, usize>::new();
    for path in paths {
        *counts.entry(folder_of(path)).or_default() += 1;
    }
    counts.values().any(|count| *count > MOST_IN_A_FOLDER)
}

pub fn numbered_path(number: usize) -> String {
    format!("{}/{}/{number}", number >> 14, number >> 7)
}

/// The tree `last`, less the files `removed`, with the files `changed` as the tree `numbered` has them.
pub fn assemble(
    store: &Store,
    last: Option<&str>,
    removed: &[&[u8]],
    changed: &[&[u8]],
    numbered: &str,
) -> Result<String> {
    let list = |tree| store.git.command("ls-tree", &["-r", "-z", tree]).bytes();
    let (old, new) = (last.map(list).transpose()?.unwrap_or_default(), list(numbered)?);
    let mut files: BTreeMap<_, _> = entries(&old).collect();
    // A changed file that could not be read has no number.
    for path in removed.iter().chain(changed) {
        files.remove(path);
    }
    let true_path = |path: &[u8]| changed.get(str::from_utf8(path).ok()?.rsplit('/').next()?.parse::<usize>().ok()?);
    files.extend(entries(&new).filter_map(|(path, about)| Some((*true_path(path)?, about))));
    store_tree(store, &files)
}

/// Each path in the output of `ls-tree`, with all that stands before it.
fn entries(listing: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let split = fields(listing).filter_map(|line| Some(line.split_at(memchr::memchr(b'\t', line)? + 1)));
    split.map(|(about, path)| (path, about))
}

/// Git writes each new folder as a file of its own, but the store holds only packs.
fn store_tree(store: &Store, files: &BTreeMap<&[u8], &[u8]>) -> Result<String> {
    let stage = store.path.join("crowded.stage");
    disk::reset_folder(&stage).at(&stage)?;
    let staged = |name, arguments: &[&str]| {
        let git = store.git.command(name, arguments);
        git.env("GIT_INDEX_FILE", stage.join("index")).env("GIT_OBJECT_DIRECTORY", &stage)
    };
    let feed = |input: &mut dyn Write| {
        files.iter().try_for_each(|(path, about)| input.write_all(&[about, path, &b"\0"[..]].concat()))
    };
    staged("update-index", &["-z", "--index-info"]).stream(feed, read_all)?;
    let tree = staged("write-tree", &["--missing-ok"]).line()?;
    let folders = staged("cat-file", &["--batch-all-objects", "--batch-check=%(objectname)"]).bytes()?;
    staged("pack-objects", &["--quiet", "--window=0", "objects/pack/pack"]).answer(&folders)?;
    store.sync_packs()?;
    disk::remove_tree(&stage).at(&stage)?;
    Ok(tree)
}
