//! Reading and replacing files in folders that other programs are changing at the same time.
//!
//! Paths here are already resolved and checked. No symlink in them is followed, so swapping one in
//! after the check leads nowhere.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, Mode, OFlags, Timespec, Timestamps, UTIME_OMIT};
use xxhash_rust::xxh3::xxh3_64;

use crate::parallel;

const DRAFT_PREFIX: &str = ".baton-draft-";

fn open_exactly(path: &Path, flags: OFlags) -> io::Result<File> {
    // Without NONBLOCK, opening a FIFO waits for a writer.
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
    #[cfg(target_os = "linux")]
    match rustix::fs::openat2(rustix::fs::CWD, path, flags, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS) {
        // Kernels before 5.6 and some container profiles lack the call.
        Err(rustix::io::Errno::NOSYS | rustix::io::Errno::PERM) => {}
        opened => return Ok(opened?.into()),
    }
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub fn open_file(path: &Path) -> io::Result<(File, Metadata)> {
    let file = open_exactly(path, OFlags::RDONLY)?;
    let metadata = file.metadata()?;
    require_file(&metadata)?;
    Ok((file, metadata))
}

pub fn require_file(metadata: &Metadata) -> io::Result<()> {
    match metadata {
        _ if metadata.is_file() => Ok(()),
        _ if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a regular file")),
    }
}

pub fn open_folder(path: &Path) -> io::Result<File> {
    open_exactly(path, OFlags::RDONLY | OFlags::DIRECTORY)
}

/// Opens a folder, first making it and its parents durably if they are missing.
pub fn make_folder(path: &Path) -> io::Result<File> {
    if let Some(folder) = if_present(open_folder(path))? {
        return Ok(folder);
    }
    let (parent, name) = split(path)?;
    let parent = make_folder(parent)?;
    match rustix::fs::mkdirat(&parent, name, Mode::from_raw_mode(0o777)) {
        Ok(()) | Err(rustix::io::Errno::EXIST) => parent.sync_all()?,
        Err(error) => return Err(error.into()),
    }
    open_folder(path)
}

pub fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    path.parent().zip(path.file_name()).ok_or_else(|| io::Error::other("it names no file"))
}

pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Removes a file or symlink durably.
pub fn remove(path: &Path) -> io::Result<()> {
    let (parent, name) = split(path)?;
    let folder = open_folder(parent)?;
    rustix::fs::unlinkat(&folder, name, AtFlags::empty())?;
    folder.sync_all()
}

/// Renames a file durably within its folder.
pub fn rename(path: &Path, new_name: &OsStr) -> io::Result<()> {
    let (parent, name) = split(path)?;
    let folder = open_folder(parent)?;
    rustix::fs::renameat(&folder, name, &folder, new_name)?;
    folder.sync_all()
}

/// Changes whenever the file does. It covers the change time, which no program can set.
pub fn stamp(metadata: &Metadata) -> u64 {
    let (inode, bytes) = (metadata.ino().cast_signed(), metadata.len().cast_signed());
    let fields = [inode, bytes, metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
    xxh3_64(fields.map(i64::to_le_bytes).as_flattened())
}

pub fn changed_at(metadata: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(metadata.ctime().try_into().unwrap_or(0), metadata.ctime_nsec() as u32)
}

/// Unlike [`File::set_modified`], it also takes `UTIME_NOW`, which goes by the file system's clock.
pub fn set_modified(file: &File, time: Timespec) -> io::Result<()> {
    let times = Timestamps { last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, last_modification: time };
    Ok(rustix::fs::futimens(file, &times)?)
}

/// Makes everything under `folder` durable.
pub fn sync_tree(folder: &Path) -> io::Result<()> {
    // Flushing the whole file system also waits for other programs' writes, so it pays only for many files.
    const MANY: usize = if cfg!(target_os = "linux") { 500 } else { usize::MAX };
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let entries = entries.filter(|entry| !entry.path_is_symlink()).take(MANY);
    let mut paths: Vec<_> = entries.map(ignore::DirEntry::into_path).collect();
    #[cfg(target_os = "linux")]
    if paths.len() == MANY {
        return Ok(rustix::fs::syncfs(File::open(folder)?)?);
    }
    paths.extend(folder.parent().map(PathBuf::from));
    sync_each(&paths)
}

/// Flushes that wait at the same time share the disk's work, however few the cores.
pub fn sync_each(paths: &[PathBuf]) -> io::Result<()> {
    const BATCH_PATHS: usize = 16;
    const THREADS: usize = 8;
    // Something else may have taken a path's place, and without NONBLOCK, opening a FIFO waits for a writer.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let sync = |path: &PathBuf| File::from(rustix::fs::open(path, flags, Mode::empty())?).sync_all();
    parallel::try_each(paths.chunks(BATCH_PATHS), THREADS, sync)
}

/// A new, empty file in `folder`, with the mode and owner of `like`.
pub fn create_in(folder: &File, name: &OsStr, like: Option<&Metadata>) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mode = Mode::from_raw_mode(if like.is_some() { 0o600 } else { 0o666 });
    let file = File::from(rustix::fs::openat(folder, name, flags, mode)?);
    if let Some(like) = like {
        // Only root may give a file away; for anybody else it becomes their own, as in an editor.
        if let Err(error) = fchown(&file, Some(like.uid()), Some(like.gid())) {
            tracing::debug!(%error, "a file changes its owner");
        }
        file.set_permissions(Permissions::from_mode(like.mode() & 0o777))?;
    }
    Ok(file)
}

