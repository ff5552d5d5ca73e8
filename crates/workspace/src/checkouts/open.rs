//! Opens a checkout: the snapshot's files, a repository around them, and the ignored files that they need to run.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;

use super::copy::{Content, copy};
use super::history::{History, Repositories};
use super::inventory::{Inventory, Source};
use super::opened::{Dependencies, Opened};
use super::place::{self, Place, below};
use super::record::{Record, Scratch};
use super::repoint::Repoint;
use super::repository::Repository;
use super::{apply, contents, environment, items, remove};
use crate::ignores::repository_of;
use crate::lock::PathLock;
use crate::snapshots::{Snapshots, Store, differences, placeholder};
use crate::{At, Error, Result, disk};

/// Left free for the task's own database and the work itself.
const SPARE_BYTES: u64 = 64 << 20;
/// The longest that the file system's clock lags behind ours.
const CLOCK_TICK: Duration = Duration::from_millis(20);

impl Snapshots {
    /// Makes a checkout of the current files of `from.folder()`, unless `name` is open already.
    /// A name serves once: it cannot be opened again after it was closed.
    pub fn open_checkout(&self, name: &str, from: &Policy, dependencies: Dependencies) -> Result<Opened> {
        let (place, _lock) = lock_unclosed(self, name)?;
        match Record::load(&place)? {
            Some(record) if record.scratch.is_some() => return Err(name_taken(name)),
            Some(record) => return Ok(record.opened(&place)),
            None => {}
        }
        let store = self.open(from)?;
        let folder = from.folder().canonicalize().at(from.folder())?;
        let base = {
            let _lock = PathLock::acquire(&folder);
            apply::recover(&place, &folder)?;
            store.take(from)?
        };
        fill(store, &place, from, Record { base, ..Record::default() }, dependencies)
    }

    /// Makes a throwaway checkout of the snapshot `tree`, with the ignored files that the workspace has now. `start`
    /// becomes the commit before it, tagged `start`. One of that name is used again if it is of the same snapshots.
    pub fn open_scratch(
        &self,
        name: &str,
        workspace: &Policy,
        tree: &str,
        start: Option<&str>,
        dependencies: Dependencies,
    ) -> Result<Opened> {
        let (place, _lock) = lock_unclosed(self, name)?;
        let scratch = Some(Scratch { start: start.map(String::from) });
        match Record::load(&place)? {
            Some(record) if record.scratch.is_none() => return Err(name_taken(name)),
            Some(record) if record.base == tree && record.scratch == scratch => return Ok(record.opened(&place)),
            _ => {}
        }
        let record = Record { base: tree.into(), scratch, ..Record::default() };
        fill(self.open(workspace)?, &place, workspace, record, dependencies)
    }

    /// Says that the setup command has ended, so that what it wrote is not taken for the callee's work.
    pub fn finish_setup(&self, name: &str, workspace: &Policy) -> Result<()> {
        let (place, _lock) = lock_unclosed(self, name)?;
        let record = Record::load(&place)?;
        let mut record = record.ok_or_else(|| Error::Invalid(format!("the checkout `{name}` is not open")))?;
        if record.scratch.is_none() {
            let store = self.open(workspace)?;
            let tree = store.take(&environment::own_policy(&place, &record, workspace))?;
            record.forget_listing(&place)?;
            let changes = differences(&store, &record.base, &tree)?;
            record.set_up = changes.into_iter().map(|change| (change.name(), change.after)).collect();
        }
        save_as_ready(&place, &mut record)
    }
}

fn lock_unclosed(snapshots: &Snapshots, name: &str) -> Result<(Place, File)> {
    let (place, lock) = Place::lock(snapshots, name)?;
    if place.closed_file().exists() {
        return Err(Error::Invalid(format!("the checkout `{name}` was closed; a new one needs a new name")));
    }
    Ok((place, lock))
}

fn name_taken(name: &str) -> Error {
    Error::Invalid(format!("`{name}` cannot name both a callee's checkout and a throwaway one"))
}

/// Leaves a whole checkout, or none.
pub(super) fn fill(
    store: Store,
    place: &Place,
    from: &Policy,
    mut record: Record,
    dependencies: Dependencies,
) -> Result<Opened> {
    let plan = plan(&store, place, from, &mut record, dependencies)?;
    // From here on the slot is taken, and the base is safe from pruning.
    record.is_unfinished = true;
    place::save(&place.opened_file(), &record)?;
    if let Err(error) = write(store, place, &plan, &mut record) {
        if let Err(error) = remove::remove_with_record(place) {
            tracing::warn!(%error, "could not clear a checkout that failed to open");
        }
        return Err(error);
    }
    Ok(record.opened(place))
}

struct Plan<'a> {
    source: Source<'a>,
    inventory: Inventory,
    /// The files of the base that have the size of a placeholder, by their paths from the top.
    maybe_placeholders: Vec<PathBuf>,
}

