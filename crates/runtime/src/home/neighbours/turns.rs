//! Turns. Each is a lock on a file, so it ends with its process.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use baton_commands::Watch;
use baton_kernel::Turn;
use tokio::sync::oneshot;

use super::{name_for, open_or_create};
use crate::{Error, Home, Result};

/// Lasts until it is dropped.
pub struct HeldTurn(File);

impl Drop for HeldTurn {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started has a copy of the descriptor.
        if let Err(error) = self.0.set_len(0).and_then(|()| self.0.unlock()) {
            tracing::warn!(%error, "a turn ends only with its file");
        }
    }
}

impl Home {
    /// Waits for a turn in the repository of `workspace`, or on the machine, and ends the commands of other tasks that
    /// yield to it. `waits_for` hears of each holder meanwhile. Dropping the future gives up the place in line.
    ///
    /// Whoever needs both takes [`Turn::Checks`] before [`Turn::Measurement`].
    pub async fn take_turn(
        &self,
        turn: Turn,
        workspace: &Path,
        taker: &str,
        waits_for: impl FnMut(&str),
    ) -> Result<HeldTurn> {
        let place = self.place_of(turn, workspace);
        let taken = async {
            let held = lock(&place.join("lock"), taker, waits_for).await?;
            self.clear_the_way(&place, turn, taker).await.map(|()| held)
        };
        taken.await.map_err(|error| Error::Failed(format!("{}: {error}", place.display())))
    }

    pub(super) fn place_of(&self, turn: Turn, workspace: &Path) -> PathBuf {
        self.neighbours_folder("turns").join(match turn {
            Turn::Checks | Turn::Service => {
                let repository = baton_workspace::shared_git_dir(workspace).unwrap_or_else(|| workspace.into());
                name_for(repository.canonicalize().unwrap_or(repository).as_os_str().as_encoded_bytes())
            }
            Turn::Measurement => "machine".into(),
        })
    }
}

async fn lock(path: &Path, taker: &str, waits_for: impl FnMut(&str)) -> io::Result<HeldTurn> {
    let file = open_or_create(path)?;
    let held = HeldTurn(match file.try_lock() {
        Ok(()) => file,
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) => tokio::select! {
            locked = wait_in_line(file) => locked?,
            never = report_holders(path, taker, waits_for) => match never {},
        },
    });
    held.0.write_all_at(format!("{taker}\n").as_bytes(), 0)?;
    Ok(held)
}

/// A wait for a lock cannot be called off, so it has a thread of its own. If nobody wants the lock by then, it is dropped.
async fn wait_in_line(file: File) -> io::Result<File> {
    let (sender, locked) = oneshot::channel();
    std::thread::Builder::new().name("turn".into()).spawn(move || drop(sender.send(file.lock().map(|()| file))))?;
    locked.await.map_err(io::Error::other)?
}

async fn report_holders(path: &Path, taker: &str, mut report: impl FnMut(&str)) -> std::convert::Infallible {
    let mut last = String::new();
    let look = || {
        let text = fs::read_to_string(path).ok()?;
        // A holder that was killed has left its name, which the next one writes over.
        let holder = text.lines().next().filter(|holder| *holder != taker && *holder != last)?;
        report(holder);
        last = holder.into();
        None
    };
    Watch::until(path, look).await
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn the_machine_has_one_measurement_whatever_the_repository() {
        let root = tempfile::tempdir().unwrap();
        let home = Home::at(root.path());
        let (here, there) = (root.path().join("here"), root.path().join("there"));
        let _checks = home.take_turn(Turn::Checks, &here, "first", |_| {}).await.unwrap();
        let measurement = home.take_turn(Turn::Measurement, &here, "first", |_| {}).await.unwrap();
        let _checks = home.take_turn(Turn::Checks, &there, "second", |_| panic!("another repository")).await.unwrap();

        assert!(home.take_turn(Turn::Measurement, &there, "impatient", |_| {}).now_or_never().is_none());
        let (sender, mut holders) = mpsc::unbounded_channel();
        let second =
            home.take_turn(Turn::Measurement, &there, "second", |holder| sender.send(holder.to_string()).unwrap());
        let first = async {
            assert_eq!(holders.recv().await.unwrap(), "first");
            drop(measurement);
        };
        tokio::join!(second, first).0.unwrap();
    }
}
