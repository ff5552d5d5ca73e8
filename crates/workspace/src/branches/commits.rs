//! Turning a snapshot into a git tree of the person's repository, as their own `git add` would.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::ledger::Ledger;
use super::origin::Call;
use super::{OWN_CHECKOUT, Origin};
use crate::checkouts::history::split_listed;
use crate::checkouts::place::Place;
use crate::folders::{FolderKind, kind_of};
use crate::git::fields;
use crate::snapshots::{Difference, SYMLINK, blobs, differences};
use crate::{At, Dependencies, Error, Opened, Result, Snapshots, disk};

/// The files are Baton's own copies, and the index is one of its own, whatever the person's checkout is like.
const PLAIN_INDEX: &[&str] = &[
    "core.fileMode=true",
    "core.symlinks=true",
    "core.ignoreCase=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
];

impl Snapshots {
    /// Makes the checkout `name` hold the commit that the snapshot `tree` would be delivered as.
    pub fn check_out_snapshot(
        &self,
        name: &str,
        origin: &Policy,
        tree: &str,
        dependencies: Dependencies,
    ) -> Result<Opened> {
        let commit = {
            let (place, _lock) = Place::lock(self, OWN_CHECKOUT)?;
            let ledger = Ledger::load(&place)?;
            let tree = self.git_tree(&place, origin, &ledger, tree)?;
            Origin::new(origin.folder()).draft_commit(&tree, &ledger.base_commit)?
        };
        self.check_out_commit(name, origin, &commit, dependencies)
    }

    /// What a commit of `tree` changes. A new cache is no work, even where the repository forgets to ignore it.
    pub(super) fn work_in(&self, origin: &Policy, ledger: &Ledger, tree: &str) -> Result<Vec<Difference>> {
        let is_cache = |folder: &Path| kind_of(folder) == Some(FolderKind::Cache);
        let mut changes = differences(&self.open(origin)?, ledger.base_tree()?, tree)?;
        changes.retain(|change| change.before.is_some() || !change.path.ancestors().skip(1).any(is_cache));
        Ok(changes)
    }

    pub(super) fn git_tree(&self, place: &Place, origin: &Policy, ledger: &Ledger, tree: &str) -> Result<String> {
        let repository = Origin::new(origin.folder());
        let prefix = PathBuf::from(repository.git("rev-parse", &["--show-prefix"]).line()?);
        let git_dir = repository.git("rev-parse", &["--absolute-git-dir"]).line()?;
        let (stage, changes) = (place.stage(), self.work_in(origin, ledger, tree)?);
        let files = stage.join("files");
        disk::reset_folder(&stage).and_then(|()| disk::make_folder(&files)).at(&stage)?;
        self.write_changes(origin, &changes, &files.join(&prefix))?;
        let git = |name, arguments: &[&str]| {
            let mut call = repository.git_with(PLAIN_INDEX, name, arguments);
            call.command.env("GIT_DIR", &git_dir).env("GIT_WORK_TREE", &files).current_dir(&files);
            call.command.env("GIT_INDEX_FILE", stage.join("index"));
            call
        };
        git("read-tree", &[&ledger.base_commit]).bytes()?;
        let paths: Vec<PathBuf> = changes.iter().map(|change| prefix.join(&change.path)).collect();
        refuse_submodules(&git("ls-files", &["-z", "--stage"]).bytes()?, &paths)?;
        let list = |names: Vec<&Path>| {
            let names: Vec<_> = names.iter().map(|it| it.as_os_str().as_bytes()).collect();
            let list = stage.join("paths");
            fs::write(&list, names.join(&0)).and_then(|()| File::open(&list)).at(&list)
        };
        for (option, is_present) in [("--force-remove", false), ("--add", true)] {
            let chosen = changes.iter().zip(&paths).filter(|(change, _)| change.after.is_some() == is_present);
            let names: Vec<_> = chosen.map(|(_, path)| path.as_path()).collect();
            if !names.is_empty() {
                git("update-index", &[option, "--replace", "-z", "--stdin"]).input(list(names)?).bytes()?;
            }
        }
        let is_file = |change: &Difference| change.after.as_ref().is_some_and(|after| after.mode != SYMLINK);
        let written = changes.iter().zip(&paths).filter(|(change, _)| is_file(change)).map(|(_, path)| path.as_path());
        let attributes = git("check-attr", &["-z", "--stdin", "filter"]).input(list(written.collect())?).bytes()?;
        for path in filtered(&attributes) {
            require_repeatable_filter(&git, &files, path)?;
        }
        let tree = git("write-tree", &[]).line()?;
        disk::remove_tree(&stage).at(&stage)?;
        Ok(tree)
    }

    fn write_changes(&self, origin: &Policy, changes: &[Difference], folder: &Path) -> Result<()> {
        let store = self.open(origin)?;
        let files: Vec<_> = changes.iter().filter_map(|change| Some((&change.path, change.after.as_ref()?))).collect();
        let not_kept = blobs::not_kept(&store, files.iter().map(|(_, entry)| entry.blob.as_str()))?;
        if let Some((path, _)) = files.iter().find(|(_, entry)| not_kept.contains(&entry.blob)) {
            return Err(Error::Invalid(format!("{} is too large to commit; remove it or ignore it", path.display())));
        }
        blobs::stage(&store, &files, folder)
    }
}

/// A checkout holds files in their stored form. So one can be committed only if its filter leaves that form as it is,
/// which a tidying filter does and an encryption does not. `path` has just been added from the folder `files`.
fn require_repeatable_filter(git: &impl Fn(&'static str, &[&str]) -> Call, files: &Path, path: &Path) -> Result<()> {
    let with_path = |mut call: Call, before: &str| {
        call.command.arg([before.as_ref(), path.as_os_str()].join("".as_ref()));
        call.bytes()
    };
    let stored = with_path(git("cat-file", &["blob"]), ":0:")?;
    fs::write(files.join(path), &stored).at(path)?;
    with_path(git("update-index", &["--"]), "")?;
    if with_path(git("cat-file", &["blob"]), ":0:")? == stored {
        return Ok(());
    }
    let path = path.display();
    Err(Error::Invalid(format!("{path} is stored through a git filter that does not run here; undo your change to it")))
}

/// Of the paths that `git check-attr -z filter` lists, those that have a filter other than LFS.
fn filtered(attributes: &[u8]) -> Vec<&Path> {
    let fields: Vec<_> = attributes.split(|byte| *byte == 0).collect();
    let has_filter = |entry: &&[&[u8]]| !matches!(entry[2], b"unspecified" | b"unset" | b"lfs");
    fields.chunks_exact(3).filter(has_filter).map(|entry| Path::new(OsStr::from_bytes(entry[0]))).collect()
}

/// A submodule's files belong to another repository, which one commit of this one cannot change.
fn refuse_submodules(index: &[u8], paths: &[PathBuf]) -> Result<()> {
    let entries = fields(index).filter_map(split_listed);
    for (_, submodule) in entries.filter(|(about, _)| about.starts_with("160000")) {
        if let Some(path) = paths.iter().find(|path| path.starts_with(submodule)) {
            let (path, submodule) = (path.display(), submodule.display());
            return Err(Error::Invalid(format!(
                "{path} is in the submodule {submodule}, which a commit of this repository cannot change; put it back"
            )));
        }
    }
    Ok(())
}
