//! Puts files into the store as copies, the smallest first. Where there is no room for a copy, a hard link must do.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use baton_sandbox::Policy;
use xxhash_rust::xxh3::xxh3_64;

use super::kept::{Content, Kept, KeptFile, SMALL_BYTES, folder_in};
use super::not_kept::{NotKept, NotKeptReason};
use crate::disk::{self, Draft};
use crate::snapshots::{Store, digest};
use crate::{At, Result};

/// Copies take at most this part of the free space.
const PARTS_OF_FREE_SPACE: u64 = 4;
/// A copy can be cancelled after each piece.
const PIECE_BYTES: u64 = 64 << 20;

/// Keeps the files at `paths` in `folder` durably, copying at most `most_bytes`, and names those that are not safe.
pub fn keep(store: &Store, policy: &Policy, folder: &Path, mut paths: Vec<PathBuf>, most_bytes: u64) -> Result<Kept> {
    let mut kept = Kept::default();
    if paths.is_empty() {
        return Ok(kept);
    }
    let kept_folder = folder_in(store);
    disk::make_folder(&kept_folder).at(&kept_folder)?;
    let space = rustix::fs::statvfs(&kept_folder).map_err(io::Error::from).at(&kept_folder)?;
    let room_bytes = most_bytes.min(space.f_bavail.saturating_mul(space.f_frsize) / PARTS_OF_FREE_SPACE);
    let mut keeper = Keeper { store, policy, folder, kept_folder, room_bytes };
    paths.sort_by_cached_key(|path| folder.join(path).symlink_metadata().map_or(0, |metadata| metadata.len()));
    for path in paths {
        store.git.cancel().check()?;
        let reason = match keeper.keep(&path) {
            Ok(Some(file)) => {
                let is_linked = matches!(file.content, Content::HardLink(_));
                kept.files.push(file);
                is_linked.then_some(NotKeptReason::OnlyLinked)
            }
            Ok(None) => Some(NotKeptReason::TooLarge),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error).at(&store.path),
            Err(error) => {
                tracing::debug!(%error, path = %path.display(), "could not keep a file");
                Some(NotKeptReason::Unreadable)
            }
        };
        kept.not_kept.extend(reason.map(|reason| NotKept::new(&path, reason)));
    }
    store.git.cancel().check()?;
    disk::sync_tree(&keeper.kept_folder).at(&keeper.kept_folder)?;
    if kept.files.iter().any(|file| file.bytes > SMALL_BYTES)
        && let Err(error) = keeper.offer_large_copies()
    {
        tracing::debug!(%error, "the next task will copy the large files again");
    }
    Ok(kept)
}

struct Keeper<'a> {
    store: &'a Store,
    policy: &'a Policy,
    folder: &'a Path,
    kept_folder: PathBuf,
    /// How much more may be copied.
    room_bytes: u64,
}

impl Keeper<'_> {
    /// None if the file can be neither copied nor linked.
    fn keep(&mut self, relative: &Path) -> io::Result<Option<KeptFile>> {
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
        let Some(room_bytes) = self.room_bytes.checked_sub(metadata.len()) else {
            let linked = self.link(&path, &metadata).inspect_err(|error| tracing::debug!(%error, "no hard link"));
            return Ok(linked.ok().map(|name| describe(&metadata, Content::HardLink(name))));
        };
        self.room_bytes = room_bytes;
        let name = if metadata.len() > SMALL_BYTES {
            self.copy_large(&file, &metadata)?
        } else {
            self.copy_small(file.take(metadata.len()))?
        };
        Ok(Some(describe(&metadata, Content::Copy(name))))
    }

    /// It is named for its content, and becomes durable with all the others.
    fn copy_small(&self, mut content: impl Read) -> io::Result<String> {
        let name_of =
            |path: &Path| io::Result::Ok(format!("{:032x}", digest(File::open(path)?, self.store.git.cancel())?));
        let draft = self.kept_folder.join("draft");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        io::copy(&mut content, &mut file)?;
        let name = name_of(&draft)?;
        let path = self.kept_folder.join(&name);
        // A sound copy may be durable and in use, which the draft is not yet.
        let is_sound = name_of(&path).is_ok_and(|old| old == name);
        if is_sound { fs::remove_file(draft) } else { fs::rename(draft, path) }?;
        Ok(name)
    }

    /// It is named for the original's stamp, so a copy that an earlier start made is found without reading either.
    fn copy_large(&self, original: &File, metadata: &Metadata) -> io::Result<String> {
        let name = format!("large-{:x}-{:016x}", metadata.dev(), disk::stamp(metadata));
        let path = self.kept_folder.join(&name);
        if path.exists() || fs::hard_link(self.latest_copies()?.join(&name), &path).is_ok() {
            return Ok(name);
        }
        let fill = |copy: &mut File| {
            copy.set_permissions(Permissions::from_mode(0o600))?;
            for offset in (0..metadata.len()).step_by(PIECE_BYTES as usize) {
                self.store.git.cancel().check().map_err(io::Error::other)?;
                io::copy(&mut original.take(PIECE_BYTES.min(metadata.len() - offset)), copy)?;
            }
            Ok(())
        };
        Draft::file(&path, &self.kept_folder, None, fill)?.commit()?;
        Ok(name)
    }

    /// A symlink to the copies of the last task in this folder. Nothing writes into a copy, so tasks can share one.
    fn latest_copies(&self) -> io::Result<PathBuf> {
        let name = format!("{:016x}", xxh3_64(self.folder.as_os_str().as_bytes()));
        Ok(self.policy.baton_home().canonicalize()?.join("cache/copies").join(name))
    }

    fn offer_large_copies(&self) -> io::Result<()> {
        Draft::symlink(&self.latest_copies()?, &self.kept_folder, self.kept_folder.as_os_str().as_bytes())?.commit()
    }

    fn link(&self, path: &Path, metadata: &Metadata) -> io::Result<String> {
        let name = format!("link-{}", metadata.ino());
        let link = self.kept_folder.join(&name);
        let is_same_file = |other: Metadata| other.dev() == metadata.dev() && other.ino() == metadata.ino();
        let is_linked = || link.symlink_metadata().is_ok_and(is_same_file);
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
}
