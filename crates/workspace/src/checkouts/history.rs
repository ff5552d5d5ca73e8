//! What a checkout borrows from a repository of the source, without copying or changing it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};

use super::place::below;
use crate::git::{Git, fields};
use crate::ignores::{git_dirs, read_setting};
use crate::{Error, Result};

/// The settings that decide how files are stored. Remotes stay behind, so that nothing is pushed from a checkout.
const BORROWED_SETTINGS: &str =
    r"^(core\.(autocrlf|eol)|filter\.lfs\..*|submodule\..*\.(url|active)|submodule\.active)$";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// From the top of the outermost repository.
    pub path: PathBuf,
    /// Both are there once the repository has a commit.
    pub objects: Option<PathBuf>,
    pub head: Option<String>,
    /// In the form of `packed-refs`.
    pub refs: String,
    pub shallow: Option<String>,
    pub exclude: Option<String>,
    pub attributes: Option<String>,
    pub settings: Vec<(String, String)>,
    /// The commit that the checkout began at.
    pub handed_over: Option<String>,
}

/// A repository, and its submodules at any depth. Paths start at its top.
#[derive(Default)]
pub struct Repositories {
    pub history: History,
    /// Those that are checked out, outer ones first.
    pub submodules: Vec<History>,
    pub tracked: Vec<PathBuf>,
}

impl Repositories {
    pub fn read(git: &Git, policy: &Policy, top: &Path) -> Result<Self> {
        let mut found = Self::default();
        let mut waiting = vec![PathBuf::new()];
        while let Some(path) = waiting.pop() {
            let folder = below(top, &path);
            if !folder.join(".git").exists() || !folder.canonicalize().is_ok_and(|real| real == folder) {
                continue;
            }
            let index = git.ask(&folder, &folder, "ls-files", &["-z", "--stage"])?.unwrap_or_default();
            for (about, inner) in fields(&index).filter_map(split_listed) {
                if !about.starts_with("160000") {
                    found.tracked.push(path.join(inner));
                } else if inner.to_str().is_some()
                    && inner.components().all(|part| matches!(part, Component::Normal(_)))
                {
                    waiting.push(path.join(inner));
                }
            }
            // A submodule in conflict is listed once for each side.
            waiting.dedup();
            let history = History { path, ..History::read(git, policy, &folder)? };
            if folder == top {
                found.history = history;
            } else if history.head.is_some() {
                found.submodules.push(history);
            }
        }
        Ok(found)
    }
}

/// Splits a line of `ls-files --stage` or `ls-tree` into what it says about a path, and that path.
pub fn split_listed(line: &[u8]) -> Option<(&str, &Path)> {
    let tab = memchr::memchr(b'\t', line)?;
    Some((str::from_utf8(&line[..tab]).ok()?, Path::new(OsStr::from_bytes(&line[tab + 1..]))))
}

/// What a repository that is not ours answers, as text. A broken one says nothing.
pub fn ask(git: &Git, top: &Path, name: &'static str, arguments: &[&str]) -> Result<Option<String>> {
    let answer = git.ask(top, top, name, arguments)?;
    Ok(answer.map(|answer| String::from_utf8_lossy(&answer).trim_end().into()))
}

impl History {
    fn read(git: &Git, policy: &Policy, top: &Path) -> Result<Self> {
        let [_, git_dir] = git_dirs(top);
        let Ok(git_dir) = policy.check_read(&git_dir) else { return Ok(Self::default()) };
        let setting = |name| read_setting(&policy.check_read(&git_dir.join(name)).ok()?);
        let mut history =
            Self { exclude: setting("info/exclude"), attributes: setting("info/attributes"), ..Self::default() };
        let head = ask(git, top, "rev-parse", &["HEAD^{commit}"])?;
        if head.is_some() && git_dir.to_str().is_some() {
            let wanted = ["--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
            history.refs = ask(git, top, "for-each-ref", &wanted)?.unwrap_or_default();
            history.head = head;
            history.objects = Some(git_dir.join("objects"));
            history.shallow = setting("shallow");
            history.settings = read_settings(git, policy, top)?;
        }
        Ok(history)
    }

    /// The git directory that holds the borrowed objects, those of LFS included.
    pub fn git_dir(&self) -> Option<&Path> {
        self.objects.as_deref()?.parent()
    }
}

/// As the user's own git sees them: the system's and the user's configuration count too.
fn read_settings(git: &Git, policy: &Policy, top: &Path) -> Result<Vec<(String, String)>> {
    let home = policy.variable("HOME").unwrap_or(Path::new("/"));
    let config_home = policy.variable("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), Path::to_owned);
    let usual = [home.join(".gitconfig"), config_home.join("git/config")].into_iter().find(|file| file.is_file());
    let global = policy.variable("GIT_CONFIG_GLOBAL").or(usual.as_deref()).unwrap_or(Path::new("/dev/null"));
    let call = git.at(top, "config", &["-z", "--get-regexp", BORROWED_SETTINGS]).impatient();
    let output = match call.env("HOME", home).env("GIT_CONFIG_GLOBAL", global).env("GIT_CONFIG_NOSYSTEM", "0").bytes() {
        // Git fails when no setting matches.
        Err(Error::Git { .. }) => Vec::new(),
        output => output?,
    };
    let settings = fields(&output).map(String::from_utf8_lossy).map(|setting| {
        let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
        (key.to_owned(), value.to_owned())
    });
    Ok(settings.collect())
}
