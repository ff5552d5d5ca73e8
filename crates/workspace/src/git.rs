//! Runs `git` confined, with no settings but ours.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use baton_sandbox::{Confinement, Policy};

use crate::ignores::has_special_files;
use crate::{At, Cancel, Error, Result, disk};

const SETTINGS: &[&str] = &[
    "safe.directory=*",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "core.protectNTFS=false",
    "core.bigFileThreshold=64m",
    "core.compression=1",
    "core.useReplaceRefs=false",
    "fastimport.unpackLimit=0",
    "checkout.workers=0",
    "protocol.allow=never",
    "user.name=Baton",
    "user.email=baton@localhost",
];

/// For a look into a repository that is not ours, where any file may be a pipe.
const PATIENCE_SECONDS: u32 = 30;

/// Outranks every `.gitattributes`, so that bytes go in and out unchanged.
const NO_ATTRIBUTES: &str = "* -text -filter -ident !eol !working-tree-encoding !diff !merge\n";

/// The sole use of the snapshot store, and git to work there.
pub struct Git {
    policy: Policy,
    /// Made for the first command, since a snapshot that finds nothing changed runs none.
    confinement: OnceLock<io::Result<Confinement>>,
    cancel: Cancel,
    /// Also the standard error of each git, so one that outlives a killed runtime still holds it.
    lock: File,
    store: PathBuf,
}

impl Git {
    /// Waits until nobody else is using the store.
    pub fn open(policy: &Policy, store: &Path) -> Result<Self> {
        let git = Self::unlocked(policy, store, Cancel::default())?;
        git.lock.lock().at(store)?;
        Ok(git)
    }

    /// As [`Self::open`], but `cancel` ends the wait and every command.
    pub fn open_cancellable(policy: &Policy, store: &Path, cancel: &Cancel) -> Result<Self> {
        let git = Self::unlocked(policy, store, cancel.clone())?;
        // Nothing can interrupt a wait for a file's lock, so this asks again and again.
        loop {
            cancel.check()?;
            match git.lock.try_lock() {
                Ok(()) => return Ok(git),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(error).at(store),
            }
        }
    }

    fn unlocked(policy: &Policy, store: &Path, cancel: Cancel) -> Result<Self> {
        let path = store.join("lock");
        let lock = File::options().read(true).append(true).create(true).open(&path).at(&path)?;
        let policy = policy.clone().with_writable(store);
        Ok(Self { policy, confinement: OnceLock::new(), cancel, lock, store: store.into() })
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// A command on the snapshot store.
    pub fn command(&self, name: &'static str, arguments: &[&str]) -> GitCommand<'_> {
        self.command_in(&self.store, &self.store, name, arguments)
    }

    /// A command on the repository that has `.git` in `top`.
    pub fn at(&self, top: &Path, name: &'static str, arguments: &[&str]) -> GitCommand<'_> {
        let mut git = self.command_in(top, &top.join(".git"), name, arguments);
        git.command.env("GIT_WORK_TREE", top);
        git
    }

    /// What a repository that is not ours says about `folder`. A broken one says nothing.
    pub fn ask(&self, top: &Path, folder: &Path, name: &'static str, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
        if has_special_files(top) {
            return Ok(None);
        }
        match self.at(top, name, arguments).inside(folder).impatient().bytes() {
            // It may only be slow, and to go on without its answer would change the snapshot.
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::TimedOut => Err(error).at(top),
            Err(Error::Git { .. }) => Ok(None),
            answer => answer.map(Some),
        }
    }

    fn command_in(&self, folder: &Path, git_dir: &Path, name: &'static str, arguments: &[&str]) -> GitCommand<'_> {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).arg(name).args(arguments);
        let confinement = self.confinement.get_or_init(|| Confinement::new(&self.policy));
        if let Ok(confinement) = confinement {
            confinement.apply(&mut command);
        }
        command.current_dir(folder).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("GIT_DIR", git_dir).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_ATTR_NOSYSTEM", "1").env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        // Otherwise glibc gives zlib's memory back after each object, which takes most of an import's time.
        command.env("MALLOC_TOP_PAD_", "4194304");
        GitCommand { name, command, lock: &self.lock, cancel: &self.cancel, unconfined: confinement.as_ref().err() }
    }
}

pub struct GitCommand<'a> {
    name: &'static str,
    command: Command,
    lock: &'a File,
    cancel: &'a Cancel,
    /// Why the command could not be confined, in which case it must not run.
    unconfined: Option<&'a io::Error>,
}

impl GitCommand<'_> {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn inside(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Git gets an alarm of its own, so that it ends and frees the store even if we are killed first.
    pub fn impatient(mut self) -> Self {
        give_alarm(&mut self.command, if cfg!(test) { 1 } else { PATIENCE_SECONDS });
        self
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.stream(|_| Ok(()), read_all)
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().into())
    }

