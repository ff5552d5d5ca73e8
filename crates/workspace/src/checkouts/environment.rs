//! The sandbox and the variables that make a checkout run its own code.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::place::{self, Place, below};
use super::record::Record;
use super::repoint::Repoint;
use crate::ignores::read_setting;
use crate::snapshots::Snapshots;
use crate::{At, Result, disk};

/// Variables whose paths into the source are made to lead into the checkout.
const REPOINTED: &[&str] = &["PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "NODE_PATH"];

impl Snapshots {
    /// The policy for work in an open checkout, whose folder is the working folder. It reads one small file.
    pub fn checkout_policy(&self, name: &str, workspace: &Policy) -> Policy {
        let place = Place::new(self, name);
        let record = record_or_none(&place);
        let mut policy = own_policy(&place, &record, workspace).with_readable(self.unmerged_dir());
        if record.slot.is_none() {
            return policy;
        }
        let source = source_top(&record, workspace);
        policy = policy.with_hidden(&source).with_lent(place.python_hook());
        for path in &record.lent {
            // A linked worktree's git directory lies elsewhere, perhaps where all may write.
            if !path.starts_with(&source) {
                policy = policy.with_hidden(path);
            }
            policy = policy.with_lent(path);
        }
        // A shared environment may lie in a writable cache. Installing there would point it at this checkout for all.
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| workspace.variable(name));
        for environment in active.chain(record.poetry_environment.as_deref()) {
            if let Ok(real) = workspace.check_read(environment)
                && !real.starts_with(&source)
                && !source.starts_with(&real)
            {
                policy = policy.with_hidden(&real).with_lent(&real);
            }
        }
        policy
    }

    /// The variables to set for commands in an open checkout. It reads one small file.
    pub fn checkout_variables(&self, name: &str, workspace: &Policy) -> Vec<(String, OsString)> {
        let place = Place::new(self, name);
        let record = record_or_none(&place);
        let Some(slot) = record.slot else { return Vec::new() };
        let source = source_top(&record, workspace);
        let checkout = place.top();
        let repoint = Repoint { source: &source, checkout: &checkout };
        let mut python_path = place.python_hook().into_os_string();
        if let Some(paths) = workspace.variable("PYTHONPATH") {
            python_path.push(":");
            python_path.push(repoint.list(paths));
        }
        let mut variables = vec![
            ("BATON_SLOT", slot.to_string().into()),
            ("BATON_SOURCE", source.clone().into()),
            ("BATON_CHECKOUT", checkout.clone().into()),
            ("PYTHONPATH", python_path),
            ("CARGO_TARGET_DIR", checkout.join(&record.cargo_target).into()),
            ("COMPOSE_PROJECT_NAME", compose_project(&place).into()),
        ];
        for name in REPOINTED {
            variables.extend(workspace.variable(name).map(|value| (*name, repoint.list(value))));
        }
        if let Some(environment) = record.poetry_environment.filter(|_| workspace.variable("VIRTUAL_ENV").is_none()) {
            variables.push(("VIRTUAL_ENV", environment.into()));
        }
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

/// Lets the whole checkout be written, and hides nothing more than `other` does.
pub fn own_policy(place: &Place, record: &Record, other: &Policy) -> Policy {
    other.clone().moved_to(record.folder(place)).with_writable(place.top())
}

/// Without a record, work is still confined to the checkout, and closing it reports the trouble.
fn record_or_none(place: &Place) -> Record {
    place::load(&place.opened_file())
        .unwrap_or_else(|error| {
            tracing::warn!(%error, "could not read a checkout's record");
            None
        })
        .unwrap_or_default()
}

fn source_top(record: &Record, workspace: &Policy) -> PathBuf {
    let folder = workspace.folder().canonicalize().unwrap_or_else(|_| workspace.folder().into());
    let top = folder.ancestors().find(|top| below(top, &record.prefix) == folder);
    top.unwrap_or(&folder).into()
}

/// Compose takes lower-case letters, digits, `-` and `_`.
fn compose_project(place: &Place) -> String {
    let task = place.task_dir.file_name().unwrap_or_default().to_string_lossy();
    let name = format!("baton-{task}-{}", place.name).to_ascii_lowercase();
    name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-")
}

pub fn write_python_hook(place: &Place) -> Result<()> {
    let file = place.python_hook().join("sitecustomize.py");
    disk::save(&file, include_bytes!("sitecustomize.py")).at(&file)
}

/// Poetry finds a project's environment by the project's path, so in a checkout it would start an empty one.
/// The source's is the one whose editable install leads there.
pub fn find_poetry_environment(policy: &Policy, folder: &Path) -> Option<PathBuf> {
    if !folder.join("poetry.lock").exists() || folder.join(".venv").exists() {
        return None;
    }
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let cache = policy
        .variable("XDG_CACHE_HOME")
        .map(Path::to_owned)
        .or(policy.variable("HOME").map(|home| home.join(usual)))?;
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let leads_here = |file: PathBuf| {
        let text = file.extension().filter(|extension| *extension == "pth").and_then(|_| read_setting(&file));
        text.is_some_and(|text| text.lines().any(|line| Path::new(line).starts_with(folder)))
    };
    entries(cache.join("pypoetry/virtualenvs")).filter(|environment| environment.to_str().is_some()).find(
        |environment| {
            entries(environment.join("lib")).flat_map(|python| entries(python.join("site-packages"))).any(leads_here)
        },
    )
}
