//! The driver's end of a task's socket.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast;
use tokio::task::JoinSet;

use super::mailbox::Mailbox;
use crate::Update;
use crate::error::remove_if_present;
use crate::home::socket::{JsonLines, Lock, Purpose, SOCKET, Secret, with_socket_path};

pub struct Listener {
    listener: UnixListener,
    socket: PathBuf,
    secret: Secret,
    clients: JoinSet<()>,
}

impl Listener {
    pub fn open(folder: &Path, lock: &Lock) -> io::Result<Self> {
        let secret = lock.new_secret()?;
        let socket = folder.join(SOCKET);
        remove_if_present(&socket);
        let listener = with_socket_path(folder, SOCKET, |path| UnixListener::bind(path))?;
        Ok(Self { listener, socket, secret, clients: JoinSet::new() })
    }

    /// Waits for the next client, and serves it in the background.
    pub async fn accept(&mut self, mailbox: &Mailbox, updates: &broadcast::Sender<Update>) {
        while self.clients.try_join_next().is_some() {}
        match self.listener.accept().await {
            Ok((stream, _)) => {
                let served = serve(stream, self.secret, mailbox.clone(), updates.downgrade());
                self.clients.spawn(async {
                    // Every look at whether a task is driven ends so.
                    if let Err(error) = served.await {
                        tracing::trace!(%error, "a client of the socket broke off");
                    }
                });
            }
            // Out of file descriptors, most likely, and trying again at once would spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client of the socket");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }

    /// Turns new clients away, and gives the others a moment to hear that the driver is leaving.
    pub async fn close(mut self) {
        let clients = std::mem::take(&mut self.clients);
        drop(self);
        if tokio::time::timeout(Duration::from_millis(500), clients.join_all()).await.is_err() {
            tracing::debug!("a slow client of the socket was cut off");
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        remove_if_present(&self.socket);
    }
}

async fn serve(
    mut stream: UnixStream,
    secret: Secret,
    mailbox: Mailbox,
    updates: broadcast::WeakSender<Update>,
) -> io::Result<()> {
    let mut offered = Secret::default();
    tokio::time::timeout(Duration::from_secs(5), stream.read_exact(&mut offered)).await??;
    let Some(mut updates) = updates.upgrade().filter(|_| offered == secret).map(|sender| sender.subscribe()) else {
        return Ok(());
    };
    let mut lines = JsonLines::new(stream);
    lines.send(&std::process::id()).await?;
    match lines.receive().await? {
        Purpose::Request { request } => lines.send(&mailbox.deliver(request).await).await,
        Purpose::Follow => loop {
            tokio::select! {
                update = updates.recv() => match update {
                    Ok(update) => lines.send(&update).await?,
                    // A follower that has fallen behind reads the store, and comes again.
                    Err(_) => return Ok(()),
                },
                // A follower says nothing more, so this is its leaving.
                _ = lines.receive::<()>() => return Ok(()),
            }
        },
    }
}
