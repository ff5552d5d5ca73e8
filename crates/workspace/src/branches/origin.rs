//! The person's repository, through their own git: unconfined, with their identity, filters and keys, and no hooks.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::git::give_alarm;
use crate::ignores::repository_of;
use crate::{Error, Result};

/// A signing program may wait for a passphrase that nobody is there to type.
const PATIENCE_SECONDS: u32 = 300;
const SETTINGS: &[&str] = &["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.fsync=committed"];
const IDENTITY: &[(&str, &str)] = &[
    ("GIT_AUTHOR_NAME", "Baton"),
    ("GIT_AUTHOR_EMAIL", "baton@localhost"),
    ("GIT_COMMITTER_NAME", "Baton"),
    ("GIT_COMMITTER_EMAIL", "baton@localhost"),
];

#[derive(Clone, Debug)]
pub struct Origin {
    /// The workspace, which may be a subfolder.
    folder: PathBuf,
}

/// One git command, which has yet to run.
pub(super) struct Call {
    name: &'static str,
    pub command: Command,
}

impl Call {
    pub fn input(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.command.output().map_err(Error::NoGit)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = format!("{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status);
        Err(Error::Git { command: self.name, message })
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().into())
    }

    /// For a question to which git says no by failing.
    fn answer(self) -> Result<Option<String>> {
        match self.line() {
            Err(Error::Git { .. }) => Ok(None),
            line => line.map(Some),
        }
    }
}

impl Origin {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    pub(super) fn git(&self, name: &'static str, arguments: &[&str]) -> Call {
        self.git_with(&[], name, arguments)
    }

    pub(super) fn git_with(&self, settings: &[&str], name: &'static str, arguments: &[&str]) -> Call {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().chain(settings).flat_map(|setting| ["-c", setting])).arg(name).args(arguments);
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        command.current_dir(&self.folder).stdin(Stdio::null());
        give_alarm(&mut command, PATIENCE_SECONDS);
        Call { name, command }
    }

    /// The commit that a name such as `HEAD` or `origin/main` stands for.
    pub fn commit_of(&self, name: &str) -> Result<String> {
        let wanted = format!("{name}^{{commit}}");
        if let Some(commit) = self.git("rev-parse", &["--verify", "--end-of-options", &wanted]).answer()? {
            return self.require_project().map(|()| commit);
        }
        let folder = self.folder.display();
        Err(Error::Invalid(match self.git("rev-parse", &["--git-dir"]).line() {
            Ok(_) if name == "HEAD" => format!("a branch needs a commit to start from, and {folder} has none yet"),
            Ok(_) => format!("the repository has no commit, branch or tag {name:?}"),
            Err(error) => format!("a branch needs a git repository in {folder}: {error}"),
        }))
    }

    /// A home folder that is kept in git is no project, and a checkout of it would copy all that it ignores.
    fn require_project(&self) -> Result<()> {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
        let folder = self.folder.display();
        match self.git("rev-parse", &["--show-toplevel"]).answer()? {
            None => Err(Error::Invalid(format!("a branch needs a working tree, and {folder} is in none"))),
            Some(top) if home.starts_with(&top) && self.folder != Path::new(&top) => Err(Error::Invalid(format!(
                "a branch needs a repository of the project's own, and {folder} has only that of your home folder"
            ))),
            Some(top) if repository_of(&self.folder).is_none() => {
                Err(Error::Invalid(format!("a branch needs a folder that git keeps, and {top} ignores {folder}")))
            }
            Some(_) => Ok(()),
        }
    }

    /// A partial clone may lack files of a commit, and a checkout has no remote to ask for them.
    pub(crate) fn fetch_missing_files(&self, commit: &str) -> Result<()> {
        let promises = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        if self.git("config", &["--get-regexp", promises]).answer()?.is_none() {
            return Ok(());
        }
        let arguments = ["--objects", "--no-walk", "--no-object-names", "--missing=print", commit];
        if self.git("rev-list", &arguments).line()?.contains('?') {
            // To count their lines, git fetches them all in one request.
            let nothing = self.git("hash-object", &["-t", "tree", "--stdin"]).line()?;
            self.git("diff-tree", &["-r", "--shortstat", &nothing, commit]).bytes()?;
        }
        Ok(())
    }

