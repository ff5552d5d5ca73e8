//! `NAME.state`: what has happened to a command, a line at a time.
//!
//! The keeper holds a POSIX lock on the file. The kernel names a lock's holder, so no process id is ever stored, and
//! neither a reused id nor a copy of the file can lead to somebody else's process.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{FlockType, Pid, fcntl_getlk};
use serde::{Deserialize, Serialize};

use crate::spec::Exit;
use crate::tree::Tree;
use crate::watch::Watch;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Started {
        at: SystemTime,
    },
    Exited {
        exit: Exit,
        total_bytes: u64,
    },
    Cancelled,
    /// No process of the command is left.
    Gone,
}

#[derive(Default)]
pub struct Status {
    pub keeper: Option<Pid>,
    /// There from the start on.
    pub tree: Option<Tree>,
    pub exit: Option<(Exit, u64)>,
    pub gone: bool,
    pub cancelled: bool,
    written: bool,
}

impl Status {
    /// Whether it is too late to start.
    pub fn is_claimed(&self) -> bool {
        self.written || self.keeper.is_some()
    }

    /// Whether nothing of the command runs, or ever will.
    pub fn is_over(&self) -> bool {
        self.gone || (self.written && self.tree.is_none() && self.keeper.is_none())
    }
}

#[derive(Clone)]
pub struct StateFile(pub PathBuf);

impl StateFile {
    pub const EXTENSION: &str = "state";

    pub fn create(&self) -> io::Result<File> {
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.0)
    }

    pub fn append(&self, record: Record) -> io::Result<()> {
        append(&self.create()?, &[record])
    }

    /// Never call this in a keeper: closing the file would drop its lock.
    pub fn status(&self) -> io::Result<Status> {
        loop {
            let mut file = match File::open(&self.0) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Status::default()),
                opened => opened?,
            };
            let mut lines = Vec::new();
            io::Read::read_to_end(&mut file, &mut lines)?;
            let keeper = fcntl_getlk(&file, &FlockType::WriteLock.into())?.and_then(|lock| lock.pid);
            // The lines and the lock describe one instant only if nothing was added in between.
            let metadata = file.metadata()?;
            if metadata.len() == lines.len() as u64 {
                return Ok(Status { keeper, ..parse(&lines, &metadata) });
            }
        }
    }

    pub async fn wait_for(&self, wanted: impl Fn(&Status) -> bool) -> io::Result<Status> {
        Watch::until(&self.0, || self.status().map(|status| wanted(&status).then_some(status)).transpose()).await
    }

    /// Takes the one chance to start the command, and marks the start. `None` if that chance has passed.
    pub fn claim(&self) -> io::Result<Option<Claim>> {
        let file = OpenOptions::new().append(true).open(&self.0)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            locked => locked?,
        }
        let metadata = file.metadata()?;
        let at = SystemTime::now();
        if metadata.len() > 0 {
            return Ok(None);
        }
        append(&file, &[Record::Started { at }])?;
        Ok(Some(Claim { file, tree: tree(&metadata, at) }))
    }
}

/// The keeper's hold on the file.
pub struct Claim {
    file: File,
    pub tree: Tree,
}

impl Claim {
    pub fn record(&self, records: &[Record]) -> io::Result<()> {
        append(&self.file, records)
    }
}

fn append(mut file: &File, records: &[Record]) -> io::Result<()> {
    let mut lines = String::new();
    for record in records {
        lines += &serde_json::to_string(record)?;
        lines.push('\n');
    }
    file.write_all(lines.as_bytes())
}

fn parse(lines: &[u8], metadata: &std::fs::Metadata) -> Status {
    let mut status = Status { written: !lines.is_empty(), ..Status::default() };
    for line in lines.split_inclusive(|byte| *byte == b'\n') {
        match serde_json::from_slice(line) {
            Ok(Record::Started { at }) => status.tree = Some(tree(metadata, at)),
            Ok(Record::Exited { exit, total_bytes }) => status.exit = Some((exit, total_bytes)),
            Ok(Record::Cancelled) => status.cancelled = true,
            Ok(Record::Gone) => status.gone = true,
            // What a power cut left of a line may have been the start mark.
            Err(_) => status.tree = status.tree.or(Some(tree(metadata, SystemTime::UNIX_EPOCH))),
        }
    }
    status
}

/// A copy of the file is another inode, and so names a tree with nothing in it.
fn tree(metadata: &std::fs::Metadata, started_at: SystemTime) -> Tree {
    let nanoseconds = started_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
    Tree::named(&format!("{} {} {nanoseconds}", metadata.dev(), metadata.ino()))
}
