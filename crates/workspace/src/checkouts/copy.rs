//! Copies files from the source into a new checkout, on all cores.
//!
//! No copy is a hard link, since an installer that writes in place would then change the source.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::items::{Item, Kind};
use super::repoint::Repoint;
use crate::{At, Result, disk};

/// Threads take this many neighbours at a time, so that they seldom wait for the same folder.
const BATCH_ITEMS: usize = 256;
const MOST_THREADS: usize = 8;
const LARGEST_LAUNCHER_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Links and bytes stay as they are.
    Exact,
    /// Links into the source, and the paths that installers write, lead into the checkout.
    Repointed,
}

/// `items` has each folder before its content. The folders above them must exist.
pub fn copy(tops: Repoint, items: &[Item], content: Content) -> Result<()> {
    for folder in items.iter().filter(|item| item.kind == Kind::Folder) {
        let path = tops.checkout.join(&folder.path);
        match fs::create_dir(&path) {
            Err(_) if disk::open_folder(&path).is_ok() => {}
            made => made.at(&path)?,
        }
    }
    let batches: Vec<_> = items.chunks(BATCH_ITEMS).collect();
    let next = AtomicUsize::new(0);
    let work = || -> Result<()> {
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            for item in *batch {
                copy_item(tops, item, content).at(&tops.checkout.join(&item.path))?;
            }
        }
        Ok(())
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(batches.len());
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        work()?;
        others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn copy_item(tops: Repoint, item: &Item, content: Content) -> io::Result<()> {
    let from = tops.source.join(&item.path);
    let to = tops.checkout.join(&item.path);
    let copied = match (item.kind, content) {
        (Kind::Folder, _) => Ok(()),
        (Kind::Link, Content::Exact) => from.read_link().and_then(|destination| symlink(destination, to)),
        (Kind::Link, Content::Repointed) => {
            from.read_link().and_then(|destination| symlink(tops.link(&item.path, &destination), to))
        }
        (Kind::File, Content::Repointed)
            if item.bytes <= LARGEST_LAUNCHER_BYTES && Repoint::may_hold_paths(&item.path) =>
        {
            copy_repointed(tops, &from, &to)
        }
        (Kind::File, _) => copy_file(&from, &to),
    };
    match copied {
        // Others are at work in the source. What is gone or closed to us is not part of it.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            tracing::debug!(path = %from.display(), %error, "left out of a checkout");
            Ok(())
        }
        copied => copied,
    }
}

/// Clones where the file system can. The copy keeps its time, by which compiled files are judged.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let (mut original, metadata) = disk::open_file(from)?;
    if cfg!(target_os = "macos") {
        // Only a copy by name clones there.
        return fs::copy(from, to).map(drop);
    }
    let mut copy = create_like(to, &metadata)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(metadata.modified()?)
}

fn copy_repointed(tops: Repoint, from: &Path, to: &Path) -> io::Result<()> {
    let (original, metadata) = disk::open_file(from)?;
    let mut text = Vec::new();
    original.take(metadata.len()).read_to_end(&mut text)?;
    match tops.text(&text) {
        Some(repointed) => create_like(to, &metadata)?.write_all(&repointed),
        None => copy_file(from, to),
    }
}

fn create_like(path: &Path, original: &Metadata) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(original.mode() & 0o777).open(path)
}
