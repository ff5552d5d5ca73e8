//! Snapshots of a folder, as git trees in a repository of the task's own.
//!
//! Git never looks at the folder: we list and read the files, and stream them to `git fast-import`.
//! We also tell git which objects to keep, so the repository needs no refs, and has no locks to go stale.

pub(crate) mod blobs;
mod crowded;
mod diff;
mod import;
mod listing;
pub(crate) mod placeholder;
mod scan;

pub use diff::{ChangeKind, FileChange};
pub(crate) use diff::{Difference, Entry, SYMLINK, differences, is_hash, patch, require_hash};
pub(crate) use placeholder::{LargeFiles, digest};
pub(crate) use scan::Scanner;

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use baton_sandbox::Policy;

use crate::git::{self, Git};
use crate::private::PrivatePath;
use crate::{At, Cancel, OWN_CHECKOUT, Result, disk};
use import::Source;
use listing::Listing;

const STORE: &str = "snapshots";
pub(crate) const LATEST: &str = "latest";
pub(crate) const BASELINE: &str = "baseline";
const LEFT_OUT: &str = "left-out";
const TAKEN: &str = "taken";
const TAKEN_TREES: usize = 64;
pub(crate) const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

#[derive(Clone, Debug)]
pub struct Snapshots {
    pub(crate) task_dir: PathBuf,
    baton_home: PathBuf,
    cancel: Option<Cancel>,
}

impl Snapshots {
    /// `baton_home` holds `task_dir`. It is left out of snapshots, should it lie inside the workspace.
    pub fn new(task_dir: PathBuf, baton_home: PathBuf) -> Self {
        Self { task_dir, baton_home, cancel: None }
    }

    /// A clone whose work ends with [`crate::Error::Cancelled`] once `cancel` says so. The store stays sound.
    #[must_use]
    pub fn with_cancel(&self, cancel: Cancel) -> Self {
        Self { cancel: Some(cancel), ..self.clone() }
    }

    /// A clone for work that must not stop half-way.
    pub(crate) fn without_cancel(&self) -> Self {
        Self { cancel: None, ..self.clone() }
    }

    /// Stores the files of `policy.folder()`, and returns a hash of their names, content and executable bits.
    /// A folder's first snapshot is its baseline, whose files stay in later ones even if they become ignored.
    pub fn take(&self, policy: &Policy) -> Result<String> {
        self.open(policy)?.give_out(policy, LargeFiles::Placeholders)
    }

    /// From now on, changes to the file at `path` show in no snapshot or diff: for Baton's own redirected output.
    /// A file outside the workspace needs nothing.
    pub fn leave_out(&self, policy: &Policy, path: &Path) -> Result<()> {
        let folder = real_folder(policy)?;
        let path = folder.join(path);
        let real = disk::if_present(path.canonicalize()).at(&path)?.unwrap_or(path);
        let Some(relative) = inside(&folder, &real).filter(|_| !real.is_dir()) else { return Ok(()) };
        let store = self.open(policy)?;
        let mut paths = store.left_out()?;
        if paths.contains(&relative) {
            return Ok(());
        }
        paths.push(relative);
        let names: Vec<_> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
        disk::save(&store.path.join(LEFT_OUT), &names.join(&0)).at(&store.path)
    }

    pub(crate) fn store_path(&self) -> PathBuf {
        self.task_dir.join(STORE)
    }

    /// Waits until nobody else is using the store.
    pub(crate) fn open(&self, policy: &Policy) -> Result<Store> {
        fs::create_dir_all(&self.task_dir).at(&self.task_dir)?;
        let task_dir = self.task_dir.canonicalize().at(&self.task_dir)?;
        let path = task_dir.join(STORE);
        disk::make_folder(&path).at(&path)?;
        let policy = policy.clone().with_writable(task_dir.join("checkouts"));
        let git = match &self.cancel {
            Some(cancel) => Git::open_cancellable(&policy, &path, cancel)?,
            None => Git::open(&policy, &path)?,
        };
        git::create_repository(&path, "[core]\n\tbare = true\n")?;
        let baton_home = self.baton_home.canonicalize().at(&self.baton_home)?;
        Ok(Store { git, path, task_dir, baton_home })
    }
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub tree: String,
    /// Paths in order, with their stamps.
    pub files: scan::Files,
    pub too_large: Vec<PathBuf>,
    pub private: BTreeSet<PrivatePath>,
}

