//! Which files no glob protects: those that the starting rules ignore, and those in dependency and cache folders.
//! A file that git tracked at the start is never exempt.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::clock::changed_since;
use super::start::Note;
use crate::Result;
use crate::folders::{FolderKind, kind_of};
use crate::ignores::{Ignores, git_dirs, read_setting};
use crate::snapshots::Entry;

/// Pytest obeys a file of this name wherever it finds one, and such a file can make any test pass.
pub const PYTEST_HOOKS: &str = "conftest.py";

/// All paths that go in are relative to the workspace.
pub struct Exemptions {
    folder: PathBuf,
    pub note: Note,
    /// The starting snapshot.
    pub files: BTreeMap<PathBuf, Entry>,
    /// The text of its `.gitignore` files.
    ignore_files: HashMap<PathBuf, String>,
    places: Mutex<HashMap<PathBuf, Place>>,
}

/// What holds inside one folder.
#[derive(Clone, Default)]
struct Place {
    all_rules: Ignores,
    global_rules: Ignores,
    is_filled_by_tools: bool,
    is_skipped_by_pytest: bool,
}

impl Exemptions {
    pub fn new(
        folder: &Path,
        note: Note,
        files: BTreeMap<PathBuf, Entry>,
        ignore_files: HashMap<PathBuf, String>,
    ) -> Self {
        Self { folder: folder.into(), note, files, ignore_files, places: Mutex::default() }
    }

    /// Those of a goal that would start now.
    pub fn of_today(folder: &Path) -> Result<Self> {
        let after_every_change = SystemTime::now() + Duration::from_secs(3600);
        Ok(Self::new(folder, Note::of_today(folder, after_every_change)?, BTreeMap::new(), HashMap::new()))
    }

    pub fn include(&self, file: &Path) -> bool {
        if self.is_tracked(file) {
            return false;
        }
        let place = self.place(file.parent().unwrap_or(file));
        if file.ends_with(PYTEST_HOOKS) && !place.is_skipped_by_pytest {
            return false;
        }
        // A snapshot has applied all the other rules already, nested repositories' too.
        let rules = if self.files.contains_key(file) { &place.global_rules } else { &place.all_rules };
        place.is_filled_by_tools || rules.cover(&self.folder.join(file), false)
    }

    /// Whether every file that is new in `folder` is exempt.
    pub fn include_all_new_in(&self, folder: &Path) -> bool {
        let place = self.place(folder);
        place.is_skipped_by_pytest && (place.is_filled_by_tools || matches!(place.all_rules, Ignores::Everything))
    }

    pub fn is_tracked(&self, file: &Path) -> bool {
        self.note.tracked.contains(file.to_string_lossy().as_ref())
    }

    fn place(&self, folder: &Path) -> Place {
        let places = || self.places.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = places().get(folder) {
            return place.clone();
        }
        let mut place = match folder.parent() {
            Some(parent) => self.enter(self.place(parent), folder),
            None => self.top(),
        };
        place.all_rules = place.all_rules.with_texts(&self.folder.join(folder), self.rules_in(folder));
        places().insert(folder.into(), place.clone());
        place
    }

    fn top(&self) -> Place {
        let mut parents: Vec<_> = self.folder.ancestors().take(self.note.outer.len()).collect();
        parents.reverse();
        let repository = parents.first().copied().unwrap_or(&self.folder);
        let global_rules = Ignores::default().with_texts(repository, [&self.note.global]);
        let mut all_rules = global_rules.clone();
        for (parent, text) in parents.iter().zip(&self.note.outer) {
            all_rules = all_rules.with_texts(parent, [text]);
        }
        Place { all_rules, global_rules, ..Place::default() }
    }

    fn enter(&self, mut place: Place, folder: &Path) -> Place {
        let path = self.folder.join(folder);
        for rules in [&mut place.all_rules, &mut place.global_rules] {
            if rules.cover(&path, true) {
                *rules = Ignores::Everything;
            }
        }
        let is_filled_by_tools = self.is_filled_by_tools(folder);
        place.is_filled_by_tools |= is_filled_by_tools;
        // A check may name one of the project's own folders, and then pytest goes there whatever it is called.
        place.is_skipped_by_pytest |= (is_filled_by_tools || !self.is_in_start(folder)) && is_skipped_by_pytest(&path);
        place
    }

    /// A project may keep its own files in `vendor`, and a new `pyvenv.cfg` does not change what an old folder is.
    fn is_filled_by_tools(&self, folder: &Path) -> bool {
        if !matches!(kind_of(&self.folder.join(folder)), Some(FolderKind::Dependencies | FolderKind::Cache)) {
            return false;
        }
        let marker = folder.join("pyvenv.cfg");
        if self.is_in_start(folder) && !self.files.contains_key(&marker) && self.folder.join(marker).exists() {
            return false;
        }
        !self.tracks_files_in(folder)
    }

    /// Whether git or the snapshot had files there at the start.
    pub fn had_files_in(&self, folder: &Path) -> bool {
        self.is_in_start(folder) || self.tracks_files_in(folder)
    }

    fn tracks_files_in(&self, folder: &Path) -> bool {
        let prefix = format!("{}/", folder.display());
        self.note.tracked.range(prefix.clone()..).next().is_some_and(|file| file.starts_with(&prefix))
    }

    fn is_in_start(&self, folder: &Path) -> bool {
        let mut after = self.files.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.next().is_some_and(|(file, _)| file.starts_with(folder))
    }

    /// A snapshot lacks a nested repository's `info/exclude` and a `.gitignore` that ignores its whole folder.
    /// They count if they have not changed since the start.
    fn rules_in(&self, folder: &Path) -> impl Iterator<Item = String> {
        let if_old = |path: PathBuf| {
            let is_old = [path.symlink_metadata(), path.metadata()]
                .iter()
                .all(|metadata| metadata.as_ref().is_ok_and(|metadata| !changed_since(metadata, self.note.time)));
            if is_old { read_setting(&path) } else { None }
        };
        let (path, file) = (self.folder.join(folder), folder.join(".gitignore"));
        let is_nested_repository = folder.parent().is_some() && path.join(".git").exists();
        let exclude = if is_nested_repository { if_old(git_dirs(&path)[1].join("info/exclude")) } else { None };
        let own = self.ignore_files.get(&file).cloned().or_else(|| if_old(self.folder.join(file)));
        exclude.into_iter().chain(own)
    }
}

/// By default pytest enters no hidden folder, no environment, and none with one of a few names.
fn is_skipped_by_pytest(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let holds = |file: &str| folder.join(file).is_file();
    name.starts_with('.')
        || ["__pycache__", "build", "dist", "node_modules", "venv"].contains(&name.as_ref())
        || (holds("bin/activate") && holds("pyvenv.cfg"))
        || holds("conda-meta/history")
}
