//! Brings kept refs and settings back into a repository. It only ever adds, so running it again finishes one that was killed.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use baton_sandbox::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::describe;
use super::objects;
use super::record::{History, Refs, STASH, head_commit};
use super::settings::CONFIG;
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
    /// A hook, `config` or `info/exclude`, by its path in `.git`. If that has changed, the old one is at `recovered_as`.
    Setting {
        path: String,
        recovered_as: Option<String>,
    },
    /// In a submodule, or another repository inside the workspace.
    Nested {
        repository: String,
        restored: Box<RestoredRef>,
    },
}

impl RestoredRef {
    pub fn has_another_name(&self) -> bool {
        match self {
            Self::Back { .. } | Self::Stash { .. } => false,
            Self::Recovered { .. } => true,
            Self::Setting { recovered_as, .. } => recovered_as.is_some(),
            Self::Nested { restored, .. } => restored.has_another_name(),
        }
    }
}

impl fmt::Display for RestoredRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Back { name } => write!(f, "{} is back", describe(name)),
            Self::Recovered { name, recovered_as } => write!(f, "{} as it was is at {recovered_as}", describe(name)),
            Self::Stash { message } => write!(f, "stash `{message}` is back"),
            Self::Setting { path, recovered_as: None } => write!(f, ".git/{path} is back"),
            Self::Setting { path, recovered_as: Some(place) } => write!(f, ".git/{path} as it was is at {place}"),
            Self::Nested { repository, restored } => write!(f, "in {repository}: {restored}"),
        }
    }
}

impl History {
    /// Makes `.git` if it is gone, and returns a policy under which git may write there.
    pub fn prepare(&self, policy: &Policy, folder: &Path) -> Result<Policy> {
        let top = self.top(folder);
        let dot_git = top.join(".git");
        disk::make_folder(&top).at(&top)?;
        if let Some(link) = &self.link {
            // A link can name any folder, so one is made only where commands may write.
            let writable = policy.check_write(&top.join(link)).ok();
            if dot_git.symlink_metadata().is_err() && (writable.is_some() || self.has_lost_only_its_link(&top)) {
                disk::save(&dot_git, format!("gitdir: {link}\n").as_bytes()).at(&dot_git)?;
            }
            if let Some(git_dir) = writable.filter(|_| git_dirs(&top)[0] == top.join(link)) {
                disk::make_folder(&git_dir).at(&git_dir)?;
            }
        }
        if dot_git.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
            // The sandbox looks afresh, and follows the link if the git directory names this folder in return.
            return Ok(policy.clone().with_writable(dot_git));
        }
        disk::make_folder(&dot_git).at(&dot_git)?;
        Ok(policy.clone().with_writable(dot_git))
    }

    pub fn restore(&self, store: &Store, policy: &Policy, folder: &Path) -> Result<Vec<RestoredRef>> {
        let restored = self.restore_at(store, policy, &self.top(folder))?;
        let repository = self.place().display().to_string();
        let nested = |restored| RestoredRef::Nested { repository: repository.clone(), restored: Box::new(restored) };
        Ok(if self.is_nested() { restored.into_iter().map(nested).collect() } else { restored })
    }

    fn restore_at(&self, store: &Store, policy: &Policy, top: &Path) -> Result<Vec<RestoredRef>> {
        let format = self.object_format();
        let git = &store.git;
        let [_, git_dir] = git_dirs(top);
        let git_dir = policy.check_write(&git_dir).map_err(|_| in_the_way(top, "leads out of the sandbox"))?;
        let exists = has_repository(git, top, format)?;
        let settings = self.restore_settings(top, &git_dir)?;
        if !exists {
            self.init(git, top, &git_dir, format)?;
        }
        if format.is_none() {
            return Ok(settings);
        }
        objects::give_back(&self.git_dir(store), &git_dir.join("objects"))?;
        let now = Refs::read(git, top)?.unwrap_or_default();
        self.mark_shallow(git, top, &git_dir)?;
        let mut restored = create_refs(git, top, &self.refs.targets)?;
        for stash in self.refs.stashes.iter().rev().filter(|stash| !now.has_stash(stash)) {
            let message = if stash.message.is_empty() { "restored" } else { &stash.message };
            git.at(top, "update-ref", &["--create-reflog", "-m", message, STASH, &stash.commit]).impatient().bytes()?;
            restored.push(RestoredRef::Stash { message: stash.message.clone() });
        }
        self.check_out(git, top)?;
        // A submodule is seldom on a branch, so its commits may have no other name.
        if let (None, Some(head)) = (&self.refs.branch, &self.head)
            && head_commit(git, top)?.as_ref() != Some(head)
        {
            restored.extend(create_refs(git, top, &[("HEAD".into(), head.clone())].into())?);
        }
        restored.extend(settings);
        Ok(restored)
    }

    /// A missing file comes back. One that has changed stays, and the old one is put under `baton/`.
    fn restore_settings(&self, top: &Path, git_dir: &Path) -> Result<Vec<RestoredRef>> {
        // The `config` of a git directory that lay elsewhere would lead git to the wrong work tree.
        let has_moved = self.link.is_some() && top.join(".git").is_dir();
        let mut restored = Vec::new();
        for (path, file) in &self.setting_files {
            let (place, aside) = (git_dir.join(path), git_dir.join("baton").join(path));
            let is_free = place.symlink_metadata().is_err() && !place.ancestors().any(Path::is_symlink);
            if is_free && !(has_moved && path == CONFIG) {
                file.write(&place)?;
                restored.push(RestoredRef::Setting { path: path.clone(), recovered_as: None });
            } else if !file.is_at(&place) && !file.is_at(&aside) {
                file.write(&aside)?;
                let recovered_as = Some(aside.display().to_string());
                restored.push(RestoredRef::Setting { path: path.clone(), recovered_as });
            }
        }
        Ok(restored)
    }

    /// Git lays the repository out as its `config` says, but also writes there, which is undone.
    fn init(&self, git: &Git, top: &Path, git_dir: &Path, format: Option<&str>) -> Result<()> {
        let path = git_dir.join(CONFIG);
        let config = self.setting_files.get(CONFIG).filter(|config| config.is_at(&path));
        let format = format.map(|format| format!("--object-format={format}"));
        let arguments: Vec<_> = ["--quiet", "--template="].into_iter().chain(format.as_deref()).collect();
        git.at(top, "init", &arguments).env("GIT_DIR", git_dir).impatient().bytes()?;
        config.map_or(Ok(()), |config| config.write(&path))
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

    /// Gives a fresh repository its branch or commit and an index, without which git would call every file deleted.
    fn check_out(&self, git: &Git, top: &Path) -> Result<()> {
        let [git_dir, _] = git_dirs(top);
        let Some(head) = self.head.as_ref().filter(|_| !git_dir.join("index").exists()) else { return Ok(()) };
        let now = Refs::read(git, top)?.unwrap_or_default();
        let is_as_it_was = |branch: &String| now.targets.get(branch) == self.refs.targets.get(branch);
        if head_commit(git, top)?.is_none() || now.branch.as_ref().is_some_and(is_as_it_was) {
            let command = match &self.refs.branch {
                Some(branch) => git.at(top, "symbolic-ref", &["HEAD", branch]),
                None => git.at(top, "update-ref", &["--no-deref", "HEAD", head]),
            };
            command.impatient().bytes()?;
        }
        git.at(top, "read-tree", &["HEAD"]).impatient().bytes().map(drop)
    }
}

