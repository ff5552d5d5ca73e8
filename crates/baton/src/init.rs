//! `baton init`.

use std::path::Path;

use baton_runtime::{Error, Home, WrittenSettings};

use crate::screen::say;

pub fn run(home: &Home, folder: Option<&Path>) -> Result<(), Error> {
    let WrittenSettings { path, setup, checks } = home.init_repository(folder.unwrap_or(Path::new(".")))?;
    say(&format!("Wrote {}", path.display()));
    if let Some(setup) = setup {
        say(&format!("  setup: {setup}"));
    }
    for check in &checks {
        say(&format!("  check: {check}"));
    }
    say(if checks.is_empty() {
        "No test command was found. Add yours to `checks`, then commit the file."
    } else {
        "These were not run. See that they pass, then commit the file."
    });
    Ok(())
}
