//! Reads a repository's refs and settings, and keeps them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::objects;
use crate::checkpoints::not_kept::{NotKept, NotKeptReason};
use crate::git::{self, Git, GitCommand};
use crate::ignores::{git_dirs, read_setting, repository_of};
use crate::snapshots::Store;
use crate::{Error, Result, disk};

pub const STASH: &str = "refs/stash";

#[derive(Serialize, Deserialize)]
pub struct History {
    /// Where the workspace lies in the repository; empty at its top.
    subfolder: String,
    pub refs: Refs,
    /// The commit that was checked out.
    head: Option<String>,
    pub shallow: Option<String>,
    /// A digest of each hook and settings file, by its path in `.git`.
    pub settings: BTreeMap<String, u64>,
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
        let arguments = ["--format=%(HEAD)%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/baton", STASH];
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

impl History {
    /// None if `folder` is in no repository, or in one that git cannot read.
    pub fn keep(store: &Store, policy: &Policy, folder: &Path, not_kept: &mut Vec<NotKept>) -> Result<Option<Self>> {
        let Some(top) = repository_of(folder) else { return Ok(None) };
        let Some(refs) = Refs::read(&store.git, top)? else {
            not_kept.push(NotKept::new(Path::new(".git"), NotKeptReason::Unreadable));
            return Ok(None);
        };
        let head = match &refs.branch {
            Some(branch) => refs.targets.get(branch).cloned(),
            None => head_commit(&store.git, top)?,
        };
        let [_, git_dir] = git_dirs(top);
        let history = Self {
            subfolder: folder.strip_prefix(top).unwrap_or(folder).to_string_lossy().into(),
            refs,
            head,
            shallow: read_setting(&git_dir.join("shallow")),
            settings: settings(top),
        };
        let reason = objects::keep(policy, &git_dir.join("objects"), &history.git_dir(store), store.git.cancel())?;
        not_kept.extend(reason.map(|reason| NotKept::new(Path::new(".git"), reason)));
        Ok(Some(history))
    }

    /// The top of the repository, wherever the workspace is today.
    pub fn top<'a>(&self, folder: &'a Path) -> &'a Path {
        let top = folder.ancestors().nth(Path::new(&self.subfolder).components().count());
        top.filter(|_| folder.ends_with(&self.subfolder)).unwrap_or(folder)
    }

    /// Git's name for the kind of hash. None for a repository that had no commit.
    pub fn object_format(&self) -> Option<&'static str> {
        let hash = self.head.iter().chain(self.refs.targets.values()).next()?;
        Some(if hash.len() == 64 { "sha256" } else { "sha1" })
    }

    /// Where the objects are kept. All starts share them.
    pub fn git_dir(&self, store: &Store) -> PathBuf {
        store.path.join("history").join(self.object_format().unwrap_or("sha1"))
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
            Some((OsStr::from_bytes(&path[1..]).into(), hash.into()))
        });
        Ok(files.collect())
    }
}

pub fn head_commit(git: &Git, top: &Path) -> Result<Option<String>> {
    let output = git.ask(top, top, "rev-parse", &["--verify", "--quiet", "HEAD"])?;
    Ok(output.map(|output| String::from_utf8_lossy(&output).trim().into()))
}

/// Only digests, since a remote's address may hold a password.
pub fn settings(top: &Path) -> BTreeMap<String, u64> {
    let [own, common] = git_dirs(top);
    let mut files = vec![(own.join("config.worktree"), "config.worktree".to_string())];
    files.extend(["config", "info/exclude"].map(|name| (common.join(name), name.into())));
    let hooks = common.join("hooks");
    // Hooks that we cannot list count as none: a broken repository stops no task.
    for path in disk::list(&hooks).unwrap_or_default() {
        let name = format!("hooks/{}", path.file_name().unwrap_or_default().display());
        if !name.ends_with(".sample") {
            files.push((path, name));
        }
    }
    let mut settings = BTreeMap::new();
    for (path, name) in files {
        let Ok(metadata) = path.metadata() else { continue };
        // What is too large to read counts as changed whenever it was touched.
        let digest = read_setting(&path).map_or_else(|| disk::stamp(&metadata), |text| xxh3_64(text.as_bytes()));
        settings.insert(name, digest ^ u64::from(metadata.mode() & 0o100));
    }
    settings
}
