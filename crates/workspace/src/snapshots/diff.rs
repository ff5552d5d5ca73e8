//! Comparing two snapshots. The store has no work tree, so no `.gitattributes` has a say.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::import::rearrange;
use super::{Snapshots, Store, blobs};
use crate::git::{GitCommand, fields};
use crate::ignores::repository_of;
use crate::{At, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    /// Lines; 0 for a binary file.
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

impl Snapshots {
    pub fn changes(&self, policy: &Policy, from: &str, to: &str) -> Result<Vec<FileChange>> {
        let store = self.open(policy)?;
        let comparison = Comparison::new(&store, from, to, Path::new(""))?;
        let output = comparison.run(&store, &["-z", "--numstat"])?.bytes()?;
        let mut counts = HashMap::new();
        for line in fields(&output) {
            // A binary file has `-` for both counts.
            let mut columns = line.splitn(3, |byte| *byte == b'\t');
            let mut count = || str::from_utf8(columns.next()?).ok()?.parse().ok();
            let lines = [count().unwrap_or(0), count().unwrap_or(0)];
            counts.insert(columns.next().unwrap_or_default(), lines);
        }
        let changes = comparison.differences.iter().map(|difference| {
            let [added, removed] = counts.get(difference.path.as_os_str().as_bytes()).copied().unwrap_or_default();
            FileChange { path: difference.name(), kind: difference.kind(), added, removed }
        });
        Ok(changes.collect())
    }

    /// As [`Self::changes`], but reads no content.
    pub fn changed_paths(&self, policy: &Policy, from: &str, to: &str) -> Result<Vec<(String, ChangeKind)>> {
        let differences = differences(&self.open(policy)?, from, to)?;
        Ok(differences.iter().map(|difference| (difference.name(), difference.kind())).collect())
    }

    /// Writes a patch that `git apply` takes, with renames and binary files. It has the files' exact bytes, keys
    /// included, so it is for the person and never for a model. Returns the changed files that it had to leave out,
    /// because their content was not kept.
    pub fn write_patch(&self, policy: &Policy, from: &str, to: &str, output: &mut dyn Write) -> Result<Vec<String>> {
        self.write_comparison(policy, from, to, &["--binary", "--find-renames"], output)
    }

    /// As [`Self::write_patch`], in the form of `git diff --stat`.
    pub fn write_stat(&self, policy: &Policy, from: &str, to: &str, output: &mut dyn Write) -> Result<Vec<String>> {
        self.write_comparison(policy, from, to, &["--stat", "--find-renames"], output)
    }

    fn write_comparison(
        &self,
        policy: &Policy,
        from: &str,
        to: &str,
        options: &[&str],
        output: &mut dyn Write,
    ) -> Result<Vec<String>> {
        let store = self.open(policy)?;
        // `git apply` reads paths from the top of the repository, and skips in silence those that lead elsewhere.
        let folder = policy.folder();
        let parent = repository_of(folder).and_then(|top| folder.strip_prefix(top).ok()).unwrap_or(Path::new(""));
        let comparison = Comparison::new(&store, from, to, parent)?;
        // The output may be a pager, which must not keep a running task from the store.
        let mut spool = spool(&store)?;
        comparison.run(&store, options)?.stream(|_| Ok(()), |text| io::copy(text, &mut spool))?;
        drop(store);
        spool.rewind()?;
        io::copy(&mut spool, output)?;
        Ok(comparison.not_kept)
    }

    /// Writes a unified diff for reading, as UTF-8 with keys masked. Large changes come last, so that a generated file
    /// pushes no small edit out of a reader's sight.
    pub fn write_diff(&self, policy: &Policy, from: &str, to: &str, file: &Path, secrets: &Secrets) -> Result<()> {
        let store = self.open(policy)?;
        file.parent().map_or(Ok(()), fs::create_dir_all).at(file)?;
        let mut writer = BufWriter::new(File::create(file).at(file)?);
        let comparison = Comparison::new(&store, from, to, Path::new(""))?;
        for name in &comparison.not_kept {
            writeln!(writer, "{} changed, and is too large to show", secrets.masked(name)).at(file)?;
        }
        let mut large = BufWriter::new(spool(&store)?);
        let sort = |diff: &mut dyn BufRead| sort_by_size(diff, secrets, &mut writer, &mut large);
        comparison.run(&store, &["--patch", "--find-renames"])?.stream(|_| Ok(()), sort)?;
        let mut large = large.into_inner().map_err(io::Error::from)?;
        large.rewind()?;
        io::copy(&mut large, &mut writer).and_then(|_| writer.flush()).at(file)
    }
}

/// A file with no name, on the store's disk.
fn spool(store: &Store) -> Result<File> {
    let path = store.path.join("spool");
    let file = File::options().read(true).write(true).create(true).truncate(true).open(&path).at(&path)?;
    fs::remove_file(&path).at(&path)?;
    Ok(file)
}

/// Copies each file's part of a diff, masked, to one of two outputs.
fn sort_by_size(
    diff: &mut dyn BufRead,
    secrets: &Secrets,
    small: &mut dyn Write,
    large: &mut dyn Write,
) -> io::Result<()> {
    const SMALL_BYTES: usize = 6000;
    // None once the part has turned out to be large.
    let mut part = Some(String::new());
    for line in diff.split(b'\n') {
        let line = secrets.masked(&String::from_utf8_lossy(&line?)) + "\n";
        if line.starts_with("diff --git ") {
            small.write_all(part.replace(String::new()).unwrap_or_default().as_bytes())?;
        }
        match &mut part {
            Some(text) if text.len() + line.len() <= SMALL_BYTES => text.push_str(&line),
            _ => write!(large, "{}{line}", part.take().unwrap_or_default())?,
        }
    }
    small.write_all(part.unwrap_or_default().as_bytes())
}

/// Git's mode for a symbolic link.
pub const SYMLINK: u32 = 0o120_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: u32,
    pub blob: String,
}

pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Difference {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into()
    }

    fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    fn blobs(&self) -> impl Iterator<Item = &str> {
        self.before.iter().chain(&self.after).map(|entry| entry.blob.as_str())
    }
}

/// Two snapshots, less the files whose content git cannot or must not compare.
struct Comparison {
    from: String,
    to: String,
    differences: Vec<Difference>,
    not_kept: Vec<String>,
}

impl Comparison {
    fn new(store: &Store, from: &str, to: &str, parent: &Path) -> Result<Self> {
        let differences = differences(store, from, to)?;
        let absent = blobs::not_kept(store, differences.iter().flat_map(Difference::blobs))?;
        let mut removed = store.left_out()?;
        let mut not_kept = Vec::new();
        for difference in differences.iter().filter(|difference| difference.blobs().any(|blob| absent.contains(blob))) {
            removed.push(difference.path.clone());
            not_kept.push(difference.name());
        }
        let from = rearrange(store, from, &removed, parent)?;
        let to = rearrange(store, to, &removed, parent)?;
        Ok(Self { from, to, differences, not_kept })
    }

    fn run<'a>(&self, store: &'a Store, options: &[&str]) -> Result<GitCommand<'a>> {
        compare(store, options, &self.from, &self.to)
    }
}

pub fn is_hash(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn require_hash(text: &str) -> Result<()> {
    if is_hash(text) { Ok(()) } else { Err(Error::Invalid(format!("`{text}` is not the hash of a snapshot"))) }
}

fn compare<'a>(store: &'a Store, options: &[&str], from: &str, to: &str) -> Result<GitCommand<'a>> {
    require_hash(from)?;
    require_hash(to)?;
    Ok(store.git.command("diff-tree", &[&["-r"], options, &[from, to]].concat()))
}

pub fn differences(store: &Store, from: &str, to: &str) -> Result<Vec<Difference>> {
    let left_out = store.left_out()?;
    let output = compare(store, &["-z", "--raw"], from, to)?.bytes()?;
    let fields: Vec<_> = fields(&output).collect();
    let differences = fields.chunks_exact(2).map(|pair| {
        // `:MODE MODE BLOB BLOB STATUS`, with mode 0 on a side that lacks the file.
        let header = String::from_utf8_lossy(&pair[0][1..]);
        let entry = |side: usize| {
            let mode = u32::from_str_radix(header.split(' ').nth(side)?, 8).ok().filter(|mode| *mode != 0)?;
            Some(Entry { mode, blob: header.split(' ').nth(side + 2)?.into() })
        };
        Difference { path: OsStr::from_bytes(pair[1]).into(), before: entry(0), after: entry(1) }
    });
    Ok(differences.filter(|difference| !left_out.contains(&difference.path)).collect())
}

/// Writes a patch that `git apply` takes, binary files included, of all but the files `except`.
pub fn patch(store: &Store, from: &str, to: &str, except: &[PathBuf], file: &mut File) -> Result<()> {
    let from = rearrange(store, from, except, Path::new(""))?;
    let to = rearrange(store, to, except, Path::new(""))?;
    compare(store, &["--binary", "--full-index"], &from, &to)?
        .stream(|_| Ok(()), |patch| io::copy(patch, file).map(drop))
}
