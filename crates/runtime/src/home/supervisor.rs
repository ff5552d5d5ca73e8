//! Driving every unfinished task of a home that has no other driver.
//!
//! A task that only waits is let go of, and taken up again when a command ends, a deadline comes,
//! or another process reports that it has taken the task's lock.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_kernel::{DialogId, Rest, Span, Task};
use baton_mcp::Servers;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Notify, Semaphore, broadcast};

use super::server_socket;
use super::socket::{self, Access, Connection};
use crate::driver::{ClockWatch, Needs};
use crate::group::ServedGroups;
use crate::{Drafts, Driver, Error, Home, LockedTask, NewTask, Result, TaskStatus, Update, now};

const LOCK: &str = "serve.lock";
/// Long enough for commands to start, and for those that have ended to be heard of.
pub(crate) const LINGER: Duration = Duration::from_millis(150);
/// A deadline this close is waited for without letting go.
const SOON: Span = Span::seconds(2);
/// Tasks that are taken up at once, each with a handful of open files.
const MOST_OPENING: usize = 48;
/// Open files to allow for each task that is at work: its store, lock and socket, and its connections to models.
const FILES_PER_TASK: u64 = 16;
pub(crate) const RETRY_AFTER_TROUBLE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub enum News {
    /// The status or the log of this task may have changed.
    Changed(String),
    /// A group may have changed in a way that none of its tasks shows.
    Groups,
    /// A piece of an answer that is streaming. `started` is the `seq` of the event that opened its generation.
    Streamed { task: String, dialog: DialogId, started: u64, text: String },
}

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    home: Home,
    tasks: Mutex<BTreeMap<String, Entry>>,
    groups: ServedGroups,
    opening: Semaphore,
    /// Past the limit on open files, a task waits its turn instead of failing.
    working: Semaphore,
    news: broadcast::Sender<News>,
    /// Tasks that meet the same trouble report it in turn, so that only the first notifies.
    reporting: Semaphore,
    _lock: File,
}

#[derive(Default)]
struct Entry {
    wake: Arc<Notify>,
    /// Good for as long as nobody holds the task's lock.
    status: Option<TaskStatus>,
    /// Why the server cannot drive the task.
    trouble: Option<Trouble>,
    warnings: Vec<String>,
    /// The answers that are streaming, if they were heard from their start.
    drafts: Drafts,
}

#[derive(Clone, PartialEq)]
enum Trouble {
    OfTask(String),
    /// It is no one task's, so it is told once, by [`Supervisor::config_trouble`].
    OfConfig,
}

