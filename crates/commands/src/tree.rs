//! Finding and ending all the processes of a command.

use std::io;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};

/// From SIGTERM to SIGKILL.
pub const GRACE: Duration = Duration::from_secs(1);

/// The processes that carry one mark, and their descendants.
#[derive(Clone, Copy)]
pub struct Tree {
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    mark: u64,
    /// Known only to the keeper itself.
    root: Option<Pid>,
}

struct Process {
    pid: Pid,
    parent: Option<Pid>,
    is_marked: bool,
    cpu: Option<Duration>,
}

impl Tree {
    pub fn named(name: &str) -> Self {
        // Large enough to limit nothing, and never the value that means "unlimited".
        Self { mark: xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 2 | 1 << 62, root: None }
    }

    pub fn with_this_process_as_root(self) -> Self {
        Self { root: Some(getpid()), ..self }
    }

    /// Puts all that this process starts in the tree, wherever it moves.
    pub fn mark_this_process(self) -> io::Result<()> {
        system::mark_this_process(self)
    }

    pub fn pids(self) -> Vec<Pid> {
        self.members().iter().map(|process| process.pid).collect()
    }

    pub fn cpu(self) -> Option<Duration> {
        self.members().iter().filter_map(|process| process.cpu).reduce(|sum, cpu| sum + cpu)
    }

    /// Asks, then kills, spending the time between in `pause`. False if something could not be killed.
    pub fn end(self, mut pause: impl FnMut(Duration)) -> bool {
        let began = Instant::now();
        let mut asked = false;
        loop {
            let pids = self.pids();
            let elapsed = began.elapsed();
            if pids.is_empty() || elapsed > GRACE * 3 {
                return pids.is_empty();
            }
            if elapsed >= GRACE {
                if signal_all(&pids, Signal::KILL) == 0 {
                    return self.pids().is_empty();
                }
            } else if !asked {
                // Only the first lot are asked: later ones may be doing the tidying up.
                asked = true;
                signal_all(&pids, Signal::TERM);
                signal_all(&pids, Signal::CONT);
            }
            pause((elapsed / 4).clamp(Duration::from_millis(2), Duration::from_millis(50)));
        }
    }

    /// Without the calling process.
    fn members(self) -> Vec<Process> {
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            system::processes(self).into_iter().partition(|process| process.is_marked);
        let mut index = 0;
        while let Some(parent) = members.get(index).map(|process| process.pid) {
            members.extend(others.extract_if(.., |process| process.parent == Some(parent)));
            index += 1;
        }
        members.retain(|process| process.pid != getpid());
        members
    }
}

/// Says how many it reached. The others have exited meanwhile, or belong to another user.
pub fn signal_all(pids: &[Pid], signal: Signal) -> usize {
    pids.iter().filter(|pid| kill_process(**pid, signal).is_ok()).count()
}

/// The mark is the limit on file locks, which Linux stores and has long ceased to enforce. Unlike a process group or a
/// variable, it outlasts `setsid`, `env -i` and the death of the keeper.
#[cfg(target_os = "linux")]
mod system {
    use rustix::process::{Resource, Rlimit, getrlimit, set_child_subreaper, setrlimit};

    use super::{Duration, Pid, Process, Tree, getpid};

    pub fn mark_this_process(tree: Tree) -> std::io::Result<()> {
        let adopts_orphans = set_child_subreaper(Some(getpid()));
        setrlimit(Resource::Locks, Rlimit { current: Some(tree.mark), ..getrlimit(Resource::Locks) })?;
        Ok(adopts_orphans?)
    }

    pub fn processes(tree: Tree) -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| describe(entry.file_name().to_str()?.parse().ok()?, tree)).collect()
    }

    fn describe(number: i32, tree: Tree) -> Option<Process> {
        const STATE: usize = 0;
        const PARENT: usize = 1;
        const OWN_AND_CHILDRENS_TICKS: std::ops::Range<usize> = 11..15;
        const THREADS: usize = 17;
        let stat = std::fs::read(format!("/proc/{number}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        if *fields.get(THREADS)? == "1" && fields[STATE] == "Z" {
            return None;
        }
        let ticks: u64 = fields[OWN_AND_CHILDRENS_TICKS].iter().filter_map(|field| field.parse::<u64>().ok()).sum();
        let pid = Pid::from_raw(number)?;
        Some(Process {
            pid,
            parent: Pid::from_raw(fields[PARENT].parse().ok()?),
            is_marked: mark_of(number) == tree.mark || Some(pid) == tree.root,
            cpu: Some(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())),
        })
    }

    #[allow(unsafe_code)]
    fn mark_of(number: i32) -> u64 {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: with no new limit the call only fills in `limit`, or fails and leaves it.
        unsafe { libc::prlimit64(number, libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit) };
        limit.rlim_cur
    }
}

/// There is no such mark here. The tree is the keeper's session, which only the keeper knows, and what descends from it.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Pid, Process, Tree};

    pub fn mark_this_process(_: Tree) -> std::io::Result<()> {
        Ok(())
    }

    pub fn processes(tree: Tree) -> Vec<Process> {
        let listed = std::process::Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid="]).output();
        let describe = |line: &str| {
            let mut ids = line.split_whitespace().map(|number| Pid::from_raw(number.parse().ok()?));
            let (pid, parent) = (ids.next()??, ids.next()?);
            let session = rustix::process::getsid(Some(pid)).ok()?;
            Some(Process { pid, parent, is_marked: Some(session) == tree.root, cpu: None })
        };
        String::from_utf8_lossy(&listed.map(|ran| ran.stdout).unwrap_or_default())
            .lines()
            .filter_map(describe)
            .collect()
    }
}
