//! What a dialog remembers of a file, to tell later whether somebody changed it.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use baton_transcript::FileVersion;
use xxhash_rust::xxh3::xxh3_64;

use crate::disk;

/// A larger file is known by its size and time, so that a page of a huge log stays cheap.
const HASHED_BYTES: u64 = 8 << 20;

/// An open regular file, and its version at that moment.
pub struct Opened {
    pub file: File,
    pub metadata: Metadata,
    /// The whole content, unless the file is large. Then nothing has been read yet.
    pub content: Option<Vec<u8>>,
    pub version: FileVersion,
}

impl Opened {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Merely opening a device can set it going.
        disk::require_file(&path.symlink_metadata()?)?;
        let (file, metadata) = disk::open_file(path)?;
        let mut content = None;
        if metadata.len() <= HASHED_BYTES {
            let bytes = content.insert(Vec::with_capacity(metadata.len() as usize + 1));
            (&file).take(2 * HASHED_BYTES).read_to_end(bytes)?;
        }
        let version = version_of(path, &metadata, content.as_deref().unwrap_or_default());
        Ok(Self { file, metadata, content, version })
    }

    /// The whole content, whatever its size.
    pub fn load(&mut self) -> io::Result<&[u8]> {
        const LIMIT_BYTES: u64 = 256 << 20;
        if self.metadata.len() > LIMIT_BYTES {
            return Err(io::Error::other(format!("it is over the limit of {} MB. Use a command.", LIMIT_BYTES >> 20)));
        }
        if self.content.is_none() {
            self.file.rewind()?;
            self.file.read_to_end(self.content.insert(Vec::new()))?;
        }
        Ok(self.content.as_deref().unwrap_or_default())
    }
}

pub fn version_of(path: &Path, metadata: &Metadata, content: &[u8]) -> FileVersion {
    let version = match metadata.len() {
        ..=HASHED_BYTES => format!("{:016x}", xxh3_64(content)),
        bytes => format!("{bytes}@{}.{}", metadata.mtime(), metadata.mtime_nsec()),
    };
    FileVersion { path: path.to_string_lossy().into(), version, unread: Vec::new() }
}
