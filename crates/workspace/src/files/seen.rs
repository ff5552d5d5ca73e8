//! What a dialog knows of each file: its version, and the lines of that which it has not been shown.
//! Those are ranges in order, of which the last may be open-ended.

use std::collections::HashMap;
use std::ops::Range;
use std::time::SystemTime;

use baton_transcript::FileVersion;
use memchr::memmem;

use super::count_line_ends;

/// Beyond the last line of any file.
const END: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Seen {
    versions: HashMap<String, FileVersion>,
    /// When Baton last put a file back, and told the dialog so.
    put_back: HashMap<String, SystemTime>,
}

impl Seen {
    /// Takes in the `saw` of the dialog's next output. Pages of one version add up.
    pub fn add(&mut self, saw: &FileVersion) {
        let unread = match self.of_version(saw) {
            Some(known) => overlap(&known.unread, &saw.unread),
            None => saw.unread.clone(),
        };
        self.versions.insert(saw.path.clone(), FileVersion { unread, ..saw.clone() });
    }

    /// What the dialog saw of the file is gone, and it knows that.
    pub fn note_put_back(&mut self, path: String, at: SystemTime) {
        self.versions.remove(&path);
        self.put_back.insert(path, at);
    }

    /// Until then, a change to a file that the dialog has not seen is none that it has missed.
    pub(super) fn known_until(&self, path: &str, dialog_started: SystemTime) -> SystemTime {
        self.put_back.get(path).map_or(dialog_started, |at| dialog_started.max(*at))
    }

    pub fn get(&self, path: &str) -> Option<&FileVersion> {
        self.versions.get(path)
    }

    /// What is known of a file, unless it has changed since.
    pub(super) fn of_version(&self, file: &FileVersion) -> Option<&FileVersion> {
        self.get(&file.path).filter(|known| known.version == file.version)
    }
}

fn overlap(some: &[Range<u32>], others: &[Range<u32>]) -> Vec<Range<u32>> {
    let mut shared = Vec::new();
    for one in some {
        shared.extend(others.iter().map(|other| one.start.max(other.start)..one.end.min(other.end)));
    }
    shared.retain(|lines| !lines.is_empty());
    shared
}

pub fn unread_beside(shown: Range<usize>) -> Vec<Range<u32>> {
    let [start, end] = [shown.start, shown.end].map(|line| u32::try_from(line).unwrap_or(END));
    [1..start, end..END].into_iter().filter(|lines| !lines.is_empty()).collect()
}

/// Where the `unread` lines of `text` are once each `old` in it has become `new`.
pub fn unread_after_edit(unread: &[Range<u32>], text: &[u8], old: &[u8], new: &[u8]) -> Vec<Range<u32>> {
    if unread.is_empty() {
        return Vec::new();
    }
    let growth = count_line_ends(new) as i64 - count_line_ends(old) as i64;
    let (mut edited_lines, mut line, mut counted) = (Vec::new(), 1, 0);
    for offset in memmem::find_iter(text, old) {
        line += count_line_ends(&text[counted..offset]);
        counted = offset;
        edited_lines.push(line);
    }
    let moved = |line: u32| {
        let edits_above = edited_lines.partition_point(|edited| *edited < line as usize) as i64;
        if line == END { END } else { (i64::from(line) + growth * edits_above).clamp(1, END.into()) as u32 }
    };
    unread.iter().map(|gap| moved(gap.start)..moved(gap.end)).filter(|gap| !gap.is_empty()).collect()
}
