//! The content of stored files, which for a large one may be gone or never have been kept.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::{Entry, SYMLINK, Store, placeholder};
use crate::disk::Draft;
use crate::git::{GitCommand, read_all};
use crate::{Error, Result};

/// What `cat-file` is given for [`read_each`].
pub const BATCH: &[&str] = &["--batch=%(objectsize)"];

pub struct Size {
    pub content_bytes: u64,
    pub stored_bytes: u64,
}

/// Calls `receive` with the index and content of each of `blobs` that `cat_file` finds.
pub fn read_each(
    cat_file: GitCommand,
    blobs: &[&str],
    mut receive: impl FnMut(usize, &mut dyn BufRead) -> io::Result<()>,
) -> Result<()> {
    if blobs.is_empty() {
        return Ok(());
    }
    let read = |output: &mut dyn BufRead| {
        for index in 0..blobs.len() {
            let mut header = String::new();
            output.read_line(&mut header)?;
            if header.ends_with(" missing\n") {
                continue;
            }
            let bytes = header.trim_end().parse().map_err(|_| io::Error::other(format!("git said {header}")))?;
            let mut content = Exactly(output.take(bytes));
            receive(index, &mut io::BufReader::new(&mut content))?;
            io::copy(&mut content, &mut io::sink())?;
            output.read_exact(&mut [0])?;
        }
        Ok(())
    };
    cat_file.stream(|input| ask(input, blobs), read)
}

/// Writes stored files below one of Baton's own folders, each atomically and durably.
pub fn extract(store: &Store, files: &[(&PathBuf, &Entry)], folder: &Path) -> Result<()> {
    let contents: Vec<_> = files.iter().map(|(_, entry)| entry.blob.as_str()).collect();
    read_each(store.git.command("cat-file", BATCH), &contents, |index, content| {
        let (path, entry) = files[index];
        let target = folder.join(path);
        if entry.mode == SYMLINK {
            return Draft::symlink(&target, &target, &read_all(content)?)?.commit();
        }
        let fill = |file: &mut File| {
            io::copy(content, file)?;
            file.set_permissions(Permissions::from_mode(entry.mode & 0o777))
        };
        Draft::file(&target, &target, None, fill)?.commit()
    })
}

/// As [`extract`], into a new folder that need not outlast a crash.
pub fn stage(store: &Store, files: &[(&PathBuf, &Entry)], folder: &Path) -> Result<()> {
    let targets: Vec<_> = files.iter().map(|(path, entry)| (*entry, folder.join(path))).collect();
    write_each(store, &targets, |entry, target, content| {
        if entry.mode == SYMLINK {
            return symlink(OsStr::from_bytes(&read_all(content)?), target);
        }
        let mut file = File::create_new(target)?;
        io::copy(content, &mut file)?;
        file.set_permissions(Permissions::from_mode(entry.mode & 0o777))
    })
}

/// Writes each entry's content as a plain file, even a symbolic link's.
pub fn write_contents(store: &Store, targets: &[(&Entry, PathBuf)]) -> Result<()> {
    write_each(store, targets, |_, target, content| io::copy(content, &mut File::create(target)?).map(drop))
}

fn write_each(
    store: &Store,
    targets: &[(&Entry, PathBuf)],
    write: impl Fn(&Entry, &Path, &mut dyn BufRead) -> io::Result<()>,
) -> Result<()> {
    let blobs: Vec<_> = targets.iter().map(|(entry, _)| entry.blob.as_str()).collect();
    let mut missing = blobs.len();
    read_each(store.git.command("cat-file", BATCH), &blobs, |index, content| {
        let (entry, target) = &targets[index];
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        missing -= 1;
        write(entry, target, content)
    })?;
    if missing > 0 {
        return Err(Error::Invalid(format!("the task's store lacks the content of {missing} files")));
    }
    Ok(())
}

/// Fails if git ends early, so that a part of a file is never taken for the whole.
struct Exactly<R>(io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(io::ErrorKind::UnexpectedEof.into()),
            bytes => Ok(bytes),
        }
    }
}

fn ask(input: &mut dyn Write, objects: &[&str]) -> io::Result<()> {
    objects.iter().try_for_each(|object| writeln!(input, "{object}"))
}

/// The size of each of `objects`, or none if the store lacks it.
pub fn sizes(store: &Store, objects: &[&str]) -> Result<Vec<Option<Size>>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let parse = |line: String| {
        let (content, stored) = line.split_once(' ')?;
        Some(Size { content_bytes: content.parse().ok()?, stored_bytes: stored.parse().ok()? })
    };
    let call = store.git.command("cat-file", &["--buffer", "--batch-check=%(objectsize) %(objectsize:disk)"]);
    call.stream(|input| ask(input, objects), |output| output.lines().map(|line| line.map(parse)).collect())
}

/// Those of `blobs` that are placeholders, or that thinning dropped.
pub fn not_kept<'a>(store: &Store, blobs: impl Iterator<Item = &'a str>) -> Result<HashSet<String>> {
    let blobs: Vec<_> = blobs.collect();
    let mut not_kept = HashSet::new();
    let mut suspects = Vec::new();
    for (blob, size) in blobs.iter().zip(sizes(store, &blobs)?) {
        match size {
            None => not_kept.extend([blob.to_string()]),
            Some(size) if size.content_bytes == placeholder::BYTES as u64 => suspects.push(*blob),
            Some(_) => {}
        }
    }
    read_each(store.git.command("cat-file", BATCH), &suspects, |index, content| {
        if read_all(content)?.starts_with(placeholder::MARK.as_bytes()) {
            not_kept.insert(suspects[index].into());
        }
        Ok(())
    })?;
    Ok(not_kept)
}
