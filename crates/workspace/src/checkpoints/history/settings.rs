//! A repository's hooks, `config` and `info/exclude`, which no commit holds.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Read, Write};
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

#[derive(Serialize, Deserialize)]
pub struct SettingFile {
    text: String,
    mode: u32,
}

impl SettingFile {
    /// None for a symlink, and for what is no small text.
    fn read(real_path: &Path) -> Option<Self> {
        let (file, metadata) = disk::open_file(real_path).ok().filter(|(_, found)| found.len() <= LARGEST_BYTES)?;
        Some(Self { text: io::read_to_string(file.take(LARGEST_BYTES)).ok()?, mode: metadata.mode() & 0o777 })
    }

    pub fn is_at(&self, real_path: &Path) -> bool {
        Self::read(real_path).is_some_and(|found| found.text == self.text)
    }

    pub fn write(&self, real_path: &Path) -> Result<()> {
        let draft = Draft::file(real_path, real_path, None, |file| {
            file.set_permissions(Permissions::from_mode(self.mode))?;
            file.write_all(self.text.as_bytes())
        });
        draft.and_then(Draft::commit).at(real_path)
    }
}

/// Where each would be, by its path in `.git`.
fn places(top: &Path) -> Vec<(String, PathBuf)> {
    let [own, common] = git_dirs(top);
    let mut places = vec![(WORKTREE_CONFIG.to_string(), own.join(WORKTREE_CONFIG))];
    places.extend([CONFIG, "info/exclude"].map(|name| (name.into(), common.join(name))));
    // Hooks that we cannot list count as none: a broken repository stops no task.
    for path in disk::list(&common.join("hooks")).unwrap_or_default() {
        let name = format!("hooks/{}", path.file_name().unwrap_or_default().display());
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

/// Those that all work trees share. The sandbox has a say, since a restore puts them where agents can read them.
pub fn files(policy: &Policy, top: &Path) -> BTreeMap<String, SettingFile> {
    let is_linked = |path: &Path| path.ancestors().take(2).any(Path::is_symlink);
    let shared = places(top).into_iter().filter(|(name, path)| name != WORKTREE_CONFIG && !is_linked(path));
    shared.filter_map(|(name, path)| Some((name, SettingFile::read(&policy.check_read(&path).ok()?)?))).collect()
}
