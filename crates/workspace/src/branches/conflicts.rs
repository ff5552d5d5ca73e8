//! Whether two commits of the person's repository would merge.

use std::path::Path;

use super::Origin;
use crate::git::fields;
use crate::{Error, Result};

impl Origin {
    /// For each pair, the files in which it conflicts. What git writes on the way goes to the folder `scratch`.
    pub fn conflicts(&self, pairs: &[(&str, &str)], scratch: &Path) -> Result<Vec<Vec<String>>> {
        let objects = self.git("rev-parse", &["--path-format=absolute", "--git-path", "objects"]).line()?;
        // In quotes, since a colon would end the path.
        let objects = format!("\"{}\"", objects.replace('\\', "\\\\").replace('"', "\\\""));
        let of_pair = |(one, other): &(&str, &str)| {
            let mut git = self.git("merge-tree", &["--write-tree", "--name-only", "--no-messages", "-z", one, other]);
            git.command.env("GIT_OBJECT_DIRECTORY", scratch).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &objects);
            let output = git.command.output().map_err(Error::NoGit)?;
            // A conflict and a failure share their exit status, but only a merge prints its tree.
            if output.stdout.is_empty() {
                let said = String::from_utf8_lossy(&output.stderr);
                return Err(Error::Git { command: "merge-tree", message: said.lines().next().unwrap_or("").into() });
            }
            Ok(fields(&output.stdout).skip(1).map(|path| String::from_utf8_lossy(path).into()).collect())
        };
        pairs.iter().map(of_pair).collect()
    }
}
