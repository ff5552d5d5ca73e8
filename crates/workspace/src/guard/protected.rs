//! Protection that needs no start: for the file tools, and for checking a glob when it is given.

use std::path::{Component, Path};
use std::sync::atomic::{AtomicBool, Ordering};

use super::exempt::Exemptions;
use crate::globs::Globs;
use crate::walk::{Entry, Standing, Walk};
use crate::{At, Error, Result};

/// The paths that `write` and `edit` refuse. This only saves an agent's time: a claim is checked against the start.
#[derive(Default)]
pub struct Protected(Option<Globs>);

impl Protected {
    pub fn new(globs: &[String]) -> Result<Self> {
        Ok(Self(if globs.is_empty() { None } else { Some(Globs::new(globs)?) }))
    }

    pub(crate) fn includes(&self, folder: &Path, path: &Path) -> bool {
        let (Some(globs), Ok(file)) = (&self.0, path.strip_prefix(folder)) else { return false };
        if file.components().any(|part| part == Component::ParentDir) || !globs.cover(file) {
            return false;
        }
        match Exemptions::of_today(folder) {
            Ok(exemptions) => !exemptions.include(file),
            Err(error) => {
                tracing::warn!("could not tell whether {} is exempt from protection: {error}", path.display());
                true
            }
        }
    }
}

/// Refuses a glob that covers only exempt files, and a name that covers none, as a typo does.
/// A pattern that covers none may be meant for files to come.
pub fn require_covered_file(glob: &str, folder: &Path) -> Result<()> {
    let globs = Globs::new(&[glob])?;
    if glob.starts_with('!') {
        return Ok(());
    }
    let folder = folder.canonicalize().at(folder)?;
    let exemptions = Exemptions::of_today(&folder)?;
    if exemptions.note.tracked.iter().any(|file| globs.cover(file.as_ref()) && folder.join(file).exists()) {
        return Ok(());
    }
    let found = AtomicBool::new(false);
    let visit = |covers_exempt: &mut bool, entry: &Entry, standing| {
        if let Ok(file) = entry.path.strip_prefix(&folder)
            && !entry.kind.is_dir()
            && globs.cover(file)
        {
            if standing == Standing::Ignored || exemptions.include(file) {
                *covers_exempt = true;
            } else {
                found.store(true, Ordering::Relaxed);
            }
        }
        let is_needless = standing == Standing::Ignored && *covers_exempt;
        !found.load(Ordering::Relaxed) && !is_needless
    };
    let covers_exempt = Walk::new(&folder, &folder, &[".gitignore"]).run_with_ignored(|| false, visit).contains(&true);
    let reason = match (found.into_inner(), covers_exempt) {
        (true, _) => return Ok(()),
        (false, true) => "it covers only files that are ignored, or in a dependency or cache folder",
        (false, false) if glob.contains(['*', '?', '[']) => return Ok(()),
        (false, false) => "the workspace has no such file",
    };
    Err(Error::Invalid(format!("`{glob}` would protect nothing: {reason}")))
}
