//! How other processes reach the one that drives a task: a lock, and a socket beside it.
//!
//! A client opens with the secret in the lock file, which commands in the sandbox cannot read. The driver answers
//! with its process id, and the client says its [`Purpose`].

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::error::InTask;
use crate::{Error, Request, Result};

const LOCK: &str = "lock";
pub const SOCKET: &str = "driver.sock";
/// How long a process that only stores a request may hold the lock; ending commands takes a few seconds.
const PATIENCE: Duration = Duration::from_secs(20);

pub type Secret = [u8; 32];

#[derive(Serialize, Deserialize)]
pub enum Purpose {
    Request {
        /// Under this name a driver of format 1, which an upgrade can leave running, knows all but say and resume.
        #[serde(rename = "Command")]
        request: Request,
    },
    Follow,
}

/// The right to write a task's store, which lasts until it is dropped or its process dies.
pub struct Lock(File);

impl Lock {
    pub fn new_secret(&self) -> io::Result<Secret> {
        let mut secret = Secret::default();
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        self.0.write_all_at(&secret, 0)?;
        self.0.set_len(secret.len() as u64)?;
        Ok(secret)
    }
}

pub enum Access {
    Locked(Lock),
    Connected(Connection),
}

/// Takes the task's lock, or reaches the driver that has it.
pub async fn lock_or_connect(id: &str, folder: &Path) -> Result<Access> {
    let began = Instant::now();
    loop {
        let file = File::options().create(true).truncate(false).write(true).open(folder.join(LOCK)).in_task(id)?;
        match file.try_lock() {
            Ok(()) => return Ok(Access::Locked(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error).in_task(id),
            Err(TryLockError::WouldBlock) => {}
        }
        let patience = PATIENCE.saturating_sub(began.elapsed());
        match tokio::time::timeout(patience, Connection::open(folder)).await {
            Ok(Ok(connection)) => return Ok(Access::Connected(connection)),
            Ok(Err(_)) if !patience.is_zero() => tokio::time::sleep(Duration::from_millis(5)).await,
            _ => {
                return Err(Error::Failed(format!(
                    "the process that drives {id} does not answer; if it is suspended, `fg` it"
                )));
            }
        }
    }
}

/// The updates of whichever process drives the task in `folder`, from now until it leaves.
pub async fn follow_driver(folder: &Path) -> io::Result<JsonLines> {
    Connection::open(folder).await?.follow().await
}

/// A socket's path is limited to about 100 bytes, so on Linux it is reached through its open folder. Elsewhere a long
/// one is reached through a link.
pub fn with_socket_path<T>(folder: &Path, name: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if cfg!(target_os = "linux") {
        let open = File::open(folder)?;
        action(Path::new(&format!("/proc/self/fd/{}/{name}", std::os::fd::AsRawFd::as_raw_fd(&open))))
    } else if std::os::unix::net::SocketAddr::from_pathname(folder.join(name)).is_ok() {
        action(&folder.join(name))
    } else {
        let short = tempfile::tempdir_in("/tmp")?;
        let link = short.path().join("folder");
        std::os::unix::fs::symlink(std::path::absolute(folder)?, &link)?;
        action(&link.join(name))
    }
}

fn connect(folder: &Path) -> io::Result<std::os::unix::net::UnixStream> {
    with_socket_path(folder, SOCKET, |path| std::os::unix::net::UnixStream::connect(path))
}

pub fn is_driven(folder: &Path) -> bool {
    // Most tasks have no socket, and looking is cheaper than connecting.
    folder.join(SOCKET).exists() && connect(folder).is_ok()
}

/// One JSON value a line.
pub struct JsonLines(FramedRead<UnixStream, LinesCodec>);

impl JsonLines {
    pub fn new(stream: UnixStream) -> Self {
        Self(FramedRead::new(stream, LinesCodec::new()))
    }

    pub async fn send(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(value)?;
        bytes.push(b'\n');
        self.0.get_mut().write_all(&bytes).await
    }

    /// Dropping the future loses nothing.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(io::Error::other)?;
        Ok(serde_json::from_str(&line)?)
    }
}

/// A client's end of the socket.
pub struct Connection {
    /// The driver's.
    pub pid: u32,
    lines: JsonLines,
}

impl Connection {
    async fn open(folder: &Path) -> io::Result<Self> {
        let stream = connect(folder)?;
        stream.set_nonblocking(true)?;
        let mut stream = UnixStream::from_std(stream)?;
        stream.write_all(&std::fs::read(folder.join(LOCK))?).await?;
        let mut lines = JsonLines::new(stream);
        Ok(Self { pid: lines.receive().await?, lines })
    }

    /// None if the driver was leaving and did not take the request.
    pub async fn request(mut self, request: Request) -> io::Result<Option<Result<()>>> {
        self.lines.send(&Purpose::Request { request }).await?;
        self.lines.receive().await.map_err(|_| {
            io::Error::other(format!(
                "its driver, process {}, died while taking the request, or is an older Baton that must be stopped \
                 first; `baton log` shows if the request was stored",
                self.pid
            ))
        })
    }

    pub async fn follow(mut self) -> io::Result<JsonLines> {
        self.lines.send(&Purpose::Follow).await?;
        Ok(self.lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stop_is_sent_as_a_driver_of_format_1_reads_it() {
        let sent = serde_json::to_string(&Purpose::Request { request: Request::Stop }).unwrap();
        assert_eq!(sent, r#"{"Request":{"Command":"stop"}}"#);
    }
}
