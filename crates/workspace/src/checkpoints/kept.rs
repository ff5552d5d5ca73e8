//! Files that a checkpoint keeps beside its tree: ignored ones, and those too large for a snapshot.
//!
//! They are plain files in the store and no git objects, so no diff can show them.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::history::History;
use super::journals;
use super::list::{List, Record};
use super::not_kept::NotKept;
use crate::private::PrivatePath;
use crate::snapshots::{Store, digest};
use crate::{At, Result, disk};

/// A file up to this size is quick to copy and to compare.
pub const SMALL_BYTES: u64 = 1 << 20;
/// The extension of a start's note of the kept files that have changed.
pub const OVERWRITTEN: &str = "overwritten";
/// The extension of a start's note of the files that a person has had put back.
pub const RESTORED: &str = "restored";

/// The record of all that one checkpoint keeps beside its tree.
#[derive(Default, Serialize, Deserialize)]
pub struct Kept {
    pub files: Vec<KeptFile>,
    pub not_kept: Vec<NotKept>,
    /// Of the repository that the workspace is part of.
    pub history: Option<History>,
    /// Of the submodules and other repositories inside it, each after those around it.
    #[serde(default)]
    pub nested: Vec<History>,
    /// The folders of installed packages. Only their names are kept.
    #[serde(default)]
    pub dependencies: Vec<OsString>,
    #[serde(default)]
    pub private: BTreeSet<PrivatePath>,
}

impl Kept {
    pub fn of(store: &Store, record: &Record) -> Result<Self> {
        let Some(name) = &record.kept else { return Ok(Self::default()) };
        let path = folder_in(store).join(name);
        serde_json::from_slice(&fs::read(&path).at(&path)?).map_err(io::Error::from).at(&path)
    }

    /// Returns its name, which follows its content.
    pub fn save(&self, store: &Store) -> Result<String> {
        let json = serde_json::to_vec(self).map_err(io::Error::from)?;
        let name = format!("{:032x}.json", xxh3_128(&json));
        let path = folder_in(store).join(&name);
        disk::save(&path, &json).at(&path)?;
        Ok(name)
    }

    /// Saves it only if it has files or permissions.
    pub fn save_if_any(&self, store: &Store) -> Result<Option<String>> {
        (!self.files.is_empty() || !self.private.is_empty()).then(|| self.save(store)).transpose()
    }

    /// Each after those around it.
    pub fn into_histories(self) -> Vec<History> {
        self.history.into_iter().chain(self.nested).collect()
    }
}

pub fn folder_in(store: &Store) -> PathBuf {
    store.path.join("kept")
}

/// Removes what no checkpoint of the stored `list` keeps, and returns its size.
pub fn remove_unused(store: &Store, list: &List) -> Result<u64> {
    let mut used = HashSet::new();
    for record in &list.records {
        used.extend(record.kept.clone());
        for file in Kept::of(store, record)?.files {
            if let Content::Copy(name) | Content::HardLink(name) = file.content {
                used.insert(name);
            }
        }
    }
    let folder = folder_in(store);
    let mut bytes = 0;
    for path in disk::list(&folder).at(&folder)? {
        let is_note = path.extension().is_some_and(|extension| extension == OVERWRITTEN || extension == RESTORED);
        if !is_note && !used.contains(&*path.file_name().unwrap_or_default().to_string_lossy()) {
            bytes += path.symlink_metadata().at(&path)?.len();
            fs::remove_file(&path).at(&path)?;
        }
    }
    Ok(bytes)
}

#[derive(Serialize, Deserialize)]
pub struct KeptFile {
    pub path: OsString,
    pub mode: u32,
    pub bytes: u64,
    pub modified: (i64, i64),
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// A file in the store.
    Copy(String),
    /// A file in the store that shares its content with the original, and changes if that is written in place.
    HardLink(String),
    Symlink(OsString),
}

impl KeptFile {
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// The database that this is a journal of, if it is one.
    pub fn database(&self, kept_folder: &Path) -> Option<&Path> {
        let (Content::Copy(name) | Content::HardLink(name)) = &self.content else { return None };
        journals::database_of(self.path(), &kept_folder.join(name))
    }

    /// Whether a file has the size and time that this one had.
    pub fn looks_like(&self, metadata: &Metadata) -> bool {
        metadata.len() == self.bytes && (metadata.mtime(), metadata.mtime_nsec()) == self.modified
    }

    /// Whether `folder` still has this file as it was.
    pub fn is_in(&self, store: &Store, folder: &Path) -> bool {
        let path = folder.join(&self.path);
        match &self.content {
            Content::Symlink(destination) => path.read_link().is_ok_and(|now| now.as_os_str() == destination),
            Content::HardLink(_) => path.symlink_metadata().is_ok_and(|metadata| self.looks_like(&metadata)),
            Content::Copy(name) => {
                let digest_of = |path: &Path| {
                    let (file, _) = disk::open_file(path).ok().filter(|(_, found)| found.len() == self.bytes)?;
                    digest(file, store.git.cancel()).ok()
                };
                digest_of(&path).is_some_and(|now| Some(now) == digest_of(&folder_in(store).join(name)))
            }
        }
    }
}
