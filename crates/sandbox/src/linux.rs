//! Landlock for files, signals and local sockets; seccomp for the network.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use landlock::{ABI, Access as _, AccessFs, BitFlags, PathBeneath, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::resolve::Resolver;
use crate::rules::{Access, Rules, is_inside};
use crate::{Policy, Unsupported};

/// Older kernels enforce as much of this as they know.
const NEWEST: ABI = ABI::V9;
const NO_LANDLOCK: Unsupported = Unsupported("Landlock is missing or switched off (it needs Linux 5.13 or later)");

/// The confinement in force, in a line for a person.
#[allow(unsafe_code)]
pub fn level() -> Result<String, Unsupported> {
    const ASK_VERSION: libc::c_uint = 1;
    const SINCE: [(libc::c_long, &str); 4] =
        [(1, "files"), (3, "truncation"), (6, "signals"), (9, "connections to local sockets")];
    // SAFETY: with this flag the call takes no memory, and only returns a number.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    let list = |confined: bool| {
        let names = SINCE.iter().filter(|(since, _)| (abi >= *since) == confined).map(|(_, name)| *name);
        names.collect::<Vec<_>>().join(", ")
    };
    match (list(true), list(false)) {
        (confined, _) if confined.is_empty() => Err(NO_LANDLOCK),
        (confined, open) if open.is_empty() => Ok(format!("Landlock ABI {abi} confines {confined}")),
        (confined, open) => Ok(format!("Landlock ABI {abi} confines {confined}; this kernel cannot confine {open}")),
    }
}

pub struct Confinement {
    limits: Arc<Limits>,
    temp_folder: Option<PathBuf>,
    stamps: Vec<Stamp>,
}

impl Confinement {
    pub fn new(policy: &Policy) -> io::Result<Self> {
        let mut resolver = Resolver::default();
        let Rules { mut grants, mut hidden } = Rules::new(policy, &mut resolver);
        // Most caches and credential stores do not exist. They need no rule, and one stamp covers all in a missing folder.
        grants.retain(|(path, _)| !resolver.found_missing(path));
        hidden.retain(|path| !resolver.found_missing(path));
        let existing = hidden.iter().chain(grants.iter().map(|(path, _)| path)).map(|path| Stamp::of_inode(path));
        let stamps = existing.chain(resolver.into_missing().into_iter().map(Stamp::of_missing)).collect();
        // The resolver cannot say whether a path exists in a folder that may not be entered.
        hidden.retain(|path| path.exists());
        let temp_folder = spare_temp_folder(policy, &hidden);
        let mut builder = Builder { ruleset: empty_ruleset().map_err(io::Error::other)?, hidden, stamps };
        // Programs list the folders above their own. This right cannot stop short of a hidden one, so names show.
        builder.allow(Path::new("/"), AccessFs::ReadDir.into())?;
        for (path, access) in &grants {
            builder.grant(path, *access)?;
        }
        let ruleset = Option::<OwnedFd>::from(builder.ruleset).ok_or(NO_LANDLOCK)?;
        let filter = (!policy.settings().network).then(network_filter).transpose().map_err(io::Error::other)?;
        Ok(Self { limits: Arc::new(Limits { ruleset, filter }), temp_folder, stamps: builder.stamps })
    }

    pub fn is_current(&self) -> bool {
        self.stamps.iter().all(Stamp::holds)
    }

    #[allow(unsafe_code)]
    pub fn apply(&self, command: &mut Command) {
        command.envs(self.temp_folder.iter().map(|folder| ("TMPDIR", folder)));
        let limits = Arc::clone(&self.limits);
        // SAFETY: `enter` makes system calls only; it neither allocates nor locks.
        unsafe { command.pre_exec(move || limits.enter()) };
    }
}

struct Limits {
    ruleset: OwnedFd,
    filter: Option<BpfProgram>,
}