/// Completes the record, and makes sure that all will fit.
fn plan<'a>(
    store: &Store,
    place: &Place,
    from: &'a Policy,
    record: &mut Record,
    dependencies: Dependencies,
) -> Result<Plan<'a>> {
    let (source, mut content) = find_source(store, place, from, record)?;
    let mut bytes = 0;
    let mut maybe_placeholders = Vec::new();
    let start = record.scratch.as_ref().and_then(|scratch| scratch.start.as_ref());
    for tree in start.into_iter().chain([&record.base]) {
        let files = contents::sizes_in(store, tree)?;
        if *tree == record.base {
            let suspects = files.iter().filter(|(_, bytes)| *bytes == placeholder::BYTES as u64);
            maybe_placeholders = suspects.map(|(path, _)| source.prefix.join(path)).collect();
        }
        // A file takes room once more if git has to store it.
        bytes = bytes.max(2 * files.iter().map(|(_, bytes)| items::in_blocks(*bytes)).sum::<u64>());
        content.extend(files.into_iter().map(|(path, _)| source.prefix.join(path)));
    }
    let inventory = take_inventory(place, &source, content, bytes, dependencies, record)?;
    record.slot = Some(free_slot(place)?);
    Ok(Plan { source, inventory, maybe_placeholders })
}

/// Decides what is carried over besides `content`, which takes `bytes`, and notes that in the record.
pub(super) fn take_inventory(
    place: &Place,
    source: &Source,
    content: Vec<PathBuf>,
    bytes: u64,
    dependencies: Dependencies,
    record: &mut Record,
) -> Result<Inventory> {
    let mut inventory = Inventory::of(source, content, dependencies);
    require_room(&place.task_dir, bytes + inventory.room())?;
    record.prefix = source.prefix.clone();
    // The links that a caller's checkout was given are copied, and so are still links.
    let callers = std::mem::replace(&mut record.carried, inventory.carried.clone());
    let links = record.carried.copied.extract_if(.., |name| callers.linked.contains(name));
    record.carried.linked.extend(links);
    record.lent.extend(inventory.lent().iter().map(|path| below(&source.top, path)));
    record.cargo_target = inventory.cargo_project.as_ref().unwrap_or(&source.prefix).join("target");
    if inventory.cargo_project.is_some() {
        inventory.excluded.push(record.cargo_target.clone());
    }
    Ok(inventory)
}

/// Finds the repository that `from` works in, notes what is borrowed from it, and gives its tracked files.
pub(super) fn find_source<'a>(
    store: &Store,
    place: &Place,
    from: &'a Policy,
    record: &mut Record,
) -> Result<(Source<'a>, Vec<PathBuf>)> {
    let folder = from.folder().canonicalize().at(from.folder())?;
    let caller = place.holding(&folder);
    let top = caller.as_ref().map_or_else(|| repository_around(from, &folder).into(), Place::top);
    let Repositories { history, submodules, tracked } = Repositories::read(&store.git, from, &top)?;
    if let Some(callers) = caller.as_ref().map(Record::load).transpose()?.flatten() {
        // The caller's checkout may be gone before this one is, so both borrow from the workspace.
        record.history = callers.history.or_else(|| Some(History::default()));
        record.submodules = callers.submodules;
        record.lent = callers.lent;
        record.carried.linked = callers.carried.linked;
        record.poetry_environment = callers.poetry_environment;
    } else {
        record.history = Some(history);
        record.submodules = submodules;
        record.poetry_environment = environment::find_poetry_environment(from, &folder);
    }
    let git_dirs: Vec<_> = record.histories().filter_map(History::git_dir).map(Path::to_owned).collect();
    for git_dir in git_dirs {
        if !record.lent.iter().any(|lent| git_dir.starts_with(lent)) {
            record.lent.push(git_dir);
        }
    }
    let prefix = folder.strip_prefix(&top).unwrap_or(Path::new("")).into();
    let baton_home = from.baton_home().canonicalize().at(from.baton_home())?;
    Ok((Source { policy: from, top, prefix, baton_home, is_also_carried: |_| false }, tracked))
}

/// The top of the workspace's repository. A home folder that is kept in git is no project's.
fn repository_around<'a>(policy: &Policy, workspace: &'a Path) -> &'a Path {
    let home = policy.variable("HOME").and_then(|home| home.canonicalize().ok());
    repository_of(workspace).filter(|top| !home.is_some_and(|home| home.starts_with(top))).unwrap_or(workspace)
}

fn require_room(folder: &Path, bytes: u64) -> Result<()> {
    let disk = rustix::fs::statvfs(folder).map_err(std::io::Error::from).at(folder)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let needed = bytes + SPARE_BYTES;
    // Some network file systems report no size at all.
    if free >= needed || disk.f_blocks == 0 {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "a checkout needs {} MB, and {} has {} MB free; make room, or work without one",
        needed >> 20,
        folder.display(),
        free >> 20
    )))
}

/// The lowest number that no other open checkout of the task has.
fn free_slot(place: &Place) -> Result<u32> {
    let mut taken = HashSet::new();
    for other in place.all()?.iter().filter(|other| other.name != place.name && !other.closed_file().exists()) {
        taken.extend(place::load::<Record>(&other.opened_file())?.and_then(|record| record.slot));
    }
    Ok((1..u32::MAX).find(|slot| !taken.contains(slot)).unwrap_or_default())
}

