//! One turn of a task on a worker, and what its log says before and after.
//!
//! ```text
//! nothing to do ◄── look ──► claim ──► download ──► drive ──► upload ──► sleep
//!                              ├── the hold is lost ──► end its commands, write nothing
//!                              └── it cannot run here ──► another worker tries; the third blocks it
//! ```

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use baton_kernel::{Span, TaskState};
use baton_runtime::now;
use baton_runtime::phrases::one_line;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::bucket::FLEET_KEY;
use crate::budget::{Mark, Prospects};
use crate::drive;
use crate::hold::Hold;
use crate::records::{Entry, Holder, Order, Shown, State, Wake, order_key};
use crate::tell;
use crate::worker::{Notice, Worker};
use crate::workflow::Sleep;

/// How often a worker confirms its hold while nothing else does, and looks for requests.
pub const TICK: Duration = Duration::from_secs(1);
/// A deadline this close is waited for on the worker.
pub const SOON: Span = Span::seconds(30);
const MOST_FAILURES: u32 = 3;
/// The task may be what ends its workers, as by using up their memory.
const MOST_LOSSES: u32 = 10;
const AFTER_FAILURE: Duration = Duration::from_secs(2);
const LOOK_FOR_MONEY: Duration = Duration::from_secs(15);

pub struct Turn {
    pub worker: Arc<Worker>,
    pub id: String,
    pub order: Order,
    pub hold: Arc<Mutex<Hold>>,
    /// The last entry before the claim.
    pub found: Entry,
    pub notice: Notice,
}

/// An error means that the store does not know how the turn ended, and Temporal tries again.
pub async fn take(worker: Arc<Worker>, id: String, holder: Holder, notice: Notice) -> Result<Sleep> {
    let bucket = &worker.bucket;
    let Some(order) = bucket.read::<Order>(&order_key(&id)).await? else {
        // A store that is not whole yet, after a restart, has not deleted the task.
        return bucket.has(FLEET_KEY).await?.then_some(Sleep::Over).context("the store is empty");
    };
    let mut known = 0;
    let (hold, found) = loop {
        let (length, found) = bucket.last_entry(&id, known).await?;
        // Temporal no longer listens to an attempt that comes after a later one. If it does, it makes a newer one.
        if found.holder >= holder || notice.borrow().is_some() {
            return Ok(Sleep::For(TICK));
        }
        if bucket.request(&id, found.requests + 1).await?.is_none()
            && let Some(sleep) = sleep_of(&worker, &id, &order, &found).await?
        {
            return Ok(sleep);
        }
        if let Some(hold) = Hold::claim(bucket, &id, length, claimed(&found, &holder, &worker.name)).await? {
            break (Arc::new(Mutex::new(hold)), found);
        }
        known = length;
    };
    // An earlier attempt on this worker is fenced by now, and soon gone.
    let _alone = worker.site.lock(worker.site.clone_of(&id)).await;
    tell(&format!("{id}: taken{}", if found.shown.worker.is_some() { " over" } else { "" }));
    let turn = Arc::new(Turn { worker: worker.clone(), id: id.clone(), order, hold: hold.clone(), found, notice });
    let outcome = drive_while_held(&turn).await;
    worker.site.clear(&id).await;
    let mut hold = hold.lock().await;
    if let Err(error) = outcome {
        let noted = hold.note(|entry| note_failure(entry, one_line(&format!("{error:#}")))).await;
        noted.map_err(|_| error)?;
    }
    let entry = hold.entry();
    tell(&format!("{id}: {}", entry.shown.trouble.clone().unwrap_or_else(|| entry.shown.state.to_string())));
    worker.budgets.mark(&id, &turn.order, Mark::of(&hold)).await?;
    let at_once = Sleep::For(if entry.failures > 0 { AFTER_FAILURE } else { Duration::ZERO });
    Ok(sleep_of(&worker, &id, &turn.order, entry).await?.unwrap_or(at_once))
}

async fn drive_while_held(turn: &Arc<Turn>) -> Result<()> {
    if turn.hold.lock().await.entry().losses >= MOST_LOSSES {
        bail!("{MOST_LOSSES} workers in a row were lost with it");
    }
    let (mut watch, hold) = (JoinSet::<Result<()>>::new(), turn.hold.clone());
    watch.spawn(async move {
        loop {
            tokio::time::sleep(TICK).await;
            hold.lock().await.confirm().await?;
        }
    });
    tokio::select! {
        driven = drive::run(turn.clone()) => driven,
        Some(lost) = watch.join_next() => lost?,
    }
}

/// None if the task needs a worker now.
async fn sleep_of(worker: &Worker, id: &str, order: &Order, entry: &Entry) -> Result<Option<Sleep>> {
    Ok(match entry.wake {
        Wake::Now => None,
        Wake::At(due) => (due - now() > SOON).then(|| Sleep::For((due - now()).into())),
        Wake::Money => match worker.budgets.prospects(id, order, entry.usage().cost_micros).await? {
            Prospects::MaySpend => None,
            Prospects::OthersFirst => Some(Sleep::For(LOOK_FOR_MONEY)),
            Prospects::AllSpent => Some(Sleep::UntilWoken),
        },
        Wake::Person => Some(Sleep::UntilWoken),
        Wake::Never => Some(Sleep::Over),
    })
}

fn claimed(found: &Entry, holder: &Holder, worker: &str) -> Entry {
    let has_given_up = found.failures >= MOST_FAILURES;
    let is_new = has_given_up || found.shown.state == State::Queued;
    let state = if is_new { State::Begun(TaskState::Running) } else { found.shown.state };
    Entry {
        holder: holder.clone(),
        shown: Shown { state, worker: Some(worker.into()), trouble: None, ..found.shown.clone() },
        wake: Wake::Now,
        is_ahead: true,
        failures: if has_given_up { 0 } else { found.failures },
        losses: if has_given_up { 0 } else { found.losses + u32::from(found.shown.worker.is_some()) },
        part: None,
        ..found.clone()
    }
}

fn note_failure(entry: &mut Entry, reason: String) {
    entry.failures += 1;
    entry.shown = Shown { state: State::Queued, worker: None, trouble: Some(reason), ..entry.shown.clone() };
    if entry.failures >= MOST_FAILURES {
        entry.shown.state = State::Begun(TaskState::Blocked);
        entry.wake = Wake::Person;
    }
}
