//! Lists everything in a folder, ignored or not.

use std::fs::{self, DirEntry, FileType, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::place::below;
use crate::disk;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Folder,
    File,
    Link,
}

pub struct Item {
    /// Relative to the top of the repository.
    pub path: PathBuf,
    pub kind: Kind,
    pub bytes: u64,
    pub changed_at: SystemTime,
}

impl Item {
    /// None for what is missing, and for a pipe, socket or device.
    pub fn at(top: &Path, path: &Path) -> Option<Self> {
        Self::new(path.into(), &below(top, path).symlink_metadata().ok()?)
    }

    fn new(path: PathBuf, metadata: &Metadata) -> Option<Self> {
        let kind = match metadata.file_type() {
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => return None,
        };
        Some(Self { path, kind, bytes: metadata.len(), changed_at: disk::changed_at(metadata) })
    }
}

/// What `is_known` picks by its path and type is passed over, which saves asking for its size and time.
pub fn children(top: &Path, folder: &Path, is_known: impl Fn(&Path, FileType) -> bool) -> Vec<Item> {
    let entries = match fs::read_dir(top.join(folder)) {
        Ok(entries) => entries.map_while(Result::ok),
        Err(error) => {
            tracing::warn!(folder = %top.join(folder).display(), %error, "could not list a folder");
            return Vec::new();
        }
    };
    let item = |entry: DirEntry| {
        let path = folder.join(entry.file_name());
        if is_known(&path, entry.file_type().ok()?) { None } else { Item::new(path, &entry.metadata().ok()?) }
    };
    entries.filter_map(item).collect()
}

/// `root` and all below it, each folder before its content. What `admits` refuses is neither listed nor entered.
pub fn descend(top: &Path, root: &Path, admits: impl Fn(&Item) -> bool) -> impl Iterator<Item = Item> {
    descend_except(top, root, |_, _| false, admits)
}

/// As [`descend`], with the `is_known` of [`children`].
pub fn descend_except(
    top: &Path,
    root: &Path,
    is_known: impl Fn(&Path, FileType) -> bool,
    admits: impl Fn(&Item) -> bool,
) -> impl Iterator<Item = Item> {
    let mut waiting = Vec::from_iter(Item::at(top, root));
    std::iter::from_fn(move || {
        while let Some(item) = waiting.pop() {
            if admits(&item) {
                if item.kind == Kind::Folder {
                    waiting.extend(children(top, &item.path, &is_known));
                }
                return Some(item);
            }
        }
        None
    })
}

/// The room that copies of `items` take.
pub fn room<'a>(items: impl IntoIterator<Item = &'a Item>) -> u64 {
    items.into_iter().map(|item| in_blocks(item.bytes)).sum()
}

pub fn in_blocks(bytes: u64) -> u64 {
    bytes.next_multiple_of(4096)
}
