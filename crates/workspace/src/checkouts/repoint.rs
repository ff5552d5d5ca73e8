//! Makes paths that lead into the source lead into the checkout.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::place::below;

/// Linux reads no more of a script's first line.
const SHEBANG_BYTES: usize = 255;

/// The tops of the two repositories, as real paths.
#[derive(Clone, Copy)]
pub struct Repoint<'a> {
    pub source: &'a Path,
    pub checkout: &'a Path,
}

impl Repoint<'_> {
    pub fn path(self, path: &Path) -> PathBuf {
        let real = path.is_absolute().then(|| path.canonicalize().ok()).flatten();
        let inner = path.strip_prefix(self.source).ok().or_else(|| real.as_ref()?.strip_prefix(self.source).ok());
        inner.map_or_else(|| path.into(), |inner| below(self.checkout, inner))
    }

    /// A variable that lists paths, as `PATH` does.
    pub fn list(self, value: &Path) -> OsString {
        let paths = std::env::split_paths(value).map(|path| self.path(&path));
        std::env::join_paths(paths).unwrap_or_else(|_| value.into())
    }

    /// Where the copy of the symbolic link at `link`, a path from the top, should lead.
    pub fn link(self, link: &Path, destination: &Path) -> PathBuf {
        if destination.is_absolute() {
            return destination.strip_prefix(self.source).map_or(destination.into(), |inner| self.checkout.join(inner));
        }
        let folder = link.parent().unwrap_or(link);
        let steps_up = destination.components().take_while(|part| *part == Component::ParentDir).count();
        let leaves_the_repository = steps_up > folder.components().count();
        if leaves_the_repository { self.source.join(folder).join(destination) } else { destination.into() }
    }

    /// Whether installers write absolute paths in the file at `path`: launchers, editable installs and their notes.
    pub fn may_hold_paths(path: &Path) -> bool {
        let is_in = |name| path.parent().is_some_and(|folder| folder.ends_with(name));
        ["bin", ".bin", "site-packages", "node_modules"].into_iter().any(is_in)
            || path.ends_with("direct_url.json")
            || path.ends_with("pyvenv.cfg")
    }

    /// None if `text` does not mention the source, or is binary.
    pub fn text(self, text: &[u8]) -> Option<Vec<u8>> {
        if text.contains(&0) {
            return None;
        }
        let source = self.source.as_os_str().as_bytes();
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-".contains(byte);
        let mut repointed = Vec::new();
        let mut done = 0;
        for start in memchr::memmem::find_iter(text, source) {
            let end = start + source.len();
            if !text[..start].last().is_some_and(is_in_name) && !text.get(end).is_some_and(is_in_name) {
                repointed.extend(&text[done..start]);
                repointed.extend(self.checkout.as_os_str().as_bytes());
                done = end;
            }
        }
        if done == 0 {
            return None;
        }
        repointed.extend(&text[done..]);
        Some(self.through_the_shell(&repointed).unwrap_or(repointed))
    }

    /// A Python launcher whose interpreter no longer fits a `#!` line, as a script that both sh and Python can read.
    fn through_the_shell(self, script: &[u8]) -> Option<Vec<u8>> {
        let (first_line, rest) = str::from_utf8(script).ok()?.split_once('\n')?;
        let checkout = self.checkout.to_str()?;
        let inner = first_line.strip_prefix("#!")?.strip_prefix(checkout)?;
        let fits = first_line.len() <= SHEBANG_BYTES && !checkout.contains(char::is_whitespace);
        let launcher = format!("#!/bin/sh\n'''exec' \"{checkout}\"{inner} \"$0\" \"$@\"\n' '''\n");
        (!fits && inner.contains("python")).then(|| (launcher + rest).into_bytes())
    }
}
