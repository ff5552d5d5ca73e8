//! What was done to a repository that no diff of its files shows.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use super::record::{History, Refs};
use super::settings;
use crate::Result;
use crate::snapshots::{ChangeKind, Store};

/// Refs have their full names, such as `refs/heads/main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HistoryChange {
    RefDeleted {
        name: String,
        was: String,
    },
    /// A branch that no longer holds the commit that it was at, or a tag that moved.
    RefRewritten {
        name: String,
        was: String,
        now: String,
    },
    /// Dropped or popped.
    StashDeleted {
        message: String,
        was: String,
    },
    /// A hook, `config` or `info/exclude`, by its path in `.git`.
    Setting {
        path: String,
        kind: ChangeKind,
    },
    /// In a submodule, or another repository inside the workspace.
    Nested {
        repository: String,
        change: Box<HistoryChange>,
    },
    /// The workspace's `.git` was a file that named a git directory, which is still there.
    LinkDeleted,
    NestedGone {
        repository: String,
    },
}

impl fmt::Display for HistoryChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::RefDeleted { name, was } => write!(f, "{} was deleted (it was at {was:.12})", describe(name)),
            Self::RefRewritten { name, was, now } => {
                write!(f, "{} was rewritten (from {was:.12} to {now:.12})", describe(name))
            }
            Self::StashDeleted { message, was } => write!(f, "stash `{message}` is gone (it was {was:.12})"),
            Self::Setting { path, kind: ChangeKind::Added } => write!(f, ".git/{path} was added"),
            Self::Setting { path, kind: ChangeKind::Modified } => write!(f, ".git/{path} was changed"),
            Self::Setting { path, kind: ChangeKind::Deleted } => write!(f, ".git/{path} was deleted"),
            Self::LinkDeleted => write!(f, "the file .git was deleted, which linked this folder to its repository"),
            Self::Nested { repository, change } => write!(f, "in {repository}: {change}"),
            Self::NestedGone { repository } => write!(f, "the repository in {repository} is gone"),
        }
    }
}

pub fn describe(name: &str) -> String {
    match (name.strip_prefix("refs/heads/"), name.strip_prefix("refs/tags/")) {
        (Some(branch), _) => format!("branch {branch}"),
        (_, Some(tag)) => format!("tag {tag}"),
        _ => name.into(),
    }
}

impl History {
    pub fn changes(&self, store: &Store, folder: &Path) -> Result<Vec<HistoryChange>> {
        let top = self.top(folder);
        if !self.is_nested() && self.has_lost_only_its_link(&top) {
            return Ok(vec![HistoryChange::LinkDeleted]);
        }
        let refs = if top.is_dir() { Refs::read(&store.git, &top)? } else { None };
        if !self.is_nested() {
            return self.changes_to(&refs.unwrap_or_default(), store, &top);
        }
        let repository = self.place().display().to_string();
        let Some(refs) = refs else { return Ok(vec![HistoryChange::NestedGone { repository }]) };
        let nested = |change| HistoryChange::Nested { repository: repository.clone(), change: Box::new(change) };
        Ok(self.changes_to(&refs, store, &top)?.into_iter().map(nested).collect())
    }

    fn changes_to(&self, refs: &Refs, store: &Store, top: &Path) -> Result<Vec<HistoryChange>> {
        let mut changes = Vec::new();
        for (name, was) in &self.refs.targets {
            let Some(now) = refs.targets.get(name) else {
                changes.push(HistoryChange::RefDeleted { name: name.clone(), was: was.clone() });
                continue;
            };
            if now == was {
                continue;
            }
            let has_advanced = !name.starts_with("refs/tags/")
                && store.git.ask(top, top, "merge-base", &["--is-ancestor", was, now])?.is_some();
            if !has_advanced {
                changes.push(HistoryChange::RefRewritten { name: name.clone(), was: was.clone(), now: now.clone() });
            }
        }
        for stash in self.refs.stashes.iter().filter(|stash| !refs.has_stash(stash)) {
            changes.push(HistoryChange::StashDeleted { message: stash.message.clone(), was: stash.commit.clone() });
        }
        let settings = settings::digests(top);
        for path in self.settings.keys().chain(settings.keys()).collect::<BTreeSet<_>>() {
            let kind = match (self.settings.get(path), settings.get(path)) {
                (was, now) if was == now => continue,
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            changes.push(HistoryChange::Setting { path: path.clone(), kind });
        }
        Ok(changes)
    }
}
