//! Carries a repository's object files into the store and back.
//!
//! Git never changes such a file, so a hard link keeps it as well as a copy does, in no time and no space.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use baton_sandbox::Policy;

use crate::checkpoints::not_kept::NotKeptReason;
use crate::disk::{self, Draft};
use crate::ignores::read_setting;
use crate::{At, Cancel, OWN_CHECKOUT, Result};

const MOST_ALTERNATES: usize = 16;
const ALTERNATES: &str = "info/alternates";
/// Where Git LFS has its files, seen from an `objects` folder. It never changes one either.
const LFS_OBJECTS: &str = "../lfs/objects";

/// How much more a start may copy, where no link can be made.
pub struct Allowance {
    bytes: u64,
    time: Duration,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { bytes: 256 << 20, time: Duration::from_secs(10) }
    }
}

struct ObjectFile {
    path: PathBuf,
    /// Its path in an `objects` folder.
    name: PathBuf,
    metadata: Metadata,
}

/// Keeps the files of `objects`, and of the folders that it borrows from, in `git_dir`. Says why if some are missing.
pub fn keep(
    policy: &Policy,
    objects: &Path,
    git_dir: &Path,
    allowance: &mut Allowance,
    cancel: &Cancel,
) -> Result<Option<NotKeptReason>> {
    let mut files = Vec::new();
    let mut missing = None;
    // A checkout borrows the person's history, which its commands cannot harm, and which may be very long.
    let is_out_of_reach = policy.settings().enabled && is_in_own_checkout(policy, objects);
    if is_out_of_reach {
        pass_on_alternates(objects, &git_dir.join("objects"))?;
    }
    for folder in if is_out_of_reach { vec![objects.to_path_buf()] } else { with_alternates(objects) } {
        match policy.check_read(&folder).map_err(io::Error::other).and_then(|real| object_files(&real)) {
            Ok(found) => files.extend(found),
            Err(_) => missing = Some(NotKeptReason::Unreadable),
        }
    }
    // If not all fits, the newest objects are the likeliest to be nowhere else.
    files.sort_by_key(|file| Reverse(file.metadata.mtime()));
    let mut folders = BTreeSet::new();
    for file in files {
        cancel.check()?;
        let path = git_dir.join("objects").join(&file.name);
        let folder = path.parent().unwrap_or(git_dir);
        if folders.insert(folder.to_path_buf()) {
            fs::create_dir_all(folder).at(folder)?;
        }
        if path.exists() || fs::hard_link(&file.path, &path).is_ok() {
            continue;
        }
        if file.metadata.len() > allowance.bytes || allowance.time.is_zero() {
            missing = Some(NotKeptReason::TooLarge);
            continue;
        }
        allowance.bytes -= file.metadata.len();
        let began = Instant::now();
        if let Err(error) = copy(&file, &path) {
            tracing::debug!(%error, path = %file.path.display(), "could not keep a git object");
            missing = Some(NotKeptReason::Unreadable);
        }
        allowance.time = allowance.time.saturating_sub(began.elapsed());
    }
    if !folders.is_empty() {
        // The linked content is as durable as git made it. Only the names are new.
        folders.extend(git_dir.join("objects").ancestors().take(4).map(PathBuf::from));
    }
    sync_folders(&folders)?;
    Ok(missing)
}

fn is_in_own_checkout(policy: &Policy, objects: &Path) -> bool {
    let is_in_home = policy.baton_home().canonicalize().is_ok_and(|home| objects.starts_with(home));
    is_in_home && objects.ancestors().any(|folder| folder.ends_with(Path::new("checkouts").join(OWN_CHECKOUT)))
}

/// Has the objects folder `to` borrow from where `from` does, unless it borrows already.
fn pass_on_alternates(from: &Path, to: &Path) -> Result<()> {
    let file = to.join(ALTERNATES);
    let Some(alternates) = read_setting(&from.join(ALTERNATES)).filter(|_| !file.exists()) else { return Ok(()) };
    disk::make_folder(&to.join("info")).and_then(|_| disk::save(&file, alternates.as_bytes())).at(&file)
}

fn sync_folders(folders: &BTreeSet<PathBuf>) -> Result<()> {
    folders.iter().try_for_each(|path| disk::open_folder(path).and_then(|folder| folder.sync_all()).at(path))
}

/// Gives the repository whose real `objects` folder this is the files that it lacks.
pub fn give_back(git_dir: &Path, objects: &Path) -> Result<()> {
    pass_on_alternates(&git_dir.join("objects"), objects)?;
    let mut files = object_files(&git_dir.join("objects")).at(git_dir)?;
    // Git reads a pack once its index is there.
    files.sort_by_key(|file| file.name.extension().is_some_and(|extension| extension == "idx"));
    let mut folders = BTreeSet::new();
    for file in files {
        let path = objects.join(&file.name);
        let Some(parent) = path.parent().filter(|_| !path.exists()) else { continue };
        let folder = disk::make_folder(parent).at(parent)?;
        let name = path.file_name().unwrap_or_default();
        if rustix::fs::linkat(rustix::fs::CWD, &file.path, &folder, name, rustix::fs::AtFlags::empty()).is_err() {
            copy(&file, &path).at(&path)?;
        }
        folders.insert(parent.to_path_buf());
    }
    sync_folders(&folders)
}

fn copy(file: &ObjectFile, to: &Path) -> io::Result<()> {
    let (mut content, _) = disk::open_file(&file.path)?;
    Draft::file(to, to, None, |copy| io::copy(&mut content, copy).map(drop))?.commit()
}

fn with_alternates(objects: &Path) -> Vec<PathBuf> {
    let mut folders = vec![objects.to_path_buf()];
    for index in 0..MOST_ALTERNATES {
        let Some(folder) = folders.get(index).cloned() else { break };
        let alternates = read_setting(&folder.join(ALTERNATES)).unwrap_or_default();
        let lines = alternates.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        folders.extend(lines.map(|line| folder.join(line)));
    }
    folders.truncate(MOST_ALTERNATES);
    folders
}

/// Packs with their indexes, loose objects, and the files of Git LFS.
fn object_files(objects: &Path) -> io::Result<Vec<ObjectFile>> {
    let is_hex = |name: &str| name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut files = Vec::new();
    for folder in disk::list(objects)?.into_iter().filter(|folder| !folder.is_symlink()) {
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        for path in disk::list(&folder)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_object = match &*folder_name {
                "pack" => {
                    !name.starts_with('.') && [".pack", ".idx", ".promisor"].iter().any(|end| name.ends_with(end))
                }
                _ => folder_name.len() == 2 && is_hex(&folder_name) && is_hex(&name),
            };
            let name = Path::new(&*folder_name).join(&*name);
            if let Some(metadata) =
                disk::if_present(path.symlink_metadata())?.filter(|found| is_object && found.is_file())
            {
                files.push(ObjectFile { path, name, metadata });
            }
        }
    }
    files.extend(lfs_files(objects));
    Ok(files)
}

fn lfs_files(objects: &Path) -> Vec<ObjectFile> {
    let top = objects.with_file_name("lfs").join("objects");
    if disk::open_folder(&top).is_err() {
        return Vec::new();
    }
    let entries = ignore::WalkBuilder::new(&top).standard_filters(false).build().flatten();
    let describe = |entry: ignore::DirEntry| {
        let name = Path::new(LFS_OBJECTS).join(entry.path().strip_prefix(&top).ok()?);
        let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
        Some(ObjectFile { path: entry.into_path(), name, metadata })
    };
    entries.filter_map(describe).collect()
}
