//! Files that were written while the checks ran. If they were put back, no snapshot shows it.

use std::time::SystemTime;

use baton_sandbox::Policy;

use super::clock::{changed_since, only_entries_changed};
use crate::walk::Standing;
use crate::{Result, Snapshots};

impl Snapshots {
    /// The snapshot's files that were written at `since` or later, and its folders that were moved. In order.
    pub fn written_since(&self, policy: &Policy, start: &str, since: SystemTime) -> Result<Vec<String>> {
        let survey = self.survey(policy, start)?;
        let exemptions = &survey.exemptions;
        let found = survey.find(
            |folder| !exemptions.include_all_new_in(folder),
            |path, entry, standing| {
                let is_written = |metadata| changed_since(&metadata, since) && !only_entries_changed(&metadata);
                (standing == Standing::Included || exemptions.files.contains_key(path))
                    && entry.listed.metadata().is_ok_and(is_written)
            },
        );
        let mut paths: Vec<String> = found.iter().map(|(path, _)| path.to_string_lossy().into()).collect();
        paths.sort();
        Ok(paths)
    }
}
