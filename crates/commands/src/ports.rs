//! The TCP ports on which a command listens.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::state::StateFile;

/// How a wait for ports ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PortWait {
    Listening,
    /// It listens on these, which are as many but not the same.
    Moved(Vec<u16>),
    /// Nothing of the command is running any more.
    Ended,
    TimedOut,
}

pub fn of_command(state: &StateFile) -> Vec<u16> {
    match state.status() {
        Ok(status) => status.tree.filter(|_| !status.gone).map(|tree| listening(&tree.pids())).unwrap_or_default(),
        Err(error) => {
            tracing::warn!(state = %state.0.display(), %error, "a command's state is unreadable");
            Vec::new()
        }
    }
}

/// The kernel gives no notice of a new listener, so this looks again and again.
pub async fn wait(state: &StateFile, wanted: &[u16]) -> PortWait {
    /// Linux hands out ports from here up to programs that ask for any.
    const FIRST_RANDOM_PORT: u16 = 32768;
    /// How long a port that somebody chose is still waited for, once another could have taken its place.
    const PATIENCE: Duration = Duration::from_secs(3);
    let began = Instant::now();
    let mut as_many_since = None;
    loop {
        let ports = of_command(state);
        let missing: Vec<u16> = wanted.iter().copied().filter(|port| !ports.contains(port)).collect();
        if missing.is_empty() {
            return PortWait::Listening;
        }
        if ports.len() < wanted.len() {
            as_many_since = None;
        } else if missing.iter().all(|port| *port >= FIRST_RANDOM_PORT)
            || as_many_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE
        {
            return PortWait::Moved(ports);
        }
        // The exit of the shell is not the end: it may have started a daemon.
        if state.status().is_ok_and(|status| status.is_over() || (status.is_claimed() && status.keeper.is_none())) {
            return PortWait::Ended;
        }
        tokio::time::sleep((began.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_millis(250))).await;
    }
}

/// Processes come and go while this looks, so what cannot be read is passed over. Without /proc that is everything.
fn listening(pids: &[Pid]) -> Vec<u16> {
    let mut sockets = HashSet::new();
    for pid in pids {
        for descriptor in std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten() {
            let Ok(target) = std::fs::read_link(descriptor.path()) else { continue };
            let inode = target.to_str().and_then(|target| target.strip_prefix("socket:[")?.strip_suffix(']'));
            sockets.extend(inode.map(String::from));
        }
    }
    let mut ports = Vec::new();
    if !sockets.is_empty() {
        for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
            let rows = std::fs::read_to_string(table).unwrap_or_default();
            ports.extend(rows.lines().filter_map(|row| listening_port(row, &sockets)));
        }
    }
    ports.sort_unstable();
    ports.dedup();
    ports
}

fn listening_port(row: &str, sockets: &HashSet<String>) -> Option<u16> {
    const LOCAL_ADDRESS: usize = 1;
    const STATE: usize = 3;
    const INODE: usize = 9;
    const LISTENING: &str = "0A";
    let fields: Vec<_> = row.split_whitespace().collect();
    if !sockets.contains(*fields.get(INODE)?) || fields[STATE] != LISTENING {
        return None;
    }
    u16::from_str_radix(fields[LOCAL_ADDRESS].rsplit_once(':')?.1, 16).ok()
}
