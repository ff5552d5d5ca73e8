//! What has changed in a folder, block by block. That suits a database's pages and a growing output alike.
//!
//! A delta is a list of [`Change`]s, each a line of JSON. The bytes of a block follow its line.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// The size of SQLite's pages.
const BLOCK_BYTES: u64 = 4096;
/// A file that is younger than this can change again and keep its time.
const SETTLED_SECONDS: i64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    /// The blocks that follow are of this file.
    File {
        path: PathBuf,
        mode: u32,
    },
    Block {
        at: u64,
        bytes: u64,
    },
    /// The file ends here.
    End(u64),
    Remove(PathBuf),
}

/// The files as the other side has them.
#[derive(Default)]
pub struct Sent(BTreeMap<PathBuf, SentFile>);

#[derive(Default)]
struct SentFile {
    /// Its inode, size and time of change. None while those prove nothing.
    stamp: Option<(u64, u64, i64, i64)>,
    blocks: Vec<u128>,
    mode: Option<u32>,
}

impl Sent {
    /// Writes how the `wanted` files of a folder differ from those that were sent, and takes them as sent.
    pub fn update(&mut self, top: &Path, wanted: impl Fn(&Path) -> bool, delta: &mut impl Write) -> io::Result<()> {
        let mut found = BTreeMap::new();
        find_files(top, Path::new(""), &wanted, &mut found)?;
        // First, since a folder may have taken a file's place.
        for (path, _) in self.0.extract_if(.., |path, _| wanted(path) && !found.contains_key(path)) {
            write(delta, &Change::Remove(path))?;
        }
        for (path, metadata) in found {
            let file = top.join(&path);
            if_present(self.0.entry(path.clone()).or_default().update(path, &file, &metadata, delta))?;
        }
        Ok(())
    }
}

impl SentFile {
    fn update(&mut self, path: PathBuf, file: &Path, metadata: &Metadata, delta: &mut impl Write) -> io::Result<()> {
        let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        if self.stamp == Some(stamp) {
            return Ok(());
        }
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        // A command may print faster than this reads.
        let mut content = BufReader::with_capacity(1 << 16, File::open(file)?.take(metadata.len()));
        let mode = metadata.mode() & 0o777;
        let mut heading = Some(Change::File { path, mode });
        let (mut blocks, mut block, mut at) = (Vec::new(), Vec::new(), 0);
        while let bytes @ 1.. = content.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? as u64 {
            let hash = xxh3_128(&block);
            if self.blocks.get(blocks.len()) != Some(&hash) {
                for change in heading.take().into_iter().chain([Change::Block { at, bytes }]) {
                    write(delta, &change)?;
                }
                delta.write_all(&block)?;
            }
            blocks.push(hash);
            block.clear();
            at += bytes;
        }
        if blocks != self.blocks || self.mode != Some(mode) {
            heading.into_iter().chain([Change::End(at)]).try_for_each(|change| write(delta, &change))?;
        }
        *self =
            Self { stamp: (metadata.ctime() + SETTLED_SECONDS < seconds).then_some(stamp), blocks, mode: Some(mode) };
        Ok(())
    }
}

/// Writes a whole file, which the other side is to keep as `path` whatever becomes of it here.
pub fn add_file(path: PathBuf, file: &Path, delta: &mut impl Write) -> io::Result<()> {
    SentFile::default().update(path, file, &file.metadata()?, delta)
}

/// Links are left out, so nothing is ever written through one.
fn find_files(
    top: &Path,
    folder: &Path,
    wanted: &impl Fn(&Path) -> bool,
    found: &mut BTreeMap<PathBuf, Metadata>,
) -> io::Result<()> {
    for entry in if_present(fs::read_dir(top.join(folder)))?.into_iter().flatten() {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        match if_present(entry.metadata())?.filter(|_| wanted(&path) && path.to_str().is_some()) {
            Some(metadata) if metadata.is_dir() => find_files(top, &path, wanted, found)?,
            Some(metadata) if metadata.is_file() => drop(found.insert(path, metadata)),
            _ => {}
        }
    }
    Ok(())
}

