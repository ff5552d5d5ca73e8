//! The one way through the program: input, kernel, commit, effects, input.

mod clock;
mod courses;
pub mod effects;
mod leave;
mod listener;
mod loaded;
mod locked;
mod mailbox;
mod neighbours;
mod purse;
mod requests;
pub mod resources;
mod start;
pub mod surroundings;
mod travel;

pub(crate) use clock::ClockWatch;
pub use clock::now;
pub(crate) use leave::Needs;
pub use locked::LockedTask;
pub(crate) use locked::UnsavedTask;
pub use mailbox::Mailbox;
pub use travel::{Arrival, Gate};

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use baton_kernel::{DialogId, Input, Record, RowUpdate, Task, Ticket};
use baton_models::Client;
use baton_store::{Store, setup_row};
use baton_workspace::Cancel;
use tokio::sync::{broadcast, mpsc};
use tokio::task::{AbortHandle, JoinError, JoinSet};

use self::clock::sleep_until;
use self::courses::Course;
use self::effects::Revocable;
use self::effects::checkpoints::Background;
use self::effects::models::OpenRequest;
use self::listener::Listener;
use self::loaded::Loaded;
use self::mailbox::QueuedRequest;
use self::neighbours::Neighbours;
use self::requests::Recipient;
use self::surroundings::PendingSurroundings;
use crate::config::setup::{SETUP_KEY, Setup};
use crate::driver::resources::Resources;
use crate::error::{InTask, remove_if_present};
use crate::group::Purse;
use crate::home::socket::Lock;
use crate::team::Team;
use crate::team::models::Models;
use crate::{Error, Feed, Home, Request, Result, TaskStatus, Update};

