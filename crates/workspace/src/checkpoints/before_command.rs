//! The checkpoint before a destructive command. It also keeps the small ignored files that have changed since the
//! start, such as a `.env` that a person filled in while the task waited.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use baton_sandbox::Policy;

use super::kept::{Kept, KeptFile, SMALL_BYTES};
use super::list::{BEFORE_COMMAND, Checkpoint, Keep, List, NewCheckpoint, Record};
use super::{ignored, journals, keeper};
use crate::snapshots::{LargeFiles, Snapshots, Store, real_folder};
use crate::{Result, private};

/// The command waits, and most ignored files that change are logs and build products.
const MOST_FILES: usize = 200;
const MOST_BYTES: u64 = 4 << 20;
const PATIENCE: Duration = Duration::from_millis(100);

impl Snapshots {
    pub fn checkpoint_before_command(&self, policy: &Policy, reason: &str) -> Result<Checkpoint> {
        let new = NewCheckpoint { label: BEFORE_COMMAND, reason, keep: Keep::WhileRecent };
        let folder = real_folder(policy)?;
        let store = self.open(policy)?;
        let snapshot = store.snapshot(policy, LargeFiles::Placeholders)?;
        let mut list = List::read(&store.path)?;
        let paths = ignored::find(&store, policy, &folder, &snapshot, PATIENCE)?.files;
        let kept = keep_changed(&store, policy, &folder, &list, paths)?;
        list.add_unless_repeated(&store, &folder, &new, &snapshot, kept)
    }
}

fn keep_changed(store: &Store, policy: &Policy, folder: &Path, list: &List, paths: Vec<PathBuf>) -> Result<Kept> {
    let at_start = files_of(store, list.starts().next_back())?;
    let mut last_time = files_of(store, list.records.iter().rfind(|record| record.label == BEFORE_COMMAND))?;
    let mut copied_before = Vec::new();
    let mut to_copy = Vec::new();
    let mut room_bytes = MOST_BYTES;
    for path in paths {
        let Ok(metadata) = folder.join(&path).symlink_metadata() else { continue };
        let is_as_at_start = at_start.get(&path).is_some_and(|file| file.looks_like(&metadata));
        if is_as_at_start || metadata.len() > room_bytes.min(SMALL_BYTES) {
            continue;
        }
        // There may be no room for the other half.
        if !journals::companions(folder, &path).is_empty() {
            continue;
        }
        room_bytes -= metadata.len();
        match last_time.remove(&path).filter(|file| file.looks_like(&metadata)) {
            Some(file) => copied_before.push(file),
            None => to_copy.push(path),
        }
        if copied_before.len() + to_copy.len() == MOST_FILES {
            break;
        }
    }
    let mut files = keeper::keep(store, policy, folder, to_copy, MOST_BYTES)?.files;
    files.extend(copied_before);
    // The same files must give the same record.
    files.sort_by(|one, other| one.path.cmp(&other.path));
    let private = private::among(folder, files.iter().map(KeptFile::path));
    Ok(Kept { files, private, ..Kept::default() })
}

fn files_of(store: &Store, record: Option<&Record>) -> Result<HashMap<PathBuf, KeptFile>> {
    let kept = record.map(|record| Kept::of(store, record)).transpose()?.unwrap_or_default();
    Ok(kept.files.into_iter().map(|file| (file.path().into(), file)).collect())
}
