//! Following the symbolic links in a path.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

const MOST_LINKS: usize = 40;

#[derive(Default)]
pub struct Resolved {
    pub path: PathBuf,
    /// Where each link that was followed lies.
    pub links: Vec<PathBuf>,
}

/// Asks the system about each path once, since many paths share their folders. What it has learnt goes out of date, so
/// make a new one for each decision.
#[derive(Default)]
pub struct Resolver {
    entries: HashMap<OsString, Entry>,
    missing: Vec<PathBuf>,
}

#[derive(Clone)]
enum Entry {
    Link(PathBuf),
    Missing,
    Other,
}

impl Resolver {
    /// Follows the links in an absolute path, whose end need not exist. `None` for a loop.
    pub fn resolve(&mut self, path: &Path) -> Option<Resolved> {
        let mut resolved = Resolved::default();
        self.follow(path, &mut resolved)?;
        if cfg!(target_os = "macos") {
            resolved.path = as_macos_spells(&resolved.path, |existing| existing.canonicalize().ok());
        }
        Some(resolved)
    }

    /// For a path that [`Self::resolve`] has given.
    #[cfg(target_os = "linux")]
    pub fn found_missing(&self, real: &Path) -> bool {
        matches!(self.entries.get(real.as_os_str()), Some(Entry::Missing))
    }

    /// The paths that were found not to exist, without those beneath them.
    #[cfg(target_os = "linux")]
    pub fn into_missing(self) -> Vec<PathBuf> {
        self.missing
    }

    fn follow(&mut self, path: &Path, resolved: &mut Resolved) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => {
                    resolved.path.pop();
                }
                Component::RootDir | Component::Prefix(_) => resolved.path.push(component),
                Component::Normal(name) => {
                    resolved.path.push(name);
                    let Entry::Link(target) = self.entry(&resolved.path) else { continue };
                    if resolved.links.len() == MOST_LINKS {
                        return None;
                    }
                    resolved.links.push(resolved.path.clone());
                    resolved.path.pop();
                    self.follow(&target, resolved)?;
                }
            }
        }
        Some(())
    }

    fn entry(&mut self, path: &Path) -> Entry {
        if let Some(known) = self.entries.get(path.as_os_str()) {
            return known.clone();
        }
        let entry = match path.parent().and_then(|parent| self.entries.get(parent.as_os_str())) {
            Some(Entry::Missing) => Entry::Missing,
            _ => self.ask_system(path),
        };
        self.entries.insert(path.into(), entry.clone());
        entry
    }

    fn ask_system(&mut self, path: &Path) -> Entry {
        match path.read_link() {
            Ok(target) => Entry::Link(target),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.missing.push(path.into());
                Entry::Missing
            }
            Err(_) => Entry::Other,
        }
    }
}

/// macOS opens `~/.SSH` as `~/.ssh`, and has every home a second time under `/System/Volumes/Data`. Rules compare
/// paths, so each place must have one. `on_disk` gives a path that exists in the case that its names have there.
fn as_macos_spells(path: &Path, on_disk: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let lower_case = |path: &Path| path.to_string_lossy().to_lowercase();
    let respell = |existing: &Path| {
        // A greater difference is a link that has been made since the path was followed.
        let spelt = on_disk(existing).filter(|spelt| lower_case(spelt) == lower_case(existing))?;
        Some(spelt.iter().chain(path.strip_prefix(existing).ok()?).collect::<PathBuf>())
    };
    let spelt = path.ancestors().find_map(respell).unwrap_or_else(|| path.into());
    match spelt.strip_prefix("/System/Volumes/Data") {
        Ok(rest) if rest.starts_with("Users") || rest.starts_with("private") => Path::new("/").join(rest),
        _ => spelt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_has_one_spelling_on_macos() {
        let on_disk = |path: &Path| {
            if path == Path::new("/Users/Jo/swapped") {
                return Some("/etc".into());
            }
            let existing = ["/Users/Jo/.ssh", "/System/Volumes/Data/Users/Jo/.ssh"].map(Path::new);
            let mut folders = existing.into_iter().flat_map(Path::ancestors);
            folders.find(|folder| folder.as_os_str().eq_ignore_ascii_case(path)).map(PathBuf::from)
        };
        for (given, spelt) in [
            ("/users/jo/.SSH/New", "/Users/Jo/.ssh/New"),
            ("/system/volumes/data/users/jo/.ssh", "/Users/Jo/.ssh"),
            ("/Users/Jo/swapped/a", "/Users/Jo/swapped/a"),
        ] {
            assert_eq!(as_macos_spells(given.as_ref(), on_disk).as_os_str(), spelt);
        }
    }
}
