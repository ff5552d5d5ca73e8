//! Decides what a checkout takes from its source besides the snapshot, before anything is written.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::contents::Contents;
use super::items::{self, Item, Kind};
use super::names;
use super::opened::{Carried, Dependencies};
use crate::folders::{FolderKind, kind_of};
use crate::walk::{self, Walk};

/// An ignored file or folder is small up to this size and count.
const SMALL_BYTES: u64 = 16 << 20;
const SMALL_ITEMS: usize = 5_000;
/// Small ones are linked too, once their copies add up to this.
const ALL_SMALL_BYTES: u64 = 256 << 20;
/// Each lent path is a rule in the sandbox, so a folder with more than this is lent whole.
const MOST_LENT_IN_A_FOLDER: usize = 32;

/// The repository that a checkout is made from.
pub struct Source<'a> {
    pub policy: &'a Policy,
    pub top: PathBuf,
    /// The way from `top` to the folder that snapshots cover.
    pub prefix: PathBuf,
    pub baton_home: PathBuf,
    /// Unignored files that are carried over as if they were ignored.
    pub is_also_carried: fn(&Path) -> bool,
}

impl Source<'_> {
    /// The policy hides Baton's home only while the sandbox is on.
    fn is_in_baton_home(&self, real: &Path) -> bool {
        real.starts_with(&self.baton_home) && !self.top.starts_with(&self.baton_home)
    }

    fn is_open(&self, folder: &Path) -> bool {
        let folder = self.top.join(folder);
        !self.is_in_baton_home(&folder) && self.policy.check_read(&folder).is_ok_and(|real| real == folder)
    }

    /// For an item in a folder that is open.
    fn admits(&self, item: &Item) -> bool {
        match item.kind {
            Kind::Link => true,
            Kind::File => self.policy.may_read_real(&self.top.join(&item.path)),
            Kind::Folder => self.is_open(&item.path),
        }
    }

    /// Each path, and whether it is a folder's.
    fn unignored(&self) -> Vec<(PathBuf, bool)> {
        let found = Walk::new(&self.top, &self.top, &[".gitignore"]).run(Vec::new, |paths, entry| {
            let Ok(path) = entry.path.strip_prefix(&self.top) else { return false };
            paths.push((path.to_owned(), entry.kind.is_dir()));
            entry.kind.is_dir() && self.is_open(path)
        });
        found.into_iter().flatten().collect()
    }
}

/// All paths start at the top.
#[derive(Default)]
pub struct Inventory {
    /// The repository's files outside the workspace, with their folders.
    pub outside: Vec<Item>,
    /// Ignored files and folders to copy, each with all that is in it.
    pub copies: Vec<Vec<Item>>,
    pub links: Vec<PathBuf>,
    /// What must never be merged back, though the ignore rules may miss it: `data/` does not match a link.
    pub excluded: Vec<PathBuf>,
    /// The small copies, less the folders among them that are not ignored themselves, where new files are work.
    pub ignored_data: Vec<PathBuf>,
    pub carried: Carried,
    /// The folder of the outermost Cargo project around or inside the workspace.
    pub cargo_project: Option<PathBuf>,
    dependency_folders: Vec<PathBuf>,
    unignored_folders: HashSet<PathBuf>,
    small_bytes: u64,
}

impl Inventory {
    /// `files` count even if they are ignored: those of the snapshot, and tracked ones.
    pub fn of(source: &Source, mut files: Vec<PathBuf>, dependencies: Dependencies) -> Self {
        let mut inventory = Self::default();
        for (path, is_folder) in source.unignored() {
            if is_folder {
                inventory.unignored_folders.insert(path);
            } else if !(source.is_also_carried)(&path) {
                files.push(path);
            }
        }
        let content = Contents::of(files);
        inventory.cargo_project = cargo_project(&content, &source.prefix);
        let mut folders = vec![PathBuf::new()];
        let mut ignored = Vec::new();
        while let Some(folder) = folders.pop() {
            for item in unlisted_or_outside(source, &folder, &content) {
                let is_holder = item.kind == Kind::Folder
                    && (content.has_files_in(&item.path) || source.prefix.starts_with(&item.path));
                if is_holder {
                    folders.push(item.path.clone());
                } else if item.kind == Kind::Folder || !content.has_file(&item.path) {
                    ignored.push(item);
                    continue;
                }
                if !item.path.starts_with(&source.prefix) {
                    inventory.outside.push(item);
                }
            }
        }
        ignored.sort_by(|one, other| one.path.cmp(&other.path));
        for item in ignored {
            inventory.place(source, item, dependencies);
        }
        inventory
    }

