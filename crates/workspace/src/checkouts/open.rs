//! Builds a checkout: a repository of its own, whose last commit holds the caller's current files.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::git::{self, Git};
use crate::snapshots::Store;
use crate::{At, Result, disk};

const CONFIG: &str = "[core]\n\tlogAllRefUpdates = true\n[user]\n\tname = Baton\n\temail = baton@localhost\n\
                      [commit]\n\tgpgSign = false\n[gc]\n\tauto = 0\n";

/// The workspace's commits, which a checkout borrows without copying or changing them.
#[derive(Serialize, Deserialize)]
pub struct History {
    objects: String,
    head: String,
    refs: String,
    shallow: Option<String>,
    exclude: Option<String>,
}

impl History {
    /// None unless `folder` is the top of a repository that has a commit, named as our objects are.
    pub fn of(git: &Git, folder: &Path) -> Option<Self> {
        let found = git.at(folder, "rev-parse", &["--git-common-dir", "HEAD^{commit}"]).line().ok()?;
        let (git_dir, head) = found.rsplit_once('\n').filter(|(_, head)| head.len() == 40)?;
        let git_dir = folder.join(git_dir);
        let listing = ["--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
        let refs = git.at(folder, "for-each-ref", &listing).line().ok()?;
        let read = |name| std::io::read_to_string(disk::open_file(&git_dir.join(name)).ok()?.0).ok();
        let objects = git_dir.join("objects").to_str()?.into();
        Some(Self { objects, head: head.into(), refs, shallow: read("shallow"), exclude: read("info/exclude") })
    }

    fn lend_to(&self, git_dir: &Path) -> std::io::Result<()> {
        let refs: String = self.refs.lines().map(|line| format!("{line}\n")).collect();
        let files = [("objects/info/alternates", Some(&self.objects)), ("packed-refs", Some(&refs))];
        let files =
            files.into_iter().chain([("shallow", self.shallow.as_ref()), ("info/exclude", self.exclude.as_ref())]);
        files.filter_map(|(name, content)| Some(fs::write(git_dir.join(name), content?))).collect()
    }
}

pub fn populate(store: &Store, checkout: &Path, tree: &str, history: Option<&History>) -> Result<()> {
    let (git, git_dir) = (&store.git, checkout.join(".git"));
    disk::reset_folder(checkout).at(checkout)?;
    git::create_repository(&git_dir, CONFIG)?;
    // The callee cannot read the store, so it gets its own copy of the snapshot's objects.
    git.at(checkout, "pack-objects", &["--revs", "--quiet", "--window=0", ".git/objects/pack/pack"])
        .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", "../../snapshots/objects")
        .stream(|input| writeln!(input, "{tree}"), git::read_all)?;
    let mut commit = vec![tree, "-m", "The caller's files, as handed over"];
    if let Some(history) = history {
        history.lend_to(&git_dir).at(&git_dir)?;
        commit.extend(["-p", &history.head]);
    }
    let commit = git.at(checkout, "commit-tree", &commit).line()?;
    git.at(checkout, "update-ref", &["HEAD", &commit]).bytes()?;
    git.at(checkout, "read-tree", &["--reset", "-u", "HEAD"]).bytes()?;
    // Files that a power cut emptied would otherwise be merged back as the callee's work.
    disk::sync_tree(checkout).at(checkout)
}
