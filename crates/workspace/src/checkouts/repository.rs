//! Gives a checkout a git repository of its own, and one for each submodule.
//!
//! The files are written first, byte for byte. Git then adds them as it would in the source, so attributes, LFS and
//! the kind of hash all work as they do there.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::history::{History, ask, split_listed};
use super::place::below;
use crate::git::{self, Git, fields};
use crate::{At, Result, disk};

const CONFIG: &str = "[core]\n\tlogAllRefUpdates = true\n[user]\n\tname = Baton\n\temail = baton@localhost\n\
                      [commit]\n\tgpgSign = false\n[gc]\n\tauto = 0\n[diff]\n\tsubmodule = diff\n\
                      [lfs]\n\tskipDownloadErrors = true\n";
const SHA_256: &str = "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = sha256\n";
const SHA_256_DIGITS: usize = 64;

pub struct Repository<'a> {
    git: &'a Git,
    history: &'a History,
    folder: PathBuf,
}

impl<'a> Repository<'a> {
    /// None for a submodule that the checkout's files do not have.
    pub fn within(git: &'a Git, top: &Path, history: &'a History) -> Option<Self> {
        let repository = Self::at(git, top, history);
        let folder = &repository.folder;
        let has_files = disk::open_folder(folder).is_ok() && fs::read_dir(folder).ok()?.next().is_some();
        (folder == top || has_files).then_some(repository)
    }

    pub fn at(git: &'a Git, top: &Path, history: &'a History) -> Self {
        Self { git, history, folder: below(top, &history.path) }
    }

    /// Makes the repository anew, and its folder hold just the files of its head and those that are ignored.
    /// `previous` is the commit whose files are there.
    pub fn check_out(&self, previous: Option<&str>, excluded: &[PathBuf]) -> Result<()> {
        let head = self.history.head.as_deref().unwrap_or_default();
        let git = |name, arguments: &[&str]| self.git.at(&self.folder, name, arguments).bytes();
        // A command may have put a link in a submodule's place.
        disk::open_folder(&self.folder).and_then(|_| disk::remove_tree(&self.folder.join(".git"))).at(&self.folder)?;
        self.create()?;
        self.exclude(excluded)?;
        if let Some(previous) = previous {
            git("read-tree", &[previous])?;
            git("update-index", &["-q", "--ignore-submodules", "--refresh"])?;
        }
        git("read-tree", &["--reset", "-u", head])?;
        self.point("HEAD", head)?;
        if previous.is_some() {
            git("clean", &["-ffdq"])?;
        }
        Ok(())
    }

    /// Commits every file that is there, unless the last commit has just those, and returns the commit.
    /// `snapshot` is what was just written, and `written_index` its index, if that starts at this repository's top.
    pub fn commit(&self, snapshot: &str, written_index: Option<&Path>, message: &str) -> Result<String> {
        let is_new = !self.folder.join(".git").exists();
        if is_new {
            self.create()?;
        }
        let git = |name, arguments: &[&str]| self.git.at(&self.folder, name, arguments);
        if is_new && self.history.head.is_none() {
            // With no history to borrow from, git would write each file's object on its own. One pack is far quicker.
            git("pack-objects", &["--revs", "--quiet", "--window=0", ".git/objects/pack/pack"])
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", "../../snapshots/objects")
                .stream(|input| writeln!(input, "{snapshot}"), git::read_all)?;
        }
        let last =
            if is_new { self.history.head.clone() } else { ask(self.git, &self.folder, "rev-parse", &["HEAD"])? };
        let tree = match (written_index, &last) {
            (Some(index), Some(last)) if last.len() != SHA_256_DIGITS => self.add_changed(index, last)?,
            _ => {
                self.add_all()?;
                git("write-tree", &[]).line()?
            }
        };
        let commit = match last {
            Some(last) if git("rev-parse", &[&format!("{last}^{{tree}}")]).impatient().line()? == tree => last,
            Some(last) => git("commit-tree", &[&tree, "-m", message, "-p", &last]).impatient().line()?,
            None => git("commit-tree", &[&tree, "-m", message]).line()?,
        };
        self.point("HEAD", &commit)?;
        Ok(commit)
    }

    fn add_all(&self) -> Result<()> {
        // Where LFS is set up but not installed, files go in as they are.
        let add = self.git.at(&self.folder, "add", &["--all", "--force"]).env("GIT_CONFIG_COUNT", "1");
        add.env("GIT_CONFIG_KEY_0", "filter.lfs.required").env("GIT_CONFIG_VALUE_0", "false").bytes().map(drop)
    }