/// Each of `wanted` gets its own name if that is free, and otherwise one under `refs/baton/`.
fn create_refs(git: &Git, top: &Path, wanted: &BTreeMap<String, String>) -> Result<Vec<RestoredRef>> {
    let mut now = Refs::read(git, top)?.unwrap_or_default().targets;
    let mut restored = Vec::new();
    let mut commands = String::new();
    for (name, target) in wanted {
        let short = name.strip_prefix("refs/").unwrap_or(name);
        let places = [name.clone(), format!("refs/baton/{short}"), format!("refs/baton/{target:.12}/{short}")];
        let fits = |place: &String| now.get(place) == Some(target) || (place != "HEAD" && is_free(&now, place));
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

/// Git cannot have both `a` and `a/b`.
fn is_free(refs: &BTreeMap<String, String>, name: &str) -> bool {
    let folder = format!("{name}/");
    let has_children = refs.range(folder.clone()..).next().is_some_and(|(next, _)| next.starts_with(&folder));
    let has_parent = name.match_indices('/').any(|(end, _)| refs.contains_key(&name[..end]));
    !refs.contains_key(name) && !has_children && !has_parent
}

/// One with another kind of hash cannot take the kept history, which is an error.
fn has_repository(git: &Git, top: &Path, format: Option<&str>) -> Result<bool> {
    match (git.ask(top, top, "rev-parse", &["--show-object-format"])?, format) {
        (Some(found), Some(format)) if found.trim_ascii() != format.as_bytes() => {
            Err(in_the_way(top, &format!("is not {format}, as the kept history is")))
        }
        (found, _) => Ok(found.is_some()),
    }
}

fn in_the_way(top: &Path, why: &str) -> Error {
    Error::Invalid(format!("{} {why}; move it aside first", top.join(".git").display()))
}