    /// The branch that a name stands for, as a remote would call it.
    pub fn branch_of(&self, name: &str) -> Result<Option<String>> {
        let full = self.git("rev-parse", &["--verify", "--symbolic-full-name", "--end-of-options", name]).answer()?;
        let full = full.unwrap_or_default();
        let of_remote = || Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        Ok(full.strip_prefix("refs/heads/").or_else(of_remote).map(String::from))
    }

    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.git("show-ref", &["--verify", "--hash", &format!("refs/heads/{branch}")]).answer()
    }

    /// Refuses a name that git would not take, or that a branch has or stands in the way of.
    pub fn require_free(&self, branch: &str) -> Result<()> {
        if self.git("check-ref-format", &["--branch", branch]).answer()?.as_deref() != Some(branch) {
            return Err(Error::Invalid(format!("{branch:?} cannot name a git branch")));
        }
        // A pattern also matches all that lies below it.
        let first_part = format!("refs/heads/{}", branch.split('/').next().unwrap_or_default());
        let names = self.git("for-each-ref", &["--format=%(refname:lstrip=2)", &first_part]).line()?;
        let clashes = |name: &&str| Path::new(name).starts_with(branch) || Path::new(branch).starts_with(name);
        match names.lines().find(clashes) {
            Some(name) if name == branch => Err(Error::Invalid(format!("there is a branch {branch} already"))),
            Some(name) => Err(Error::Invalid(format!("git cannot have a branch {branch} beside the branch {name}"))),
            None => Ok(()),
        }
    }

    pub fn has_uncommitted_changes(&self) -> Result<bool> {
        Ok(!self.git("status", &["--porcelain"]).bytes()?.is_empty())
    }

    /// Where a new branch is pushed.
    pub fn remote(&self) -> Result<String> {
        let remotes = self.git("remote", &[]).line()?;
        match (self.git("config", &["remote.pushDefault"]).answer()?, &remotes.lines().collect::<Vec<_>>()[..]) {
            (Some(chosen), _) => Ok(chosen),
            (None, [only]) => Ok(only.to_string()),
            (None, all) if all.contains(&"origin") => Ok("origin".into()),
            (None, []) => Err(Error::Invalid("a pull request needs a remote, and the repository has none".into())),
            (None, _) => Err(Error::Invalid("name the remote to push to with `git config remote.pushDefault`".into())),
        }
    }

    /// Refuses a name whose push would fail, as far as the last fetch shows.
    pub fn require_free_on_remote(&self, branch: &str, from: &str) -> Result<()> {
        let remote = self.remote()?;
        let theirs = format!("refs/remotes/{remote}/{branch}");
        let is_there = self.git("show-ref", &["--verify", &theirs]).answer()?.is_some();
        if is_there && self.git("merge-base", &["--is-ancestor", &theirs, from]).answer()?.is_none() {
            return Err(Error::Invalid(format!("{remote} has a branch {branch} already")));
        }
        Ok(())
    }

    /// Whose repository `remote` is, if there are others, of which it may be a fork.
    pub fn owner_among_several(&self, remote: &str) -> Result<Option<String>> {
        if self.git("remote", &[]).line()?.lines().count() < 2 {
            return Ok(None);
        }
        let address = self.git("remote", &["get-url", "--push", "--", remote]).answer()?.unwrap_or_default();
        Ok(address.trim_end_matches('/').rsplit(['/', ':']).nth(1).map(String::from))
    }

    /// In the person's name if git knows it, and signed if they sign.
    pub(super) fn commit(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let signs = self.git("config", &["--type=bool", "commit.gpgSign"]).answer()?.as_deref() == Some("true");
        let signing = if signs { "--gpg-sign" } else { "--no-gpg-sign" };
        let mut call = self.git("commit-tree", &[signing, "-p", parent, "-m", message, tree]);
        if self.git("var", &["GIT_COMMITTER_IDENT"]).answer()?.is_none() {
            call.command.envs(IDENTITY.iter().copied());
        }
        call.line()
    }

    /// A commit that is only checked out. No ref leads to it, so git's own housekeeping removes it.
    pub(super) fn draft_commit(&self, tree: &str, parent: &str) -> Result<String> {
        let mut call = self.git("commit-tree", &["--no-gpg-sign", "-p", parent, "-m", "The claimed files", tree]);
        call.command.envs(IDENTITY.iter().copied());
        call.line()
    }

    /// Fails unless the branch is at `from` or, with none, does not exist.
    pub(super) fn move_branch(&self, branch: &str, from: Option<&str>, to: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let folder = self.git("for-each-ref", &["--format=%(worktreepath)", &name]).line()?;
        if !folder.trim().is_empty() {
            return Err(Error::Invalid(format!("{branch} is checked out in {folder}, and would move under you")));
        }
        self.git("update-ref", &["-m", "baton: verified", &name, to, from.unwrap_or_default()]).bytes().map(drop)
    }
}
