//! The user's settings, applied to one folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::resolve::Resolver;
use crate::rules::{Access, Rules};
use crate::{Confinement, own_cache, places, pnpm};

static HIDDEN_FROM_ALL: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Hides a program's own credentials from all work that it starts. Only the first call counts.
pub fn hide_from_all(paths: Vec<PathBuf>) {
    HIDDEN_FROM_ALL.get_or_init(|| paths);
}

/// The `[sandbox]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub enabled: bool,
    pub network: bool,
    /// More writable paths.
    pub write: Vec<PathBuf>,
    /// Hidden paths to allow.
    pub read: Vec<PathBuf>,
    /// Withheld variables to pass on.
    pub env: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, network: true, write: Vec::new(), read: Vec::new(), env: Vec::new() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Denied {
    #[error("The sandbox hides {0}. The user can allow it with `sandbox.read` in config.toml.")]
    Read(PathBuf),
    #[error("The sandbox does not allow writing {0}. The user can allow it with `sandbox.write` in config.toml.")]
    Write(PathBuf),
    #[error("The sandbox hides {0}: it belongs to a running process. Only `sandbox.enabled = false` allows it.")]
    Process(PathBuf),
    #[error("{0} belongs to the original files, which an isolated checkout cannot use. Work in {1}.")]
    Original(PathBuf, PathBuf),
    #[error("{0} leads through a loop of symbolic links.")]
    Loop(PathBuf),
}

/// What work in one folder may touch. Making one does no I/O; the first check does, so keep it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    settings: Settings,
    baton_home: PathBuf,
    folder: PathBuf,
    /// The variables that say where things are, so that another process reads this policy in the same way.
    variables: BTreeMap<String, PathBuf>,
    /// Hidden from this work only, besides what is hidden from all.
    #[serde(default)]
    hidden: Vec<PathBuf>,
    /// Real paths that may be read although they lie in a hidden one.
    #[serde(default)]
    lent: Vec<PathBuf>,
    #[serde(skip)]
    rules: OnceLock<Arc<Rules>>,
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.baton_home == other.baton_home
            && self.folder == other.folder
            && self.variables == other.variables
            && self.hidden == other.hidden
            && self.lent == other.lent
    }
}

impl Policy {
    /// `folder` is the workspace, or an isolated checkout inside Baton's home. Give its real path: a symbolic link
    /// that a command could have made grants nothing.
    pub fn new(settings: &Settings, baton_home: &Path, folder: &Path) -> Self {
        Self::in_environment(settings, baton_home, folder, |name| std::env::var_os(name))
    }

