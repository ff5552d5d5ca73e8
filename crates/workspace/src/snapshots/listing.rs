//! The files of a snapshot and their stamps, which tell the next one what to read again.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::{At, Result, disk};

/// The stamp of a file so fresh that it could change again within one tick of the file system's clock.
pub const UNSETTLED: u64 = 0;

#[derive(PartialEq)]
pub struct Listing<'a> {
    pub tree: String,
    /// Sorted by path.
    pub files: Vec<(&'a [u8], u64)>,
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    disk::read_or_empty(path).at(path)
}

pub fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// What was given to [`with_checksum`], unless a crash tore it.
pub fn if_intact(bytes: &[u8]) -> Option<&[u8]> {
    let (body, sum) = bytes.split_last_chunk()?;
    (xxh3_64(body).to_le_bytes() == *sum).then_some(body)
}

impl<'a> Listing<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.tree.clone().into_bytes();
        for (path, stamp) in &self.files {
            bytes.extend(stamp.to_le_bytes());
            bytes.extend(*path);
            bytes.push(0);
        }
        with_checksum(bytes)
    }

    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (tree, mut rest) = if_intact(bytes)?.split_at_checked(40)?;
        let mut files = Vec::new();
        while let Some((stamp, tail)) = rest.split_first_chunk() {
            let end = memchr::memchr(0, tail)?;
            files.push((&tail[..end], u64::from_le_bytes(*stamp)));
            rest = &tail[end + 1..];
        }
        Some(Self { tree: str::from_utf8(tree).ok()?.into(), files })
    }

    /// Looks up stamps by path. Paths must be asked for in order, so that all take one pass.
    pub fn stamps(&self) -> impl FnMut(&[u8]) -> Option<u64> {
        let mut rest = self.files.iter().peekable();
        move |wanted| {
            while rest.next_if(|(path, _)| *path < wanted).is_some() {}
            rest.next_if(|(path, _)| *path == wanted).map(|(_, stamp)| *stamp)
        }
    }
}