impl Limits {
    #[allow(unsafe_code)]
    fn enter(&self) -> io::Result<()> {
        // Root keeps what builds use. Its other powers reach around Landlock, into the runtime's environment for one.
        let kept = CapabilitySet::CHOWN
            | CapabilitySet::DAC_OVERRIDE
            | CapabilitySet::FOWNER
            | CapabilitySet::FSETID
            | CapabilitySet::KILL
            | CapabilitySet::SETUID
            | CapabilitySet::SETGID
            | CapabilitySet::NET_BIND_SERVICE;
        let mut sets = capabilities(None)?;
        sets.effective &= kept;
        sets.permitted &= kept;
        sets.inheritable &= kept;
        set_capabilities(None, sets)?;
        set_no_new_privs(true)?;
        // SAFETY: the call takes an open descriptor and no memory.
        if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) } != 0 {
            return Err(io::Error::last_os_error());
        }
        self.filter.as_deref().map_or(Ok(()), seccompiler::apply_filter).map_err(|_| io::Error::last_os_error())
    }
}

fn empty_ruleset() -> Result<landlock::RulesetCreated, landlock::RulesetError> {
    landlock::Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?.create()
}

struct Builder {
    ruleset: landlock::RulesetCreated,
    hidden: Vec<PathBuf>,
    stamps: Vec<Stamp>,
}

impl Builder {
    /// Landlock has no exceptions, so a folder with something hidden inside is granted entry by entry.
    fn grant(&mut self, path: &Path, access: Access) -> io::Result<()> {
        if !self.hidden.iter().any(|hidden| is_inside(hidden, path)) {
            let rights = match access {
                Access::Read => AccessFs::from_read(NEWEST),
                Access::Write => AccessFs::from_all(NEWEST) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
            };
            return self.allow(path, rights);
        }
        self.stamps.push(Stamp::of_entries(path));
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let inner = entry.path();
            if !self.hidden.contains(&inner) && entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                self.grant(&inner, access)?;
            }
        }
        Ok(())
    }

    fn allow(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(place) = rustix::fs::open(path, flags, Mode::empty()) else { return Ok(()) };
        (&mut self.ruleset).add_rule(PathBeneath::new(place, rights)).map(drop).map_err(io::Error::other)
    }
}

/// Nothing new can be made in a folder that is granted entry by entry. If the temp folder is one, commands get another.
fn spare_temp_folder(policy: &Policy, hidden: &[PathBuf]) -> Option<PathBuf> {
    let usual = policy.variable("TMPDIR").unwrap_or(Path::new("/tmp")).canonicalize().ok()?;
    hidden.iter().find(|hidden| is_inside(hidden, &usual))?;
    let user = rustix::process::geteuid().as_raw();
    let spare = usual.join(format!("baton-temp-{user}"));
    if !spare.exists()
        && let Err(error) = fs::DirBuilder::new().mode(0o700).create(&spare)
    {
        tracing::debug!(path = %spare.display(), %error, "could not make a spare temp folder");
    }
    spare.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user).then_some(spare)
}

/// Refuses every socket but a local one, and io_uring, which makes sockets of its own.
fn network_filter() -> Result<BpfProgram, seccompiler::BackendError> {
    const X32_CALL: i64 = 0x4000_0000;
    let not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let calls = [(libc::SYS_socket, vec![SeccompRule::new(vec![not_local])?]), (libc::SYS_io_uring_setup, Vec::new())];
    let rules: BTreeMap<_, _> =
        calls.into_iter().flat_map(|(call, rules)| [(call | X32_CALL, rules.clone()), (call, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::ENETUNREACH as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// What a path was when the ruleset was built. Rules hold on to inodes, not to names.
struct Stamp {
    path: PathBuf,
    measure: fn(fs::Metadata) -> (u64, i64, i64),
    seen: Option<(u64, i64, i64)>,
}

impl Stamp {
    fn of_inode(path: &Path) -> Self {
        Self::new(path, |found| (found.ino(), 0, 0))
    }

    fn of_missing(path: PathBuf) -> Self {
        Self { path, measure: |_| (0, 0, 0), seen: None }
    }

    fn of_entries(path: &Path) -> Self {
        Self::new(path, |found| (found.ino(), found.ctime(), found.ctime_nsec()))
    }

    fn new(path: &Path, measure: fn(fs::Metadata) -> (u64, i64, i64)) -> Self {
        Self { path: path.into(), measure, seen: path.symlink_metadata().ok().map(measure) }
    }

    fn holds(&self) -> bool {
        self.path.symlink_metadata().ok().map(self.measure) == self.seen
    }
}
