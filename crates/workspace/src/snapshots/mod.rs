//! Snapshots of a folder, as git trees in a repository of the task's own.
//!
//! Git never looks at the folder: we list and read the files, and stream them to `git fast-import`.
//! Nothing is ever pruned, so the repository needs no refs, and has no locks to go stale.

mod diff;
mod import;
mod listing;
mod scan;

pub use diff::{Change, ChangeKind};
pub(crate) use diff::{Difference, Entry, differences, patch};

use std::fs;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use crate::git::{self, Git};
use crate::{At, Result, disk};
use listing::Listing;

const LATEST: &str = "latest";
const BASELINE: &str = "baseline";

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
        let store = self.open(policy)?;
        store.take(policy, &[])
    }

    /// As [`Self::take`], and makes the result the baseline: for the start of a goal.
    pub fn take_baseline(&self, policy: &Policy) -> Result<String> {
        let store = self.open(policy)?;
        let records = store.records_of(policy.folder())?;
        disk::if_present(fs::remove_file(records.join(BASELINE))).at(&records)?;
        store.take(policy, &[])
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
    fn own_folder(&self, folder: &Path) -> Option<&Path> {
        [self.baton_home.as_path(), &self.task_dir].into_iter().find(|own| own.starts_with(folder) && *own != folder)
    }

    /// Takes a snapshot that holds the files `also`, ignored or not.
    pub fn take(&self, policy: &Policy, also: &[&[u8]]) -> Result<String> {
        let folder = policy.folder().canonicalize().at(policy.folder())?;
        let records = self.records_of(&folder)?;
        let (latest_bytes, baseline_bytes) =
            (listing::read(&records.join(LATEST))?, listing::read(&records.join(BASELINE))?);
        let (latest, baseline) = (Listing::parse(&latest_bytes), Listing::parse(&baseline_bytes));
        let kept = baseline.iter().flat_map(|baseline| &baseline.files).map(|(path, _)| *path);
        let scanner = scan::Scanner::new(&self.git, policy, &folder, self.own_folder(&folder));
        let files = scanner.scan(kept.chain(also.iter().copied()));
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

    /// Makes the latest snapshot of `folder` the baseline of a checkout of it.
    pub fn hand_down(&self, folder: &Path, checkout: &str) -> Result<()> {
        let latest = listing::read(&self.records_of(folder)?.join(LATEST))?;
        let baseline = self.records(Some(checkout)).join(BASELINE);
        disk::save(&baseline, &latest).at(&baseline)
    }
}