    /// Adds all and gives the tree, but reads only the files that `written_index` says differ from the commit `last`.
    ///
    /// Git reads again each file that is no older than the index, in case it changed within that second. Nobody else
    /// writes here yet, so the index is dated ahead for each command, and gets its true time back at the end.
    fn add_changed(&self, written_index: &Path, last: &str) -> Result<String> {
        let index = self.folder.join(".git/index");
        let written_at = written_index.metadata().and_then(|metadata| metadata.modified()).at(written_index)?;
        let date = |time| fs::File::open(&index).and_then(|file| file.set_modified(time)).at(&index);
        let ahead = written_at + Duration::from_secs(2);
        fs::copy(written_index, &index).at(&index)?;
        date(ahead)?;
        // This keeps what the index knows of each file that is the same in the commit.
        self.git.at(&self.folder, "read-tree", &["--reset", last]).impatient().bytes()?;
        date(ahead)?;
        self.add_all()?;
        date(ahead)?;
        let tree = self.git.at(&self.folder, "write-tree", &[]).line()?;
        date(written_at)?;
        Ok(tree)
    }

    pub fn point(&self, reference: &str, commit: &str) -> Result<()> {
        self.git.at(&self.folder, "update-ref", &[reference, commit]).impatient().bytes().map(drop)
    }

    fn create(&self) -> Result<()> {
        let History { objects, head, refs, shallow, exclude, attributes, .. } = self.history;
        let git_dir = self.folder.join(".git");
        git::create_repository(&git_dir, &config(self.history))?;
        let files = [
            ("objects/info/alternates", objects.as_ref().map(|objects| objects.display().to_string())),
            ("packed-refs", Some(refs.lines().map(|line| format!("{line}\n")).collect())),
            ("shallow", shallow.clone()),
            ("info/exclude", Some(exclude.clone().unwrap_or_default())),
            ("info/attributes", Some(attributes.clone().unwrap_or_default())),
        ];
        for (name, content) in files {
            if let Some(content) = content {
                fs::write(git_dir.join(name), content).at(&git_dir)?;
            }
        }
        let Some(head) = head else { return Ok(()) };
        // This is the first use of the borrowed objects, where a pipe could hold git up for ever.
        self.git.at(&self.folder, "read-tree", &[head]).impatient().bytes()?;
        self.keep_absent_submodules()
    }

    /// A submodule that is not checked out is an empty folder. Without one, git would record its removal.
    fn keep_absent_submodules(&self) -> Result<()> {
        if !self.folder.join(".gitmodules").exists() {
            return Ok(());
        }
        let index = self.git.at(&self.folder, "ls-files", &["-z", "--stage"]).bytes()?;
        for (about, path) in fields(&index).filter_map(split_listed) {
            if about.starts_with("160000")
                && let Err(error) = disk::make_folder(&self.folder.join(path))
            {
                tracing::debug!(path = %path.display(), %error, "something else is in a submodule's place");
            }
        }
        Ok(())
    }

    /// Has git, and so snapshots, ignore those of `paths` that lie in this repository. They start at the outermost top.
    pub fn exclude(&self, paths: &[PathBuf]) -> Result<()> {
        let mut patterns = String::from("\n");
        let inner = paths.iter().filter_map(|path| path.strip_prefix(&self.history.path).ok()?.to_str());
        for path in inner.filter(|path| !path.contains('\n')) {
            patterns.push('/');
            for letter in path.chars() {
                if r"\*?[]{} ".contains(letter) {
                    patterns.push('\\');
                }
                patterns.push(letter);
            }
            patterns.push('\n');
        }
        let file = self.folder.join(".git/info/exclude");
        fs::File::options().append(true).open(&file).and_then(|mut file| file.write_all(patterns.as_bytes())).at(&file)
    }
}

fn config(history: &History) -> String {
    let mut config = String::from(CONFIG);
    if history.head.as_ref().is_some_and(|head| head.len() == SHA_256_DIGITS) {
        config += SHA_256;
    }
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    for (key, value) in &history.settings {
        let Some((heading, name)) = key.rsplit_once('.') else { continue };
        config += &match heading.split_once('.') {
            Some((section, subsection)) => format!("[{section} {}]\n", quoted(subsection)),
            None => format!("[{heading}]\n"),
        };
        config += &format!("\t{name} = {}\n", quoted(value));
    }
    config
}
