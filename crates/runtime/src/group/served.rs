//! A server drives the tasks of a group as that group, so its places and its budget hold there too.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use super::driver::GroupDriver;
use super::record::{LOCK, in_group};
use crate::driver::effects::blocking;
use crate::home::supervisor::RETRY_AFTER_TROUBLE;
use crate::{Error, Home, Overrides, Result};

/// Trying a task wakes the server, so a failure could otherwise repeat without a pause.
const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct ServedGroups {
    home: Home,
    wakes: Arc<Mutex<BTreeMap<String, Arc<Notify>>>>,
}

impl ServedGroups {
    pub fn start(home: &Home) -> Self {
        let groups = Self { home: home.clone(), wakes: Arc::default() };
        for id in home.group_ids() {
            groups.wake(&id);
        }
        groups
    }

    fn wakes(&self) -> MutexGuard<'_, BTreeMap<String, Arc<Notify>>> {
        self.wakes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wake(&self, id: &str) {
        let mut wakes = self.wakes();
        let wake = wakes.entry(id.into()).or_insert_with(|| {
            let wake = Arc::new(Notify::new());
            tokio::spawn(self.clone().look_after(id.into(), wake.clone()));
            wake
        });
        wake.notify_one();
    }

    async fn look_after(self, id: String, wake: Arc<Notify>) {
        let mut has_trouble = false;
        loop {
            tokio::select! {
                () = wake.notified() => {}
                () = tokio::time::sleep(RETRY_AFTER_TROUBLE), if has_trouble => {}
            }
            has_trouble = Box::pin(self.drive(&id)).await.unwrap_or_else(|error| {
                tracing::warn!(group = id, %error, "cannot drive the group");
                self.home.has_group(&id)
            });
            if has_trouble {
                tokio::time::sleep(PAUSE_AFTER_TROUBLE).await;
            }
        }
    }

    /// Waits for any other driver to leave first. True if a task could not be driven.
    async fn drive(&self, id: &str) -> Result<bool> {
        let lock = loop {
            let path = self.home.group_folder(id).join(LOCK);
            blocking(move || File::open(path)?.lock_shared()).await.map_err(in_group(id))?;
            match self.home.lock_group(id).await {
                Err(Error::Driven { .. }) => {}
                locked => break locked?,
            }
        };
        let status = GroupDriver::new(&self.home, id, lock, &Overrides::default())?.drive().await?;
        Ok(status.tasks().any(|task| task.trouble.is_some()))
    }
}
