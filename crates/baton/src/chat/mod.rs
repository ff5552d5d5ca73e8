//! `baton chat`.

use std::process::ExitCode;

use baton_runtime::{Changes, Home};

pub async fn run(_home: &Home, _id: Option<String>, _changes: Changes) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`baton chat` is not built yet")
}
