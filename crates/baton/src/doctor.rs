//! `baton doctor`.

use std::process::ExitCode;

use baton_runtime::{Changes, Home};

pub async fn run(_home: &Home, _changes: Changes) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`baton doctor` is not built yet")
}
