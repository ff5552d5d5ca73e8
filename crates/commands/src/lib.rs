//! Commands that outlive the runtime.
//!
//! ```text
//! runtime ──request──► launcher ──fork──► keeper ──► confined shell
//!    ▲                                      │
//!    └────── NAME.state, NAME.out ◄─────────┘
//! ```
//!
//! The launcher is this same binary, started at the first command and gone with the runtime. A keeper stays for as long
//! as anything that its command started. All that is known of a command is in its two files, so any process can pick
//! it up or end it.

mod commands;
mod environment;
mod keeper;
mod launcher;
mod mask;
mod output;
mod shell;
mod state;
mod tree;
mod watch;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use baton_sandbox::Policy;
use serde::{Deserialize, Serialize};

pub use commands::Commands;
pub use launcher::keeper_entry;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    /// In bash syntax.
    pub command: String,
    /// The command runs in this policy's folder.
    pub policy: Arc<Policy>,
    pub timeout: Option<Duration>,
    /// False when a start may have left no mark, as after a reboot.
    pub may_start: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    /// It may have run, and nobody saw how it ended.
    Lost,
    NotStarted(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ended {
    pub exit: Exit,
    /// Head and tail, as plain text.
    pub output: String,
    pub total_bytes: u64,
}

/// One page of output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub text: String,
    /// The offset of the next page, which is `total` at the end.
    pub next: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub printed_at: Option<SystemTime>,
    pub total_bytes: u64,
    /// Of the whole tree, while it runs. Known on Linux only.
    pub cpu: Option<Duration>,
}

/// Changes when the machine restarts, which can lose a start mark that had not reached the disk.
pub fn boot_id() -> String {
    let id = if cfg!(target_os = "linux") {
        std::fs::read("/proc/sys/kernel/random/boot_id")
    } else {
        std::process::Command::new("/usr/sbin/sysctl")
            .args(["-n", "kern.bootsessionuuid"])
            .output()
            .map(|ran| ran.stdout)
    };
    String::from_utf8_lossy(&id.unwrap_or_default()).trim().into()
}
