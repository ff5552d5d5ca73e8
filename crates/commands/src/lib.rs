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

mod boot;
mod commands;
mod ending;
mod environment;
mod evidence;
mod keeper;
mod launcher;
mod mask;
mod missing;
mod output;
mod ports;
mod reading;
mod request;
mod secrets;
mod shell;
mod spec;
mod state;
mod syntax;
mod tree;
mod watch;

pub use boot::boot_id;
pub use commands::Commands;
pub use launcher::keeper_entry;
pub use missing::missing_program;
pub use output::Activity;
pub use ports::PortWait;
pub use reading::{Chunk, Query, ReadError, read_text};
pub use secrets::{FoundSecrets, find_secrets};
pub use spec::{Author, Ended, Exit, Spec};
pub use watch::Watch;