fn write(delta: &mut impl Write, change: &Change) -> io::Result<()> {
    writeln!(delta, "{}", serde_json::to_string(change)?)
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub fn apply(mut delta: impl BufRead, top: &Path) -> io::Result<()> {
    let damaged = || io::Error::other("an upload is damaged");
    let inside = |path: PathBuf| {
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        is_plain.then(|| top.join(path)).ok_or_else(damaged)
    };
    let (mut line, mut open) = (String::new(), None);
    while delta.read_line(&mut line)? > 0 {
        match serde_json::from_str(&std::mem::take(&mut line))? {
            Change::File { path, mode } => {
                let path = inside(path)?;
                fs::create_dir_all(path.parent().unwrap_or(top))?;
                if path.is_dir() {
                    fs::remove_dir_all(&path)?;
                }
                let file = File::options().write(true).create(true).truncate(false).open(path)?;
                // A later delta may write to it again.
                file.set_permissions(Permissions::from_mode(mode & 0o777 | 0o600))?;
                open = Some(file);
            }
            Change::Block { at, bytes } => {
                let mut block = vec![0; bytes.min(BLOCK_BYTES) as usize];
                delta.read_exact(&mut block)?;
                open.as_ref().ok_or_else(damaged)?.write_all_at(&block, at)?;
            }
            Change::End(length) => open.take().ok_or_else(damaged)?.set_len(length)?,
            Change::Remove(path) => drop(if_present(fs::remove_file(inside(path)?))?),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(top: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        let mut found = BTreeMap::new();
        find_files(top, Path::new(""), &|_| true, &mut found).unwrap();
        found.into_keys().map(|path| (path.clone(), fs::read(top.join(path)).unwrap())).collect()
    }

    fn send(sent: &mut Sent, from: &Path, to: &Path) -> usize {
        let mut delta = Vec::new();
        sent.update(from, |_| true, &mut delta).unwrap();
        apply(&delta[..], to).unwrap();
        assert_eq!(files(to), files(from));
        delta.len()
    }

    #[test]
    fn a_copy_follows_any_changes() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (mut sent, mut random) = (Sent::default(), fastrand::Rng::with_seed(7));
        for _ in 0..300 {
            let path = from.path().join(random.choice(["a", "a/b", "a/c", "d", "e/f/g"]).unwrap());
            let mut content = fs::read(&path).unwrap_or_default();
            content.resize(random.choice([0, 1, 4096, 8192, 9000, content.len()]).unwrap(), random.u8(..));
            if let Some(at) = random.choice(0..content.len()) {
                content[at] = random.u8(..);
            }
            _ = (fs::remove_dir_all(&path), fs::remove_file(&path), fs::remove_file(path.parent().unwrap()));
            if random.u8(..5) > 0 {
                fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
            }
            if random.bool() {
                send(&mut sent, from.path(), to.path());
            }
        }
    }

    #[test]
    fn only_what_has_changed_is_sent() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (mut sent, file) = (Sent::default(), File::create(from.path().join("large")).unwrap());
        file.set_len(1 << 20).unwrap();
        assert!(send(&mut sent, from.path(), to.path()) > 1 << 20);
        assert_eq!(send(&mut sent, from.path(), to.path()), 0);
        file.write_all_at(b"x", 500_000).unwrap();
        assert!(send(&mut sent, from.path(), to.path()) < 4200);
    }

    #[test]
    fn a_delta_writes_nothing_outside_its_folder() {
        let top = tempfile::tempdir().unwrap();
        let delta = r#"{"file":{"path":"../out","mode":420}}"#;
        assert!(apply(delta.as_bytes(), &top.path().join("task")).is_err());
        assert!(!top.path().join("out").exists());
    }
}
