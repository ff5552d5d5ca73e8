//! Which files belong to a folder, for both search and snapshots.

use std::ffi::OsStr;
use std::path::Path;

use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;

use crate::disk::Draft;

/// The top of the git repository that `folder` is part of. One that ignores the folder does not
/// count: a home folder kept in git often ignores everything.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    let top = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    let ignores = |top: &Path| Gitignore::new(top.join(".gitignore")).0;
    (top == folder || !ignores(top).matched_path_or_any_parents(folder, true).is_ignore()).then_some(top)
}

/// A walk from `start` that honours `.gitignore` files, in git or not, and takes in dotfiles.
pub fn walker(start: &Path, folder: &Path) -> WalkBuilder {
    let in_git = repository_of(start).is_some();
    let mut builder = WalkBuilder::new(start);
    if !in_git && repository_of(folder).is_none() {
        // With no repository to bound them, the ignore files above `start` count only as far up as `folder`.
        let above: Vec<_> = start.ancestors().skip(1).take_while(|parent| parent.starts_with(folder)).collect();
        for parent in above.into_iter().rev().filter(|parent| parent.join(".gitignore").is_file()) {
            builder.current_dir(parent).add_ignore(parent.join(".gitignore"));
        }
    }
    builder.hidden(false).require_git(in_git).parents(in_git).current_dir(start);
    builder
}

/// Git's own files and half-written ones are never content.
pub fn is_bookkeeping(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git") || Draft::is_draft(name)
}
