//! What a new checkout holds, and what whoever works there is told.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::names;

/// How a checkout comes by folders such as `node_modules`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependencies {
    Copy,
    /// The person's setup command will be run there.
    LeaveToSetup,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opened {
    /// Where to work: the counterpart of the workspace.
    pub folder: PathBuf,
    /// The top of the repository, which is `folder` unless the workspace is a subfolder.
    pub top: PathBuf,
    pub carried: Carried,
    /// `$BATON_SLOT`. A checkout that format 1 opened has none.
    pub slot: Option<u32>,
}

/// What became of the source's ignored files and folders, by their paths from the top. Caches go unmentioned,
/// as do dependencies that are left to the setup command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Carried {
    pub copied: Vec<String>,
    pub linked: Vec<String>,
    pub left_out: Vec<String>,
    /// Build folders, which are left out too.
    #[serde(default)]
    pub unbuilt: Vec<String>,
}

impl fmt::Display for Opened {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Your folder is {}, an isolated checkout. Use it in place of the original.", self.folder.display())?;
        if self.top != self.folder {
            write!(
                f,
                " The whole repository is at {}; changes outside your folder are not merged.",
                self.top.display()
            )?;
        }
        write!(f, "{}", self.carried)?;
        match self.slot {
            Some(slot) => write!(f, "\n$BATON_SLOT is {slot}: add it to the ports that you listen on."),
            None => Ok(()),
        }
    }
}

/// Each line has its break before it.
impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 12;
        let Self { copied, linked, left_out, unbuilt } = self;
        let mut parts = Vec::new();
        for (fate, paths) in [("copied", copied), ("linked read-only", linked), ("left out", left_out)] {
            if !paths.is_empty() {
                parts.push(format!("{fate}: {}", names::list(paths, SHOWN)));
            }
        }
        if !parts.is_empty() {
            write!(f, "\nIgnored files {}.", parts.join("; "))?;
        }
        if !unbuilt.is_empty() {
            let folders = names::list(unbuilt, SHOWN);
            write!(f, "\nBuild output was left out: {folders}. Build first, if what you run needs it.")?;
        }
        Ok(())
    }
}
