//! `BATON_LOG`: a line in the home's `baton.log` for each thing that Baton itself does.
//!
//! It is a file because the live picture draws on standard error. Baton has no spans, so the few lines here stand in
//! for the formatter and the registry of `tracing-subscriber`, which every process would carry in its memory.

use std::fmt::{self, Write as _};
use std::fs::{DirBuilder, File};
use std::io::{self, Write as _};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;

use baton_runtime::{Error, Home, now};
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};
use tracing_subscriber::filter::Targets;

use crate::screen::{one_line, to_stderr};

/// Only Baton's own crates are heard, since libraries log what they send and receive.
const OWN_TARGETS: &str = "baton";

struct Trail {
    filter: Targets,
    file: PathBuf,
    first_failure: Once,
}

/// Without `BATON_LOG` no subscriber is set, and an event costs one comparison.
pub fn start(home: &Home) -> anyhow::Result<()> {
    let Some(setting) = std::env::var_os("BATON_LOG").filter(|setting| !setting.is_empty()) else { return Ok(()) };
    let setting = setting.to_string_lossy();
    // Any word parses as a target, so a misspelt level would log nothing.
    let is_own = |filter: &Targets| filter.iter().all(|(target, _)| target.starts_with(OWN_TARGETS));
    let filter = setting.parse().ok().filter(is_own).ok_or_else(|| {
        Error::Usage(format!(
            "BATON_LOG={setting} is not a level such as info, or a filter such as info,baton_mcp=debug"
        ))
    })?;
    let file = home.path().join("baton.log");
    let created = DirBuilder::new().recursive(true).mode(0o700).create(home.path()).and_then(|()| append(&file, ""));
    let trail = Trail { filter, file, first_failure: Once::new() };
    trail.report(created);
    Ok(tracing::subscriber::set_global_default(trail)?)
}

/// Opening it for each line lets the file be moved away or deleted under a run.
fn append(file: &Path, line: &str) -> io::Result<()> {
    File::options().create(true).append(true).mode(0o600).open(file)?.write_all(line.as_bytes())
}

impl Trail {
    /// A log that cannot be written must not keep a task from running, or from being stopped.
    fn report(&self, written: io::Result<()>) {
        if let Err(error) = written {
            self.first_failure
                .call_once(|| to_stderr(&format!("baton: cannot write {}: {error}", self.file.display())));
        }
    }
}

impl Subscriber for Trail {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let target = metadata.target();
        metadata.is_event() && target.starts_with(OWN_TARGETS) && self.filter.would_enable(target, metadata.level())
    }

    fn event(&self, event: &Event<'_>) {
        let metadata = event.metadata();
        let mut line = format!("{} {} {} {}:", now(), std::process::id(), metadata.level(), metadata.target());
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let written = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
            written.expect("a string takes any text");
        });
        self.report(append(&self.file, &(one_line(&line) + "\n")));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
