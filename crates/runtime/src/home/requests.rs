//! Getting a request to a task: through its driver if it has one, and otherwise under its lock.

use super::socket::{self, Access, Lock};
use crate::{Driver, Error, Home, LockedTask, Request, Result};

impl Home {
    /// Takes the lock of a task that no process drives.
    pub async fn lock(&self, id: &str) -> Result<LockedTask> {
        match socket::lock_or_connect(id, &self.existing(id)?).await? {
            Access::Locked(lock) => self.load_locked(id, lock),
            Access::Connected(driver) => Err(Error::Driven { id: id.to_string(), pid: driver.pid }),
        }
    }

    /// Becomes a task's driver. Nothing runs before [`Driver::drive`].
    pub async fn take_up(&self, id: &str) -> Result<Driver> {
        self.lock(id).await?.into_driver()
    }

    /// Stores a request and becomes the task's driver. [`Error::Driven`] means that another driver has stored it.
    pub async fn take_up_with(&self, id: &str, request: Request) -> Result<Driver> {
        // While its group runs, a task waits for a place there.
        if let Some(pid) = self.driver_of_group_of(id) {
            return self.request(id, request).await.and(Err(Error::Driven { id: id.to_string(), pid }));
        }
        match self.hand_over_or_lock(id, &request).await? {
            Some(lock) => self.load_locked(id, lock)?.into_driver_with(request),
            // That driver may have been on its way out.
            None => self.take_up(id).await,
        }
    }

    /// Returns once the request is on disk.
    pub async fn request(&self, id: &str, request: Request) -> Result<()> {
        let Some(lock) = self.hand_over_or_lock(id, &request).await? else { return Ok(()) };
        let is_stop = matches!(request, Request::Stop);
        match async { self.load_locked(id, lock)?.store_request(request).await }.await {
            // A runaway command may be the very reason that the disk is full.
            Err(error) if is_stop => {
                self.end_commands(id).await?;
                Err(Error::Failed(format!("its commands were ended, but the stop could not be stored: {error}")))
            }
            outcome => outcome,
        }
    }

    /// None if the task's driver has stored the request.
    async fn hand_over_or_lock(&self, id: &str, request: &Request) -> Result<Option<Lock>> {
        loop {
            let driver = match socket::lock_or_connect(id, &self.existing(id)?).await? {
                Access::Locked(lock) => return Ok(Some(lock)),
                Access::Connected(driver) => driver,
            };
            let answer = driver.request(request.clone()).await;
            if let Some(outcome) = answer.map_err(|error| Error::Failed(format!("task {id}: {error}")))? {
                return outcome.map(|()| None);
            }
        }
    }

    fn load_locked(&self, id: &str, lock: Lock) -> Result<LockedTask> {
        let locked = LockedTask::load(self, id, lock)?;
        self.wake_server(id);
        self.wake_group_of(id);
        Ok(locked)
    }

    /// Works on any task, even one that cannot be read.
    pub(super) async fn end_commands(&self, id: &str) -> Result<()> {
        self.bare_resources(id, &self.folder(id)?)?.commands.end_all().await;
        self.wake_server(id);
        Ok(())
    }
}
