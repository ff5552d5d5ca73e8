//! Fits any number of changed files into a few lines, so that a crowd in one place hides no loner in another.

use std::fmt;

const LINES: usize = 24;
const LATEST_LINES: usize = 3;
const VANISHED_LINES: usize = 4;
const CACHE_LINES: usize = 4;
const NAME_BYTES: usize = 96;

/// The ignored files that changed since the start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IgnoredChanges {
    pub files: Vec<IgnoredGroup>,
    /// Of the dependencies that are only counted, those that changed last. An edit after an install is among them.
    pub latest: Vec<IgnoredGroup>,
    /// Those that were there when the checks began, and are gone.
    pub vanished: Vec<IgnoredGroup>,
    /// Those in well-known caches.
    pub caches: Vec<IgnoredGroup>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoredGroup {
    /// A file, or with a final `/` a folder.
    pub path: String,
    /// The changes there that no other group names. A folder that was moved, or lost an entry, is one.
    pub count: usize,
}

impl IgnoredChanges {
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.files.iter().map(ToString::to_string).collect();
        lines.extend(self.latest.iter().map(|file| format!("among the last to change: {file}")));
        lines.extend(self.vanished.iter().map(|group| format!("deleted while the checks ran: {group}")));
        lines.extend(self.caches.iter().map(|group| format!("cache: {group}")));
        lines
    }
}

impl fmt::Display for IgnoredGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Agents choose these names, which must not pass for lines of ours.
        let mut name = self.path.replace(|letter: char| letter.is_control() || letter == '`', "?");
        if name.len() > NAME_BYTES {
            let middle =
                name.floor_char_boundary(NAME_BYTES / 3)..name.ceil_char_boundary(name.len() - NAME_BYTES * 2 / 3);
            name.replace_range(middle, "…");
        }
        match self.count {
            1 if name.ends_with('/') => write!(f, "`{name}` (new, moved or lost an entry)"),
            1 => write!(f, "`{name}`"),
            count => write!(f, "{count} files in `{name}`"),
        }
    }
}

/// Every name, by the kind of its place, the last to change first.
#[derive(Default)]
pub struct Changed {
    pub others: Vec<String>,
    pub dependencies: Vec<String>,
    pub builds: Vec<String>,
    pub caches: Vec<String>,
    pub vanished: Vec<String>,
}

impl Changed {
    pub fn summarise(&self) -> IgnoredChanges {
        let kinds = [&self.others, &self.dependencies, &self.builds];
        let mut files = share(kinds.into_iter().map(|names| sorted(names)).collect(), LINES);
        let mut caches = fit(sorted(&self.caches), CACHE_LINES);
        for groups in [&mut files, &mut caches] {
            groups.sort_by(|one, other| (one.count > 1, &one.path).cmp(&(other.count > 1, &other.path)));
        }
        let is_only_counted = |name: &&String| files.iter().all(|group| group.path != **name);
        let latest = self.dependencies.iter().filter(is_only_counted).take(LATEST_LINES);
        let latest = latest.map(|name| IgnoredGroup { path: name.clone(), count: 1 }).collect();
        IgnoredChanges { files, latest, vanished: fit(sorted(&self.vanished), VANISHED_LINES), caches }
    }
}

fn sorted(names: &[String]) -> Vec<&str> {
    let mut names: Vec<_> = names.iter().map(String::as_str).collect();
    names.sort_unstable();
    names
}

/// Gives each set an equal part of `lines`, smallest first, and passes on what it leaves.
fn share(mut sets: Vec<Vec<&str>>, lines: usize) -> Vec<IgnoredGroup> {
    sets.sort_by_key(Vec::len);
    let (mut groups, count) = (Vec::new(), sets.len());
    for (index, set) in sets.into_iter().enumerate() {
        // A set that can be named whole is, as long as each of the others keeps a line.
        let (left, waiting) = (lines - groups.len(), count - index);
        let part = if set.len() + waiting - 1 <= left { set.len() } else { left / waiting };
        groups.extend(fit(set, part));
    }
    groups
}

/// At most `lines` groups for `names`, which are in order.
fn fit(names: Vec<&str>, lines: usize) -> Vec<IgnoredGroup> {
    if names.len() <= lines {
        return names.into_iter().map(|name| IgnoredGroup { path: name.into(), count: 1 }).collect();
    }
    let folder = common_folder(&names);
    let counted = |count| IgnoredGroup { path: if folder.is_empty() { "./" } else { folder }.into(), count };
    // A set for each subfolder, and one for the folder's own files.
    let subfolder = |name: &str| name[folder.len()..].find('/').map(|end| name[..folder.len() + end].to_owned());
    let mut sets = std::collections::BTreeMap::<_, Vec<&str>>::new();
    for name in &names {
        sets.entry(subfolder(name)).or_default().push(name);
    }
    let mut sets: Vec<_> = sets.into_values().collect();
    if lines == 1 || sets.len() == 1 {
        return vec![counted(names.len())];
    }
    if sets.len() <= lines {
        return share(sets, lines);
    }
    sets.sort_by_key(Vec::len);
    let largest = sets.split_off(lines / 2);
    let mut groups = share(sets, lines - 1);
    groups.push(counted(largest.iter().map(Vec::len).sum()));
    groups
}

/// The deepest folder that holds all of `names`, with its final `/`.
fn common_folder<'a>(names: &[&'a str]) -> &'a str {
    let (Some(first), Some(last)) = (names.first(), names.last()) else { return "" };
    let shared = first.bytes().zip(last.bytes()).take_while(|(one, other)| one == other).count();
    &first[..memchr::memrchr(b'/', &first.as_bytes()[..shared]).map_or(0, |slash| slash + 1)]
}
