//! How other processes reach the one that drives a task: a lock, and a socket beside it.
//!
//! A caller opens with the secret in the lock file, which commands in the sandbox cannot read.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use baton_kernel::Request as Command;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast;
use tokio::task::JoinSet;

use crate::error::InTask;
use crate::{Error, Mailbox, Result, TaskOptions, Update};

pub const LOCK: &str = "lock";
pub const SOCKET: &str = "driver.sock";
/// How long a process that only stores a command may hold the lock; ending commands takes a few seconds.
const PATIENCE: Duration = Duration::from_secs(20);

/// All that a person can ask of a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Command(Command),
    /// Applies the changes, then lifts every hold and block.
    Resume(TaskOptions),
}

#[derive(Serialize, Deserialize)]
pub enum Errand {
    Request(Request),
    Follow,
}

/// The right to write a task's store, which lasts until it is dropped or its process dies.
pub struct Lock(File);

pub enum Access {
    Owner(Lock),
    Visitor(Visit),
}

/// Takes the task's lock, or reaches the driver that has it.
pub async fn knock(id: &str, folder: &Path) -> Result<Access> {
    let began = Instant::now();
    loop {
        let file = File::options().create(true).truncate(false).write(true).open(folder.join(LOCK)).in_task(id)?;
        match file.try_lock() {
            Ok(()) => return Ok(Access::Owner(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error).in_task(id),
            Err(TryLockError::WouldBlock) => {}
        }
        let patience = PATIENCE.saturating_sub(began.elapsed());
        match tokio::time::timeout(patience, Visit::begin(folder)).await {
            Ok(Ok(visit)) => return Ok(Access::Visitor(visit)),
            Ok(Err(_)) if !patience.is_zero() => tokio::time::sleep(Duration::from_millis(5)).await,
            _ => {
                return Err(Error::Failed(format!(
                    "the process that drives {id} does not answer; if it is suspended, `fg` it"
                )));
            }
        }
    }
}

/// A socket's path is limited to about 100 bytes, so on Linux it is reached through its open folder.
pub fn with_socket_path<T>(folder: &Path, name: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if cfg!(target_os = "linux") {
        let open = File::open(folder)?;
        action(Path::new(&format!("/proc/self/fd/{}/{name}", std::os::fd::AsRawFd::as_raw_fd(&open))))
    } else {
        action(&folder.join(name))
    }
}

fn connect(folder: &Path) -> io::Result<std::os::unix::net::UnixStream> {
    with_socket_path(folder, SOCKET, |path| std::os::unix::net::UnixStream::connect(path))
}

pub fn is_driven(folder: &Path) -> bool {
    connect(folder).is_ok()
}

/// One JSON value a line.
pub struct Line {
    stream: BufReader<UnixStream>,
    /// What a dropped `receive` had read so far.
    partial: Vec<u8>,
}

impl Line {
    fn new(stream: UnixStream) -> Self {
        Self { stream: BufReader::new(stream), partial: Vec::new() }
    }

    pub async fn send(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(value)?;
        bytes.push(b'\n');
        self.stream.write_all(&bytes).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.stream.read_until(b'\n', &mut self.partial).await?;
        Ok(serde_json::from_slice(&std::mem::take(&mut self.partial))?)
    }
}

pub struct Visit {
    pub pid: u32,
    pub line: Line,
}

impl Visit {
    pub async fn begin(folder: &Path) -> io::Result<Self> {
        let stream = connect(folder)?;
        stream.set_nonblocking(true)?;
        let mut line = Line::new(UnixStream::from_std(stream)?);
        line.stream.write_all(&std::fs::read(folder.join(LOCK))?).await?;
        Ok(Self { pid: line.receive().await?, line })
    }

    /// None if the driver was leaving and did not take the request.
    pub async fn request(mut self, request: Request) -> io::Result<Option<Result<()>>> {
        self.line.send(&Errand::Request(request)).await?;
        let died = |_| io::Error::other("its driver died while taking the request; `baton log` shows if it was stored");
        self.line.receive().await.map_err(died)
    }
}

/// The driver's side.
pub struct Door {
    listener: UnixListener,
    socket: PathBuf,
    secret: Secret,
    visits: JoinSet<io::Result<()>>,
}

type Secret = [u8; 32];

impl Door {
    pub fn open(folder: &Path, Lock(lock): &Lock) -> io::Result<Self> {
        let mut secret = Secret::default();
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        std::os::unix::fs::FileExt::write_all_at(lock, &secret, 0)?;
        lock.set_len(secret.len() as u64)?;
        let socket = folder.join(SOCKET);
        _ = std::fs::remove_file(&socket);
        let listener = with_socket_path(folder, SOCKET, |path| UnixListener::bind(path))?;
        Ok(Self { listener, socket, secret, visits: JoinSet::new() })
    }

    /// Lets the next visitor in.
    pub async fn admit(&mut self, mailbox: &Mailbox, updates: &broadcast::Sender<Update>) {
        while self.visits.try_join_next().is_some() {}
        match self.listener.accept().await {
            Ok((stream, _)) => drop(self.visits.spawn(host(stream, self.secret, mailbox.clone(), updates.downgrade()))),
            // Out of file descriptors, most likely, and trying again at once would spin.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }

    /// Turns new visitors away, and gives those inside a moment to hear that the driver is leaving.
    pub async fn close(mut self) {
        let visits = std::mem::take(&mut self.visits);
        drop(self);
        _ = tokio::time::timeout(Duration::from_millis(500), visits.join_all()).await;
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.socket);
    }
}

async fn host(
    stream: UnixStream,
    secret: Secret,
    mailbox: Mailbox,
    updates: broadcast::WeakSender<Update>,
) -> io::Result<()> {
    let mut line = Line::new(stream);
    let mut offered = Secret::default();
    tokio::time::timeout(Duration::from_secs(5), line.stream.read_exact(&mut offered)).await??;
    let Some(mut updates) = updates.upgrade().filter(|_| offered == secret).map(|sender| sender.subscribe()) else {
        return Ok(());
    };
    line.send(&std::process::id()).await?;
    match line.receive().await? {
        Errand::Request(request) => line.send(&mailbox.deliver(request).await).await,
        Errand::Follow => loop {
            tokio::select! {
                update = updates.recv() => match update {
                    Ok(update) => line.send(&update).await?,
                    // A follower that has fallen behind reads the store, and comes again.
                    Err(_) => return Ok(()),
                },
                _ = line.stream.read_u8() => return Ok(()),
            }
        },
    }
}
