//! Starting, commanding, copying and deleting tasks.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use baton_kernel::{Input, Request as Command};
use baton_workspace::remove_tree;

use crate::config::setup::{SETUP_KEY, Setup, stored};
use crate::driver::Draft;
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::home::ARCHIVED_MARK;
use crate::home::socket::{self, Access, Lock};
use crate::{Config, Driver, Error, Home, NewTask, Request, Result, TaskOptions, now};

const DOOMED: &str = ".deleted-";

impl Home {
    /// Creates a task and takes it up. If it exists already with the same objective, takes that up.
    pub async fn start(&self, NewTask { id, changes }: NewTask) -> Result<Driver> {
        let id = id.unwrap_or_else(|| self.fresh_id(changes.objective.as_deref().unwrap_or("chat")));
        if self.has(&id) {
            return self.take_up(&id).await?.carry_on(&changes);
        }
        // Bad input must create nothing, so the whole task is made in memory first.
        let draft = Draft::new(self, &id, changes).await?;
        let lock = self.claim(&id).await?;
        Driver::create(draft, lock)
    }

    /// Becomes a task's driver. Nothing runs before [`Driver::drive`].
    pub async fn take_up(&self, id: &str) -> Result<Driver> {
        match socket::knock(id, &self.existing(id)?).await? {
            Access::Owner(lock) => Driver::open(self, id, lock).inspect(|_| self.tell_server(id)),
            Access::Visitor(visit) => Err(Error::Driven { id: id.to_string(), pid: visit.pid }),
        }
    }

    /// Stores a request, through the task's driver if it has one, and returns once that is on disk.
    pub async fn request(&self, id: &str, request: Request) -> Result<()> {
        loop {
            match socket::knock(id, &self.existing(id)?).await? {
                Access::Owner(lock) => return self.store_request(id, lock, request).await,
                Access::Visitor(visit) => match visit.request(request.clone()).await {
                    Ok(Some(outcome)) => return outcome,
                    Ok(None) => {}
                    Err(error) => return Err(Error::Failed(format!("task {id}: {error}"))),
                },
            }
        }
    }

    async fn store_request(&self, id: &str, lock: Lock, request: Request) -> Result<()> {
        // Text needs the configuration, for its keys to be masked. A broken one must not keep a task from stopping.
        let has_text = matches!(request, Request::Command(Command::Send { .. } | Command::Answer { .. }));
        let is_stop = matches!(request, Request::Command(Command::Stop));
        let resources = |setup: &_| {
            self.resources(id, setup).or_else(|error| if has_text { Err(error) } else { self.bare_resources(id) })
        };
        let stored = Driver::open_with(self, id, lock, resources).and_then(|mut driver| {
            self.tell_server(id);
            driver.request(request).map(|()| driver)
        });
        match stored {
            Ok(driver) => driver.release().await,
            // A runaway command may be the very reason that the disk is full.
            Err(error) if is_stop => {
                self.end_commands(id).await?;
                Err(Error::Failed(format!("its commands were ended, but the stop could not be stored: {error}")))
            }
            Err(error) => Err(error),
        }
    }

    pub async fn command(&self, id: &str, command: Command) -> Result<()> {
        self.request(id, Request::Command(command)).await
    }

    pub async fn resume(&self, id: &str, changes: TaskOptions) -> Result<()> {
        self.request(id, Request::Resume(changes)).await
    }

    /// Stops and hides any task, even one that cannot be read.
    pub async fn archive(&self, id: &str) -> Result<()> {
        match self.command(id, Command::Archive).await {
            Err(Error::Malformed { .. }) => {
                fs::write(self.folder(id)?.join(ARCHIVED_MARK), "").in_task(id)?;
                self.end_commands(id).await
            }
            outcome => outcome,
        }
    }

