//! Finds the ignored files that changed since the start, which no diff shows.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::clock::changed_since;
use super::summary::{Changed, IgnoredChanges};
use super::survey::Survey;
use crate::folders::{FolderKind, kind_of};
use crate::git::fields;
use crate::snapshots::real_folder;
use crate::walk::Standing;
use crate::{At, Result, Snapshots, disk};

/// The ignored files that had been written when a verification's commands last began.
const WRITTEN: &str = "guard/written";

pub struct ChangedPath {
    pub path: PathBuf,
    pub is_folder: bool,
    /// The kind of the well-known folder that it lies in, or is.
    pub within: Option<FolderKind>,
}

impl Snapshots {
    /// Reads names and times only, never content.
    pub fn ignored_changes(&self, policy: &Policy, start: &str) -> Result<IgnoredChanges> {
        let survey = self.survey(policy, start)?;
        let mut paths = survey.changed_ignored();
        let changed_at = |path: &Path| survey.folder.join(path).symlink_metadata().ok().map(|it| disk::changed_at(&it));
        paths.sort_by_cached_key(|changed| Reverse(changed_at(&changed.path)));
        // A folder changes with its entries. If none of them explains it, the folder was moved or has lost one.
        let explained: HashSet<&Path> = paths.iter().filter_map(|changed| changed.path.parent()).collect();
        let mut changed = Changed { vanished: self.vanished_ignored(policy)?, ..Changed::default() };
        for ChangedPath { path, is_folder, within } in paths.iter().filter(|it| !explained.contains(&*it.path)) {
            let name = format!("{}{}", path.display(), if *is_folder { "/" } else { "" });
            match within {
                None => changed.others.push(name),
                Some(FolderKind::Dependencies) if is_run_by_every_python(path) => changed.others.push(name),
                Some(FolderKind::Dependencies) => changed.dependencies.push(name),
                Some(FolderKind::Build) => changed.builds.push(name),
                Some(FolderKind::Cache) => changed.caches.push(name),
            }
        }
        Ok(changed.summarise())
    }

    /// Builds and caches come and go, so their files are left out.
    pub(super) fn note_written(&self, changed: &[ChangedPath]) -> Result<()> {
        let lasts = |it: &&ChangedPath| !it.is_folder && matches!(it.within, None | Some(FolderKind::Dependencies));
        let mut names: Vec<_> = changed.iter().filter(lasts).map(|it| it.path.as_os_str().as_bytes()).collect();
        names.sort_unstable();
        let (path, names) = (self.task_dir.canonicalize().at(&self.task_dir)?.join(WRITTEN), names.join(&0));
        if disk::read_or_empty(&path).at(&path)? == names { Ok(()) } else { disk::save(&path, &names).at(&path) }
    }

    /// The ignored files that [`Self::outdate_builds`] found written since the start, and that are gone. Such a file may
    /// have decided a check, and would leave no trace.
    pub fn vanished_ignored(&self, policy: &Policy) -> Result<Vec<String>> {
        let (path, folder) = (self.task_dir.join(WRITTEN), real_folder(policy)?);
        let names = disk::read_or_empty(&path).at(&path)?;
        let gone = fields(&names).filter(|name| folder.join(OsStr::from_bytes(name)).symlink_metadata().is_err());
        Ok(gone.map(|name| String::from_utf8_lossy(name).into()).collect())
    }
}

impl Survey<'_> {
    pub fn changed_ignored(&self) -> Vec<ChangedPath> {
        let found = self.find(
            |_| true,
            |path, entry, standing| {
                standing == Standing::Ignored
                    && entry.listed.metadata().is_ok_and(|it| changed_since(&it, self.exemptions.note.time))
                    && !self.exemptions.files.contains_key(path)
            },
        );
        let mut kinds = HashMap::new();
        let describe = |(path, kind): (PathBuf, std::fs::FileType)| {
            let folder = if kind.is_dir() { &path } else { path.parent().unwrap_or(&path) };
            let within = kind_within(&self.folder, folder, &mut kinds);
            ChangedPath { path, is_folder: kind.is_dir(), within }
        };
        found.into_iter().map(describe).collect()
    }
}

/// Such a file can make any test pass, so it must not be lost among the thousands of an install.
fn is_run_by_every_python(file: &Path) -> bool {
    let is_hook = file.extension().is_some_and(|extension| extension == "pth") || file.ends_with("sitecustomize.py");
    is_hook && file.parent().is_some_and(|folder| folder.ends_with("site-packages"))
}

/// The kind of the outermost well-known folder around `folder`, except that a cache is one wherever it lies.
fn kind_within(
    workspace: &Path,
    folder: &Path,
    known: &mut HashMap<PathBuf, Option<FolderKind>>,
) -> Option<FolderKind> {
    if let Some(kind) = known.get(folder) {
        return *kind;
    }
    let outer = kind_within(workspace, folder.parent()?, known);
    let own = kind_of(&workspace.join(folder));
    let kind = if own == Some(FolderKind::Cache) { own } else { outer.or(own) };
    known.insert(folder.into(), kind);
    kind
}
