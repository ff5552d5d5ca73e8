//! Checkouts of one of the person's commits, with their dependencies.
//!
//! One that exists is moved to the next commit. Ignored files stay, and so do the times of files that are the same, so
//! builds are incremental. Its repository is made anew each time, since commands could write there.

use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::history::{History, ask};
use super::open::{carry_ignored, find_source, take_inventory};
use super::place::{self, Place, below};
use super::record::{OfCommit, Record};
use super::repoint::Repoint;
use super::repository::Repository;
use super::{Dependencies, Opened, contents, environment, items, remove};
use crate::git::fields;
use crate::ignores::global_rules;
use crate::snapshots::{Snapshots, Store};
use crate::{At, Error, OWN_CHECKOUT, Origin, Result, disk};

impl Snapshots {
    pub fn check_out_commit(
        &self,
        name: &str,
        origin: &Policy,
        commit: &str,
        dependencies: Dependencies,
    ) -> Result<Opened> {
        let (place, _lock) = Place::lock(self, name)?;
        if let Some(mut record) = Record::load(&place)? {
            match move_to(&self.open(origin)?, &place, &mut record, commit) {
                Ok(()) => return Ok(record.opened(&place)),
                // Git may have pruned its last commit, or a command may have left something in the way.
                Err(error) => tracing::warn!(name, %error, "making a checkout anew"),
            }
        }
        self.write_commit(&place, origin, commit, dependencies)
    }

    pub(crate) fn write_commit(
        &self,
        place: &Place,
        origin: &Policy,
        commit: &str,
        dependencies: Dependencies,
    ) -> Result<Opened> {
        Origin::new(origin.folder()).fetch_missing_files(commit)?;
        let store = self.open(origin)?;
        let mut record = Record { is_unfinished: true, ..Record::default() };
        let (mut source, mut content) = find_source(&store, place, origin, &mut record)?;
        if place.name == OWN_CHECKOUT {
            source.is_also_carried = is_guidance;
            content.retain(|path| !is_guidance(path));
        }
        let listing = store.git.at(&source.top, "ls-tree", &["-r", "-z", "--long", commit]).impatient().bytes()?;
        let files = contents::parse_sizes(&listing);
        let bytes = files.iter().map(|(_, bytes)| items::in_blocks(*bytes)).sum();
        content.extend(files.into_iter().map(|(path, _)| path));
        let mut inventory = take_inventory(place, &source, content, bytes, dependencies, &mut record)?;
        // Checks must find a service on the port that it was given.
        record.slot = Some(1);
        // What the person ignores stays out of every commit, whatever becomes of the ignore files.
        inventory.excluded.append(&mut inventory.ignored_data);
        let persons_head = record.history.as_ref().and_then(|history| history.head.clone());
        let installed_for = persons_head.filter(|_| dependencies == Dependencies::Copy);
        record.of_commit = Some(OfCommit { installed_for, excluded: std::mem::take(&mut inventory.excluded) });
        place::save(&place.opened_file(), &record)?;
        remove::remove(place)?;
        let top = place.top();
        disk::make_folder(&top).at(&top)?;
        // The person's `git add` would leave out what their global rules ignore, such as a new `.env`.
        let global_rules = global_rules(&source.top)?;
        for history in record.history.iter_mut().chain(&mut record.submodules) {
            history.head = None;
            history.exclude = Some(format!("{global_rules}\n{}", history.exclude.take().unwrap_or_default()));
        }
        write_repositories(&store, place, &mut record, commit)?;
        drop(store);
        if place.name == OWN_CHECKOUT {
            // Files that a power cut emptied would otherwise count as the team's work.
            disk::sync_tree(&top).at(&top)?;
        }
        carry_ignored(Repoint { source: &source.top, checkout: &top }, &inventory)?;
        environment::write_python_hook(place)?;
        record.is_unfinished = false;
        place::save(&place.opened_file(), &record)?;
        Ok(record.opened(place))
    }

    /// The files that differ from those for which the checkout's dependencies were installed. None if it has none.
    pub fn changes_since_setup(&self, name: &str, origin: &Policy) -> Result<Option<Vec<PathBuf>>> {
        let (place, _lock) = Place::lock(self, name)?;
        let (record, of_commit) = load(&place)?;
        let (Some(installed), Some(head)) = (&of_commit.installed_for, head_of(&record)) else { return Ok(None) };
        if installed == head {
            return Ok(Some(Vec::new()));
        }
        let arguments = ["-r", "-z", "--raw", installed, head];
        let listing = self.open(origin)?.git.ask(&place.top(), &place.top(), "diff-tree", &arguments)?;
        let path = |name| PathBuf::from(String::from_utf8_lossy(name).as_ref());
        Ok(listing.as_ref().map(|listing| fields(listing).skip(1).step_by(2).map(path).collect()))
    }

    /// Until [`Self::note_set_up`], the checkout counts as having no dependencies.
    pub fn note_setting_up(&self, name: &str) -> Result<()> {
        let (place, _lock) = Place::lock(self, name)?;
        let (record, of_commit) = load(&place)?;
        let of_commit = Some(OfCommit { installed_for: None, ..of_commit });
        place::save(&place.opened_file(), &Record { of_commit, ..record })
    }