    /// Stops a task, waits for its driver to leave, and removes all that Baton holds of it.
    pub async fn delete(&self, id: &str) -> Result<()> {
        const TRIES: u32 = 500;
        let folder = self.folder(id)?;
        if !self.has(id) {
            let whole = self.resolve(Some(id))?;
            return Err(Error::Usage(format!("deleting needs the whole id, such as {whole}")));
        }
        let mut pid = 0;
        for attempt in 0..TRIES {
            match socket::knock(id, &folder).await? {
                Access::Visitor(visit) => {
                    pid = visit.pid;
                    if attempt == 0 {
                        _ = visit.request(Request::Command(Command::Archive)).await;
                    }
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                Access::Owner(_lock) => {
                    self.end_commands(id).await?;
                    // Under a name that is no id, a deletion cut short leaves no half of a task.
                    let doomed = self.tasks_folder().join(format!("{DOOMED}{id}-{}", fastrand::u32(..)));
                    return fs::rename(folder, doomed).and_then(|()| self.remove_doomed()).in_task(id);
                }
            }
        }
        Err(Error::Driven { id: id.to_string(), pid })
    }

    fn remove_doomed(&self) -> std::io::Result<()> {
        let entries = fs::read_dir(self.tasks_folder())?.flatten();
        let mut doomed = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DOOMED));
        doomed.try_for_each(|entry| remove_tree(&entry.path()))
    }

    async fn end_commands(&self, id: &str) -> Result<()> {
        self.bare_resources(id)?.commands.end_all().await;
        self.tell_server(id);
        Ok(())
    }

    /// Enough to end commands with.
    fn bare_resources(&self, id: &str) -> Result<Resources> {
        self.folder(id).map(|folder| Resources::new(Config::default(), self.path(), &folder, &folder))
    }

    /// Copies a task, running or not, as a new paused task in the same workspace. Gives the new id.
    pub async fn fork(&self, id: &str, new_id: Option<String>) -> Result<String> {
        let (original, from) = (self.read(id)?, self.existing(id)?);
        let setup: Setup = stored(&original, id, SETUP_KEY)?;
        let new_id = new_id.unwrap_or_else(|| self.fresh_id(id));
        let _lock = self.claim(&new_id).await?;
        let folder = self.folder(&new_id)?;
        let copied = original.copy_to(&folder, |copy| {
            let mut task = copy.load()?;
            task.apply(Input::Request(Command::Fork), now()).expect("a fork is never refused");
            copy.commit(&task.take_transition())?;
            Ok(copy_files(&from, &folder, &setup.workspace)?)
        });
        if copied.is_err() {
            _ = remove_tree(&folder);
        }
        copied.and_then(baton_store::Store::close).in_task(id).map(|()| new_id)
    }

    /// Makes and locks the folder of a task that does not exist yet.
    async fn claim(&self, id: &str) -> Result<Lock> {
        let folder = self.folder(id)?;
        self.create_folders().and_then(|()| fs::create_dir_all(&folder)).in_task(id)?;
        match socket::knock(id, &folder).await? {
            Access::Owner(lock) if !self.has(id) => {
                self.tell_server(id);
                Ok(lock)
            }
            Access::Owner(_) | Access::Visitor(_) => Err(Error::Usage(format!("there is a task {id} already"))),
        }
    }

    /// The first words of the objective, and a few random letters.
    fn fresh_id(&self, objective: &str) -> String {
        let words = objective.split(|char: char| !char.is_ascii_alphanumeric());
        let words = words.filter(|word| (1..=12).contains(&word.len()) && !["the", "a", "an"].contains(word));
        let stem: String = words.take(3).map(|word| word.to_ascii_lowercase() + "-").collect();
        let stem = if stem.is_empty() { "task-" } else { &stem };
        let mut ids = std::iter::repeat_with(|| format!("{stem}{:04x}", fastrand::u16(..)));
        ids.find(|id| !self.has(id)).unwrap_or_default()
    }
}

/// Copies the folders inside a task's: job output, snapshots and checkouts.
fn copy_files(from: &Path, to: &Path, workspace: &Path) -> std::io::Result<()> {
    let mut parts: Vec<PathBuf> = fs::read_dir(from)?.flatten().map(|entry| entry.path()).collect();
    parts.retain(|part| part.is_dir() || part.extension().is_some_and(|extension| extension == "diff"));
    if parts.is_empty() {
        return Ok(());
    }
    // The user's PATH may lead into the workspace, where agents write.
    let mut copy = std::process::Command::new("cp");
    let copied = copy.env("PATH", baton_mcp::path_outside(workspace)).arg("-RPp").args(parts).arg(to).output()?;
    let complaint = || std::io::Error::other(baton_transcript::headline(&String::from_utf8_lossy(&copied.stderr)));
    copied.status.success().then_some(()).ok_or_else(complaint)
}
