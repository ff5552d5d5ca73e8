//! How other processes tell a home's server that a task needs a look. A datagram holds the task's id.

use std::io;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use super::socket::with_socket_path;
use crate::Home;
use crate::error::remove_if_present;

const SOCKET: &str = "serve.sock";

impl Home {
    /// The server's end. Only the holder of the server's lock may call this.
    pub(super) fn bind_server_socket(&self) -> io::Result<tokio::net::UnixDatagram> {
        remove_if_present(&self.path().join(SOCKET));
        with_socket_path(self.path(), SOCKET, |path| tokio::net::UnixDatagram::bind(path))
    }

    fn connect_to_server(&self) -> io::Result<UnixDatagram> {
        let socket = UnixDatagram::unbound()?;
        with_socket_path(self.path(), SOCKET, |path| socket.connect(path))?;
        Ok(socket)
    }

    pub(super) fn is_served(&self) -> bool {
        self.connect_to_server().is_ok()
    }

    /// Makes the server, if there is one, look at a task once its lock is free.
    pub(super) fn wake_server(&self, id: &str) {
        let Ok(socket) = self.connect_to_server() else { return };
        let sent = socket.set_write_timeout(Some(Duration::from_secs(1))).and_then(|()| socket.send(id.as_bytes()));
        if let Err(error) = sent {
            tracing::warn!(task = id, %error, "cannot wake the server");
        }
    }
}
