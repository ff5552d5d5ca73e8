//! The queue of requests that wait for a driver.

use tokio::sync::{mpsc, oneshot};

use crate::{Request, Result};

const WAITING_REQUESTS: usize = 64;

pub struct QueuedRequest {
    pub request: Request,
    pub reply: oneshot::Sender<Result<()>>,
}

/// Reaches a driver from within its process.
#[derive(Clone)]
pub struct Mailbox(mpsc::Sender<QueuedRequest>);

impl Mailbox {
    pub(super) fn new() -> (Self, mpsc::Receiver<QueuedRequest>) {
        let (sender, receiver) = mpsc::channel(WAITING_REQUESTS);
        (Self(sender), receiver)
    }

    /// Returns once the request is on disk. None if the driver has left without taking it.
    pub async fn deliver(&self, request: Request) -> Option<Result<()>> {
        let (reply, outcome) = oneshot::channel();
        self.0.send(QueuedRequest { request, reply }).await.ok()?;
        outcome.await.ok()
    }
}
