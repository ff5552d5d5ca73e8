//! A worker: it takes tasks from Temporal, and keeps nothing of one between its turns but a mirror of the repository.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use baton_runtime::{Config, Error, Home, Overrides};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_128;

use crate::bucket::Bucket;
use crate::budget::Budgets;
use crate::records::{Holder, Order};
use crate::repository::TaskClone;
use crate::workflow::{BatonTask, Sleep, Temporal};
use crate::{copy, tell, turn};

const HEARTBEAT: Duration = Duration::from_secs(1);
const DECISIONS_AT_ONCE: usize = 16;

/// When a task must have been handed over. None while it may stay.
pub type Notice = watch::Receiver<Option<Instant>>;

/// A home, as a place for copies of the fleet's tasks.
pub struct Site {
    pub home: Home,
    locks: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
}

impl Site {
    pub fn new(home: Home) -> Self {
        Self { home, locks: Mutex::default() }
    }

    /// Where a task's clone is while a worker has the task.
    pub fn clone_of(&self, id: &str) -> PathBuf {
        self.home.path().join("fleet/clones").join(id)
    }

    /// Waits until nothing else in this process uses the folder.
    pub async fn lock(&self, folder: PathBuf) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock().unwrap_or_else(PoisonError::into_inner);
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&folder).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(folder, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    pub async fn make_clone(&self, order: &Order, folder: PathBuf) -> Result<TaskClone> {
        let mirror = self.home.path().join(format!("fleet/mirrors/{:x}", xxh3_128(order.repository.as_bytes())));
        let _lock = self.lock(mirror.clone()).await;
        TaskClone::make(order, &mirror, folder).await
    }

    /// Ends the task's commands, and removes all that is here of it.
    pub async fn clear(&self, id: &str) {
        let cleared = copy::discard(&self.home, id).await;
        if let Err(error) = cleared.and_then(|()| Ok(baton_workspace::remove_tree(&self.clone_of(id))?)) {
            tell(&format!("{id}: its files cannot be removed: {error}"));
        }
    }
}

pub struct Worker {
    pub site: Site,
    pub bucket: Bucket,
    pub budgets: Budgets,
    pub name: String,
    pub notifies: bool,
    notice: Notice,
}

pub struct Activities(Arc<Worker>);

#[activities]
impl Activities {
    #[activity]
    pub async fn drive(self: Arc<Self>, context: ActivityContext, id: String) -> Result<Sleep, ActivityError> {
        let scheduled = context.info().scheduled_time.map(Into::into).unwrap_or_default();
        let holder = Holder { scheduled, attempt: context.info().attempt };
        let mut workers_notice = self.0.notice.clone();
        let (give, notice) = watch::channel(*workers_notice.borrow_and_update());
        // On a task of its own, since it blocks, and heartbeats must go on.
        let mut turn = tokio::spawn(turn::take(self.0.clone(), id.clone(), holder, notice));
        let mut is_cancelled = false;
        let outcome = loop {
            tokio::select! {
                outcome = &mut turn => break outcome?,
                () = tokio::time::sleep(HEARTBEAT) => context.record_heartbeat(()).await?,
                Ok(()) = workers_notice.changed(), if !is_cancelled => drop(give.send_replace(*workers_notice.borrow())),
                // Temporal has given this attempt up, so the next is on its way.
                () = context.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    give.send_replace(Some(Instant::now()));
                }
            }
        };
        outcome.map_err(|error| {
            tell(&format!("{id}: given up: {error}"));
            // The reason could quote the task.
            anyhow!("the worker lost the task, or cannot reach the store").into()
        })
    }
}

pub async fn run(home: Home, bucket: Bucket, temporal: Temporal, jobs: usize, grace: Duration) -> Result<()> {
    let notifies = Config::load(home.path(), &Overrides::default())?.notify.is_some();
    let site = Site::new(home);
    let _lock = move_in(&site).await?;
    let (give, notice) = watch::channel(None);
    let name = format!("{}@{}", std::process::id(), gethostname::gethostname().display());
    let ready = format!("Worker {name} takes {jobs} at once from {}.", bucket.url);
    let worker = Worker { site, budgets: Budgets::new(bucket.clone()), bucket, name, notifies, notice };
    let slots = FixedSizeSlotSupplier::new;
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(slots(jobs))
        .workflow_task_slot_supplier(slots(DECISIONS_AT_ONCE))
        .local_activity_task_slot_supplier(slots(1))
        .nexus_task_slot_supplier(slots(1));
    // A worker that is lost takes with it each poll that it had open, and each workflow that it had cached.
    let options = WorkerOptions::new(&temporal.queue)
        .tuner(tuner.build())
        .max_cached_workflows(0)
        .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
        .workflow_task_poller_behavior(PollerBehavior::SimpleMaximum(2))
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .register_activities(Activities(Arc::new(worker)))
        .register_workflow::<BatonTask>()?;
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = temporalio_sdk::Worker::new(&runtime, temporal.client, options.build())?;
    let stop_polling = worker.shutdown_handle();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let obey_signals = async {
        // A second signal does not wait.
        for grace in [grace, Duration::ZERO] {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            tell(&format!("Handing over within {} s.", grace.as_secs()));
            stop_polling();
            give.send_replace(Some(Instant::now() + grace));
        }
        std::future::pending().await
    };
    tell(&ready);
    tokio::select! {
        ran = worker.run() => ran.map_err(|error| anyhow!("Temporal refuses this worker: {}", anyhow!(error).root_cause())),
        never = obey_signals => never,
    }
}

/// Takes the home for this worker, and ends what a worker that was killed has left running there.
async fn move_in(site: &Site) -> Result<File> {
    let clones = site.clone_of("");
    fs::create_dir_all(&clones)?;
    let lock = File::create(site.home.path().join("fleet/worker.lock"))?;
    let in_use =
        |_| Error::Usage(format!("{} has a worker already; give each a BATON_HOME", site.home.path().display()));
    lock.try_lock().map_err(in_use)?;
    for entry in fs::read_dir(clones)? {
        site.clear(&entry?.file_name().to_string_lossy()).await;
    }
    Ok(lock)
}
