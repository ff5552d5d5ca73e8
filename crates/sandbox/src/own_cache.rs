//! A cache folder of Baton's own, for the tools that `places` does not name.
//!
//! The user's cache cannot be opened as a whole, because programs outside the sandbox run what they keep there. So
//! commands are sent to a folder that nothing outside reads. In it, links lead to the parts of the user's cache that
//! stay in use. A link gives no more than its target does.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use crate::Policy;
use crate::places::{self, expand};

/// Large downloads that the user has installed on purpose, and that tools only read.
const DOWNLOADS: &[&str] = &["ms-playwright", "ms-playwright-go", "Cypress", "huggingface", "torch", "whisper"];

pub fn folder(policy: &Policy) -> PathBuf {
    policy.baton_home().join("sandbox-cache")
}

pub fn variables(policy: &Policy) -> Vec<(&'static str, PathBuf)> {
    let is_closed = |place| expand(policy, place).is_none_or(|path| !is_opened_by_user(policy, &path));
    let mut variables = Vec::new();
    if is_closed("$XDG_CACHE_HOME") {
        variables.push(("XDG_CACHE_HOME", folder(policy)));
        variables.extend(poetry_cache(policy).map(|path| ("POETRY_CACHE_DIR", path)));
    }
    // `mvnw` downloads Maven to this place. With no network, only the user's copy could serve.
    if policy.settings().network && is_closed("$MAVEN_USER_HOME/wrapper") {
        variables.push(("MAVEN_USER_HOME", folder(policy).join("maven")));
    }
    variables
}

/// Poetry writes its cache's path into the scripts of the user's environments, so it is not led there through a link.
/// None if the user has chosen a place.
fn poetry_cache(policy: &Policy) -> Option<PathBuf> {
    let usual = expand(policy, "$XDG_CACHE_HOME/pypoetry").filter(|path| path.exists())?;
    let files = [expand(policy, "$XDG_CONFIG_HOME/pypoetry/config.toml")?, policy.folder().join("poetry.toml")];
    let mut settings = files.iter().filter(|file| file.is_file()).flat_map(fs::read_to_string);
    let is_chosen = policy.variable("POETRY_CACHE_DIR").is_some() || settings.any(|text| text.contains("cache-dir"));
    (!is_chosen).then_some(usual)
}

fn is_opened_by_user(policy: &Policy, path: &Path) -> bool {
    policy.settings().write.iter().any(|opened| path.starts_with(policy.locate(opened)))
}

/// Makes the folder, and brings its links up to date. Commands write there, so this touches only the folder's own
/// entries, and follows none of them.
pub fn prepare(policy: &Policy) -> io::Result<()> {
    let own = folder(policy);
    if !own.exists() {
        fs::DirBuilder::new().mode(0o700).create(&own)?;
    }
    let Some(users) = expand(policy, "$XDG_CACHE_HOME").filter(|users| *users != own) else { return Ok(()) };
    let mut missing = shared_names(policy, &users);
    for entry in fs::read_dir(&own)? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        let is_stale = |target: PathBuf| !missing.contains(&name) || target != users.join(&name);
        if entry.file_type()?.is_symlink() && path.read_link().is_ok_and(is_stale) {
            unless_done(fs::remove_file(path))?;
        } else {
            missing.remove(&name);
        }
    }
    for name in missing {
        unless_done(symlink(users.join(&name), own.join(&name)))?;
    }
    Ok(())
}

/// The entries of the user's cache that commands go on using: the known ones, and those that the settings name.
fn shared_names(policy: &Policy, users: &Path) -> BTreeSet<OsString> {
    let settings = policy.settings();
    let named = settings.write.iter().chain(&settings.read).map(|path| policy.locate(path));
    let entry_of = |path: PathBuf| Some(path.strip_prefix(users).ok()?.iter().next()?.to_owned());
    let entries = places::caches(policy).chain(named).filter_map(entry_of).chain(DOWNLOADS.iter().map(OsString::from));
    entries.filter(|name| users.join(name).exists()).collect()
}

/// Another task may have made the same change a moment ago.
fn unless_done(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound) => Ok(()),
        other => other,
    }
}
