//! The ignore files that apply in a folder. We read them ourselves, since a pipe or a device may bear their name.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::question::Question;
use crate::{Result, disk};

#[derive(Clone, Default)]
pub enum Ignores {
    #[default]
    Nothing,
    /// One folder's patterns, and those of the folders above it.
    Patterns(Arc<(Gitignore, Ignores)>),
    /// Inside an ignored folder, where no pattern can bring a file back.
    Everything,
}

impl Ignores {
    /// Adds the patterns in `files`, which start at `folder`. Later ones win.
    pub fn with(self, folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Self {
        self.with_texts(folder, files.into_iter().filter_map(|file| read_setting(&file)))
    }

    /// As [`Self::with`], given the files' content.
    pub fn with_texts(self, folder: &Path, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        if matches!(self, Self::Everything) {
            return self;
        }
        let mut builder = GitignoreBuilder::new(folder);
        for text in texts {
            for line in text.as_ref().trim_start_matches('\u{feff}').lines() {
                // As in git, a line that is no pattern matches nothing.
                if builder.add_line(None, line).is_err() {
                    tracing::debug!("an ignore file of {} has a line that is no pattern", folder.display());
                }
            }
        }
        match builder.build() {
            Ok(patterns) if !patterns.is_empty() => Self::Patterns(Arc::new((patterns, self))),
            _ => self,
        }
    }

    pub fn cover(&self, path: &Path, is_folder: bool) -> bool {
        match self {
            Self::Nothing => false,
            Self::Everything => true,
            Self::Patterns(layer) => {
                let (own, above) = layer.as_ref();
                let verdict = own.matched(path, is_folder);
                if verdict.is_none() { above.cover(path, is_folder) } else { verdict.is_ignore() }
            }
        }
    }
}

/// The text of the user's global ignore file, as their git finds it from `top`.
pub fn global_rules(top: &Path) -> Result<String> {
    let named = Question::ask(top, &["config", "--path", "--null", "core.excludesFile"])?.answer()?.pop();
    let config = env::var_os("XDG_CONFIG_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let usual = || Some(config.or_else(|| Some(env::home_dir()?.join(".config")))?.join("git/ignore"));
    Ok(named.map(PathBuf::from).or_else(usual).and_then(|file| read_setting(&top.join(file))).unwrap_or_default())
}

/// The top of the git repository that `folder` is part of. One that ignores the folder does not
/// count: a home folder kept in git often ignores everything.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    let top = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    if top == folder {
        return Some(top);
    }
    let ignores = Ignores::default().with(top, [top.join(".gitignore")]);
    (!folder.ancestors().take_while(|inner| *inner != top).any(|inner| ignores.cover(inner, true))).then_some(top)
}

/// The git directory of the work tree at `top`, and the one that it shares with other work trees.
pub fn git_dirs(top: &Path) -> [PathBuf; 2] {
    let link = read_setting(&top.join(".git"));
    let own = top.join(link.as_deref().and_then(|link| link.trim_end().strip_prefix("gitdir: ")).unwrap_or(".git"));
    let common = own.join(read_setting(&own.join("commondir")).unwrap_or_default().trim_end());
    [own, common]
}

/// What all work trees of the repository that `folder` is part of have in common.
pub fn shared_git_dir(folder: &Path) -> Option<PathBuf> {
    let [_, common] = git_dirs(repository_of(folder)?);
    Some(common)
}

/// Whether git would wait for ever in the repository at `top`, on a pipe or device in place of one of its files.
pub fn has_special_files(top: &Path) -> bool {
    let is_special = |path: PathBuf| path.metadata().is_ok_and(|metadata| !metadata.is_file());
    let names = ["HEAD", "commondir", "config", "index", "packed-refs", "shallow"];
    git_dirs(top).iter().any(|git_dir| names.iter().any(|name| is_special(git_dir.join(name))))
}

/// The branch or commit of the repository that `folder` is part of, and what git is in the middle of there.
pub fn head_of(folder: &Path) -> Option<String> {
    const UNFINISHED: [(&str, &str); 4] = [
        ("MERGE_HEAD", "a merge"),
        ("rebase-merge", "a rebase"),
        ("rebase-apply", "a rebase"),
        ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ];
    let [git_dir, _] = git_dirs(repository_of(folder)?);
    let head = read_setting(&git_dir.join("HEAD"))?;
    let place = match head.trim_end().strip_prefix("ref: refs/heads/") {
        Some(branch) => format!("on the branch {branch}"),
        None => "on no branch".into(),
    };
    let unfinished = UNFINISHED.iter().find(|(mark, _)| git_dir.join(mark).exists());
    Some(unfinished.map_or(place.clone(), |(_, what)| format!("{place}, in the middle of {what}")))
}

/// The text of a small regular file, or of a link to one.
pub fn read_setting(path: &Path) -> Option<String> {
    const LIMIT_BYTES: u64 = 4 << 20;
    let (file, metadata) = disk::open_file(&path.is_file().then(|| path.canonicalize())?.ok()?).ok()?;
    let mut bytes = Vec::new();
    (metadata.len() <= LIMIT_BYTES).then(|| file.take(metadata.len()).read_to_end(&mut bytes))?.ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}
