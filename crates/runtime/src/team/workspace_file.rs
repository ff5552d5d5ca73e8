//! The files of a workspace that go into prompts.

use std::fmt::Display;
use std::path::Path;

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use baton_workspace::open_file;

use crate::{Error, Result, read_text};

const FILE_BYTES: usize = 128_000;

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
