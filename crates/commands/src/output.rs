//! `NAME.out`: what a command printed.
//!
//! Up to the cap it is a plain file. From then on its second half is a ring, followed by the count of all bytes printed.
//! Offsets always count from the start of the whole stream.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use baton_transcript::{RESULT_BYTES, Secrets, clip};

use crate::{Activity, Chunk};

pub const EXTENSION: &str = "out";
/// The most that is written before the count catches up.
pub const WRITE_BYTES: usize = 64 * 1024;

const HEAD_BYTES: u64 = 32_000_000;
const RING_BYTES: u64 = 32_000_000 - size_of::<u64>() as u64;
const COUNT_AT: u64 = HEAD_BYTES + RING_BYTES;
/// Leaves room in a result for what the runtime says about it.
const TEXT_BYTES: usize = RESULT_BYTES - 1024;
/// Leaves room in the text for notices.
const PAGE_BYTES: u64 = TEXT_BYTES as u64 - 512;

/// Where the stream's byte at `offset` lies in the file, and how many can follow it there.
fn place(offset: u64) -> (u64, usize) {
    let position = offset.checked_sub(HEAD_BYTES).map_or(offset, |past| HEAD_BYTES + past % RING_BYTES);
    (position, (COUNT_AT - position) as usize)
}

/// The part of a stream of `total` bytes that is overwritten, or may be at this moment.
fn dropped(total: u64) -> Range<u64> {
    HEAD_BYTES..(total + WRITE_BYTES as u64).saturating_sub(RING_BYTES)
}

fn total_bytes(file: &File) -> io::Result<u64> {
    let (length, mut count) = (file.metadata()?.len(), [0; size_of::<u64>()]);
    if length <= COUNT_AT {
        Ok(length)
    } else {
        file.read_exact_at(&mut count, COUNT_AT).map(|()| u64::from_le_bytes(count))
    }
}

pub fn activity(path: &Path) -> Activity {
    let look = |file: File| {
        let total_bytes = total_bytes(&file)?;
        Ok(Activity {
            printed_at: file.metadata()?.modified().ok().filter(|_| total_bytes > 0),
            total_bytes,
            cpu: None,
        })
    };
    File::open(path).and_then(look).unwrap_or_default()
}

/// Output that a full disk cannot take is dropped, so that the command goes on.
pub struct Writer {
    file: Option<File>,
    total_bytes: u64,
}

impl Writer {
    pub fn create(path: &Path) -> Self {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        Self { file: file.ok(), total_bytes: 0 }
    }

    pub fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    pub fn write(&mut self, mut bytes: &[u8]) {
        while let Some(file) = self.file.as_ref().filter(|_| !bytes.is_empty()) {
            let (position, room) = place(self.total_bytes);
            let Ok(written @ 1..) = file.write_at(&bytes[..bytes.len().min(room).min(WRITE_BYTES)], position) else {
                return;
            };
            bytes = &bytes[written..];
            self.total_bytes += written as u64;
            if self.total_bytes > COUNT_AT {
                _ = file.write_all_at(&self.total_bytes.to_le_bytes(), COUNT_AT);
            }
        }
    }
}

pub struct Reader<'a> {
    /// A command that never started has no file.
    file: Option<File>,
    secrets: &'a Secrets,
}

impl<'a> Reader<'a> {
    pub fn open(path: &Path, secrets: &'a Secrets) -> io::Result<Self> {
        match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self { file: None, secrets }),
            opened => Ok(Self { file: Some(opened?), secrets }),
        }
    }

    /// The head and tail of the stream as far as `until`, and its length.
    pub fn summary(&self, until: Option<u64>) -> io::Result<(String, u64)> {
        let now = self.total_bytes()?;
        let total =
            until.filter(|until| !dropped(now).contains(&until.saturating_sub(PAGE_BYTES))).unwrap_or(now).min(now);
        let text = if total <= PAGE_BYTES {
            self.text(&self.bytes(0..total)?)
        } else {
            let (head, tail) = (PAGE_BYTES / 2, total - PAGE_BYTES / 2);
            let (first, last) = (self.text(&self.bytes(0..head)?), self.text(&self.bytes(tail..total)?));
            let (first, last) = (first.trim_end_matches('\u{FFFD}'), last.trim_start_matches('\u{FFFD}'));
            format!("{first}\n[... {} bytes left out, from offset {head} ...]\n{last}", tail - head)
        };
        Ok((clip(&text, PAGE_BYTES as usize + 128).into_owned(), total))
    }

    pub fn page(&self, offset: u64) -> io::Result<Chunk> {
        let mut most = PAGE_BYTES;
        loop {
            let total = self.total_bytes()?;
            let (gap, offset) = (dropped(total), offset.min(total));
            // Well clear of the gap, which is still growing if the command is running.
            let start = if gap.contains(&offset) { gap.end + WRITE_BYTES as u64 } else { offset };
            let end = (start + most).min(if start < gap.start && !gap.is_empty() { gap.start } else { total });
            let mut bytes = self.bytes(start..end)?;
            if end < total {
                bytes.truncate(whole_part(&bytes));
            }
            let mut text = self.text(&bytes);
            if text.len() as u64 > PAGE_BYTES {
                // Bytes that are not UTF-8 grow as text.
                most /= 2;
            } else if !dropped(self.total_bytes()?).contains(&start) {
                if start > offset {
                    text.insert_str(0, &format!("[... {} bytes were not kept ...]\n", start - offset));
                }
                return Ok(Chunk { text, next: start + bytes.len() as u64, total });
            }
        }
    }

    fn total_bytes(&self) -> io::Result<u64> {
        self.file.as_ref().map_or(Ok(0), total_bytes)
    }

    fn bytes(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let Some(file) = &self.file else { return Ok(Vec::new()) };
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let (position, room) = place(range.start);
        let (straight, wrapped) = bytes.split_at_mut(room.min((range.end - range.start) as usize));
        file.read_exact_at(straight, position)?;
        file.read_exact_at(wrapped, HEAD_BYTES)?;
        Ok(bytes)
    }

    /// Nothing in the result acts on a terminal.
    fn text(&self, bytes: &[u8]) -> String {
        let lines = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
        let mut text = String::with_capacity(lines.len());
        // A line at a time, so that an escape which is never closed cannot swallow the rest.
        for line in lines.split('\n') {
            text.extend(anstream::adapter::strip_str(line));
            text.push('\n');
        }
        text.pop();
        text.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
        // Colours in the middle of a key hid it from the keeper.
        self.secrets.mask(&mut text);
        text
    }
}

/// How much of a page ends with a whole line, or failing that a whole character.
fn whole_part(bytes: &[u8]) -> usize {
    let broken_end = || bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let whole = memchr::memrchr(b'\n', bytes).map_or_else(|| bytes.len() - broken_end(), |newline| newline + 1);
    if whole == 0 { bytes.len() } else { whole }
}
