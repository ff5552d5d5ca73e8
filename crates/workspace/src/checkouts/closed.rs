//! How a checkout ended, and what its caller is told.

use std::fmt;

use baton_transcript::headline;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closed {
    Merged {
        files: Vec<String>,
    },
    /// Nothing was applied. `conflicts` is empty if no merge was asked for.
    Kept {
        name: String,
        files: Vec<String>,
        conflicts: Vec<String>,
    },
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Merged { files } | Self::Kept { files, .. } if files.is_empty() => write!(f, "It changed no files."),
            Self::Merged { files } => write!(f, "Its changes were merged into your folder: {}.", list(files)),
            Self::Kept { name, files, conflicts } => {
                if !conflicts.is_empty() {
                    write!(
                        f,
                        "Merge conflict in {}; its versions are under $BATON_UNMERGED/{name}/. ",
                        list(conflicts)
                    )?;
                }
                // Without GIT_DIR, git silently skips every file when the folder is not the top of its repository.
                write!(
                    f,
                    "None of its changes were applied: {}. To apply what fits and get the rest as .rej files, run \
                     `GIT_DIR=/dev/null git apply --reject --whitespace=nowarn \"$BATON_UNMERGED/{name}.patch\"`.",
                    list(files)
                )
            }
        }
    }
}

fn list(files: &[String]) -> String {
    const SHOWN: usize = 40;
    let shown = files.iter().take(SHOWN).map(|file| headline(file)).collect::<Vec<_>>().join(", ");
    if files.len() > SHOWN { format!("{shown} and {} more", files.len() - SHOWN) } else { shown }
}