    /// As [`Self::new`], with `HOME`, `TMPDIR` and the like taken from `lookup`.
    pub fn in_environment(
        settings: &Settings,
        baton_home: &Path,
        folder: &Path,
        lookup: impl Fn(&str) -> Option<OsString>,
    ) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let variables = places::variables()
            .filter_map(|name| Some((name.into(), lookup(name).filter(|value| !value.is_empty())?.into())))
            .collect();
        Self {
            settings: settings.clone(),
            baton_home: absolute(baton_home),
            folder: absolute(folder),
            variables,
            hidden: HIDDEN_FROM_ALL.get().cloned().unwrap_or_default(),
            lent: Vec::new(),
            rules: OnceLock::new(),
        }
    }

    /// The same settings for work in another folder, which builds apart: `$CARGO_TARGET_DIR` is no longer writable.
    #[must_use]
    pub fn moved_to(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder = folder.as_ref().into();
        self.variables.remove("CARGO_TARGET_DIR");
        Self { rules: OnceLock::new(), ..self }
    }

    /// Hides a path, even inside a folder that may be written.
    #[must_use]
    pub fn with_hidden(mut self, path: impl AsRef<Path>) -> Self {
        self.hidden.push(path.as_ref().into());
        Self { rules: OnceLock::new(), ..self }
    }

    /// Lets a hidden path be read. Others may be writing there, so it counts only while it leads through no link.
    #[must_use]
    pub fn with_lent(mut self, real_path: impl AsRef<Path>) -> Self {
        self.lent.push(real_path.as_ref().into());
        Self { rules: OnceLock::new(), ..self }
    }

    #[must_use]
    pub fn with_writable(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.write.push(path.as_ref().into());
        Self { rules: OnceLock::new(), ..self }
    }

    #[must_use]
    pub fn with_readable(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.read.push(path.as_ref().into());
        Self { rules: OnceLock::new(), ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The real path to read, for a path relative to the folder.
    pub fn check_read(&self, path: &Path) -> Result<PathBuf, Denied> {
        self.check(path, Access::Read, Denied::Read)
    }

    /// As [`Self::check_read`] without I/O, for a path that is known to lead through no link.
    pub fn may_read_real(&self, real: &Path) -> bool {
        self.check_real(real.into(), Access::Read, Denied::Read).is_ok()
    }

    /// The real path to write, which need not exist yet.
    pub fn check_write(&self, path: &Path) -> Result<PathBuf, Denied> {
        self.check(path, Access::Write, Denied::Write)
    }

    /// Makes `command` run confined. Call it after giving the arguments, and before setting standard streams or
    /// clearing the environment: on macOS it replaces the command with one that wraps it.
    pub fn confine(&self, command: &mut Command) -> io::Result<()> {
        Confinement::new(self).map(|confinement| confinement.apply(command))
    }

    fn check(&self, path: &Path, wanted: Access, denied: fn(PathBuf) -> Denied) -> Result<PathBuf, Denied> {
        let real = Resolver::default().resolve(&self.locate(path)).ok_or_else(|| Denied::Loop(path.into()))?.path;
        self.check_real(real, wanted, denied)
    }

    fn check_real(&self, real: PathBuf, wanted: Access, denied: fn(PathBuf) -> Denied) -> Result<PathBuf, Denied> {
        if !self.settings.enabled {
            return Ok(real);
        }
        // The kernel keeps commands out of other processes, but a file tool runs inside the runtime itself.
        let in_proc = real.strip_prefix("/proc").ok().and_then(Path::to_str);
        if in_proc.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()) || rest == "kcore") {
            return Err(Denied::Process(real));
        }
        let rules = self.rules.get_or_init(|| Arc::new(Rules::new(self, &mut Resolver::default())));
        if rules.access(&real) >= Some(wanted) {
            Ok(real)
        } else if self.originals().any(|hidden| real.starts_with(hidden)) {
            Err(Denied::Original(real, self.folder.clone()))
        } else {
            Err(denied(real))
        }
    }

    /// Whether `text` names a place that is hidden from this work only, as a checkout's source is.
    pub fn names_originals(&self, text: &str) -> bool {
        // The checkout may lie inside its source.
        let text = text.replace(&*self.folder.to_string_lossy(), "");
        self.originals().any(|hidden| text.contains(&*hidden.to_string_lossy()))
    }

    /// The variables that `command` needs so that its tools find caches that they can write.
    pub fn cache_variables(&self, command: &str) -> Vec<(&'static str, PathBuf)> {
        if self.settings.enabled {
            [own_cache::variables(self), pnpm::variables(self, command)].concat()
        } else {
            Vec::new()
        }
    }

    fn originals(&self) -> impl Iterator<Item = &PathBuf> {
        self.hidden.iter().filter(|path| HIDDEN_FROM_ALL.get().is_none_or(|all| !all.contains(path)))
    }

    pub(crate) fn hidden(&self) -> &[PathBuf] {
        &self.hidden
    }

    pub(crate) fn lent(&self) -> &[PathBuf] {
        &self.lent
    }

    pub fn baton_home(&self) -> &Path {
        &self.baton_home
    }

    /// The value of one of the variables that name a place, such as `PATH`.
    pub fn variable(&self, name: &str) -> Option<&Path> {
        self.variables.get(name).map(PathBuf::as_path)
    }

    /// Makes a path absolute, from the user's home if it starts with `~` and otherwise from the folder.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.variable("HOME")) {
            (Ok(rest), Some(home)) => self.folder.join(home).join(rest),
            _ => self.folder.join(path),
        }
    }
}
