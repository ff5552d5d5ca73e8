//! Python trusts bytecode whose header has its source's size and time, so an old compilation can answer for new code.

use std::path::Path;

use baton_sandbox::Policy;

use super::clock::changed_since;
use crate::{At, Result, Snapshots, disk};

const CACHE: &str = "__pycache__";

impl Snapshots {
    /// Removes what has been compiled from the project's own sources since the start.
    pub fn remove_new_bytecode(&self, policy: &Policy, start: &str) -> Result<()> {
        let survey = self.survey(policy, start)?;
        let exemptions = &survey.exemptions;
        let is_cache = |path: &Path| path.ends_with(CACHE);
        let found = survey.find(
            |folder| is_cache(folder) || !exemptions.include_all_new_in(folder),
            |path, entry, _| {
                // A link in the cache's place would lead to bytecode that is out of reach.
                (path.parent().is_some_and(is_cache) || is_cache(path))
                    && !entry.kind.is_dir()
                    && !exemptions.files.contains_key(path)
                    && entry.listed.metadata().is_ok_and(|metadata| changed_since(&metadata, exemptions.note.time))
            },
        );
        for (path, _) in found {
            let path = survey.folder.join(path);
            disk::if_present(disk::remove(&path)).at(&path)?;
        }
        Ok(())
    }
}