    /// Gives git `input`, and returns its output.
    pub fn answer(self, input: &[u8]) -> Result<Vec<u8>> {
        self.stream(|git| git.write_all(input), read_all)
    }

    /// Feeds git and reads from it at the same time, so neither side can fill a pipe and wait.
    pub fn stream<T>(
        mut self,
        feed: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T> {
        self.cancel.check()?;
        if let Some(error) = self.unconfined {
            return Err(io::Error::new(error.kind(), error.to_string()).into());
        }
        self.lock.set_len(0)?;
        let ((from_git, stdout), (stdin, to_git)) = (io::pipe()?, io::pipe()?);
        let spawned = self.command.stdin(stdin).stdout(stdout).stderr(Stdio::from(self.lock.try_clone()?)).spawn();
        drop(self.command);
        let mut child = spawned.map_err(Error::NoGit)?;
        let talk = || {
            std::thread::scope(|scope| {
                let feeder = scope.spawn(|| {
                    let mut input = BufWriter::with_capacity(64 << 10, to_git);
                    feed(&mut input).and_then(|()| input.flush())
                });
                let value = read(&mut BufReader::with_capacity(64 << 10, from_git));
                (feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), value)
            })
        };
        let (fed, value) = self.cancel.watching(&child, talk);
        let status = child.wait()?;
        self.cancel.check()?;
        if status.signal() == Some(libc::SIGALRM) {
            let advice = "look for a pipe or device among the files that the repository's .git holds or names";
            let message = format!("git {} gave no answer in {PATIENCE_SECONDS} s; {advice}", self.name);
            return Err(io::Error::new(io::ErrorKind::TimedOut, message).into());
        }
        let fed = fed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) });
        fed?;
        let mut message = Vec::new();
        self.lock.rewind()?;
        self.lock.take(2_000).read_to_end(&mut message)?;
        if status.success() || (value.is_err() && message.is_empty()) {
            return Ok(value?);
        }
        Err(Error::Git {
            command: self.name,
            message: format!("{} ({status})", String::from_utf8_lossy(&message).trim()),
        })
    }
}

/// The command's process ends after so long.
#[allow(unsafe_code)]
pub fn give_alarm(command: &mut Command, seconds: u32) {
    // SAFETY: `alarm` touches no memory, and may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::alarm(seconds);
            Ok(())
        })
    };
}

pub fn read_all(output: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes).map(|_| bytes)
}

/// The fields of output asked for with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Lays out an empty repository. Unlike `git init`, this has no lock to go stale, and `HEAD` comes last.
pub fn create_repository(git_dir: &Path, config: &str) -> Result<()> {
    if git_dir.join("HEAD").exists() && git_dir.join("refs").exists() {
        return Ok(());
    }
    for folder in ["objects/pack", "objects/info", "refs", "info"] {
        fs::create_dir_all(git_dir.join(folder)).at(git_dir)?;
    }
    fs::write(git_dir.join("config"), config).at(git_dir)?;
    fs::write(git_dir.join("info/attributes"), NO_ATTRIBUTES).at(git_dir)?;
    disk::sync_tree(git_dir).at(git_dir)?;
    disk::save(&git_dir.join("HEAD"), b"ref: refs/heads/isolated\n").at(git_dir)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_that_never_answers_is_named() {
        let root = tempfile::tempdir().unwrap();
        let top = root.path().canonicalize().unwrap();
        let script = "git init -q; mkfifo pipe; git config include.path ../pipe";
        assert!(Command::new("sh").args(["-ec", script]).current_dir(&top).status().unwrap().success());
        let git = Git::open(&Policy::new(&Default::default(), &top.join("home"), &top), &top).unwrap();
        let error = git.ask(&top, &top, "ls-files", &[]).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{}: git ls-files gave no answer", top.display())), "{error}");
    }
}