    /// Decides on a file that is ignored, or a folder in which all are.
    fn place(&mut self, source: &Source, root: Item, dependencies: Dependencies) {
        let path = source.top.join(&root.path);
        let name = names::of(&root.path);
        // A dependency folder may hold a tracked file, such as `.gitkeep`.
        let inherited = root.path.parent().and_then(|parent| parent.file_name().and(kind_of(path.parent()?)));
        let own = (root.kind == Kind::Folder).then(|| kind_of(&path)).flatten();
        match inherited.filter(|kind| *kind == FolderKind::Dependencies).or(own) {
            Some(FolderKind::Cache) => {}
            Some(FolderKind::Build) => self.carried.unbuilt.push(name),
            Some(FolderKind::Dependencies) => {
                if dependencies == Dependencies::Copy {
                    let admits = |item: &Item| item.kind != Kind::Folder || source.is_open(&item.path);
                    self.copies.push(items::descend(&source.top, &root.path, admits).collect());
                    self.carried.copied.push(name);
                }
                self.excluded.push(root.path.clone());
                self.dependency_folders.push(root.path);
            }
            None => self.place_data(source, root),
        }
    }

    fn place_data(&mut self, source: &Source, root: Item) {
        let name = names::of(&root.path);
        let listed = items::descend(&source.top, &root.path, |item| source.admits(item));
        let content: Vec<_> = listed.take(SMALL_ITEMS + 1).collect();
        let bytes = items::room(&content);
        let is_small = content.len() <= SMALL_ITEMS && bytes <= SMALL_BYTES;
        if root.kind == Kind::Link {
            self.excluded.push(root.path);
            self.carried.copied.push(name);
            self.copies.push(content);
        } else if is_small && self.small_bytes + bytes <= ALL_SMALL_BYTES {
            self.small_bytes += bytes;
            let is_open = |path: &Path| self.unignored_folders.contains(path);
            let is_outermost = |path: &Path| path == root.path || path.parent().is_some_and(is_open);
            let paths = content.iter().map(|item| &item.path);
            self.ignored_data.extend(paths.filter(|path| !is_open(path) && is_outermost(path)).cloned());
            if content.iter().any(|item| item.kind != Kind::Folder) {
                self.carried.copied.push(name);
            }
            self.copies.push(content);
        } else if root.path.to_str().is_some() {
            self.excluded.push(root.path.clone());
            self.carried.linked.push(name);
            self.links.push(root.path);
        } else {
            // A policy cannot name it.
            self.carried.left_out.push(name);
        }
    }

    /// What stays readable in the source: linked data, and dependencies, whose binaries may name their first place.
    pub fn lent(&self) -> Vec<PathBuf> {
        let mut by_folder: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for path in self.links.iter().chain(&self.dependency_folders).filter(|path| path.to_str().is_some()) {
            by_folder.entry(path.parent().unwrap_or(path)).or_default().insert(path.clone());
        }
        let mut lent = Vec::new();
        for (folder, paths) in by_folder {
            if paths.len() > MOST_LENT_IN_A_FOLDER {
                lent.push(folder.to_owned());
            } else {
                lent.extend(paths);
            }
        }
        lent
    }

    pub fn room(&self) -> u64 {
        // Files outside the workspace may also go into git's objects.
        2 * items::room(&self.outside) + items::room(self.copies.iter().flatten())
    }
}

/// The entries of `folder` that the snapshot does not settle.
fn unlisted_or_outside(source: &Source, folder: &Path, content: &Contents) -> Vec<Item> {
    let is_in_workspace = folder.starts_with(&source.prefix);
    let mut entries = items::children(&source.top, folder, |path, _| is_in_workspace && content.has_file(path));
    entries.retain(|item| !item.path.file_name().is_some_and(walk::is_bookkeeping) && source.admits(item));
    entries
}

fn cargo_project(content: &Contents, prefix: &Path) -> Option<PathBuf> {
    let projects = content.files().filter(|path| path.ends_with("Cargo.toml")).filter_map(Path::parent);
    let related = projects.filter(|project| project.starts_with(prefix) || prefix.starts_with(project));
    related.min_by_key(|project| (project.components().count(), *project)).map(Path::to_owned)
}
