//! Ending a long snapshot from another thread.

use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Error, Result};

/// A switch that its clones share. Once thrown, it stays so.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: AtomicBool,
    children: Mutex<Vec<Pid>>,
}

impl Cancel {
    /// Returns at once. The work that carries this ends soon after, with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        for child in self.children().iter() {
            kill(*child);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::SeqCst)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `work`, during which cancelling kills `child`. The borrow keeps the child from being reaped, so its
    /// number cannot pass to another process.
    pub(crate) fn watching<T>(&self, child: &Child, work: impl FnOnce() -> T) -> T {
        let pid = Pid::from_child(child);
        self.children().push(pid);
        if self.is_cancelled() {
            kill(pid);
        }
        let value = work();
        self.children().retain(|other| *other != pid);
        value
    }

    fn children(&self) -> MutexGuard<'_, Vec<Pid>> {
        self.0.children.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn kill(child: Pid) {
    if let Err(error) = kill_process(child, Signal::KILL) {
        tracing::debug!(%error, "could not end git");
    }
}
