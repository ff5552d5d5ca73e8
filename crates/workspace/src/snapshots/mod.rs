//! Snapshots of a folder, as git trees in a repository of the task's own.
//!
//! Git never looks at the folder: we list and read the files, and stream them to `git fast-import`.
//! Nothing is ever pruned, so the repository needs no refs, and has no locks to go stale.

mod diff;
mod import;
mod listing;
mod scan;

pub use diff::{ChangeKind, FileChange};
pub(crate) use diff::{Difference, Entry, differences, patch};

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use crate::git::{self, Git};
use crate::{At, Result, disk};
use listing::Listing;
use scan::Scanner;

const LATEST: &str = "latest";
const BASELINE: &str = "baseline";
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

#[derive(Clone, Debug)]
pub struct Snapshots {
    pub(crate) task_dir: PathBuf,
    baton_home: PathBuf,
}

impl Snapshots {
    /// `baton_home` holds `task_dir`. It is left out of snapshots, should it lie inside the workspace.
    pub fn new(task_dir: PathBuf, baton_home: PathBuf) -> Self {
        Self { task_dir, baton_home }
    }

    /// Stores the files of `policy.folder()`, and returns a hash of their names, content and executable bits.
    /// A folder's first snapshot is its baseline, whose files stay in later ones even if they become ignored.
    pub fn take(&self, policy: &Policy) -> Result<String> {
        self.open(policy)?.take(policy)
    }

    /// As [`Self::take`], and makes the result the baseline: for the start of a goal.
    pub fn take_baseline(&self, policy: &Policy) -> Result<String> {
        let store = self.open(policy)?;
        let records = store.records_of(policy.folder())?;
        disk::if_present(fs::remove_file(records.join(BASELINE))).at(&records)?;
        store.take(policy)
    }

    /// Waits until nobody else is using the store.
    pub(crate) fn open(&self, policy: &Policy) -> Result<Store> {
        fs::create_dir_all(&self.task_dir).at(&self.task_dir)?;
        let task_dir = self.task_dir.canonicalize().at(&self.task_dir)?;
        let path = task_dir.join("snapshots");
        disk::make_folder(&path).at(&path)?;
        let git = Git::open(&policy.clone().with_writable(task_dir.join("checkouts")), &path)?;
        git::create_repository(&path, "[core]\n\tbare = true\n")?;
        let baton_home = self.baton_home.canonicalize().at(&self.baton_home)?;
        Ok(Store { git, path, task_dir, baton_home })
    }
}

/// The task's repository, locked. All its paths are real ones.
pub(crate) struct Store {
    pub git: Git,
    pub path: PathBuf,
    pub task_dir: PathBuf,
    baton_home: PathBuf,
}

impl Store {
    pub fn checkout(&self, name: &str) -> PathBuf {
        self.task_dir.join("checkouts").join(name)
    }

    /// The name of the checkout at `folder`, or none for the workspace, wherever that is today.
    pub fn checkout_name(&self, folder: &Path) -> Option<String> {
        let folder = folder.canonicalize().ok()?;
        Some(folder.strip_prefix(self.task_dir.join("checkouts")).ok()?.to_str()?.into())
    }

    pub fn records(&self, checkout: Option<&str>) -> PathBuf {
        checkout.map_or_else(|| self.path.join("workspace"), |name| self.path.join("checkouts").join(name))
    }

    fn records_of(&self, folder: &Path) -> Result<PathBuf> {
        let records = self.records(self.checkout_name(folder).as_deref());
        disk::make_folder(&records).at(&records)?;
        Ok(records)
    }

    /// The policy hides Baton's home only while the sandbox is on. A workspace may even be that home.
    pub fn own_folder(&self, folder: &Path) -> Option<&Path> {
        [self.baton_home.as_path(), &self.task_dir].into_iter().find(|own| own.starts_with(folder) && *own != folder)
    }

    fn scanner<'a>(&'a self, policy: &'a Policy, folder: &'a Path) -> Scanner<'a> {
        Scanner::new(&self.git, policy, folder, self.own_folder(folder))
    }

    /// Stores only the files at `paths`, ignored or not, and returns those that exist.
    pub fn entries(&self, policy: &Policy, paths: &[&[u8]]) -> Result<HashMap<PathBuf, Entry>> {
        let folder = policy.folder().canonicalize().at(policy.folder())?;
        let scanner = self.scanner(policy, &folder);
        let files = paths.iter().filter_map(|path| Some((*path, scanner.look_up(path)?))).collect();
        let tree = import::import(self, policy, &folder, None, &Listing { tree: String::new(), files })?;
        let added = differences(self, EMPTY_TREE, &tree)?;
        Ok(added.into_iter().filter_map(|file| Some((file.path, file.after?))).collect())
    }

    pub fn take(&self, policy: &Policy) -> Result<String> {
        let folder = policy.folder().canonicalize().at(policy.folder())?;
        let records = self.records_of(&folder)?;
        let (latest_bytes, baseline_bytes) =
            (listing::read(&records.join(LATEST))?, listing::read(&records.join(BASELINE))?);
        let (latest, baseline) = (Listing::parse(&latest_bytes), Listing::parse(&baseline_bytes));
        let kept = baseline.iter().flat_map(|baseline| &baseline.files).map(|(path, _)| *path);
        let files = self.scanner(policy, &folder).scan(kept)?;
        let mut listing =
            Listing { tree: String::new(), files: files.iter().map(|(path, stamp)| (&path[..], *stamp)).collect() };
        listing.tree = import::import(self, policy, &folder, latest.as_ref(), &listing)?;
        if latest.as_ref() != Some(&listing) {
            // Only a cache: one that is torn fails its checksum, and every file is read again.
            fs::write(records.join(LATEST), listing.to_bytes()).at(&records)?;
        }
        if baseline.is_none() {
            disk::save(&records.join(BASELINE), &listing.to_bytes()).at(&records)?;
        }
        Ok(listing.tree)
    }

    /// Makes the latest snapshot of `folder` the baseline of a checkout that was just written from it, and
    /// stamps the checkout's files, so that its next snapshot reads only those that change.
    pub fn hand_down(&self, folder: &Path, name: &str) -> Result<()> {
        let latest = listing::read(&self.records_of(folder)?.join(LATEST))?;
        let (records, checkout) = (self.records(Some(name)), self.checkout(name));
        disk::save(&records.join(BASELINE), &latest).at(&records)?;
        let stamped = Listing::parse(&latest).map(|mut listing| {
            scan::restamp(&checkout, &mut listing.files);
            listing.to_bytes()
        });
        fs::write(records.join(LATEST), stamped.unwrap_or_default()).at(&records)
    }
}
