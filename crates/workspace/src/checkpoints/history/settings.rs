//! A repository's hooks, `config` and rules in `info`, which no commit holds.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::disk::{self, Draft};
use crate::ignores::{git_dirs, read_setting};
use crate::{At, Result};

pub const CONFIG: &str = "config";
const WORKTREE_CONFIG: &str = "config.worktree";
const LARGEST_BYTES: u64 = 256 << 10;
/// These are kept, and a change to them is not reported.
const UNWATCHED: [&str; 2] = ["info/attributes", "info/sparse-checkout"];

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingFile {
    File {
        content: OsString,
        mode: u32,
    },
    /// Hooks are often links to scripts of the project.
    Symlink(OsString),
}

impl SettingFile {
    /// None for a large file. The folder of `path` is a real one.
    fn read(path: &Path) -> Option<Self> {
        if let Ok(destination) = path.read_link() {
            return Some(Self::Symlink(destination.into()));
        }
        let (file, metadata) = disk::open_file(path).ok().filter(|(_, found)| found.len() <= LARGEST_BYTES)?;
        let mut content = Vec::new();
        file.take(LARGEST_BYTES).read_to_end(&mut content).ok()?;
        Some(Self::File { content: OsString::from_vec(content), mode: metadata.mode() & 0o777 })
    }

    pub fn is_at(&self, path: &Path) -> bool {
        Self::read(path).as_ref() == Some(self)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let draft = match self {
            Self::Symlink(destination) => Draft::symlink(path, path, destination.as_bytes()),
            Self::File { content, mode } => Draft::file(path, path, None, |file| {
                file.set_permissions(Permissions::from_mode(*mode))?;
                file.write_all(content.as_bytes())
            }),
        };
        draft.and_then(Draft::commit).at(path)
    }
}

/// Where each would be, by its path in `.git`.
fn places(top: &Path) -> Vec<(String, PathBuf)> {
    let [own, common] = git_dirs(top);
    let mut places = vec![(WORKTREE_CONFIG.to_string(), own.join(WORKTREE_CONFIG))];
    places.extend([CONFIG, "info/exclude"].map(|name| (name.into(), common.join(name))));
    // Hooks that we cannot list count as none: a broken repository stops no task.
    let list = |folder: &Path| disk::list(folder).unwrap_or_default();
    let with_parts = |hook: PathBuf| if hook.is_dir() && !hook.is_symlink() { list(&hook) } else { vec![hook] };
    for path in list(&common.join("hooks")).into_iter().flat_map(with_parts) {
        let name = path.strip_prefix(&common).unwrap_or(&path).display().to_string();
        if !name.ends_with(".sample") {
            places.push((name, path));
        }
    }
    places
}

pub fn digests(top: &Path) -> BTreeMap<String, u64> {
    let mut digests = BTreeMap::new();
    for (name, path) in places(top) {
        let Ok(metadata) = path.metadata() else { continue };
        // What is too large to read counts as changed whenever it was touched.
        let digest = read_setting(&path).map_or_else(|| disk::stamp(&metadata), |text| xxh3_64(text.as_bytes()));
        digests.insert(name, digest ^ u64::from(metadata.mode() & 0o100));
    }
    digests
}

/// Those of the git directory that all work trees share. The sandbox has a say, since a restore puts them where agents
/// can read them.
pub fn files(policy: &Policy, top: &Path) -> BTreeMap<String, SettingFile> {
    let [_, common] = git_dirs(top);
    let Ok(common) = policy.check_read(&common) else { return BTreeMap::new() };
    let names = places(top).into_iter().map(|(name, _)| name).chain(UNWATCHED.map(String::from));
    let read = |name: String| {
        let path = common.join(&name);
        let is_in_real_folder = disk::open_folder(path.parent()?).is_ok();
        let is_readable = path.is_symlink() || policy.check_read(&path).is_ok();
        Some((name, SettingFile::read(&path).filter(|_| is_in_real_folder && is_readable)?))
    };
    names.filter_map(read).collect()
}
