//! Reads a repository's refs and settings, and keeps them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::objects::{self, Allowance};
use super::settings::{self, SettingFile};
use crate::checkpoints::kept::Kept;
use crate::checkpoints::not_kept::{NotKept, NotKeptReason};
use crate::git::{self, Git, GitCommand};
use crate::ignores::{git_dirs, read_setting, repository_of};
use crate::snapshots::Store;
use crate::{Error, Result};

pub const STASH: &str = "refs/stash";
/// Each costs a few runs of git, which the first change waits for.
const MOST_NESTED: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct History {
    /// Where the workspace lies in the repository; empty at its top.
    subfolder: String,
    /// Where a nested repository lies in the workspace; empty for the workspace's own.
    #[serde(default)]
    place: OsString,
    /// The git directory that `.git` names, if that is a file, as in a submodule or a linked worktree.
    #[serde(default)]
    pub link: Option<String>,
    pub refs: Refs,
    /// The commit that was checked out.
    pub head: Option<String>,
    pub shallow: Option<String>,
    /// A digest of each hook and settings file, by its path in `.git`.
    pub settings: BTreeMap<String, u64>,
    #[serde(default)]
    pub setting_files: BTreeMap<String, SettingFile>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Refs {
    /// What each full name points at.
    pub targets: BTreeMap<String, String>,
    /// The branch that is checked out.
    pub branch: Option<String>,
    /// The newest first.
    pub stashes: Vec<Stash>,
}

#[derive(Serialize, Deserialize)]
pub struct Stash {
    pub commit: String,
    pub message: String,
}

impl Refs {
    /// None if git cannot read the repository.
    pub fn read(git: &Git, top: &Path) -> Result<Option<Self>> {
        let format = "--format=%(HEAD)%(objectname) %(refname)";
        let arguments = [format, "refs/heads", "refs/tags", "refs/notes", "refs/baton", STASH];
        let Some(output) = git.ask(top, top, "for-each-ref", &arguments)? else { return Ok(None) };
        let mut refs = Self::default();
        for line in String::from_utf8_lossy(&output).lines() {
            let Some((target, name)) = line.trim_start_matches(['*', ' ']).split_once(' ') else { continue };
            if line.starts_with('*') {
                refs.branch = Some(name.into());
            }
            refs.targets.insert(name.into(), target.into());
        }
        if refs.targets.remove(STASH).is_some() {
            let arguments = ["--walk-reflogs", "--no-show-signature", "--format=%H %gs", STASH, "--"];
            let output = git.ask(top, top, "log", &arguments)?.unwrap_or_default();
            for (commit, message) in String::from_utf8_lossy(&output).lines().filter_map(|line| line.split_once(' ')) {
                refs.stashes.push(Stash { commit: commit.into(), message: message.into() });
            }
        }
        Ok(Some(refs))
    }

    pub fn has_stash(&self, wanted: &Stash) -> bool {
        self.stashes.iter().any(|stash| stash.commit == wanted.commit)
    }
}

/// Keeps the history of the repository that `folder` is part of, and of those at the places `nested` inside it.
pub fn keep_all(store: &Store, policy: &Policy, folder: &Path, nested: &[PathBuf], kept: &mut Kept) -> Result<()> {
    let own = repository_of(folder).map(|top| (top.to_path_buf(), Path::new("")));
    let nested = nested.iter().map(|place| (folder.join(place), place.as_path()));
    let mut allowance = Allowance::default();
    let mut git_dirs_seen = HashSet::new();
    for (top, place) in own.into_iter().chain(nested) {
        let [_, git_dir] = git_dirs(&top);
        // The work trees of one repository share its history.
        if git_dir.canonicalize().is_ok_and(|real| !git_dirs_seen.insert(real)) {
            continue;
        }
        let reason = if kept.nested.len() == MOST_NESTED {
            Some(NotKeptReason::TooManyFiles)
        } else if let Some(history) = History::read(store, policy, folder, &top, place)? {
            let objects = git_dir.join("objects");
            let reason = objects::keep(policy, &objects, &history.git_dir(store), &mut allowance, store.git.cancel())?;
            if history.is_nested() {
                kept.nested.push(history);
            } else {
                kept.history = Some(history);
            }
            reason
        } else {
            Some(NotKeptReason::Unreadable)
        };
        kept.not_kept.extend(reason.map(|reason| NotKept::new(&place.join(".git"), reason)));
    }
    Ok(())
}

impl History {
    /// None if git cannot read the repository at `top`.
    fn read(store: &Store, policy: &Policy, folder: &Path, top: &Path, place: &Path) -> Result<Option<Self>> {
        let Some(refs) = Refs::read(&store.git, top)? else { return Ok(None) };
        let head = match &refs.branch {
            Some(branch) => refs.targets.get(branch).cloned(),
            None => head_commit(&store.git, top)?,
        };
        let [_, git_dir] = git_dirs(top);
        let link = read_setting(&top.join(".git"));
        Ok(Some(Self {
            subfolder: folder.strip_prefix(top).unwrap_or(Path::new("")).to_string_lossy().into(),
            place: place.into(),
            link: link.and_then(|text| Some(text.trim_end().strip_prefix("gitdir: ")?.into())),
            refs,
            head,
            shallow: read_setting(&git_dir.join("shallow")),
            settings: settings::digests(top),
            setting_files: settings::files(policy, top),
        }))
    }

    pub fn place(&self) -> &Path {
        Path::new(&self.place)
    }

    pub fn is_nested(&self) -> bool {
        !self.place.is_empty()
    }

    /// Whether `.git` is gone from `top`, and the git directory that it named is not.
    pub fn has_lost_only_its_link(&self, top: &Path) -> bool {
        let is_there = |link: &String| top.join(link).join("HEAD").is_file();
        top.join(".git").symlink_metadata().is_err() && self.link.as_ref().is_some_and(is_there)
    }

    /// The top of the repository, wherever the workspace is today.
    pub fn top(&self, folder: &Path) -> PathBuf {
        if self.is_nested() {
            return folder.join(&self.place);
        }
        let top = folder.ancestors().nth(Path::new(&self.subfolder).components().count());
        top.filter(|_| folder.ends_with(&self.subfolder)).unwrap_or(folder).into()
    }

    /// Git's name for the kind of hash. None for a repository that had no commit.
    pub fn object_format(&self) -> Option<&'static str> {
        let hash = self.head.iter().chain(self.refs.targets.values()).next()?;
        Some(if hash.len() == 64 { "sha256" } else { "sha1" })
    }

    /// Where the objects are kept. All starts share them.
    pub fn git_dir(&self, store: &Store) -> PathBuf {
        let format = self.object_format().unwrap_or("sha1");
        let name =
            if self.is_nested() { format!("{format}-{:016x}", xxh3_64(self.place.as_bytes())) } else { format.into() };
        store.path.join("history").join(name)
    }

    /// A command on the kept objects.
    pub fn command<'a>(&self, store: &'a Store, name: &'static str, arguments: &[&str]) -> Result<GitCommand<'a>> {
        let git_dir = self.git_dir(store);
        let format = self.object_format().unwrap_or("sha1");
        let config =
            format!("[core]\nbare = true\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {format}\n");
        git::create_repository(&git_dir, &config)?;
        Ok(store.git.command(name, arguments).env("GIT_DIR", git_dir))
    }

    /// The hash of each file and submodule of the workspace, in the commit that was checked out.
    pub fn committed_files(&self, store: &Store) -> Result<HashMap<PathBuf, String>> {
        let Some(head) = &self.head else { return Ok(HashMap::new()) };
        let output = match self.command(store, "ls-tree", &["-rz", &format!("{head}:{}", self.subfolder)])?.bytes() {
            // The commit lacks the subfolder, or its objects could not be kept.
            Err(Error::Git { .. }) => Vec::new(),
            output => output?,
        };
        let files = git::fields(&output).filter_map(|line| {
            let (header, path) = line.split_at(memchr::memchr(b'\t', line)?);
            let hash = str::from_utf8(header).ok()?.rsplit(' ').next()?;
            Some((self.place().join(OsStr::from_bytes(&path[1..])), hash.into()))
        });
        Ok(files.collect())
    }
}

pub fn head_commit(git: &Git, top: &Path) -> Result<Option<String>> {
    let output = git.ask(top, top, "rev-parse", &["--verify", "--quiet", "HEAD"])?;
    Ok(output.map(|output| String::from_utf8_lossy(&output).trim().into()))
}