impl Supervisor {
    /// Goes on in the background for as long as the async runtime does.
    pub fn start(home: Home) -> Result<Self> {
        let failed = |error: std::io::Error| Error::Failed(format!("{}: {error}", home.path().display()));
        home.create_folders().map_err(failed)?;
        let lock = File::create(home.path().join(LOCK)).map_err(failed)?;
        lock.try_lock().map_err(|_| Error::Failed(format!("{} is being served already", home.path().display())))?;
        let socket = server_socket::bind(home.path()).map_err(failed)?;
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 20);
        let working = Semaphore::new((files / FILES_PER_TASK).max(1) as usize);
        let opening = Semaphore::new(MOST_OPENING);
        let news = broadcast::Sender::new(1024);
        let groups = ServedGroups::start(&home, news.clone());
        let reporting = Semaphore::new(1);
        let shared = Shared { home, tasks: Mutex::default(), groups, opening, working, news, reporting, _lock: lock };
        let supervisor = Self(Arc::new(shared));
        for id in supervisor.home().task_ids() {
            supervisor.wake(&id);
        }
        let listener = supervisor.clone();
        tokio::spawn(async move {
            let mut id = [0; 64];
            loop {
                match socket.recv(&mut id).await {
                    Ok(length) => listener.wake(&String::from_utf8_lossy(&id[..length])),
                    Err(error) => return tracing::error!(%error, "the server no longer hears from other processes"),
                }
            }
        });
        Ok(supervisor)
    }

    pub fn home(&self) -> &Home {
        &self.0.home
    }

    /// Creates a task, which the server then drives. Gives its id, which must be free.
    pub async fn create(&self, NewTask { id, options }: NewTask) -> Result<String> {
        let id = id.unwrap_or_else(|| self.home().fresh_id(options.objective.as_deref().unwrap_or_default()));
        let driver = self.home().create(&id, &options).await?.ok_or_else(|| self.home().id_in_use(&id))?;
        driver.release().await.map(|()| id)
    }

    /// What happens from now on in every task, whoever drives it.
    pub fn news(&self) -> broadcast::Receiver<News> {
        self.0.news.subscribe()
    }

    /// The text so far of the answer that a dialog is streaming.
    pub fn draft(&self, id: &str, dialog: &DialogId) -> String {
        self.tasks().get(id).and_then(|entry| Some(entry.drafts.get(dialog)?.text.clone())).unwrap_or_default()
    }

    /// What `baton run` would have warned of, once this server has driven the task.
    pub fn warnings(&self, id: &str) -> Vec<String> {
        self.tasks().get(id).map(|entry| entry.warnings.clone()).unwrap_or_default()
    }

    /// What is wrong with `config.toml`. If nothing is, the tasks that it held up go on at once.
    pub fn config_trouble(&self) -> Option<String> {
        let trouble = self.home().config_trouble();
        if trouble.is_none() {
            for entry in self.tasks().values_mut() {
                if entry.trouble.take_if(|trouble| *trouble == Trouble::OfConfig).is_some() {
                    entry.wake.notify_one();
                }
            }
        }
        trouble
    }

    /// As [`Home::status`], with the reason in `diagnostic` if the server cannot drive this task in particular.
    pub fn status(&self, id: &str) -> Result<TaskStatus> {
        let (known, trouble) = self.tasks().get(id).map(|entry| (entry.status.clone(), entry.trouble.clone())).unzip();
        let mut status = known.flatten().map_or_else(|| self.home().status(id), Ok)?;
        if let (Some(Trouble::OfTask(trouble)), None) = (trouble.flatten(), &status.diagnostic) {
            status.driven = false;
            status.diagnostic = Some(trouble);
        }
        // A group drives its own tasks, so the server knows of their trouble only from their status.
        if status.group.is_some() && status.trouble.is_some() && status.trouble != self.home().config_trouble() {
            status.diagnostic = status.diagnostic.or(status.trouble.clone());
        }
        Ok(status)
    }

    /// As [`Home::statuses`], but it reads only the tasks that are at work. It notices folders that were copied in.
    pub fn statuses(&self) -> Vec<TaskStatus> {
        self.home().list(self.home().task_ids().iter().map(|id| {
            if !self.tasks().contains_key(id) {
                self.wake(id);
            }
            (id, self.status(id))
        }))
    }

    fn tasks(&self) -> MutexGuard<'_, BTreeMap<String, Entry>> {
        self.0.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, id: &str) {
        let mut tasks = self.tasks();
        if let Some(entry) = tasks.get_mut(id) {
            entry.status = None;
            entry.wake.notify_one();
        } else if self.home().has_group(id) {
            self.0.groups.wake(id);
        } else if self.home().folder(id).is_ok() {
            let wake = tasks.entry(id.to_string()).or_default().wake.clone();
            tokio::spawn(self.clone().look_after(id.to_string(), wake));
        }
    }

    fn note(&self, id: &str, status: Option<TaskStatus>, trouble: Option<Trouble>) {
        if let Some(entry) = self.tasks().get_mut(id) {
            entry.status = status;
            entry.trouble = trouble;
            entry.drafts.clear();
        }
        self.publish(News::Changed(id.to_string()));
    }

    fn publish(&self, news: News) {
        if self.0.news.send(news).is_err() {
            tracing::trace!("no page is open to hear the news");
        }
    }

    async fn look_after(self, id: String, wake: Arc<Notify>) {
        let mut clock = ClockWatch::new();
        loop {
            // Boxed, so that a task that waits costs only what it waits on.
            match Box::pin(self.drive_until_waiting(&id, &mut clock)).await {
                Ok(needs) => tokio::select! { () = needs.first() => {}, () = wake.notified() => {} },
                Err(_) if !self.home().has(&id) => break,
                Err(error) => {
                    self.report(&id, &error).await;
                    tokio::select! { () = tokio::time::sleep(RETRY_AFTER_TROUBLE) => {}, () = wake.notified() => {} }
                }
            }
        }
        self.tasks().remove(&id);
        // A task of the same name may have been made since the look above.
        if self.home().has(&id) {
            self.wake(&id);
        }
        self.publish(News::Changed(id));
    }

    async fn report(&self, id: &str, error: &Error) {
        let is_of_config = self.home().is_config_trouble(error);
        let turn = if is_of_config { self.0.reporting.acquire().await.ok() } else { None };
        self.home().report_trouble(id, error).await;
        drop(turn);
        let damaged = self.home().examine(id).ok().filter(|task| task.diagnostic.is_some());
        self.note(id, damaged, Some(if is_of_config { Trouble::OfConfig } else { Trouble::OfTask(error.problem()) }));
    }

    /// Drives a task until it only waits, and gives what it waits for. `clock` has watched while the task was let go.
    async fn drive_until_waiting(&self, id: &str, clock: &mut ClockWatch) -> Result<Needs> {
        let (_working, opening, locked) = loop {
            let working = self.0.working.acquire().await;
            let opening = self.0.opening.acquire().await;
            match socket::lock_or_connect(id, &self.home().folder(id)?).await? {
                Access::Locked(lock) => break (working, opening, LockedTask::load(self.home(), id, lock)?),
                Access::Connected(other_driver) => {
                    drop((working, opening));
                    self.watch_other_driver(id, other_driver).await;
                    *clock = ClockWatch::new();
                }
            }
        };
        // Its group says when it may run, and what it may spend.
        if let Some(group) = self.home().group_of(id) {
            self.note(id, self.home().status(id).ok(), None);
            locked.close()?;
            if !self.home().has_trouble(id) {
                self.0.groups.wake(&group);
            }
            return Ok(Needs::default());
        }
        // Most tasks of a home are over, and a server's start must not write to them all.
        if locked.task().is_over() {
            self.note(id, Some(locked.status()), None);
            return locked.close().map(|()| Needs::default());
        }
        let mut driver = locked.into_driver()?;
        driver.heed_earlier_clock(*clock);
        if let Some(entry) = self.tasks().get_mut(id) {
            entry.warnings = driver.warnings();
        }
        self.note(id, None, None);
        let mut feed = driver.feed();
        let relay = async {
            while let Ok(Some(update)) = feed.next().await {
                self.relay(id, update);
            }
            std::future::pending().await
        };
        let drive = async {
            // A task that has not begun looks as if it only waited, so its start has no time limit.
            driver.drive(|_| true).await?;
            drive_for(&mut driver, LINGER).await?;
            drop(opening);
            while !only_waits(driver.task(), &driver.servers()) {
                let servers = driver.servers();
                driver.drive(|task| only_waits(task, &servers)).await?;
                drive_for(&mut driver, LINGER).await?;
            }
            Ok::<_, Error>(())
        };
        tokio::select! { driven = drive => driven?, () = relay => {} }
        *clock = ClockWatch::new();
        let needs = driver.needs();
        self.note(id, Some(driver.status()), None);
        driver.release().await.map(|()| needs)
    }

    async fn watch_other_driver(&self, id: &str, driver: Connection) {
        self.note(id, None, None);
        // An error here is that driver leaving, which is what the caller waits for.
        let Ok(mut updates) = driver.follow().await else { return };
        while let Ok(update) = updates.receive().await {
            self.relay(id, update);
        }
    }

    fn relay(&self, id: &str, update: Update) {
        let mut tasks = self.tasks();
        let Some(entry) = tasks.get_mut(id) else { return };
        self.publish(match update {
            Update::Event(record) => {
                entry.drafts.note(&record);
                News::Changed(id.to_string())
            }
            Update::Text { dialog, text } => {
                let Some(draft) = entry.drafts.append(&dialog, &text) else { return };
                News::Streamed { task: id.to_string(), started: draft.started, dialog, text }
            }
        });
    }
}

fn only_waits(task: &Task, servers: &Servers) -> bool {
    // Letting go ends the task's MCP servers, and what they remember with them.
    let needs_servers = servers.is_any_open() && matches!(task.rest(), None | Some(Rest::Asking));
    !needs_servers && can_be_let_go(task)
}

pub(crate) fn can_be_let_go(task: &Task) -> bool {
    !task.is_busy() && !task.is_taking_turns() && task.deadline().is_none_or(|due| due - now() > SOON)
}

pub(crate) async fn drive_for(driver: &mut Driver, time: Duration) -> Result<()> {
    tokio::time::timeout(time, driver.drive(|_| false)).await.unwrap_or(Ok(()))
}
