//! SQLite keeps a database's latest changes in a file beside it, and would play them onto a restored database.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::disk;

/// Each one's suffix, and how its content begins.
const KINDS: [(&str, [u8; 3]); 2] = [("-wal", [0x37, 0x7f, 0x06]), ("-journal", [0xd9, 0xd5, 0x05])];

/// Where the journals of `database` would be.
pub fn paths_for(database: &Path) -> [PathBuf; 2] {
    KINDS.map(|(suffix, _)| {
        let mut path = database.as_os_str().to_owned();
        path.push(suffix);
        path.into()
    })
}

/// The journals that `database` has in `folder`. A file that only has such a name is none.
pub fn present(folder: &Path, database: &Path) -> impl Iterator<Item = PathBuf> {
    paths_for(database).into_iter().zip(KINDS).filter_map(move |(path, (_, beginning))| {
        let mut found = [0; 3];
        disk::open_file(&folder.join(&path)).and_then(|(mut file, _)| file.read_exact(&mut found)).ok()?;
        (found == beginning).then_some(path)
    })
}
