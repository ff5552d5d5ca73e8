//! Large git repositories. To write one takes longer than to measure it, so rows share them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::timed;

#[derive(Default)]
pub struct Projects(RefCell<HashMap<usize, TempDir>>);

impl Projects {
    /// A repository of so many sources, as they were committed.
    pub fn of(&self, files: usize) -> PathBuf {
        let mut made = self.0.borrow_mut();
        let project = made.entry(files).or_insert_with(|| {
            let folder = tempfile::Builder::new().prefix("baton-bench-").tempdir_in("/var/tmp").unwrap();
            write_sources(folder.path(), files);
            commit_all(folder.path());
            folder
        });
        shell(project.path(), "git checkout -q . && git clean -fdq");
        settle(project.path());
        project.path().into()
    }
}

/// A hundred to a folder, from `src/0/0.rs`.
pub fn write_sources(project: &Path, files: usize) {
    for index in 0..files {
        let folder = project.join(format!("src/{}", index / 100));
        let name = if index % 5000 == 0 { "needle" } else { "straw" };
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{index}.rs")), format!("fn {name}_{index}() {{}}\n").repeat(20)).unwrap();
    }
}

pub fn commit_all(project: &Path) {
    // With this threshold, the files go straight into one pack.
    let git = "git -c core.bigFileThreshold=1 -c user.name=Test -c user.email=test@example.invalid -c gc.auto=0";
    shell(project, &format!("git init -q && {git} add . && {git} commit -qm Grow"));
}

/// Leaves the disk nothing to do during a measurement. Some machines drop idle files from memory within a minute, which
/// would slow only the large sizes, so every file is read once more.
pub fn settle(project: &Path) {
    shell(project, "find . -type f -exec cat {} + && sync");
}

pub fn shell(folder: &Path, script: &str) -> Duration {
    timed(Command::new("sh").args(["-c", script]).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(folder), 0)
}
