//! Protected files that differ from the start, whatever has been done to the ignore rules since.

use std::collections::BTreeMap;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clock::changed_since;
use super::survey::Survey;
use crate::globs::Globs;
use crate::snapshots::{Entry, Store, blobs, differences};
use crate::{At, Result, Snapshots};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProtectedChange {
    pub path: String,
    pub how: How,
    /// A copy of a modified or deleted file as it was at the start, unless it was too large to keep.
    pub original: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Added,
    Modified,
    Deleted,
    /// Written, moved or swapped during a verification, though it may be as it was.
    Touched,
}

impl Snapshots {
    /// The protected files that differ between the trees `start` and `now`, or that new rules hide from `now`.
    pub fn check_protected(
        &self,
        policy: &Policy,
        start: &str,
        now: &str,
        globs: &[String],
    ) -> Result<Vec<ProtectedChange>> {
        if globs.is_empty() {
            return Ok(Vec::new());
        }
        let (globs, survey) = (Globs::new(globs)?, self.survey(policy, start)?);
        let mut changed: BTreeMap<_, _> =
            new_files(&survey, &globs).into_iter().map(|(file, _)| (file, How::Added)).collect();
        let store = self.open(policy)?;
        for difference in differences(&store, start, now)? {
            if globs.cover(&difference.path) && !survey.exemptions.include(&difference.path) {
                let how = match (&difference.before, &difference.after) {
                    (None, _) => How::Added,
                    (_, None) => How::Deleted,
                    _ => How::Modified,
                };
                changed.insert(difference.path, how);
            }
        }
        let task_dir = self.task_dir.canonicalize().at(&self.task_dir)?;
        let originals = task_dir.join("originals").join(&start[..8]);
        let wanted = changed.keys().filter_map(|file| survey.exemptions.files.get_key_value(file));
        extract_all(&store, wanted.collect(), &originals)?;
        let describe = |(file, how): (PathBuf, How)| ProtectedChange {
            path: file.to_string_lossy().into(),
            how,
            // Only a name in UTF-8 can be stored, or told to a model.
            original: Some(originals.join(&file))
                .filter(|path| path.symlink_metadata().is_ok() && path.to_str().is_some()),
        };
        Ok(changed.into_iter().map(describe).collect())
    }
}

/// Protected files that are on the disk and not in the starting snapshot. One that is older than the start was
/// left out of that for a reason of its own, such as its size.
fn new_files(survey: &Survey, globs: &Globs) -> Vec<(PathBuf, FileType)> {
    let exemptions = &survey.exemptions;
    survey.find(
        |folder| !exemptions.include_all_new_in(folder),
        |file, entry, _| {
            (entry.kind.is_file() || entry.kind.is_symlink())
                && !exemptions.files.contains_key(file)
                && globs.cover(file)
                && !exemptions.include(file)
                && entry.listed.metadata().is_ok_and(|metadata| changed_since(&metadata, exemptions.note.time))
        },
    )
}

fn extract_all(store: &Store, mut files: Vec<(&PathBuf, &Entry)>, originals: &Path) -> Result<()> {
    let not_kept = blobs::not_kept(store, files.iter().map(|(_, entry)| entry.blob.as_str()))?;
    files.retain(|(file, entry)| !not_kept.contains(&entry.blob) && originals.join(file).symlink_metadata().is_err());
    blobs::extract(store, &files, originals)
}