fn write(store: Store, place: &Place, plan: &Plan, record: &mut Record) -> Result<()> {
    let Plan { source, inventory, maybe_placeholders } = plan;
    let top = place.top();
    let tops = Repoint { source: &source.top, checkout: &top };
    remove::remove(place)?;
    disk::make_folder(&record.folder(place)).at(&top)?;
    disk::reset_folder(&place.stage()).at(&place.stage())?;
    copy(tops, &inventory.outside, Content::Exact)?;
    if let Some(start) = record.scratch.as_ref().and_then(|scratch| scratch.start.clone()) {
        write_snapshot(&store, place, record, &start, Some("refs/tags/start"))?;
    }
    write_snapshot(&store, place, record, &record.base.clone(), None)?;
    exclude(&store, &top, record, &inventory.excluded)?;
    if record.scratch.is_none() {
        // Files that a power cut emptied would otherwise be merged back as the callee's work.
        disk::sync_tree(&top).at(&top)?;
        let records_name = below(Path::new(&place.name), &record.prefix);
        store.hand_down(&below(&source.top, &source.prefix), &records_name.to_string_lossy())?;
        if let Some(caller) = place.holding(&source.top) {
            record.forget_listing(&caller)?;
        }
    } else {
        link_large_files(tops, maybe_placeholders, record)?;
    }
    // The rest takes longest, and nobody's snapshot should wait for it.
    drop(store);
    disk::remove_tree(&place.stage()).at(&place.stage())?;
    carry_ignored(tops, inventory)?;
    environment::write_python_hook(place)?;
    record.is_unfinished = false;
    save_as_ready(place, record)
}

/// Whatever is written after this returns is newer than the recorded time, even by the file system's clock.
fn save_as_ready(place: &Place, record: &mut Record) -> Result<()> {
    record.ready_at = Some(SystemTime::now());
    std::thread::sleep(CLOCK_TICK);
    place::save(&place.opened_file(), record)
}

/// Makes the working folder hold `tree`, and commits that in each repository.
fn write_snapshot(store: &Store, place: &Place, record: &mut Record, tree: &str, tag: Option<&str>) -> Result<()> {
    let folder = record.folder(place);
    let index = place.stage().join("index");
    let read_tree = store.git.command("read-tree", &["--reset", "-u", tree]).inside(&folder);
    read_tree.env("GIT_WORK_TREE", &folder).env("GIT_INDEX_FILE", &index).bytes()?;
    let top = place.top();
    // A submodule's commit is part of the repository around it, so inner ones come first.
    for history in record.history.iter_mut().chain(&mut record.submodules).rev() {
        let Some(repository) = Repository::within(&store.git, &top, history) else { continue };
        let index = (below(&top, &history.path) == folder).then_some(index.as_path());
        let message = if tag.is_some() { "The files at the start" } else { "The files, as handed over" };
        let commit = repository.commit(tree, index, message)?;
        if let Some(tag) = tag {
            repository.point(tag, &commit)?;
        }
        history.handed_over = Some(commit);
    }
    Ok(())
}

/// A stored snapshot has a placeholder for a file that was too large to keep. The source's file stands in for it.
fn link_large_files(tops: Repoint, maybe_placeholders: &[PathBuf], record: &mut Record) -> Result<()> {
    for path in maybe_placeholders {
        let file = tops.checkout.join(path);
        if !file.is_symlink()
            && fs::read(&file).at(&file)?.starts_with(placeholder::MARK.as_bytes())
            && let Some(name) = path.to_str()
        {
            let original = tops.source.join(path);
            fs::remove_file(&file).and_then(|()| symlink(&original, &file)).at(&file)?;
            record.carried.linked.push(name.into());
            record.lent.push(original);
        }
    }
    Ok(())
}

fn exclude(store: &Store, top: &Path, record: &Record, paths: &[PathBuf]) -> Result<()> {
    for history in record.histories() {
        if let Some(repository) = Repository::within(&store.git, top, history) {
            repository.exclude(paths)?;
        }
    }
    Ok(())
}

pub(super) fn carry_ignored(tops: Repoint, inventory: &Inventory) -> Result<()> {
    // An older snapshot may have a file or a link where the source now has a folder.
    let has_room = |path: &Path| {
        let target = tops.checkout.join(path);
        target.parent().is_some_and(|parent| disk::make_folder(parent).is_ok())
            && (target.symlink_metadata().is_err() || disk::open_folder(&target).is_ok())
    };
    for items in inventory.copies.iter().filter(|items| items.first().is_some_and(|root| has_room(&root.path))) {
        copy(tops, items, Content::Repointed)?;
    }
    for path in inventory.links.iter().filter(|path| has_room(path)) {
        let link = tops.checkout.join(path);
        symlink(tops.source.join(path), &link).at(&link)?;
    }
    Ok(())
}
