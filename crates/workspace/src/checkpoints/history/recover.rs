//! Brings kept refs back into a repository. It only ever adds, so running it again finishes one that was killed.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

use baton_sandbox::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::describe;
use super::objects;
use super::record::{History, Refs, STASH, head_commit};
use crate::git::Git;
use crate::ignores::{git_dirs, read_setting};
use crate::snapshots::Store;
use crate::{At, Error, Result, disk};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum RestoredRef {
    /// A branch or tag that was missing, by its full name.
    Back {
        name: String,
    },
    /// One whose name is in other use now. Its old value is at `recovered_as`.
    Recovered {
        name: String,
        recovered_as: String,
    },
    Stash {
        message: String,
    },
}

impl fmt::Display for RestoredRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Back { name } => write!(f, "{} is back", describe(name)),
            Self::Recovered { name, recovered_as } => write!(f, "{} as it was is at {recovered_as}", describe(name)),
            Self::Stash { message } => write!(f, "stash `{message}` is back"),
        }
    }
}

impl History {
    /// Makes `.git` if it is gone, and returns a policy under which git may write there.
    pub fn prepare(&self, policy: &Policy, folder: &Path) -> Result<Policy> {
        let git_dir = self.top(folder).join(".git");
        if git_dir.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
            return Ok(policy.clone());
        }
        disk::make_folder(&git_dir).at(&git_dir)?;
        Ok(policy.clone().with_writable(git_dir))
    }

    pub fn restore(&self, store: &Store, policy: &Policy, folder: &Path) -> Result<Vec<RestoredRef>> {
        let Some(format) = self.object_format() else { return Ok(Vec::new()) };
        let git = &store.git;
        let top = self.top(folder);
        require_repository(git, top, format)?;
        let [_, git_dir] = git_dirs(top);
        let git_dir = policy.check_write(&git_dir).map_err(io::Error::other).at(&git_dir)?;
        objects::give_back(&self.git_dir(store), &git_dir.join("objects"))?;
        let now = Refs::read(git, top)?.unwrap_or_default();
        self.mark_shallow(git, top, &git_dir)?;
        let mut restored = self.create_refs(git, top, now.targets.clone())?;
        for stash in self.refs.stashes.iter().rev().filter(|stash| !now.has_stash(stash)) {
            let message = if stash.message.is_empty() { "restored" } else { &stash.message };
            git.at(top, "update-ref", &["--create-reflog", "-m", message, STASH, &stash.commit]).impatient().bytes()?;
            restored.push(RestoredRef::Stash { message: stash.message.clone() });
        }
        self.check_out(git, top)?;
        Ok(restored)
    }

    fn create_refs(&self, git: &Git, top: &Path, mut now: BTreeMap<String, String>) -> Result<Vec<RestoredRef>> {
        let mut restored = Vec::new();
        let mut commands = String::new();
        for (name, target) in &self.refs.targets {
            let short = name.strip_prefix("refs/").unwrap_or(name);
            let places = [name.clone(), format!("refs/baton/{short}"), format!("refs/baton/{target:.12}/{short}")];
            let fits = |place: &String| now.get(place) == Some(target) || is_free(&now, place);
            let Some(place) = places.into_iter().find(fits) else {
                return Err(Error::Invalid(format!("refs/baton/ has no room for {name}; it was at {target}")));
            };
            if now.insert(place.clone(), target.clone()).is_none() {
                commands += &format!("create {place} {target}\n");
                restored.push(if place == *name {
                    RestoredRef::Back { name: place }
                } else {
                    RestoredRef::Recovered { name: name.clone(), recovered_as: place }
                });
            }
        }
        git.at(top, "update-ref", &["-m", "baton restore", "--stdin"]).answer(commands.as_bytes())?;
        Ok(restored)
    }

    /// A shallow clone's oldest commits must be marked again, unless their parents have been fetched since.
    fn mark_shallow(&self, git: &Git, top: &Path, git_dir: &Path) -> Result<()> {
        let path = git_dir.join("shallow");
        let old = read_setting(&path).unwrap_or_default();
        let mut new = old.clone();
        for commit in self.shallow.iter().flat_map(|shallow| shallow.lines()).filter(|commit| !old.contains(commit)) {
            if git.ask(top, top, "rev-list", &["--max-count=2", commit, "--"])?.is_none() {
                new += &format!("{commit}\n");
            }
        }
        if new == old { Ok(()) } else { disk::save(&path, new.as_bytes()).at(&path) }
    }

    /// Gives a fresh repository its branch and an index, without which git would call every file deleted.
    fn check_out(&self, git: &Git, top: &Path) -> Result<()> {
        let [git_dir, _] = git_dirs(top);
        let Some(branch) = self.refs.branch.as_ref().filter(|_| !git_dir.join("index").exists()) else { return Ok(()) };
        let now = Refs::read(git, top)?.unwrap_or_default();
        let is_as_it_was = |branch: &String| now.targets.get(branch) == self.refs.targets.get(branch);
        if head_commit(git, top)?.is_none() || now.branch.as_ref().is_some_and(is_as_it_was) {
            git.at(top, "symbolic-ref", &["HEAD", branch]).impatient().bytes()?;
        }
        git.at(top, "read-tree", &["HEAD"]).impatient().bytes().map(drop)
    }
}

/// Git cannot have both `a` and `a/b`.
fn is_free(refs: &BTreeMap<String, String>, name: &str) -> bool {
    let folder = format!("{name}/");
    let has_children = refs.range(folder.clone()..).next().is_some_and(|(next, _)| next.starts_with(&folder));
    let has_parent = name.match_indices('/').any(|(end, _)| refs.contains_key(&name[..end]));
    !refs.contains_key(name) && !has_children && !has_parent
}

fn require_repository(git: &Git, top: &Path, format: &str) -> Result<()> {
    let Some(found) = git.ask(top, top, "rev-parse", &["--show-object-format"])? else {
        let arguments = ["--quiet", "--template=", &format!("--object-format={format}")];
        return git.at(top, "init", &arguments).impatient().bytes().map(drop);
    };
    if found.trim_ascii() == format.as_bytes() {
        return Ok(());
    }
    let git_dir = top.join(".git");
    Err(Error::Invalid(format!("the kept history is {format}, and {} is not; move it aside first", git_dir.display())))
}
