//! What a snapshot holds in place of a file that is too large to keep.

use std::io::{self, BufRead, BufReader, Read};

use xxhash_rust::xxh3::Xxh3;

use crate::Cancel;

pub const TOO_LARGE_BYTES: u64 = 128 << 20;

/// The zero byte keeps any text file from being taken for a placeholder.
pub const MARK: &str = "\0baton-placeholder ";
pub const BYTES: usize = MARK.len() + 32;

#[derive(Clone, Copy, PartialEq)]
pub enum LargeFiles {
    Whole,
    Placeholders,
}

/// With the file's digest in it, the snapshot's hash still follows the file's content.
pub fn text(digest: u128) -> String {
    format!("{MARK}{digest:032x}")
}

pub fn digest(content: impl Read, cancel: &Cancel) -> io::Result<u128> {
    let mut content = BufReader::with_capacity(64 << 10, content);
    let mut hasher = Xxh3::new();
    while let chunk @ [_, ..] = content.fill_buf()? {
        cancel.check().map_err(io::Error::other)?;
        hasher.update(chunk);
        let bytes = chunk.len();
        content.consume(bytes);
    }
    Ok(hasher.digest128())
}
