//! Comparing two snapshots. The store has no work tree, so no `.gitattributes` has a say.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Snapshots, Store};
use crate::git::{Call, fields};
use crate::globs::Globs;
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
        let counts = compare(&store, &["-z", "--numstat"], from, to)?.bytes()?;
        let changes = differences(&store, from, to)?.into_iter().zip(fields(&counts)).map(|(difference, counts)| {
            let counts = String::from_utf8_lossy(counts);
            let count = |column| counts.split('\t').nth(column).and_then(|count| count.parse().ok()).unwrap_or(0);
            let kind = match (&difference.before, &difference.after) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            FileChange { path: difference.name(), kind, added: count(0), removed: count(1) }
        });
        Ok(changes.collect())
    }

    /// Writes a unified diff for reading, as UTF-8 with keys masked.
    pub fn write_diff(&self, policy: &Policy, from: &str, to: &str, file: &Path, secrets: &Secrets) -> Result<()> {
        let store = self.open(policy)?;
        file.parent().map_or(Ok(()), fs::create_dir_all).at(file)?;
        let mut writer = BufWriter::new(File::create(file).at(file)?);
        let copy_masked = |diff: &mut dyn BufRead| {
            for line in diff.split(b'\n') {
                let mut line = String::from_utf8_lossy(&line?).into_owned();
                secrets.mask(&mut line);
                writeln!(writer, "{line}")?;
            }
            writer.flush()
        };
        compare(&store, &["--patch", "--find-renames"], from, to)?.stream(|_| Ok(()), copy_masked)
    }

    /// The files that `globs` cover and that were added, changed or deleted.
    pub fn protected_changes(&self, policy: &Policy, from: &str, to: &str, globs: &[String]) -> Result<Vec<String>> {
        let globs = Globs::new(globs)?;
        let differences = differences(&self.open(policy)?, from, to)?;
        Ok(differences.iter().filter(|difference| globs.cover(&difference.path)).map(Difference::name).collect())
    }
}

#[derive(Clone, Debug, PartialEq)]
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
}

fn compare<'a>(store: &'a Store, options: &[&str], from: &str, to: &str) -> Result<Call<'a>> {
    match [from, to].iter().find(|hash| hash.len() != 40 || !hash.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        Some(hash) => Err(Error::Invalid(format!("`{hash}` is not the hash of a snapshot"))),
        None => Ok(store.git.command("diff-tree", &[&["-r"], options, &[from, to]].concat())),
    }
}

pub fn differences(store: &Store, from: &str, to: &str) -> Result<Vec<Difference>> {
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
    Ok(differences.collect())
}

/// Writes a patch that `git apply` takes, binary files included.
pub fn patch(store: &Store, from: &str, to: &str, file: &mut File) -> Result<()> {
    compare(store, &["--binary", "--full-index"], from, to)?.stream(|_| Ok(()), |patch| io::copy(patch, file).map(drop))
}
