//! Driving a task that this worker holds, and keeping the store up with it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use baton_kernel::{Activity, Effect, Limit, Status, Task, TaskState, WorkKind};
use baton_runtime::{Arrival, Driver, Error, Gate, NewTask, TaskOptions, now};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout};

use crate::copy::{self, Uploaded};
use crate::records::{Entry, Shown, State, Wake};
use crate::repository::TaskClone;
use crate::turn::{SOON, TICK, Turn};

/// With the time that an upload takes, no more than 30 seconds of work are ever at stake.
const UPLOAD_EVERY: Duration = Duration::from_secs(20);
/// Long enough for commands to start, and for those that have ended to be heard of.
const LINGER: Duration = Duration::from_millis(150);

/// Writes a task to the store. The driver's gate and the loop around the driver use it in turn.
struct Scribe {
    turn: Arc<Turn>,
    clone: TaskClone,
    uploaded: Uploaded,
    uploaded_at: Instant,
    uploaded_seq: u64,
    /// How many the driver has taken in, and why it refused the last.
    requests: u64,
    refused: Option<String>,
}

/// Ends with an entry that lets go of the task.
pub async fn run(turn: Arc<Turn>) -> Result<()> {
    let mut notice = turn.notice.clone();
    let (mut driver, scribe) = tokio::select! {
        prepared = prepare(&turn) => prepared?,
        () = async { drop(notice.wait_for(Option::is_some).await) } => {
            let unchanged = |entry: &mut Entry| let_go(entry, Wake::Now, turn.found.is_ahead);
            return turn.hold.lock().await.note(unchanged).await;
        }
    };
    let scribe = Arc::new(Mutex::new(scribe));
    driver.set_gate(gate(scribe.clone()));
    let wake = loop {
        take_requests(&turn, &scribe, &mut driver).await?;
        let uploaded_seq = scribe.lock().await.uploaded_seq;
        let has_new_wait = |task: &Task| task.last_seq() > uploaded_seq && task.activity() != Activity::Working;
        if timeout(TICK, driver.drive(has_new_wait)).await.ok().transpose()?.is_some() && !driver.task().is_over() {
            timeout(LINGER, driver.drive(|_| false)).await.ok().transpose()?;
        }
        let status = driver.task().status();
        if let Some(wake) = time_to_leave(&turn, &driver, &status) {
            break wake;
        }
        let mut scribe = scribe.lock().await;
        if has_new_wait(driver.task()) || scribe.is_behind(&status).await {
            scribe.save(&status, driver.task().last_seq(), None).await?;
        }
        turn.worker.budgets.update(&turn).await?;
    };
    driver.leave().await?;
    let task = turn.worker.site.home.status(&turn.id)?;
    scribe.lock().await.save(&task.status, task.seq, Some(wake)).await
}

async fn prepare(turn: &Arc<Turn>) -> Result<(Driver, Scribe)> {
    let Turn { worker, id, order, found, .. } = &**turn;
    let home = &worker.site.home;
    let clone = worker.site.make_clone(order, worker.site.clone_of(id)).await?;
    let length = if found.uploads == 0 { 0 } else { turn.hold.lock().await.length() };
    copy::download(&worker.bucket, home, id, length).await?;
    let mut arrival = Arrival { checkouts: Default::default(), is_behind: found.is_ahead, spent: found.spent.clone() };
    let mut uploaded = Uploaded::default();
    let mut driver = if found.uploads == 0 {
        let options = TaskOptions { workspace: Some(clone.folder.clone()), ..order.options.clone() };
        home.start(NewTask { id: Some(id.clone()), options }).await?
    } else {
        uploaded = block_in_place(|| Uploaded::as_in(home, id))?;
        arrival.checkouts = block_in_place(|| home.unpack(id, &clone.folder))?;
        clone.restore_commits(&home.folder(id)?).await?;
        home.take_up(id).await?
    };
    worker.budgets.update(turn).await?;
    driver.share_purse(worker.budgets.purse(order).await);
    if found.uploads > 0 || found.is_ahead {
        // The setup may run.
        turn.hold.lock().await.confirm().await?;
        driver.arrive(arrival).await?;
    }
    let (requests, refused) = (found.requests, found.shown.refused.clone());
    let scribe =
        Scribe { turn: turn.clone(), clone, uploaded, uploaded_at: Instant::now(), uploaded_seq: 0, requests, refused };
    Ok((driver, scribe))
}

/// A request is taken in once, since the upload that holds its effects also counts it.
async fn take_requests(turn: &Turn, scribe: &Mutex<Scribe>, driver: &mut Driver) -> Result<()> {
    loop {
        let next = scribe.lock().await.requests + 1;
        let Some(request) = turn.worker.bucket.request(&turn.id, next).await? else { return Ok(()) };
        // The gate may upload before `request` returns.
        scribe.lock().await.requests = next;
        let refused = match driver.request(request) {
            Err(Error::Usage(reason)) => Some(reason),
            outcome => outcome.map(|()| None)?,
        };
        scribe.lock().await.refused = refused;
    }
}

fn is_verifying(status: &Status) -> bool {
    status.goal.as_ref().is_some_and(|goal| goal.verifying)
}