    pub fn is_setting_up(&self, name: &str) -> bool {
        load(&Place::new(self, name)).ok().is_none_or(|(_, of_commit)| of_commit.installed_for.is_none())
    }

    /// The checkout's dependencies are those of its commit. If a setup has run, what it created is ignored from now
    /// on, so it is neither committed nor cleared away.
    pub fn note_set_up(&self, name: &str, origin: &Policy) -> Result<()> {
        let (place, _lock) = Place::lock(self, name)?;
        let (mut record, mut of_commit) = load(&place)?;
        let head = head_of(&record).unwrap_or_default().to_string();
        if of_commit.installed_for.replace(head.clone()).is_some() {
            return place::save(&place.opened_file(), &Record { of_commit: Some(of_commit), ..record });
        }
        let (store, top, is_own) = (self.open(origin)?, place.top(), name == OWN_CHECKOUT);
        // What the team puts in a folder that is still empty is work.
        let empty_folders = if is_own { "--no-empty-directory" } else { "--empty-directory" };
        let arguments = ["-z", "--others", "--exclude-standard", "--directory", empty_folders];
        let listing = store.git.ask(&top, &top, "ls-files", &arguments)?.unwrap_or_default();
        let path = |name| PathBuf::from(String::from_utf8_lossy(name).trim_end_matches('/'));
        let created: Vec<PathBuf> = fields(&listing).map(path).collect();
        if let Some(history) = &record.history {
            Repository::at(&store.git, &top, history).exclude(&created)?;
        }
        of_commit.excluded.extend(created);
        record.of_commit = Some(of_commit);
        // Checks must pass on the commit, and not on what a setup has made of its files.
        if is_own { place::save(&place.opened_file(), &record) } else { move_to(&store, &place, &mut record, &head) }
    }

    /// `own`'s record stays, since it says where in the repository the task works.
    pub(crate) fn remove_commit_checkouts(&self, own: &Place) -> Result<()> {
        for place in own.all()?.iter().filter(|place| place.name != own.name) {
            if place::load::<Record>(&place.opened_file())?.is_some_and(|record| record.of_commit.is_some()) {
                self.discard_unused(&place.name)?;
            }
        }
        if let Some(record) = Record::load(own)? {
            place::save(&own.opened_file(), &Record { is_unfinished: true, ..record })?;
        }
        remove::remove(own)
    }
}

/// Agents are told of the skills and instructions in the person's folder, whether or not the commit has them.
fn is_guidance(path: &Path) -> bool {
    let holds_skills = |folder: &Path| folder.ends_with(".agents/skills") || folder.ends_with(".claude/skills");
    path.ends_with("AGENTS.md") || path.ends_with("CLAUDE.md") || path.ancestors().any(holds_skills)
}

fn load(place: &Place) -> Result<(Record, OfCommit)> {
    let loaded = Record::load(place)?.and_then(|record| Some((record.clone(), record.of_commit?)));
    loaded.ok_or_else(|| Error::Invalid(format!("the checkout `{}` holds no commit", place.name)))
}

fn head_of(record: &Record) -> Option<&str> {
    record.history.as_ref()?.head.as_deref()
}

fn move_to(store: &Store, place: &Place, record: &mut Record, commit: &str) -> Result<()> {
    place::save(&place.opened_file(), &Record { is_unfinished: true, ..record.clone() })?;
    write_repositories(store, place, record, commit)?;
    record.forget_listing(place)?;
    place::save(&place.opened_file(), record)
}

/// Each history's head is the commit whose files are there already, if any are.
fn write_repositories(store: &Store, place: &Place, record: &mut Record, commit: &str) -> Result<()> {
    let top = place.top();
    let excluded = record.of_commit.as_ref().map_or(&[][..], |of_commit| &of_commit.excluded);
    let mut written: Vec<History> = Vec::new();
    for mut history in record.history.iter().chain(&record.submodules).cloned() {
        let wanted = match written.iter().rfind(|outer| history.path.starts_with(&outer.path)) {
            Some(outer) => submodules_commit(store, place, outer, &history)?,
            None => Some(commit.into()),
        };
        let Some(wanted) = wanted else { continue };
        let previous = history.head.replace(wanted);
        Repository::at(&store.git, &top, &history).check_out(previous.as_deref(), excluded)?;
        written.push(history);
    }
    record.submodules = written.split_off(1);
    record.history = written.pop();
    let folder = record.folder(place);
    disk::make_folder(&folder).map(drop).at(&folder)
}

/// None if the outer repository's commit has no such submodule.
fn submodules_commit(store: &Store, place: &Place, outer: &History, inner: &History) -> Result<Option<String>> {
    let path = inner.path.strip_prefix(&outer.path).unwrap_or(&inner.path).to_string_lossy();
    let entry = ask(&store.git, &below(&place.top(), &outer.path), "ls-tree", &["HEAD", "--", &path])?;
    let commit = |entry: String| Some(entry.strip_prefix("160000 commit ")?.split_once('\t')?.0.into());
    Ok(entry.and_then(commit))
}
