//! What a task gives its servers.

use std::path::PathBuf;

use baton_transcript::Secrets;

/// What the servers of one task have in common.
pub struct Surroundings {
    /// Agents write here, so nothing in it may decide what a server runs.
    pub workspace: PathBuf,
    /// A folder that agents cannot write, for the packages that `npx` and its like fetch.
    pub cache: PathBuf,
    /// Masked in all that comes back.
    pub secrets: Secrets,
}
