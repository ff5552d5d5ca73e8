//! Finds and keeps what a callee made that no merge carries: ignored files, files outside the workspace, and commits.

use std::collections::{BTreeMap, HashSet};
use std::fs::FileType;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::closed::Leftovers;
use super::contents::{self, Contents};
use super::history::{History, ask};
use super::items::{self, Item, Kind};
use super::place::{Place, below};
use super::record::Record;
use super::{apply, copy, names};
use crate::folders::{FolderKind, kind_of};
use crate::git::{Git, fields};
use crate::snapshots::{Store, differences};
use crate::{At, Result, disk, walk};

/// More than this in a dependency or build folder is a tool's output, which can be made again.
const MOST_KEPT_OF_TOOLS_BYTES: u64 = 16 << 20;
/// More files than this in such a folder go by its name.
const MOST_NAMED_OF_TOOLS: usize = 3;

/// Keeps what neither the base nor the snapshot `result` has, and the files `set_aside`. It may be done again.
pub fn keep(store: &Store, place: &Place, record: &Record, result: &str, set_aside: &[PathBuf]) -> Result<Leftovers> {
    let top = place.top();
    let changed = differences(store, &record.base, result)?.into_iter().map(|change| change.path);
    let in_either = contents::names_in(store, result)?.into_iter().chain(changed);
    let merged = Contents::of(in_either.map(|path| record.prefix.join(path)));
    let mut written = written_by_callee(&top, record, &merged);
    for path in set_aside {
        written.entry(None).or_default().extend(Item::at(&top, &record.prefix.join(path)));
    }
    disk::remove_tree(&place.unmerged()).at(&place.unmerged())?;
    let mut leftovers = Leftovers::default();
    for (tool_folder, files) in written {
        let is_too_large = tool_folder.is_some() && items::room(&files) > MOST_KEPT_OF_TOOLS_BYTES;
        if !is_too_large {
            files.iter().try_for_each(|file| keep_item(place, file))?;
        }
        let Some(folder) = tool_folder else {
            name_each(&files, record, &mut leftovers);
            continue;
        };
        let name = names::of(&folder) + "/";
        let is_dependencies = kind_of(&top.join(&folder)) == Some(FolderKind::Dependencies);
        if is_dependencies && files.iter().all(|file| is_installers_note(&folder, &file.path)) {
            continue;
        }
        if !is_too_large && files.len() <= MOST_NAMED_OF_TOOLS {
            name_each(&files, record, &mut leftovers);
            continue;
        }
        if !is_too_large {
            leftovers.ignored.push(format!("{name} ({} files)", files.len()));
        }
        if is_dependencies {
            leftovers.installed.push(name);
        } else if is_too_large {
            leftovers.not_kept.push(name);
        }
    }
    leftovers.deleted_outside = deleted_outside(&store.git, &top, record)?;
    leftovers.commits = keep_commits(&store.git, place, record)?;
    if leftovers != Leftovers::default() {
        leftovers.folder = place.unmerged();
    }
    if place.unmerged().exists() {
        disk::sync_tree(&place.unmerged()).at(&place.unmerged())?;
    }
    Ok(leftovers)
}

fn name_each(files: &[Item], record: &Record, leftovers: &mut Leftovers) {
    let mut paths: Vec<_> = files.iter().map(|file| &file.path).collect();
    paths.sort();
    for path in paths {
        let list = if path.starts_with(&record.prefix) { &mut leftovers.ignored } else { &mut leftovers.outside };
        list.push(names::of(path));
    }
}

/// What an installer writes even when it adds no package, as when `uv run` links the project again.
fn is_installers_note(dependencies: &Path, file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in = |folder: &str| file.parent() == Some(&dependencies.join(folder));
    let is_metadata = file.iter().any(|part| part.as_encoded_bytes().ends_with(b".dist-info"));
    let is_editable_link = name.ends_with(".pth") || name.starts_with("__editable__");
    is_metadata || is_editable_link || is_in("bin") || is_in(".bin") || (is_in("") && name.starts_with('.'))
}