impl Snapshot {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| Path::new(OsStr::from_bytes(path)))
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
    pub fn packs(&self) -> PathBuf {
        self.path.join("objects/pack")
    }

    /// Git flushes a new pack, but not the folder that names it.
    fn sync_packs(&self) -> Result<()> {
        fs::File::open(self.packs()).and_then(|packs| packs.sync_all()).at(&self.packs())
    }

    pub fn checkout(&self, name: &str) -> PathBuf {
        self.task_dir.join("checkouts").join(name)
    }

    /// The name of the checkout at `folder`, or none for the workspace, wherever that is today.
    pub fn checkout_name(&self, folder: &Path) -> Option<String> {
        let folder = folder.canonicalize().ok()?;
        let name = folder.strip_prefix(self.task_dir.join("checkouts")).ok()?;
        Some(name.to_str().filter(|_| !name.starts_with(OWN_CHECKOUT))?.into())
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

    pub fn scanner<'a>(&'a self, policy: &'a Policy, folder: &'a Path) -> Scanner<'a> {
        Scanner::new(&self.git, policy, folder, self.own_folder(folder))
    }

    /// Stores only the files at `paths`, ignored or not, and returns those that exist.
    pub fn entries(&self, policy: &Policy, paths: &[&[u8]]) -> Result<HashMap<PathBuf, Entry>> {
        let folder = real_folder(policy)?;
        let scanner = self.scanner(policy, &folder);
        let files: Vec<_> = paths.iter().filter_map(|path| Some((*path, scanner.look_up(path)?))).collect();
        if files.is_empty() {
            return Ok(HashMap::new());
        }
        let source = Source { policy, folder: &folder, large_files: LargeFiles::Whole };
        let tree = import::import(self, &source, None, &Listing { tree: String::new(), files })?;
        let added = differences(self, EMPTY_TREE, &tree)?;
        Ok(added.into_iter().filter_map(|file| Some((file.path, file.after?))).collect())
    }

    /// A snapshot with every file whole, however large: for checkouts, which are written from it.
    pub fn take(&self, policy: &Policy) -> Result<String> {
        self.give_out(policy, LargeFiles::Whole)
    }

    fn give_out(&self, policy: &Policy, large_files: LargeFiles) -> Result<String> {
        let tree = self.snapshot(policy, large_files)?.tree;
        self.note_taken(&tree)?;
        Ok(tree)
    }

    pub fn snapshot(&self, policy: &Policy, large_files: LargeFiles) -> Result<Snapshot> {
        let folder = real_folder(policy)?;
        let records = self.records_of(&folder)?;
        let latest_bytes = listing::read(&records.join(LATEST))?;
        let baseline_bytes = listing::read(&records.join(BASELINE))?;
        let mut latest = Listing::parse(&latest_bytes);
        let baseline = Listing::parse(&baseline_bytes);
        let kept = baseline.iter().flat_map(|baseline| &baseline.files).map(|(path, _)| *path);
        let scanner = self.scanner(policy, &folder);
        let mut files = scanner.scan(&records, kept)?;
        let (mut too_large, private) = scanner.into_notes();
        // A file that neither listing has stays in the tree as it was.
        for left_out in self.left_out()? {
            let left_out = left_out.as_os_str().as_bytes();
            files.retain(|(path, _)| path != left_out);
            too_large.remove(left_out);
            if let Some(latest) = &mut latest {
                latest.files.retain(|(path, _)| *path != left_out);
            }
        }
        // Another stamp, so that a whole file and its placeholder are never taken for each other.
        let is_whole = |path| large_files == LargeFiles::Whole && too_large.contains(path);
        let stamped = files.iter().map(|(path, stamp)| (&path[..], stamp.rotate_left(is_whole(path).into())));
        let mut listing = Listing { tree: String::new(), files: stamped.collect() };
        listing.tree =
            import::import(self, &Source { policy, folder: &folder, large_files }, latest.as_ref(), &listing)?;
        if latest.as_ref() != Some(&listing) {
            // Only a cache: one that is torn fails its checksum, and every file is read again.
            fs::write(records.join(LATEST), listing.to_bytes()).at(&records)?;
        }
        if baseline.is_none() {
            disk::save(&records.join(BASELINE), &listing.to_bytes()).at(&records)?;
        }
        let too_large = too_large.into_iter().map(|path| OsString::from_vec(path).into()).collect();
        Ok(Snapshot { tree: listing.tree, files, too_large, private })
    }

    /// The tracked and unignored files, whatever the baseline had. Stores nothing.
    pub fn list(&self, policy: &Policy) -> Result<scan::Files> {
        let folder = real_folder(policy)?;
        self.scanner(policy, &folder).scan(&self.records_of(&folder)?, std::iter::empty())
    }

    /// Makes the folder's next snapshot its baseline.
    pub fn forget_baseline(&self, policy: &Policy) -> Result<()> {
        let records = self.records_of(policy.folder())?;
        disk::if_present(fs::remove_file(records.join(BASELINE))).map(drop).at(&records)
    }

    /// Makes the workspace's next snapshot read every file, and need nothing that is stored.
    pub fn forget_latest(&self) -> Result<()> {
        let latest = self.records(None).join(LATEST);
        disk::if_present(disk::remove(&latest)).map(drop).at(&latest)
    }

    /// The trees of the listings in `records`: the baseline, and the one that the next snapshot builds on.
    pub fn listed_trees(&self, records: &Path) -> Result<Vec<String>> {
        let mut trees = Vec::new();
        for name in [BASELINE, LATEST] {
            let path = records.join(name);
            if let Some(listing) = Listing::parse(&listing::read(&path)?) {
                // Otherwise a power cut could bring back an older listing, whose tree has been freed.
                fs::File::open(&path).and_then(|file| file.sync_data()).at(&path)?;
                trees.push(listing.tree);
            }
        }
        Ok(trees)
    }

    /// The trees that `take` gave out lately, the newest last. Its callers hold them without telling us.
    pub fn lately_taken(&self) -> Result<Vec<String>> {
        let text = listing::read(&self.path.join(TAKEN))?;
        Ok(String::from_utf8_lossy(&text).lines().filter(|line| is_hash(line)).map(String::from).collect())
    }

    fn note_taken(&self, tree: &str) -> Result<()> {
        let path = self.path.join(TAKEN);
        let mut trees = self.lately_taken()?;
        if trees.last().is_some_and(|last| last == tree) {
            return Ok(());
        }
        if trees.len() < 2 * TAKEN_TREES {
            return disk::append(&path, format!("\n{tree}").as_bytes()).at(&path);
        }
        trees.push(tree.into());
        disk::save(&path, trees[trees.len() - TAKEN_TREES..].join("\n").as_bytes()).at(&path)
    }

    pub fn left_out(&self) -> Result<Vec<PathBuf>> {
        let paths = listing::read(&self.path.join(LEFT_OUT))?;
        Ok(git::fields(&paths).map(|path| OsStr::from_bytes(path).into()).collect())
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

pub(crate) fn real_folder(policy: &Policy) -> Result<PathBuf> {
    policy.folder().canonicalize().at(policy.folder())
}

/// `path` as snapshots spell it, if it is `folder` or lies inside. A relative path starts at `folder`.
pub(crate) fn inside(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in folder.join(path).components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain.strip_prefix(folder).ok().map(PathBuf::from)
}
