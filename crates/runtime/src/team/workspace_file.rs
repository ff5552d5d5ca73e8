//! The files of a workspace that go into prompts.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use baton_workspace::open_file;

use crate::{Error, Result, read_text};

const FILE_BYTES: usize = 128_000;
/// Of skills, and of foreign agents. Each has a line in every prompt.
const MOST_ENTRIES: usize = 500;

/// What could be used of some files, and a line for each that could not.
#[derive(Default)]
pub struct Found<T> {
    pub usable: T,
    pub warnings: Vec<String>,
}

impl<T> Found<T> {
    pub fn unless_broken<Part>(&mut self, outcome: Result<Part>) -> Option<Part> {
        outcome.inspect_err(|error| self.warnings.push(format!("Skipped {error}"))).ok()
    }

    pub fn within_limit(&mut self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        if let Some(first) = paths.get(MOST_ENTRIES) {
            self.warnings.push(format!("Skipped {} and all after it: the limit is {MOST_ENTRIES}", first.display()));
        }
        paths.truncate(MOST_ENTRIES);
        paths
    }
}

/// The workspace and the folders above it, as far as the repository's root, as relative paths. A repository that holds
/// the user's home is not taken for the project's.
pub fn folders_up(policy: &Policy) -> Vec<PathBuf> {
    let home = policy.variable("HOME").and_then(|home| home.canonicalize().ok());
    let mut below_home = policy.folder().ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    let depth = below_home.position(|folder| folder.join(".git").exists()).unwrap_or(0);
    (0..=depth).map(|levels| "../".repeat(levels).into()).collect()
}

/// The entries of every folder of this name at or above the workspace, nearest first.
pub fn entries_up(policy: &Policy, folder: &str) -> Vec<PathBuf> {
    folders_up(policy).iter().flat_map(|up| visible_entries(policy, &up.join(folder))).collect()
}

/// In order of name, without those that start with a dot.
pub fn visible_entries(policy: &Policy, folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(policy.folder().join(folder)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name()).filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = names.map(|name| folder.join(name)).collect();
    paths.sort();
    paths
}

pub fn in_file(path: &Path, problem: impl Display) -> Error {
    Error::Usage(format!("{}: {problem}", path.display()))
}

/// Reads through the sandbox, so that a link in the workspace cannot put a hidden file into a prompt.
pub fn read_workspace_file(policy: &Policy, path: &Path, secrets: &Secrets) -> Result<Option<String>> {
    if !policy.folder().join(path).is_file() {
        return Ok(None);
    }
    let real = policy.check_read(path).map_err(|denied| in_file(path, denied))?;
    let (file, _) = open_file(&real).map_err(|error| in_file(path, error))?;
    let mut text = read_text(file, FILE_BYTES).map_err(|problem| in_file(path, problem))?;
    secrets.mask(&mut text);
    Ok(Some(text))
}
