//! A server drives the tasks of a group as that group, so its places and its budget hold there too.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, broadcast};

use super::driver::GroupDriver;
use super::record::{LOCK, in_group};
use crate::driver::effects::blocking;
use crate::home::supervisor::RETRY_AFTER_TROUBLE;
use crate::{Error, GroupOptions, GroupStatus, Home, NewGroup, News, Overrides, Result, Supervisor, TaskOptions};

/// Trying a task wakes the server, so a failure could otherwise repeat without a pause.
const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct ServedGroups {
    home: Home,
    wakes: Arc<Mutex<BTreeMap<String, Arc<Notify>>>>,
    news: broadcast::Sender<News>,
}

impl ServedGroups {
    pub fn start(home: &Home, news: broadcast::Sender<News>) -> Self {
        let groups = Self { home: home.clone(), wakes: Arc::default(), news };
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
        self.publish();
    }

    fn publish(&self) {
        if self.news.send(News::Groups).is_err() {
            tracing::trace!("no page is open to hear of groups");
        }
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
            self.publish();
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

impl Supervisor {
    /// Creates a group, which the server then drives. Gives its id, which must be free.
    pub async fn create_group(&self, new: NewGroup) -> Result<String> {
        let id = new.id.clone().unwrap_or_else(|| self.home().fresh_group_id(&new.work));
        if self.home().has_group(&id) {
            return Err(self.home().id_in_use(&id));
        }
        leave_to_server(self.home().start_group(NewGroup { id: Some(id.clone()), ..new }).await).map(|()| id)
    }

    /// As [`Home::resume_group`], and the server drives it.
    pub async fn resume_group(&self, id: &str, options: TaskOptions, changes: GroupOptions) -> Result<()> {
        leave_to_server(self.home().resume_group(id, options, changes).await)
    }

    /// As [`Home::group_status`], but it reads only the tasks that are at work.
    pub fn group_status(&self, id: &str) -> Result<GroupStatus> {
        Ok(self.home().status_among(&self.home().load_group(id)?, true, |task| self.status(task).ok()))
    }

    pub fn group_statuses(&self) -> Vec<GroupStatus> {
        self.home().list_groups(|id| self.group_status(id))
    }
}

/// The server has been woken, and takes the group up once its lock is free.
fn leave_to_server(taken: Result<GroupDriver>) -> Result<()> {
    match taken {
        Ok(_) | Err(Error::Driven { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}
