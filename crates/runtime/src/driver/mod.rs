//! The one way through the program: input, kernel, commit, effects, input.

mod effects;
mod minds;
mod notify;
mod requests;
pub mod resources;
mod start;
mod tools;

pub(crate) use start::Draft;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use baton_kernel::{DialogId, Input, RowUpdate, Span, Task, Time};
use baton_models::{Client, Model};
use baton_store::Store;
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::task::{AbortHandle, JoinError, JoinSet};

use self::effects::Revocable;
use self::minds::Mind;
use crate::config::setup::Setup;
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::home::socket::{Door, Lock};
use crate::team::Team;
use crate::{Feed, Home, Request, Result, TaskStatus, Update, now};

type Letter = (Request, oneshot::Sender<Result<()>>);

/// The holder of a task's lock. Dropping one is as safe as a crash: commands go on, and the next driver carries on.
pub struct Driver {
    home: Home,
    id: String,
    task: Task,
    store: Store,
    setup: Setup,
    /// Rows of the runtime's own, for the next commit.
    setup_rows: Vec<RowUpdate>,
    team: Team,
    resources: Resources,
    /// By agent. Empty until the task is driven, since storing a command needs no key.
    models: BTreeMap<String, Arc<Model>>,
    client: Client,
    minds: HashMap<DialogId, Mind>,
    /// The effects under way. Each ends in an input.
    work: JoinSet<Input>,
    revocable: HashMap<Revocable, AbortHandle>,
    /// Kept until the results that they vouch for are stored.
    spent_journals: Vec<PathBuf>,
    notifications: JoinSet<()>,
    updates: broadcast::Sender<Update>,
    mailbox: Mailbox,
    letters: mpsc::Receiver<Letter>,
    door: Option<Door>,
    // Last, so that it is dropped last.
    lock: Lock,
}

/// Reaches a driver from within its process.
#[derive(Clone)]
pub struct Mailbox(mpsc::Sender<Letter>);

impl Mailbox {
    /// Returns once the request is on disk. None if the driver has left without taking it.
    pub async fn deliver(&self, request: Request) -> Option<Result<()>> {
        let (reply, outcome) = oneshot::channel();
        self.0.send((request, reply)).await.ok()?;
        outcome.await.ok()
    }
}

impl Driver {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn status(&self) -> TaskStatus {
        TaskStatus::of(&self.id, &self.task, &self.setup, true)
    }

    pub(crate) fn servers(&self) -> baton_mcp::Servers {
        self.resources.servers.clone()
    }

    pub fn mailbox(&self) -> Mailbox {
        self.mailbox.clone()
    }

    /// What happens from now on.
    pub fn feed(&self) -> Feed {
        Feed::here(&self.home, &self.id, self.task.last_seq(), self.updates.subscribe())
    }

    /// Runs the task until `done` holds of it. The future may be dropped, and `drive` called again.
    pub async fn drive(&mut self, done: impl Fn(&Task) -> bool) -> Result<()> {
        if self.door.is_none() {
            self.begin()?;
        }
        loop {
            self.commit()?;
            if done(&self.task) {
                return Ok(());
            }
            self.take_next().await?;
        }
    }

    /// Waits for one input, and takes in all the others that are ready, so that they share a commit.
    async fn take_next(&mut self) -> Result<()> {
        let deadline = self.task.deadline();
        let door = self.door.as_mut().expect("only a driver that has begun waits");
        tokio::select! {
            biased;
            Some((request, reply)) = self.letters.recv() => drop(reply.send(self.try_request(request)?)),
            () = door.admit(&self.mailbox, &self.updates) => {}
            Some(finished) = self.work.join_next() => self.take_finished(finished),
            () = sleep_until(deadline.unwrap_or_default()), if deadline.is_some() => {}
        }
        while let Some(finished) = self.work.try_join_next() {
            self.take_finished(finished);
        }
        if self.task.deadline().is_some_and(|due| due <= now()) {
            self.apply(Input::Tick);
        }
        Ok(())
    }

    fn take_finished(&mut self, finished: Result<Input, JoinError>) {
        match finished {
            Ok(input) => {
                self.note_finished(&input);
                self.apply(input);
            }
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_revoked) => {}
        }
    }

    fn apply(&mut self, input: Input) {
        self.task.apply(input, now()).expect("only a person's command can be refused");
    }

    /// Stores all that has happened as one transaction, and only then acts on it.
    fn commit(&mut self) -> Result<()> {
        self.run_quick_reads();
        let mut transition = self.task.take_transition();
        transition.rows.append(&mut self.setup_rows);
        if !transition.rows.is_empty() {
            kill_point();
            self.store.commit(&transition).in_task(&self.id)?;
            kill_point();
        }
        self.spent_journals.drain(..).for_each(|journal| _ = std::fs::remove_file(journal));
        self.publish(transition.records);
        transition.effects.into_iter().try_for_each(|effect| self.start(effect))
    }

    fn publish(&mut self, records: Vec<baton_kernel::Record>) {
        for record in records {
            self.remember(&record);
            self.revoke_for(&record);
            self.notify(&record);
            _ = self.updates.send(Update::Event(Arc::new(record)));
        }
    }

    /// Resolves when the task next needs a driver. It holds no file open, so a server can keep thousands.
    pub(crate) fn next_need(&mut self) -> impl Future<Output = ()> + use<> {
        let mut needs = JoinSet::new();
        for (job, silent_at) in self.task.commands() {
            let ended = self.resources.run(job.to_string(), String::new(), &None, None, false);
            let commands = self.resources.commands.clone();
            needs.spawn(async move { drop(ended.await) });
            silent_at.map(|bytes| needs.spawn(async move { commands.prints_after(&job.to_string(), bytes).await }));
        }
        self.task.deadline().map(|due| needs.spawn(sleep_until(due)));
        async move {
            if needs.join_next().await.is_none() {
                std::future::pending().await
            }
        }
    }

    /// Lets go in good order, once the commands that were cancelled are gone.
    pub async fn release(mut self) -> Result<()> {
        while self.task.is_ending_commands()
            && let Some(finished) = self.work.join_next().await
        {
            self.take_finished(finished);
            self.commit()?;
        }
        if self.door.is_some() {
            self.apply(Input::Release);
        }
        self.commit()?;
        let Self { store, id, door, letters, updates, notifications, lock, work, .. } = self;
        drop((letters, updates, work));
        if let Some(door) = door {
            door.close().await;
        }
        let closed = store.close().in_task(&id);
        drop(lock);
        notifications.join_all().await;
        closed
    }
}

/// Timers stand still while the machine sleeps, so a long wait is taken in parts.
async fn sleep_until(due: Time) {
    while now() < due {
        tokio::time::sleep((due - now()).min(Span::minutes(1)).into()).await;
    }
}

/// Lets tests kill the process at its n-th commit boundary. Release builds have no such switch.
fn kill_point() {
    use std::sync::atomic::{AtomicU64, Ordering};
    static PASSED: AtomicU64 = AtomicU64::new(0);
    if cfg!(debug_assertions)
        && std::env::var("BATON_KILL_AT_COMMIT") == Ok((PASSED.fetch_add(1, Ordering::Relaxed) + 1).to_string())
    {
        _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}
