//! Stores what changed since the last snapshot, as one pack.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::listing::{Listing, UNSETTLED};
use super::placeholder::{self, LargeFiles, TOO_LARGE_BYTES, digest};
use super::{EMPTY_TREE, Store, crowded};
use crate::{At, Cancel, Error, Result, disk, git};

/// Where files are read from, and how.
pub struct Source<'a> {
    pub policy: &'a Policy,
    pub folder: &'a Path,
    pub large_files: LargeFiles,
}

/// Returns the tree of the files in `now`.
pub fn import(store: &Store, source: &Source, last: Option<&Listing>, now: &Listing) -> Result<String> {
    let mut old_stamp = last.map(Listing::stamps);
    let mut new_stamp = now.stamps();
    let mut is_known = |path, stamp| stamp != UNSETTLED && old_stamp.as_mut().and_then(|old| old(path)) == Some(stamp);
    let changed: Vec<_> = now.files.iter().filter(|(path, stamp)| !is_known(path, *stamp)).map(|file| file.0).collect();
    let old_paths = last.iter().flat_map(|last| &last.files).map(|(path, _)| *path);
    let removed: Vec<_> = old_paths.filter(|path| new_stamp(path).is_none()).collect();
    let last = last.map(|last| last.tree.as_str());
    if let Some(last) = last.filter(|_| changed.is_empty() && removed.is_empty()) {
        return Ok(last.into());
    }
    let cancel = store.git.cancel();
    if crowded::are_crowded(changed.iter().chain(&removed).copied()) {
        let numbered = build_tree(store, |input| send_files(input, source, cancel, &changed, crowded::numbered_path))?;
        return crowded::assemble(store, last, &removed, &changed, &numbered);
    }
    build_tree(store, |input| {
        if let Some(last) = last {
            writeln!(input, "M 040000 {last} \"\"")?;
        }
        removed.iter().try_for_each(|path| writeln!(input, "D {}", quote(path)))?;
        send_files(input, source, cancel, &changed, |number| quote(changed[number]))
    })
}

/// Stores `tree` less the files and folders at `removed`, inside `parent` unless that is empty.
pub fn rearrange(store: &Store, tree: &str, removed: &[PathBuf], parent: &Path) -> Result<String> {
    let quoted = |path: &Path| quote(path.as_os_str().as_bytes());
    if tree == EMPTY_TREE || (removed.is_empty() && parent.as_os_str().is_empty()) {
        return Ok(tree.into());
    }
    build_tree(store, |input| {
        writeln!(input, "M 040000 {tree} {}", quoted(parent))?;
        removed.iter().try_for_each(|path| writeln!(input, "D {}", quoted(&parent.join(path))))
    })
}

/// Returns the tree that the commands from `describe` make.
fn build_tree(store: &Store, describe: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send) -> Result<String> {
    let packs = store.packs();
    remove_unfinished_packs(&packs).at(&packs)?;
    let feed = |input: &mut dyn Write| {
        input.write_all(b"commit refs/snapshot\ncommitter Baton <> 0 +0000\ndata 0\n")?;
        describe(input)?;
        // Resetting the ref to nothing keeps git from writing it.
        input.write_all(b"ls \"\"\n\nreset refs/snapshot\n\ndone\n")
    };
    let answer = store.git.command("fast-import", &["--quiet", "--done", "--depth=0"]).stream(feed, git::read_all)?;
    store.sync_packs()?;
    let answer = String::from_utf8_lossy(&answer);
    let tree = answer.strip_prefix("040000 tree ").and_then(|rest| rest.get(..40));
    tree.map(String::from).ok_or_else(|| Error::Git { command: "fast-import", message: format!("it said {answer}") })
}

/// A killed import leaves temporary files, or a `.keep` that would stop the same pack from being written again.
fn remove_unfinished_packs(packs: &Path) -> io::Result<()> {
    for entry in fs::read_dir(packs)? {
        let name = entry?.file_name();
        if name.as_bytes().starts_with(b"tmp_") || name.as_bytes().ends_with(b".keep") {
            fs::remove_file(packs.join(name))?;
        }
    }
    Ok(())
}

/// The folder of a file, with its slash.
pub fn folder_of(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr(b'/', path).map_or(0, |end| end + 1)]
}

/// `name_of` gives the name that git is told for each place in `paths`.
fn send_files(
    input: &mut dyn Write,
    source: &Source,
    cancel: &Cancel,
    paths: &[&[u8]],
    name_of: impl Fn(usize) -> String,
) -> io::Result<()> {
    let mut is_open = false;
    for (number, path) in paths.iter().enumerate() {
        // Looking for links on the way takes longer than reading a small file, so it is done once for a folder.
        if number == 0 || folder_of(path) != folder_of(paths[number - 1]) {
            let folder = source.folder.join(OsStr::from_bytes(folder_of(path)));
            is_open = source.policy.check_read(&folder).is_ok_and(|real| real == folder);
        }
        if is_open {
            send_file(input, source, cancel, path, &name_of(number))?;
        } else {
            writeln!(input, "D {}", name_of(number))?;
        }
    }
    Ok(())
}

fn send_file(input: &mut dyn Write, source: &Source, cancel: &Cancel, relative: &[u8], name: &str) -> io::Result<()> {
    let path = source.folder.join(OsStr::from_bytes(relative));
    let opened = if source.policy.may_read_real(&path) {
        disk::open_file(&path)
    } else {
        Err(ErrorKind::PermissionDenied.into())
    };
    let (file, metadata) = match opened {
        Ok(opened) => opened,
        Err(_) if let Ok(destination) = path.read_link() => {
            let destination = destination.as_os_str().as_bytes();
            writeln!(input, "M 120000 inline {name}\ndata {}", destination.len())?;
            return input.write_all(destination);
        }
        // A file that is gone, replaced or closed to us is not part of the folder. Any other error is ours.
        Err(error) if error.kind() == ErrorKind::PermissionDenied || !path.is_file() => {
            return writeln!(input, "D {name}");
        }
        Err(error) => return Err(io::Error::new(error.kind(), format!("{}: {error}", path.display()))),
    };
    let mode = if metadata.mode() & 0o100 == 0 { "100644" } else { "100755" };
    if source.large_files == LargeFiles::Placeholders && metadata.len() > TOO_LARGE_BYTES {
        let text = placeholder::text(digest(file.take(metadata.len()), cancel)?);
        return write!(input, "M {mode} inline {name}\ndata {}\n{text}", text.len());
    }
    writeln!(input, "M {mode} inline {name}\ndata {}", metadata.len())?;
    // Git must get the length that it was promised. A file that shrinks meanwhile is read again next time.
    io::copy(&mut file.chain(io::repeat(b'\n')).take(metadata.len()), input).map(drop)
}

fn quote(path: &[u8]) -> String {
    let mut quoted = String::from('"');
    for &byte in path {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => quoted.push(byte.into()),
            _ => quoted += &format!("\\{byte:03o}"),
        }
    }
    quoted + "\""
}
