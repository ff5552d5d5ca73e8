//! The files of a backlog, and the names that their tasks get.

use std::fs::File;
use std::path::{Path, PathBuf};

use baton_kernel::MESSAGE_BYTES;
use xxhash_rust::xxh3::xxh3_64;

use crate::config::name::NAME_CHARS;
use crate::{Error, Result, read_text};

const MARK_CHARS: usize = 6;

#[derive(Clone, Debug)]
pub struct Issue {
    pub source: PathBuf,
    pub text: String,
}

impl Issue {
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |problem: String| Error::Usage(format!("cannot read {}: {problem}", path.display()));
        if path.is_dir() {
            return Err(unreadable(format!("it is a folder; name its files, as in {}", path.join("*.md").display())));
        }
        let file = File::open(path).map_err(|error| unreadable(error.to_string()))?;
        let text = read_text(file, MESSAGE_BYTES).map_err(unreadable)?.trim().to_string();
        if text.is_empty() {
            return Err(Error::Usage(format!("{} is empty; say what to achieve, or leave it out", path.display())));
        }
        // A link keeps its own name.
        let folder = std::path::absolute(path).ok().and_then(|whole| whole.parent()?.canonicalize().ok());
        let source = folder.unwrap_or_default().join(path.file_name().unwrap_or_default());
        Ok(Self { source: source.to_string_lossy().as_ref().into(), text })
    }

    /// An issue that comes as text. `file_name` only names it, and nothing is read from there.
    pub fn given(file_name: &str, text: &str) -> Result<Self> {
        let refused = |problem: String| Error::bad_option("issues", format!("cannot use {file_name}: {problem}"), "");
        let text = read_text(text.as_bytes(), MESSAGE_BYTES).map_err(refused)?.trim().to_string();
        if text.is_empty() {
            return Err(refused("it is empty; say what to achieve, or leave it out".into()));
        }
        Ok(Self { source: file_name.into(), text })
    }

    /// The file's stem, as far as it fits an id and a branch. One that loses letters gets a mark of the whole.
    pub(super) fn name(&self, group: &str) -> String {
        let stem = self.source.file_stem().unwrap_or_default().to_string_lossy();
        let words = stem.split(|char: char| !char.is_ascii_alphanumeric() && !"-_.".contains(char));
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        // Git takes neither in a branch's name.
        let name = name.replace("..", "-").replace(".lock", "-lock");
        let trimmed = |name: &str| name.trim_matches(['-', '_', '.']).to_string();
        let (name, room) = (trimmed(&name), NAME_CHARS - group.len() - 1);
        let has_lost_letters = stem.chars().any(|char| !char.is_ascii() && char.is_alphanumeric());
        if !name.is_empty() && name.len() <= room && !has_lost_letters {
            return name;
        }
        let mark = format!("{:016x}", xxh3_64(stem.as_bytes()));
        trimmed(&format!("{}-{mark:.MARK_CHARS$}", trimmed(&name[..name.len().min(room - MARK_CHARS - 1)])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::name::is_plain_name;

    fn name(file: &str) -> String {
        Issue { source: file.into(), text: String::new() }.name("friday")
    }

    #[test]
    fn a_name_is_the_stem_where_it_can_be() {
        let files = ["x/Fix-12.md", "v1.2.txt", "#7 slow (again).md", "Cargo.lock.md", "wait...md", ".todo", "README"];
        assert_eq!(files.map(name), ["Fix-12", "v1.2", "7-slow-again", "Cargo-lock", "wait", "todo", "README"]);
    }

    #[test]
    fn stems_that_lose_letters_stay_apart() {
        let long = "long ".repeat(20);
        let names =
            ["灯.md", "门.md", "café.md", "cafè.md", "???.md", &format!("{long}a"), &format!("{long}b")].map(name);
        assert!(names.iter().all(|name| is_plain_name(&format!("friday.{name}")) && is_plain_name(name)), "{names:?}");
        assert_eq!(std::collections::BTreeSet::from(names.clone()).len(), names.len());
    }
}
