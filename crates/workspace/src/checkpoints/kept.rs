//! Files that a checkpoint keeps beside its tree: ignored ones, and those too large for a snapshot.
//!
//! They are plain files in the store and no git objects, so no diff can show them.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::history::History;
use super::list::Record;
use super::not_kept::{NotKept, NotKeptReason};
use crate::snapshots::{Store, TOO_LARGE_BYTES, digest};
use crate::{At, Result, disk};

const SMALL_BYTES: u64 = 1 << 20;
const START_COPY_BYTES: u64 = 64 << 20;

/// The record of all that one checkpoint keeps beside its tree.
#[derive(Default, Serialize, Deserialize)]
pub struct Kept {
    pub files: Vec<KeptFile>,
    pub not_kept: Vec<NotKept>,
    pub history: Option<History>,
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
}

pub fn folder_in(store: &Store) -> PathBuf {
    store.path.join("kept")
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
    /// A file in the store, named for the digest of its content.
    Copy(String),
    /// A file in the store that shares its content with the original, and changes if that is written in place.
    HardLink(String),
    Symlink(OsString),
}

impl KeptFile {
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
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
            Content::Copy(name) => disk::open_file(&path).is_ok_and(|(file, metadata)| {
                metadata.len() == self.bytes && copy_name(store, file).is_ok_and(|now| now == *name)
            }),
        }
    }
}

fn copy_name(store: &Store, content: impl Read) -> io::Result<String> {
    Ok(format!("{:032x}", digest(content, store.git.cancel())?))
}

/// Puts files into the store: small ones as copies, large ones as hard links where that is possible.
pub struct Keeper<'a> {
    store: &'a Store,
    pub policy: &'a Policy,
    pub folder: &'a Path,
    /// How much more may be copied.
    allowance_bytes: u64,
    pub kept: Kept,
}

impl<'a> Keeper<'a> {
    /// The first step waits for this one, so it copies only so much.
    pub fn for_start(store: &'a Store, policy: &'a Policy, folder: &'a Path) -> Self {
        Self { store, policy, folder, allowance_bytes: START_COPY_BYTES, kept: Kept::default() }
    }

    pub fn for_restore(store: &'a Store, policy: &'a Policy, folder: &'a Path) -> Self {
        Self { allowance_bytes: u64::MAX, ..Self::for_start(store, policy, folder) }
    }

    /// Keeps the file at `relative`, or notes why not.
    pub fn keep(&mut self, relative: &Path) -> Result<()> {
        self.store.git.cancel().check()?;
        match self.store_file(relative) {
            Ok(Some(file)) => self.kept.files.push(file),
            Ok(None) => self.kept.not_kept.push(NotKept::new(relative, NotKeptReason::TooLarge)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error).at(&self.store.path),
            Err(error) => {
                tracing::debug!(%error, path = %relative.display(), "could not keep a file");
                self.kept.not_kept.push(NotKept::new(relative, NotKeptReason::Unreadable));
            }
        }
        Ok(())
    }

    /// Makes the files durable.
    pub fn finish(self) -> Result<Kept> {
        self.store.git.cancel().check()?;
        if !self.kept.files.is_empty() {
            let folder = folder_in(self.store);
            disk::make_folder(&folder).and_then(|_| disk::sync_tree(&folder)).at(&folder)?;
        }
        Ok(self.kept)
    }

    fn store_file(&mut self, relative: &Path) -> io::Result<Option<KeptFile>> {
        let path = self.folder.join(relative);
        let describe = |metadata: &Metadata, content| KeptFile {
            path: relative.into(),
            mode: metadata.mode() & 0o777,
            bytes: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            content,
        };
        if let Ok(destination) = path.read_link() {
            return Ok(Some(describe(&path.symlink_metadata()?, Content::Symlink(destination.into()))));
        }
        self.policy.check_read(&path).map_err(io::Error::other)?;
        let (file, metadata) = disk::open_file(&path)?;
        fs::create_dir_all(folder_in(self.store))?;
        let may_copy = metadata.len() <= self.allowance_bytes.min(TOO_LARGE_BYTES);
        if metadata.len() > SMALL_BYTES || !may_copy {
            match self.link(&path, &metadata) {
                Ok(name) => return Ok(Some(describe(&metadata, Content::HardLink(name)))),
                Err(error) => tracing::debug!(%error, path = %relative.display(), "could not make a hard link"),
            }
        }
        if !may_copy {
            return Ok(None);
        }
        self.allowance_bytes -= metadata.len();
        Ok(Some(describe(&metadata, Content::Copy(self.copy(file.take(metadata.len()))?))))
    }

    fn link(&self, path: &Path, metadata: &Metadata) -> io::Result<String> {
        let name = format!("link-{}", metadata.ino());
        let link = folder_in(self.store).join(&name);
        let is_linked = || link.symlink_metadata().is_ok_and(|linked| is_same_file(&linked, metadata));
        if is_linked() {
            return Ok(name);
        }
        // In a task's folder that was copied, the name may belong to another file.
        if link.symlink_metadata().is_ok() {
            let unused = format!("{name}-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
            return fs::hard_link(path, link.with_file_name(&unused)).map(|()| unused);
        }
        fs::hard_link(path, &link)?;
        if is_linked() { Ok(name) } else { Err(io::Error::other("the file was replaced meanwhile")) }
    }

    fn copy(&self, mut content: impl Read) -> io::Result<String> {
        let draft = folder_in(self.store).join("draft");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        io::copy(&mut content, &mut file)?;
        let name = copy_name(self.store, File::open(&draft)?)?;
        let path = draft.with_file_name(&name);
        // A sound copy may be durable and in use, which the draft is not yet.
        let is_sound = File::open(&path).and_then(|old| copy_name(self.store, old)).is_ok_and(|old| old == name);
        if is_sound { fs::remove_file(draft) } else { fs::rename(draft, path) }?;
        Ok(name)
    }
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    one.dev() == other.dev() && one.ino() == other.ino()
}
