//! How closing a checkout went, and what its caller or callee is told.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::names;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closed {
    /// For the caller. The checkout is gone.
    Merged {
        files: Vec<String>,
        #[serde(default)]
        leftovers: Leftovers,
    },
    /// For the callee. The checkout stays open, and now holds the caller's changes too.
    HandedBack {
        conflicts: Vec<String>,
        /// Those of `conflicts` that cannot hold markers. They are as the callee left them.
        unmarked: Vec<String>,
        callers_versions: PathBuf,
    },
    /// For the caller. Nothing was applied, and the checkout stays on disk.
    Kept {
        files: Vec<String>,
        conflicts: Vec<String>,
        #[serde(default)]
        because: KeptBecause,
        #[serde(default)]
        patch: PathBuf,
        /// Holds the callee's versions of `conflicts`.
        #[serde(default)]
        versions: PathBuf,
        #[serde(default)]
        leftovers: Leftovers,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeptBecause {
    #[default]
    NoMergeAsked,
    Conflict,
    MarkersLeft,
    /// The merge was rolled back.
    Failed(String),
}

/// What the callee made that no merge carries. Paths start at the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftovers {
    /// Where they are kept.
    pub folder: PathBuf,
    /// Files in ignored places. Those in a dependency or build folder go by its name.
    pub ignored: Vec<String>,
    /// Files written outside the workspace.
    pub outside: Vec<String>,
    pub deleted_outside: Vec<String>,
    /// Build folders whose changes were too large to keep.
    pub not_kept: Vec<String>,
    /// Dependency folders in which it installed something.
    #[serde(default)]
    pub installed: Vec<String>,
    /// Branches, tags and stashes, by the repository that is kept for them.
    pub commits: Vec<(PathBuf, Vec<String>)>,
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Merged { files, leftovers } | Self::Kept { files, leftovers, .. } if files.is_empty() => {
                let has_leftovers = *leftovers != Leftovers::default();
                write!(f, "It changed no files{}.{leftovers}", if has_leftovers { " that can be merged" } else { "" })
            }
            Self::Merged { files, leftovers } => {
                write!(f, "Its changes were merged into your folder: {}.{leftovers}", list(files))
            }
            Self::HandedBack { conflicts, unmarked, callers_versions } => {
                write_handed_back(f, conflicts, unmarked, callers_versions)
            }
            Self::Kept { files, conflicts, because, patch, versions, leftovers } => {
                let where_to_look = format!("{}; its versions are under {}/", list(conflicts), versions.display());
                match because {
                    KeptBecause::NoMergeAsked => {}
                    KeptBecause::Conflict => write!(f, "Merge conflict in {where_to_look}. ")?,
                    KeptBecause::MarkersLeft => write!(f, "It left conflict markers in {where_to_look}. ")?,
                    KeptBecause::Failed(error) => write!(f, "The merge failed and was rolled back ({error}). ")?,
                }
                // Without GIT_DIR, git silently skips every file when the folder is not the top of its repository.
                write!(
                    f,
                    "None of its changes were applied: {}. To apply what fits and get the rest as .rej files, run \
                     `GIT_DIR=/dev/null git apply --reject --whitespace=nowarn {}`.{leftovers}",
                    list(files),
                    quoted(patch)
                )
            }
        }
    }
}

fn write_handed_back(
    f: &mut fmt::Formatter,
    conflicts: &[String],
    unmarked: &[String],
    versions: &Path,
) -> fmt::Result {
    write!(
        f,
        "Your reply is held back: your changes conflict with what your caller's folder has gained meanwhile. \
         Those changes are now in your folder too, uncommitted; do not undo them with git."
    )?;
    let is_unmarked: HashSet<_> = unmarked.iter().collect();
    let marked: Vec<_> = conflicts.iter().filter(|path| !is_unmarked.contains(path)).cloned().collect();
    if !marked.is_empty() {
        write!(f, "\nResolve the conflict markers in {}, keeping what both sides meant.", list(&marked))?;
    }
    if !unmarked.is_empty() {
        write!(
            f,
            "\nThese cannot hold markers, and are as you left them: {}. Your caller's versions are under {}/, unless \
             it deleted them. What you leave in your folder will replace them.",
            list(unmarked),
            versions.display()
        )?;
    }
    write!(f, "\nThen test, and reply with what you did about it. Your caller will get both replies.")
}

impl fmt::Display for Leftovers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (place, paths) in [("in ignored places", &self.ignored), ("outside the workspace", &self.outside)] {
            if !paths.is_empty() {
                let folder = self.folder.display();
                write!(f, "\nWhat it wrote {place} was not merged, and is kept under {folder}/: {}.", list(paths))?;
            }
        }
        if !self.deleted_outside.is_empty() {
            write!(f, "\nIts deletions outside the workspace were not merged: {}.", list(&self.deleted_outside))?;
        }
        if !self.not_kept.is_empty() {
            write!(f, "\nIt also built in {}; do that again if you need it.", list(&self.not_kept))?;
        }
        if !self.installed.is_empty() {
            let folders = list(&self.installed);
            write!(f, "\nIt installed packages in {folders}. No merge carries those: install again in your folder.")?;
        }
        for (repository, refs) in &self.commits {
            let git_dir = quoted(repository);
            write!(
                f,
                "\nIt left commits that were not merged: {}. See them with `git --git-dir={git_dir}`.",
                list(refs)
            )?;
        }
        Ok(())
    }
}

fn list(paths: &[String]) -> String {
    names::list(paths, 40)
}

/// A path as one word for the shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", names::of(path).replace('\'', r"'\''"))
}
