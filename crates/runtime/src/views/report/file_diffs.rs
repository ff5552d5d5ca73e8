//! A diff file by file, for reading. Each file has its own share of the room, so a large one hides no other.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader};

use baton_workspace::ChangeKind;

use super::range::{DiffQuery, Ends};
use crate::error::InTask;
use crate::{Home, Result};

const ALL_BYTES: usize = 1_000_000;
const LEAST_BYTES: usize = 6000;
const MOST_BYTES: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct FileDiff {
    pub path: String,
    pub moved_from: Option<String>,
    pub kind: ChangeKind,
    pub added: u64,
    pub removed: u64,
    /// With keys masked. Where there are none, what git says instead, such as that the file is binary.
    pub hunks: String,
    /// Some or all of the hunks are left out.
    pub is_cut: bool,
}

impl FileDiff {
    fn new(path: String, kind: ChangeKind) -> Self {
        Self { path, moved_from: None, kind, added: 0, removed: 0, hunks: String::new(), is_cut: false }
    }

    fn note_header(&mut self, line: &str) {
        if let Some(path) = line.strip_prefix("rename from ") {
            self.moved_from = Some(unquoted(path));
        } else if let Some(path) = line.strip_prefix("rename to ") {
            self.path = unquoted(path);
        } else if line.starts_with("new file") {
            self.kind = ChangeKind::Added;
        } else if line.starts_with("deleted file") {
            self.kind = ChangeKind::Deleted;
        } else if ["Binary files", "old mode", "new mode"].iter().any(|start| line.starts_with(start)) {
            self.hunks += &format!("{line}\n");
        }
    }

    fn note_hunk(&mut self, line: &str, bytes: usize) {
        self.added += u64::from(line.starts_with('+'));
        self.removed += u64::from(line.starts_with('-'));
        self.is_cut |= self.hunks.len() + line.len() > bytes;
        if !self.is_cut {
            self.hunks += &format!("{line}\n");
        }
    }
}

impl Home {
    /// Small changes come first. Only the first `most_shown` files have their hunks. Blocks.
    pub fn file_diffs(&self, id: &str, query: &DiffQuery, most_shown: usize) -> Result<Vec<FileDiff>> {
        let Some(Ends { mut resources, start, end, .. }) = self.ends(id, query)? else { return Ok(Vec::new()) };
        let policy = resources.policy(&None);
        let changed = resources.snapshots.changed_paths(&policy, &start, &end)?;
        let file = tempfile::NamedTempFile::new_in(&resources.folder).in_task(id)?;
        resources.snapshots.write_diff(&policy, &start, &end, file.path(), &resources.secrets)?;
        let bytes = (ALL_BYTES / changed.len().max(1)).clamp(LEAST_BYTES, MOST_BYTES);
        let mut files = split(BufReader::new(file), bytes, most_shown).in_task(id)?;
        // Git's diff lacks the files whose content was not kept.
        let shown: HashSet<String> =
            files.iter().flat_map(|file| file.moved_from.iter().chain([&file.path])).cloned().collect();
        for (path, kind) in changed {
            let path = resources.secrets.masked(&path);
            if !shown.contains(&path) {
                files.push(FileDiff { hunks: "It is too large to show.".into(), ..FileDiff::new(path, kind) });
            }
        }
        Ok(files)
    }
}

fn split(diff: impl BufRead, bytes: usize, most_shown: usize) -> io::Result<Vec<FileDiff>> {
    let mut files: Vec<FileDiff> = Vec::new();
    let mut is_in_hunks = false;
    for line in diff.lines() {
        let line = line?;
        if let Some(names) = line.strip_prefix("diff --git ") {
            // `a/PATH b/PATH`, whose halves are equally long unless the file was moved, which later lines say.
            let second = unquoted(&names[names.ceil_char_boundary(names.len() / 2 + 1)..]);
            files.push(FileDiff::new(second.strip_prefix("b/").unwrap_or(&second).into(), ChangeKind::Modified));
            is_in_hunks = false;
            continue;
        }
        is_in_hunks |= line.starts_with("@@");
        let bytes = if files.len() > most_shown { 0 } else { bytes };
        match files.last_mut() {
            Some(file) if is_in_hunks => file.note_hunk(&line, bytes),
            Some(file) => file.note_header(&line),
            None => {}
        }
    }
    Ok(files)
}

/// Git puts a name that has a control character, a quote or a backslash in quotes, with C's escapes.
fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else { return name.into() };
    let mut chars = quoted.chars();
    let mut plain = String::new();
    while let Some(char) = chars.next() {
        let escaped = if char == '\\' { chars.next() } else { None };
        plain.push(match escaped {
            None => char,
            Some(first @ '0'..='3') => {
                let digits: String = [first].into_iter().chain(chars.by_ref().take(2)).collect();
                u8::from_str_radix(&digits, 8).map_or('?', char::from)
            }
            // These stand for the codes from 7 on.
            Some(letter) => "abtnvfr".find(letter).map_or(letter, |place| char::from(7 + place as u8)),
        });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_git_writes_them() {
        let diff = "diff --git a/a b/é.txt b/a b/é.txt\n--- a/a b/é.txt\n+++ b/a b/é.txt\n@@ -1 +1 @@\n--- a\n+++ b\n\
                    diff --git \"a/q\\\"\\t\\033\" \"b/q\\\"\\t\\033\"\nnew file mode 100644\n\
                    diff --git a/old b/a longer name\nrename from old\nrename to a longer name\n";
        let files = split(diff.as_bytes(), 100, 10).unwrap();
        let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, ["a b/é.txt", "q\"\t\x1b", "a longer name"]);
        assert_eq!((files[0].added, files[0].removed), (1, 1));
        assert_eq!(files[1].kind, ChangeKind::Added);
        assert_eq!(files[2].moved_from.as_deref(), Some("old"));
    }
}
