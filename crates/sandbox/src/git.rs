//! Finding a folder's git directory without believing what a command may have written.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The git directory that commits in `folder` write to. A checkout in Baton's home belongs to no repository above it.
pub fn directory(folder: &Path, baton_home: &Path) -> Option<PathBuf> {
    let mut tops = folder.ancestors().take_while(|top| *top != baton_home);
    let top = tops.find(|top| top.join(".git").exists())?.canonicalize().ok()?;
    let entry = top.join(".git");
    let found = if entry.symlink_metadata().ok()?.is_dir() { entry } else { linked(&top, &entry)? };
    (found.join("HEAD").is_file() && found.join("objects").is_dir()).then_some(found)
}

/// A `.git` file can name any folder, so it counts only if that folder names this one in return.
fn linked(top: &Path, entry: &Path) -> Option<PathBuf> {
    let named = top.join(read(entry)?.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let leads_to = |path: &str, wanted: &Path| named.join(path.trim()).canonicalize().is_ok_and(|real| real == wanted);
    if let Some(back) = read(&named.join("gitdir")) {
        let worktrees = named.parent().filter(|parent| parent.ends_with("worktrees"))?;
        return worktrees.parent().filter(|_| leads_to(&back, entry)).map(Path::to_owned);
    }
    let config = read(&named.join("config"))?;
    let submodule = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
    leads_to(submodule, top).then_some(named)
}

/// Neither a FIFO nor a huge file can hold this up.
fn read(path: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 64 * 1024;
    let file = path.is_file().then(|| fs::File::open(path))?.ok()?;
    std::io::read_to_string(file.take(MOST_BYTES)).ok()
}