/// Replaces one of Baton's own files atomically and durably.
pub fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    Draft::file(path, path, None, |file| file.write_all(content))?.commit()
}

/// The content of one of Baton's own files, which is empty until it is first written.
pub fn read_or_empty(path: &Path) -> io::Result<Vec<u8>> {
    Ok(if_present(fs::read(path))?.unwrap_or_default())
}

/// Adds to one of Baton's own files durably. A crash may leave a part of `content`.
pub fn append(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    let is_new = file.metadata()?.len() == 0;
    file.write_all(content)?;
    file.sync_data()?;
    if is_new { open_folder(split(path)?.0)?.sync_all() } else { Ok(()) }
}

/// What a folder holds, in order. A missing folder holds nothing.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The next content of a path, durable under a hidden name beside it until it is committed or dropped.
pub struct Draft {
    folder: File,
    name: OsString,
    target: OsString,
}

impl Draft {
    /// One `author` always gets the same name, so that it finds what it left behind in a crash.
    pub fn path(target: &Path, author: &Path) -> PathBuf {
        target.with_file_name(format!("{DRAFT_PREFIX}{:016x}", xxh3_64(author.as_os_str().as_encoded_bytes())))
    }

    pub fn is_draft(name: &OsStr) -> bool {
        name.as_encoded_bytes().strip_prefix(DRAFT_PREFIX.as_bytes()).is_some_and(|rest| rest.len() == 16)
    }

    fn begin(target: &Path, author: &Path) -> io::Result<Self> {
        let (parent, target_name) = split(target)?;
        let name = split(&Self::path(target, author))?.1.into();
        let draft = Self { folder: make_folder(parent)?, name, target: target_name.into() };
        draft.discard();
        Ok(draft)
    }

    /// A regular file, with the mode and owner of `like`.
    pub fn file(
        target: &Path,
        author: &Path,
        like: Option<&Metadata>,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let draft = Self::begin(target, author)?;
        let mut file = create_in(&draft.folder, &draft.name, like)?;
        fill(&mut file)?;
        file.sync_all()?;
        Ok(draft)
    }

    pub fn symlink(target: &Path, author: &Path, destination: &[u8]) -> io::Result<Self> {
        let draft = Self::begin(target, author)?;
        rustix::fs::symlinkat(destination, &draft.folder, &draft.name)?;
        Ok(draft)
    }

    pub fn commit(self) -> io::Result<()> {
        rustix::fs::renameat(&self.folder, &self.name, &self.folder, &self.target)?;
        self.folder.sync_all()
    }

    fn discard(&self) {
        match rustix::fs::unlinkat(&self.folder, &self.name, AtFlags::empty()) {
            Ok(()) | Err(rustix::io::Errno::NOENT) => {}
            Err(error) => tracing::debug!(%error, "could not remove a draft"),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.discard();
    }
}

/// Leaves an empty folder at `path`, whatever was there.
pub fn reset_folder(path: &Path) -> io::Result<()> {
    remove_tree(path)?;
    make_folder(path).map(drop)
}

/// Removes a folder with all in it, read-only folders too. It follows no symlinks, and a missing folder is no error.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let removed = fs::remove_dir_all(path).or_else(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            unlock_folders(path);
            fs::remove_dir_all(path)
        }
        _ => Err(error),
    });
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Whatever stays locked makes the removal fail, which reports it.
fn unlock_folders(top: &Path) {
    let mut paths = vec![top.to_path_buf()];
    while let Some(path) = paths.pop() {
        if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            if let Err(error) = fs::set_permissions(&path, Permissions::from_mode(0o700)) {
                tracing::debug!(%error, path = %path.display(), "could not unlock a folder");
            }
            paths.extend(fs::read_dir(&path).into_iter().flatten().map_while(Result::ok).map(|entry| entry.path()));
        }
    }
}

/// Fails if any file lies below `folder`.
pub fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}
