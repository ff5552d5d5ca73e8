//! Finds the ignored files that changed since the start, which no diff shows.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::clock::changed_since;
use super::summary::{Changed, IgnoredChanges};
use crate::folders::{FolderKind, kind_of};
use crate::walk::Standing;
use crate::{Result, Snapshots, disk};

impl Snapshots {
    /// Reads names and times only, never content.
    pub fn ignored_changes(&self, policy: &Policy, start: &str) -> Result<IgnoredChanges> {
        let survey = self.survey(policy, start)?;
        let exemptions = &survey.exemptions;
        let mut paths = survey.find(
            |_| true,
            |path, entry, standing| {
                standing == Standing::Ignored
                    && entry.listed.metadata().is_ok_and(|metadata| changed_since(&metadata, exemptions.note.time))
                    && !exemptions.files.contains_key(path)
            },
        );
        let changed_at = |path: &Path| survey.folder.join(path).symlink_metadata().ok().map(|it| disk::changed_at(&it));
        paths.sort_by_cached_key(|(path, _)| Reverse(changed_at(path)));
        // A folder changes with its entries. If none of them explains it, the folder was moved or has lost one.
        let explained: HashSet<&Path> = paths.iter().filter_map(|(path, _)| path.parent()).collect();
        let (mut changed, mut kinds) = (Changed::default(), HashMap::new());
        for (path, kind) in paths.iter().filter(|(path, _)| !explained.contains(path.as_path())) {
            let is_folder = kind.is_dir();
            let folder = if is_folder { path } else { path.parent().unwrap_or(path) };
            let name = format!("{}{}", path.display(), if is_folder { "/" } else { "" });
            match kind_within(&survey.folder, folder, &mut kinds) {
                None => changed.others.push(name),
                Some(FolderKind::Dependencies) => changed.dependencies.push(name),
                Some(FolderKind::Build) => changed.builds.push(name),
                Some(FolderKind::Cache) => changed.caches.push(name),
            }
        }
        Ok(changed.summarise())
    }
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