/// A task with all that it needs to run: its lock, its socket and its models.
///
/// Dropping one is as safe as a crash: commands go on, and the next driver carries on.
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
    /// An achieved task is driven even without, since checks need no model. Then this says what is missing.
    models: Result<Models>,
    client: Client,
    courses: HashMap<DialogId, Course>,
    /// The effects under way. Each ends in an input.
    work: JoinSet<Input>,
    /// Effects that the kernel does not wait for.
    side_work: JoinSet<Option<Input>>,
    open_requests: HashMap<Ticket, OpenRequest>,
    open_snapshots: HashMap<Ticket, Cancel>,
    /// By checkout, the names of the setup commands that are due or running.
    open_setups: HashMap<String, String>,
    revocable: HashMap<Revocable, AbortHandle>,
    /// Journals of file tools and notes from other tasks, to remove once what they say is stored.
    spent_files: Vec<PathBuf>,
    background: Background,
    clock: ClockWatch,
    neighbours: Neighbours,
    /// Of a task that this driver has created.
    pending_surroundings: Option<PendingSurroundings>,
    gate: Option<Gate>,
    /// The task has come from another machine.
    has_arrived: bool,
    updates: broadcast::Sender<Update>,
    mailbox: Mailbox,
    requests: mpsc::Receiver<QueuedRequest>,
    listener: Listener,
    /// Of the task's group.
    pub(crate) purse: Option<Purse>,
    created_task: bool,
    /// The kernel has been told to go on. That waits for `drive`, so that a feed made before then misses nothing.
    has_begun: bool,
    // Last, so that it is dropped last.
    lock: Lock,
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
        if !self.has_begun {
            self.find_purse()?;
            self.begin().await;
        }
        loop {
            self.commit()?;
            if done(&self.task) {
                return Ok(());
            }
            self.take_next().await?;
        }
    }

    /// Returns once the request is on disk.
    pub fn request(&mut self, request: Request) -> Result<()> {
        let outcome = self.apply_request(request);
        self.commit()?;
        outcome
    }

    /// An error refuses the request, and leaves the driver as it was.
    fn apply_request(&mut self, request: Request) -> Result<()> {
        // Words after an achieved goal wake main.
        if matches!(&request, Request::Say(words) if !words.text.trim().is_empty()) {
            self.models()?;
        }
        self.heed_neighbours();
        self.heed_purse();
        let Self { home, id, task, setup, team, resources, .. } = self;
        let recipient = Recipient { home, id, task, setup, team };
        if let Some(loaded) = recipient.apply(request, || Ok(resources.secrets.clone()))? {
            self.adopt(loaded);
        }
        Ok(())
    }

    fn adopt(&mut self, Loaded { setup, resources, models }: Loaded) {
        // An editor resumes at every prompt, which must not restart the MCP servers or read every course again.
        let has_moved =
            setup.workspace != self.setup.workspace || resources.is_on_branch != self.resources.is_on_branch;
        if has_moved || !resources.config.is_same_as(&self.resources.config) {
            self.resources = resources;
            if self.resources.is_on_branch {
                self.resources.enter_own_checkout();
            }
            self.courses.clear();
        }
        self.setup_rows.push(setup_row(SETUP_KEY, &setup));
        self.setup = setup;
        self.models = models;
    }

    fn models(&self) -> Result<&Models> {
        self.models.as_ref().map_err(Error::clone)
    }

    /// Waits for one input, and takes in all the others that are ready, so that they share a commit.
    async fn take_next(&mut self) -> Result<()> {
        let deadline = self.task.deadline();
        tokio::select! {
            biased;
            Some(QueuedRequest { request, reply }) = self.requests.recv() => {
                let outcome = self.apply_request(request);
                self.commit()?;
                if reply.send(outcome).is_err() {
                    tracing::debug!(task = self.id, "the sender of a request did not wait for the outcome");
                }
            }
            () = self.listener.accept(&self.mailbox, &self.updates) => {}
            Some(finished) = self.work.join_next() => self.take_finished(finished),
            news = self.neighbours.turn_news() => self.take_finished(Ok(news)),
            Some(finished) = self.side_work.join_next() => self.take_side_work(finished),
            () = self.background.is_due(), if !self.open_requests.is_empty() => self.checkpoint_in_background(),
            () = sleep_until(deadline.unwrap_or_default()), if deadline.is_some() => {}
        }
        while let Some(finished) = self.work.try_join_next() {
            self.take_finished(finished);
        }
        self.heed_clock();
        if self.task.deadline().is_some_and(|due| due <= now()) {
            self.heed_neighbours();
            self.apply(Input::Tick);
        }
        Ok(())
    }

    fn take_finished(&mut self, finished: Result<Input, JoinError>) {
        match finished {
            Ok(input) if self.is_late(&input) => {}
            Ok(input) => {
                self.note_finished(&input);
                self.heed_neighbours();
                self.apply(self.unless_displaced(input));
            }
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_revoked) => {}
        }
    }

    fn take_side_work(&mut self, finished: Result<Option<Input>, JoinError>) {
        if let Some(finished) = finished.transpose() {
            self.take_finished(finished);
        }
    }

    /// For a server, which has watched the clock since it last let go of the task.
    pub(crate) fn heed_earlier_clock(&mut self, clock: ClockWatch) {
        self.clock = clock;
        self.heed_clock();
    }

    fn heed_clock(&mut self) {
        if let Some(by) = self.clock.set_back() {
            tracing::warn!(task = self.id, %by, "the clock was set back");
            self.apply(Input::ClockSetBack { by });
        }
    }

    fn apply(&mut self, input: Input) {
        self.heed_purse();
        self.task.apply(input, now()).expect("only a request or a configuration can be refused");
        self.heed_purse();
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
        for file in self.spent_files.drain(..) {
            remove_if_present(&file);
        }
        self.publish(transition.records);
        if let Some(gate) = self.gate.as_mut().filter(|_| !transition.effects.is_empty()) {
            gate(&self.task, &mut transition.effects)?;
        }
        let seq = self.task.last_seq();
        for effect in transition.effects {
            tracing::debug!(task = self.id, kind = effects::kind(&effect), "effect");
            self.start(effect)?;
        }
        self.end_unwanted_setups();
        self.mark_folder();
        // Dropping a request counts its cost at once.
        if self.task.last_seq() > seq { self.commit() } else { Ok(()) }
    }

    fn publish(&mut self, records: Vec<Record>) {
        for record in records {
            self.remember(&record);
            self.revoke_for(&record);
            if self.updates.send(Update::Event(Arc::new(record))).is_err() {
                tracing::trace!(task = self.id, "an event has no follower");
            }
        }
    }
}

/// Lets tests kill the process at its n-th commit boundary. Release builds have no such switch.
fn kill_point() {
    use std::sync::atomic::{AtomicU64, Ordering};
    static PASSED: AtomicU64 = AtomicU64::new(0);
    if cfg!(debug_assertions)
        && std::env::var("BATON_KILL_AT_COMMIT") == Ok((PASSED.fetch_add(1, Ordering::Relaxed) + 1).to_string())
    {
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)
            .expect("a process may kill itself");
    }
}
