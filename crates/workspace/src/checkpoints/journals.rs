//! SQLite keeps a database's latest changes in a journal beside it. One of another time than the database ruins it,
//! so the two are kept and restored together.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::disk;

const SUFFIXES: [&[u8]; 2] = [b"-wal", b"-journal"];
const BEGINNINGS: [[u8; 3]; 2] = [[0x37, 0x7f, 0x06], [0xd9, 0xd5, 0x05]];

/// The database that the file `path` is a journal of, if it is one. Its content is at `content`.
pub fn database_of<'a>(path: &'a Path, content: &Path) -> Option<&'a Path> {
    let database = SUFFIXES.iter().find_map(|suffix| path.as_os_str().as_bytes().strip_suffix(*suffix))?;
    let mut beginning = [0; 3];
    disk::open_file(content).and_then(|(mut file, _)| file.read_exact(&mut beginning)).ok()?;
    BEGINNINGS.contains(&beginning).then(|| OsStr::from_bytes(database).as_ref())
}

/// The journals that `database` has in `folder`.
pub fn of(folder: &Path, database: &Path) -> Vec<PathBuf> {
    let paths = SUFFIXES.map(|suffix| OsStr::from_bytes(&[database.as_os_str().as_bytes(), suffix].concat()).into());
    paths.into_iter().filter(|path: &PathBuf| database_of(path, &folder.join(path)).is_some()).collect()
}

/// The other files in `folder` that `path` is of no use without.
pub fn companions(folder: &Path, path: &Path) -> Vec<PathBuf> {
    database_of(path, &folder.join(path)).map_or_else(|| of(folder, path), |database| vec![database.into()])
}
