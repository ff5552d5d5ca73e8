//! What the tasks of a home know of each other. It goes through small files, so it is the same whether one process
//! drives them or several, and none of it looks at a task that is over.
//!
//! | Under `neighbours/` | What it is |
//! |---|---|
//! | `at-work/TASK` | The folder in which the task is at work |
//! | `turns/PLACE/lock` | Locked by whoever has the turn, and holds its name |
//! | `turns/PLACE/TURN/JOB@TASK` | A command that yields to that turn |
//! | `cool-downs/PROVIDER` | Until when the provider is to be left alone |

mod cool_downs;
mod folders;
mod turns;
mod yielding;

pub(crate) use cool_downs::CoolDown;
pub use turns::HeldTurn;

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use crate::Home;

impl Home {
    fn neighbours_folder(&self, part: &str) -> PathBuf {
        self.path().join("neighbours").join(part)
    }
}

/// A file's name for any text.
fn name_for(text: &[u8]) -> String {
    format!("{:032x}", xxh3_128(text))
}

fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file to write, and keeps what it holds.
fn open_or_create(file: &Path) -> io::Result<File> {
    let open = || File::options().create(true).truncate(false).write(true).open(file);
    match (open(), file.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            create_folder(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

/// The name and the path of each file in a folder that need not exist.
fn files_in(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}