/// When the task will need a worker again, if it is to leave this one now.
fn time_to_leave(turn: &Turn, driver: &Driver, status: &Status) -> Option<Wake> {
    let task = driver.task();
    let has_jobs = status.in_flight.iter().any(|work| matches!(work.kind, WorkKind::Job | WorkKind::Check));
    let is_quiet = !has_jobs && !task.is_busy() && status.activity != Activity::Working;
    let lacks_money = status.blocked.as_ref().is_some_and(|blocked| blocked.limit == Some(Limit::Group));
    match task.deadline() {
        _ if task.is_over() => return Some(Wake::Never),
        _ if is_quiet && lacks_money => return Some(Wake::Money),
        None if is_quiet => return Some(Wake::Person),
        Some(due) if is_quiet && due - now() > SOON => return Some(Wake::At(due)),
        _ => {}
    }
    let latest = (*turn.notice.borrow())?;
    let has_commands = task.commands().count() > status.services.len();
    let would_lose_work = has_commands || driver.awaits_answers() || is_verifying(status);
    (!would_lose_work || latest <= Instant::now()).then_some(Wake::Now)
}

fn let_go(entry: &mut Entry, wake: Wake, is_ahead: bool) {
    entry.wake = wake;
    entry.is_ahead = is_ahead;
    entry.failures = 0;
    entry.losses = 0;
    entry.shown.worker = None;
    if wake == Wake::Now && matches!(entry.shown.state, State::Begun(TaskState::Running | TaskState::Waiting)) {
        entry.shown.state = State::Queued;
    }
}

/// No effect starts unless the store has just said that the task is ours.
fn gate(scribe: Arc<Mutex<Scribe>>) -> Gate {
    Box::new(move |task, effects| {
        let (status, seq) = (task.status(), task.last_seq());
        let passed = async { scribe.lock().await.pass(&status, seq, effects).await };
        block_in_place(|| Handle::current().block_on(passed)).map_err(|error| Error::Failed(format!("{error:#}")))
    })
}

impl Scribe {
    async fn pass(&mut self, status: &Status, seq: u64, effects: &mut Vec<Effect>) -> Result<()> {
        let turn = self.turn.clone();
        // A verification cannot move, so it may finish.
        if turn.notice.borrow().is_some() && !is_verifying(status) {
            effects.retain(|effect| !matches!(effect, Effect::Generate { .. } | Effect::KeepWarm { .. }));
        }
        let tells_people = |effect: &Effect| match effect {
            Effect::Notify { .. } => turn.worker.notifies,
            other => matches!(other, Effect::Publish { .. }),
        };
        if effects.iter().any(tells_people) {
            return self.save(status, seq, None).await;
        }
        let note = |entry: &mut Entry| {
            entry.spent.clone_from(&status.usage_by_agent);
            if status.state == TaskState::Running {
                entry.shown = Shown { delivery: entry.shown.delivery.take(), ..entry.shown.with(status) };
            }
        };
        turn.hold.lock().await.note(note).await?;
        if turn.worker.budgets.update(&turn).await? { turn.hold.lock().await.confirm().await } else { Ok(()) }
    }

    async fn is_behind(&self, status: &Status) -> bool {
        let hold = self.turn.hold.lock().await;
        let Entry { shown, requests, .. } = hold.entry();
        let has_news = status.state != TaskState::Running && shown.with(status) != *shown;
        has_news || *requests != self.requests || self.uploaded_at.elapsed() >= UPLOAD_EVERY
    }

    /// Uploads the task, pushes a new commit, and only then shows the status. With `wake` it lets go of the task.
    async fn save(&mut self, status: &Status, seq: u64, wake: Option<Wake>) -> Result<()> {
        let Turn { worker, id, hold, .. } = &*self.turn;
        let show = |entry: &mut Entry| {
            entry.shown = Shown { refused: self.refused.clone(), ..entry.shown.with(status) };
            if let Some(wake) = wake {
                let_go(entry, wake, false);
            }
        };
        self.uploaded_at = Instant::now();
        self.uploaded_seq = seq;
        let mut held = hold.lock().await;
        let mut entry = Entry { spent: status.usage_by_agent.clone(), requests: self.requests, ..held.entry().clone() };
        let pushed = entry.pushed.clone().filter(|_| {
            entry.shown.delivery.as_ref().map(|old| &old.branch) == status.delivery.as_ref().map(|new| &new.branch)
        });
        let unpushed = status.delivery.as_ref().filter(|delivery| pushed.as_ref() != Some(&delivery.commit));
        if unpushed.is_none() {
            show(&mut entry);
        }
        self.uploaded.upload(&worker.site.home, id, &self.clone, &mut held, entry).await?;
        // A push may take long, and is cut if the hold is lost meanwhile.
        drop(held);
        let Some(delivery) = unpushed else { return Ok(()) };
        self.clone.push(&delivery.branch, &delivery.commit, pushed.as_deref()).await?;
        let note = |entry: &mut Entry| {
            entry.pushed = Some(delivery.commit.clone());
            show(entry);
        };
        hold.lock().await.note(note).await
    }
}
