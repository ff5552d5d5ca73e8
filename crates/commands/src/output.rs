//! `NAME.out`: what a command printed.
//!
//! Up to the cap it is a plain file. From then on its second half is a ring, followed by the count of all bytes printed.
//! Offsets always count from the start of the whole stream.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

pub const EXTENSION: &str = "out";
/// The most that is written before the count catches up.
pub const WRITE_BYTES: usize = 64 * 1024;

const HEAD_BYTES: u64 = 32_000_000;
const RING_BYTES: u64 = 32_000_000 - size_of::<u64>() as u64;
const COUNT_AT: u64 = HEAD_BYTES + RING_BYTES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub printed_at: Option<SystemTime>,
    pub total_bytes: u64,
    /// Of the whole tree, while it runs. Known on Linux only.
    pub cpu: Option<std::time::Duration>,
}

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
    let length = file.metadata()?.len();
    let mut count = [0; size_of::<u64>()];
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

/// The default one has no file, and drops all that it is given.
#[derive(Default)]
pub struct Writer {
    file: Option<File>,
    total_bytes: u64,
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        Ok(Self { file: Some(file), total_bytes: 0 })
    }

    pub fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        while !bytes.is_empty() {
            let (position, room) = place(self.total_bytes);
            let written = file.write_at(&bytes[..bytes.len().min(room).min(WRITE_BYTES)], position)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            bytes = &bytes[written..];
            self.total_bytes += written as u64;
            if self.total_bytes > COUNT_AT {
                file.write_all_at(&self.total_bytes.to_le_bytes(), COUNT_AT)?;
            }
        }
        Ok(())
    }
}

/// A stream to be read.
pub enum Source<'a> {
    File(File),
    Text(&'a str),
}

pub enum Part<'a> {
    /// With its line break, unless it is the last or is one piece of a very long line.
    Line(&'a [u8]),
    /// So many bytes were not kept.
    Gap(u64),
}

impl Source<'_> {
    pub fn open(path: &Path) -> io::Result<Self> {
        match File::open(path) {
            // A command that never started has no file.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::Text("")),
            opened => opened.map(Self::File),
        }
    }

    pub fn total_bytes(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => total_bytes(file),
            Self::Text(text) => Ok(text.len() as u64),
        }
    }

    /// The next bytes that are still there, from `offset` on, and where they start. At most `most`, and none from
    /// `until` on.
    pub fn read(&self, offset: u64, until: u64, most: u64) -> io::Result<(u64, Vec<u8>)> {
        let file = match self {
            Self::File(file) => file,
            Self::Text(text) => {
                let end = until.min(offset + most);
                let bytes = &text.as_bytes()[offset as usize..end as usize];
                return Ok((offset, if end < until { &bytes[..whole_part(bytes)] } else { bytes }.into()));
            }
        };
        loop {
            // Only a stream that is longer than the head can have lost anything.
            let gap = if until > HEAD_BYTES { dropped(total_bytes(file)?) } else { 0..0 };
            // Well clear of the gap, which is still growing if the command is running.
            let start = if gap.contains(&offset) { until.min(gap.end + WRITE_BYTES as u64) } else { offset };
            let end = (start + most).min(if start < gap.start && !gap.is_empty() { gap.start } else { until });
            let mut bytes = vec![0; (end - start) as usize];
            let (position, room) = place(start);
            let (straight, wrapped) = bytes.split_at_mut(room.min((end - start) as usize));
            file.read_exact_at(straight, position)?;
            file.read_exact_at(wrapped, HEAD_BYTES)?;
            if start < HEAD_BYTES || bytes.is_empty() || !dropped(total_bytes(file)?).contains(&start) {
                if end < until {
                    bytes.truncate(whole_part(&bytes));
                }
                return Ok((start, bytes));
            }
        }
    }

    /// Shows `visit` each part of the stream before `until`, with its offset, until that breaks off.
    pub fn scan(&self, until: u64, mut visit: impl FnMut(u64, Part) -> ControlFlow<()>) -> io::Result<()> {
        const BLOCK_BYTES: u64 = 256 * 1024;
        let mut offset = 0;
        while offset < until {
            let (start, bytes) = self.read(offset, until, BLOCK_BYTES)?;
            if start > offset && visit(offset, Part::Gap(start - offset)).is_break() {
                break;
            }
            offset = start;
            let mut rest = bytes.as_slice();
            while !rest.is_empty() {
                let line;
                (line, rest) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1));
                if visit(offset, Part::Line(line)).is_break() {
                    return Ok(());
                }
                offset += line.len() as u64;
            }
        }
        Ok(())
    }
}

/// How much of a page ends with a whole line, or failing that a whole character.
fn whole_part(bytes: &[u8]) -> usize {
    let broken_end = || bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let whole = memchr::memrchr(b'\n', bytes).map_or_else(|| bytes.len() - broken_end(), |newline| newline + 1);
    if whole == 0 { bytes.len() } else { whole }
}
