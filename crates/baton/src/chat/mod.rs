//! `baton chat`: talking to main while the team works.
//!
//! The conversation reaches its task as any other process would, so it is the same whoever drives.

mod conversation;
mod editor;
mod markdown;
mod terminal;
mod typed;
mod view;

use std::process::ExitCode;
use std::time::Duration;

use baton_kernel::{Activity, Handle};
use baton_runtime::{BranchOptions, Driver, Error, Home, NewTask, Request, TaskOptions, TaskStatus};
use tokio::signal::unix::{SignalKind, signal};

use self::conversation::Conversation;
use crate::exit;
use crate::screen::{one_line, to_stderr};

/// How often a chat that joined another process's task looks whether that process has left.
const LOOK_FOR_VACANCY: Duration = Duration::from_secs(1);

pub async fn run(home: &Home, id: Option<String>, options: TaskOptions) -> anyhow::Result<ExitCode> {
    let mut hangups = signal(SignalKind::hangup())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let (id, mut driver) = match take_up(home, id, options).await {
        Ok(driver) => (driver.id().to_string(), Some(driver)),
        Err(Error::Driven { id, .. }) => (id, None),
        Err(error) => return Err(error.into()),
    };
    if let Some(driver) = &mut driver {
        for warning in driver.warnings() {
            crate::screen::to_stderr(&warning);
        }
        driver.drive(|_| true).await?;
    }
    let mut conversation = Conversation::open(home, &id)?;
    let outcome = tokio::select! {
        outcome = conversation.hold() => outcome,
        outcome = drive(home, &id, &mut driver) => outcome.map(|()| 0),
        _ = hangups.recv() => Ok(exit::ON_SIGHUP),
        _ = terminations.recv() => Ok(exit::ON_SIGTERM),
    };
    drop(conversation);
    if let Some(driver) = driver {
        driver.leave().await?;
    }
    // A new task to which nothing was said is gone.
    if let Ok(task) = home.status(&id) {
        to_stderr(&farewell(&task));
    }
    Ok(outcome?.into())
}

/// Takes up the task that `id` means, or else a new one of that name.
async fn take_up(home: &Home, id: Option<String>, options: TaskOptions) -> Result<Driver, Error> {
    let has_options =
        options.workspace.is_some() || options.branch != BranchOptions::default() || !options.overrides.is_empty();
    match id.as_deref().map(|id| home.resolve(Some(id))) {
        None | Some(Err(Error::NoSuchTask(_))) => home.start(NewTask { id, options }).await,
        Some(found) if has_options => home.take_up_with(&found?, Request::resume(options)).await,
        Some(found) => home.take_up(&found?).await,
    }
}

/// Drives the task from the moment that no other process does. It ends only in an error.
async fn drive(home: &Home, id: &str, driver: &mut Option<Driver>) -> Result<(), Error> {
    loop {
        if let Some(held) = driver {
            let failure = held.drive(|_| false).await;
            // A driver that has failed must store nothing more.
            *driver = None;
            return failure;
        }
        tokio::time::sleep(LOOK_FOR_VACANCY).await;
        match home.take_up(id).await {
            Err(Error::Driven { .. }) => {}
            taken => *driver = Some(taken?),
        }
    }
}

fn farewell(task: &TaskStatus) -> String {
    let (id, status) = (&task.id, &task.status);
    let work = status.in_flight.iter().chain(&status.services);
    let commands = work.filter(|work| matches!(work.handle, Handle::Job(_)));
    let mut lines: Vec<String> =
        commands.map(|job| format!("{} keeps running: {}", job.handle, one_line(&job.label))).collect();
    if matches!(status.activity, Activity::Working | Activity::Waiting) {
        lines.push(match task.driven {
            true => "The team works on in another process.".into(),
            false => format!("The team waits. `baton resume {id}` lets it work on without you."),
        });
    }
    lines.push(format!("`baton chat {id}` comes back to this task."));
    lines.join("\n")
}
