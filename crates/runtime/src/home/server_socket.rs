//! How other processes tell a home's server, or a group's driver, that a task needs a look. A datagram holds its id.

use std::io;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::time::Duration;

use super::socket::with_socket_path;
use crate::Home;
use crate::error::remove_if_present;

const SOCKET: &str = "serve.sock";

/// The listener's end. Only the holder of the folder's lock may call this.
pub fn bind(folder: &Path) -> io::Result<tokio::net::UnixDatagram> {
    remove_if_present(&folder.join(SOCKET));
    with_socket_path(folder, SOCKET, |path| tokio::net::UnixDatagram::bind(path))
}

fn connect(folder: &Path) -> io::Result<UnixDatagram> {
    let socket = UnixDatagram::unbound()?;
    with_socket_path(folder, SOCKET, |path| socket.connect(path))?;
    Ok(socket)
}

pub fn is_bound(folder: &Path) -> bool {
    folder.join(SOCKET).exists() && connect(folder).is_ok()
}

/// Makes the listener, if there is one, look at a task once its lock is free.
pub fn wake(folder: &Path, id: &str) {
    let Ok(socket) = connect(folder) else { return };
    let sent = socket.set_write_timeout(Some(Duration::from_secs(1))).and_then(|()| socket.send(id.as_bytes()));
    if let Err(error) = sent {
        tracing::warn!(task = id, %error, "cannot wake the process that looks after the task");
    }
}

impl Home {
    pub(crate) fn is_served(&self) -> bool {
        is_bound(self.path())
    }

    pub(crate) fn wake_server(&self, id: &str) {
        wake(self.path(), id);
    }
}
