//! Copies files from the source into a new checkout, on all cores.
//!
//! No copy is a hard link, since an installer that writes in place would then change the source.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;

use super::items::{Item, Kind};
use super::repoint::Repoint;
use crate::parallel::{self, BATCH_FILES};
use crate::{At, Result, disk};

const LARGEST_LAUNCHER_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Links and bytes stay as they are.
    Exact,
    /// Links into the source, and the paths that installers write, lead into the checkout.
    Repointed,
}

/// `items` has the folders among them too. The folders above them must exist.
pub fn copy(tops: Repoint, items: &[Item], content: Content) -> Result<()> {
    let mut by_depth: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for folder in items.iter().filter(|item| item.kind == Kind::Folder) {
        by_depth.entry(folder.path.components().count()).or_default().push(tops.checkout.join(&folder.path));
    }
    let threads = if items.len() > BATCH_FILES { parallel::cores() } else { 1 };
    for folders in by_depth.values() {
        parallel::try_each(folders.chunks(BATCH_FILES), threads, |path| match fs::create_dir(path) {
            Err(_) if disk::open_folder(path).is_ok() => Ok(()),
            made => made.at(path),
        })?;
    }
    let copy = |item: &Item| copy_item(tops, item, content).at(&tops.checkout.join(&item.path));
    parallel::try_each(items.chunks(BATCH_FILES), threads, copy)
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
    let (original, metadata) = disk::open_file(from)?;
    if cfg!(target_os = "macos") {
        // Only a copy by name clones there.
        return fs::copy(from, to).map(drop);
    }
    let mut copy = create_like(to, &metadata)?;
    io::copy(&mut original.take(metadata.len()), &mut copy)?;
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
