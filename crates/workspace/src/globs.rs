//! Patterns that pick files the way lines of a `.gitignore` do.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Error, Result};

pub struct Globs(Gitignore);

impl Globs {
    pub fn new(globs: &[impl AsRef<str>]) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for glob in globs {
            let glob = glob.as_ref();
            let invalid = |reason: String| Error::Invalid(format!("the glob `{glob}` cannot be used: {reason}"));
            if glob.trim().is_empty() || glob.split('/').any(|part| part == "..") {
                return Err(invalid("it must name files inside the folder, as `tests/` and `*.sh` do".into()));
            }
            // In an ignore file these would match nothing, which nobody means.
            let line = match glob.strip_prefix("./") {
                None if glob == "." => "*".into(),
                Some("") => "*".into(),
                Some(rest) => format!("/{rest}"),
                None if glob.starts_with('#') => format!("\\{glob}"),
                None => glob.into(),
            };
            builder.add_line(None, &line).map_err(|error| invalid(error.to_string()))?;
        }
        builder.build().map(Self).map_err(|error| Error::Invalid(error.to_string()))
    }

    pub fn cover(&self, relative_file: &Path) -> bool {
        self.0.matched_path_or_any_parents(relative_file, false).is_ignore()
    }
}
