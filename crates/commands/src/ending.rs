//! Ending a command from outside its keeper.

use std::io;
use std::time::Duration;

use rustix::process::Signal;
use tokio::task::spawn_blocking;
use tracing::{debug, warn};

use crate::state::{Record, StateFile, Status};
use crate::tree::{self, signal_all};

/// Returns when all of the command is gone, and says whether anything of it was running.
pub async fn end(state: &StateFile) -> bool {
    try_to_end(state).await.unwrap_or_else(|error| {
        warn!(state = %state.0.display(), %error, "a command could not be ended");
        false
    })
}

async fn try_to_end(state: &StateFile) -> io::Result<bool> {
    const PATIENCE: Duration = tree::GRACE.saturating_mul(4);
    if state.status()?.is_over() {
        return Ok(false);
    }
    // A keeper locks and then reads; this writes and then looks for the lock. So one of the two sees the other.
    record(state, Record::Cancelled);
    let mut status = state.status()?;
    let keeper = status.keeper.filter(|_| !status.gone);
    if let Some(keeper) = keeper {
        signal_all(&[keeper], Signal::TERM);
        signal_all(&[keeper], Signal::CONT);
        let finished = state.wait_for(|status| status.gone || status.keeper.is_none());
        if tokio::time::timeout(PATIENCE, finished).await.is_err() {
            debug!(state = %state.0.display(), "a keeper is stuck");
        }
        status = state.status()?;
    }
    Ok(end_unkept(state, &status).await || keeper.is_some())
}

/// Ends what a dead or stuck keeper left, since nobody is reading its output or keeping its time. Says whether there
/// was anything.
pub async fn end_unkept(state: &StateFile, status: &Status) -> bool {
    let Some(tree) = status.tree.filter(|_| !status.gone) else { return false };
    let was_running = !tree.pids().is_empty();
    if !was_running || spawn_blocking(move || tree.end(std::thread::sleep)).await.is_ok_and(|all_ended| all_ended) {
        record(state, Record::Gone);
    } else {
        warn!(state = %state.0.display(), "a command has processes that could not be killed");
    }
    was_running
}

/// A full disk must not keep a command from being ended.
fn record(state: &StateFile, record: Record) {
    if let Err(error) = state.append(record) {
        warn!(state = %state.0.display(), %error, "a command's state could not be written");
    }
}
