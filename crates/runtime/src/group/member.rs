//! What a group's driver does for one task at a time. Each of these may be cut at any point, and done again.

use baton_kernel::{Rest, Task, TaskState};
use tokio::sync::watch;

use super::driver::{GroupNews, Teller};
use super::purse::Purse;
use crate::driver::Needs;
use crate::driver::effects::blocking;
use crate::home::socket::{self, Access, Lock};
use crate::home::supervisor::{LINGER, can_be_let_go, drive_for};
use crate::{Driver, Home, NewTask, Request, Result, TaskOptions, Update};

/// How often a notification fails before a task that is at rest gives up its place.
pub const NOTIFY_TRIES: u32 = 3;

/// What a task that has a place is to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Work,
    Stop,
    /// As a crash would.
    Leave,
}

/// One task's time in one of the group's places.
pub struct Shift {
    pub home: Home,
    pub id: String,
    /// All of them for a task that has yet to be made.
    pub options: TaskOptions,
    pub purse: Purse,
    pub tell: Teller,
    pub orders: watch::Receiver<Order>,
}

/// How a task left its place.
pub struct Left {
    /// Of its last event by then.
    pub seq: u64,
    /// For one that can go on without a person, as when its question has a default.
    pub needs: Option<Needs>,
}

impl Shift {
    /// Drives the task until it is achieved, blocks or asks.
    pub async fn run(mut self) -> Result<Left> {
        let options = std::mem::take(&mut self.options);
        let mut driver = if options.objective.is_some() {
            self.home.start(NewTask { id: Some(self.id.clone()), options }).await?
        } else {
            self.home.lock(&self.id).await?.carry_on(&options)?
        };
        driver.purse = Some(self.purse.clone());
        let (id, tell, mut feed) = (self.id.clone(), self.tell.clone(), driver.feed());
        driver.warnings().into_iter().for_each(|warning| tell(GroupNews::Warning(warning)));
        tell(GroupNews::Began(id.clone()));
        let relay = async {
            while let Ok(Some(update)) = feed.next().await {
                if let Update::Event(record) = update {
                    tell(GroupNews::Event { task: id.clone(), record });
                }
            }
        };
        // The feed ends with the driver.
        tokio::join!(self.obey(driver), relay).0
    }

    async fn obey(mut self, mut driver: Driver) -> Result<Left> {
        loop {
            let order = *self.orders.borrow_and_update();
            match order {
                Order::Work => {}
                Order::Stop => driver.request(Request::Stop)?,
                Order::Leave => return driver.abandon().map(|()| Left { seq: 0, needs: None }),
            }
            tokio::select! {
                driven = drive_while_it_needs_a_place(&mut driver, order) => break driven?,
                Ok(()) = self.orders.changed() => {}
            }
        }
        let left =
            Left { seq: driver.task().last_seq(), needs: driver.task().rest().is_none().then(|| driver.needs()) };
        driver.release().await.map(|()| left)
    }
}

async fn drive_while_it_needs_a_place(driver: &mut Driver, order: Order) -> Result<()> {
    let is_done = |task: &Task| match task.rest() {
        Some(_) => order == Order::Stop || task.has_tried_notifying(NOTIFY_TRIES),
        None => can_be_let_go(task) && matches!(task.status().state, TaskState::Asking | TaskState::Blocked),
    };
    loop {
        driver.drive(is_done).await?;
        if driver.task().rest().is_none() {
            drive_for(driver, LINGER).await?;
        }
        if is_done(driver.task()) {
            return Ok(());
        }
    }
}

impl Home {
    /// Waits for whoever has the task to let go of it. Nobody is woken, since the task is not changed.
    pub(super) async fn await_lock(&self, id: &str) -> Result<Lock> {
        loop {
            match socket::lock_or_connect(id, &self.existing(id)?).await? {
                Access::Locked(lock) => return Ok(lock),
                Access::Connected(driver) => {
                    // An error here is that driver leaving.
                    let Ok(mut updates) = driver.follow().await else { continue };
                    while updates.receive::<Update>().await.is_ok() {}
                }
            }
        }
    }

    /// Stops a task that is not achieved, and removes its checkouts. Its work stays as a checkpoint.
    pub(super) async fn retire(&self, id: &str) -> Result<()> {
        let (task, setup) = self.load(id)?;
        if task.rest() != Some(Rest::Achieved) && !task.is_over() {
            self.request(id, Request::Stop).await?;
        }
        let lock = self.await_lock(id).await?;
        let resources = self.resources(id, &setup)?;
        blocking(move || {
            resources.put_away();
            drop(lock);
        })
        .await;
        Ok(())
    }

    pub(super) fn has_checkout(&self, id: &str) -> bool {
        let snapshots = baton_workspace::Snapshots::new(self.tasks_folder().join(id), self.path().into());
        snapshots.has_own_checkout()
    }
}