/// The unmerged files that changed since the checkout was ready, by the dependency or build folder that they are in.
fn written_by_callee(top: &Path, record: &Record, merged: &Contents) -> BTreeMap<Option<PathBuf>, Vec<Item>> {
    let is_cache = |item: &Item| item.kind == Kind::Folder && kind_of(&top.join(&item.path)) == Some(FolderKind::Cache);
    let is_own_git = |item: &Item| {
        item.path.file_name().is_some_and(walk::is_bookkeeping)
            && (item.path.parent() == Some(Path::new(""))
                || record.submodules.iter().any(|submodule| item.path.parent() == Some(&submodule.path)))
    };
    let is_merged = |path: &Path, kind: FileType| !kind.is_dir() && merged.has_file(path);
    let mut written: BTreeMap<_, Vec<_>> = BTreeMap::new();
    // Items come folder by folder, so this is the outermost such folder above the item at hand.
    let mut tool_folder: Option<PathBuf> = None;
    for item in items::descend_except(top, Path::new(""), is_merged, |item| !is_own_git(item) && !is_cache(item)) {
        tool_folder = tool_folder.filter(|folder| item.path.starts_with(folder));
        if item.kind != Kind::Folder {
            if record.ready_at.is_none_or(|ready_at| item.changed_at > ready_at) {
                written.entry(tool_folder.clone()).or_default().push(item);
            }
        } else if tool_folder.is_none()
            && !merged.has_files_in(&item.path)
            && (kind_of(&top.join(&item.path)).is_some() || item.path.ends_with(".git"))
        {
            tool_folder = Some(item.path);
        }
    }
    written
}

/// The checkout is about to go, or is no longer written, so a second name is as good as a copy.
fn keep_item(place: &Place, item: &Item) -> Result<()> {
    let from = place.top().join(&item.path);
    let to = place.unmerged().join(&item.path);
    let kept = match item.kind {
        Kind::Folder => disk::make_folder(&to).map(drop),
        Kind::File => apply::link(&from, &to).or_else(|_| copy::copy_file(&from, &to)),
        Kind::Link => apply::link(&from, &to).or_else(|_| symlink(from.read_link()?, &to)),
    };
    disk::if_present(kept).map(drop).at(&from)
}

fn deleted_outside(git: &Git, top: &Path, record: &Record) -> Result<Vec<String>> {
    let handed_over = record.history.as_ref().and_then(|history| history.handed_over.as_ref());
    let Some(commit) = handed_over.filter(|_| record.prefix != Path::new("")) else { return Ok(Vec::new()) };
    let not_inside = format!(":(exclude,literal){}", record.prefix.display());
    let arguments = ["-z", "--name-only", "--diff-filter=D", "--ignore-submodules", commit, "--", &not_inside];
    let paths = git.ask(top, top, "diff-index", &arguments)?.unwrap_or_default();
    Ok(fields(&paths).map(|path| String::from_utf8_lossy(path).into()).collect())
}

/// Keeps the whole git directory of each repository that has stray commits, since that also keeps its older stashes.
fn keep_commits(git: &Git, place: &Place, record: &Record) -> Result<Vec<(PathBuf, Vec<String>)>> {
    let top = place.top();
    let no_history = record.history.is_none().then(History::default);
    let mut commits = Vec::new();
    for history in record.histories().chain(&no_history) {
        let git_dir = history.path.join(".git");
        if disk::open_folder(&top.join(&git_dir)).is_err() {
            continue;
        }
        let stray = stray_refs(git, &below(&top, &history.path), history)?;
        if !stray.is_empty() {
            for item in items::descend(&top, &git_dir, |_| true) {
                keep_item(place, &item)?;
            }
            commits.push((place.unmerged().join(git_dir), stray));
        }
    }
    Ok(commits)
}

/// The branches, tags and stashes whose commits are neither behind the checkout's files nor the source's own.
fn stray_refs(git: &Git, folder: &Path, history: &History) -> Result<Vec<String>> {
    let mut known: HashSet<_> = history.refs.lines().filter_map(|line| line.split(' ').next()).collect();
    known.extend(history.head.iter().chain(&history.handed_over).map(String::as_str));
    let all = ["--format=%(objectname) %(refname:short)", "refs/heads", "refs/tags"];
    // On a branch with no commit yet, nothing is merged.
    let refs = match ask(git, folder, "for-each-ref", &[&["--no-merged=HEAD"], &all[..]].concat())? {
        Some(refs) => refs,
        None => ask(git, folder, "for-each-ref", &all)?.unwrap_or_default(),
    };
    let refs = refs.lines().filter_map(|line| line.split_once(' '));
    let mut stray: Vec<_> = refs.filter(|(commit, _)| !known.contains(commit)).map(|(_, name)| name.into()).collect();
    let stashes = ask(git, folder, "rev-list", &["--walk-reflogs", "refs/stash", "--"])?.unwrap_or_default();
    stray.extend((0..stashes.lines().count()).map(|number| format!("stash@{{{number}}}")));
    Ok(stray)
}
