//! Builds a checkout: a repository of its own, whose last commit holds the caller's current files.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::git::{self, Git};
use crate::ignores::{git_dirs, read_setting};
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
    pub fn of(git: &Git, folder: &Path) -> Result<Option<Self>> {
        let ask = |name, arguments: &[&str]| -> Result<Option<String>> {
            let answer = git.ask(folder, folder, name, arguments)?;
            Ok(answer.map(|answer| String::from_utf8_lossy(&answer).trim_end().into()))
        };
        let Some(head) = ask("rev-parse", &["HEAD^{commit}"])?.filter(|head| head.len() == 40) else { return Ok(None) };
        let refs =
            ask("for-each-ref", &["--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"])?;
        let [_, git_dir] = git_dirs(folder);
        let [shallow, exclude] = ["shallow", "info/exclude"].map(|name| read_setting(&git_dir.join(name)));
        let objects = git_dir.join("objects").to_str().map(String::from);
        Ok(objects.zip(refs).map(|(objects, refs)| Self { objects, head, refs, shallow, exclude }))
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
    // This may take long, so it comes before the borrowed history, which could hold git up for ever.
    git.at(checkout, "read-tree", &["--reset", "-u", tree]).bytes()?;
    let mut commit = vec![tree, "-m", "The caller's files, as handed over"];
    if let Some(history) = history {
        history.lend_to(&git_dir).at(&git_dir)?;
        commit.extend(["-p", &history.head]);
    }
    let commit = git.at(checkout, "commit-tree", &commit).impatient().line()?;
    git.at(checkout, "update-ref", &["HEAD", &commit]).impatient().bytes()?;
    // Files that a power cut emptied would otherwise be merged back as the callee's work.
    disk::sync_tree(checkout).at(checkout)
}
