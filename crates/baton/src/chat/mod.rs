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

use baton_kernel::{DialogState, Event, Handle, Request as Command, Status, TaskState};
use baton_runtime::{Driver, Error, Home, NewTask, Request, TaskOptions, TaskStatus};
use tokio::signal::unix::{SignalKind, signal};

use self::conversation::Conversation;
use crate::exit;
use crate::screen::{one_line, to_stderr};

/// How often a chat that joined another process's task looks whether that process has left.
const LOOK_FOR_VACANCY: Duration = Duration::from_secs(1);

pub async fn run(home: &Home, id: Option<String>, changes: TaskOptions) -> anyhow::Result<ExitCode> {
    let (mut hangups, mut terminations) = (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?);
    let existing = existing(home, id.as_deref())?;
    let (id, mut driver) = match existing.clone() {
        Some(id) => {
            if changes.workspace.is_some() || !changes.overrides.is_empty() {
                home.resume(&id, changes).await?;
            }
            (id.clone(), take_up_if_vacant(home, &id).await?)
        }
        None => {
            let driver = home.start(NewTask { id, changes }).await?;
            (driver.id().to_string(), Some(driver))
        }
    };
    if let Some(driver) = &mut driver {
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
        let_go(driver).await?;
    }
    if existing.is_none() && !was_spoken_to(home, &id)? {
        home.delete(&id).await?;
    } else if let Ok(task) = home.status(&id) {
        to_stderr(&farewell(&task));
    }
    Ok(outcome?.into())
}

/// The task that `id` means, unless it is the name of a new one.
fn existing(home: &Home, id: Option<&str>) -> Result<Option<String>, Error> {
    match id.map(|id| home.resolve(Some(id))).transpose() {
        Err(Error::NoSuchTask(_)) => Ok(None),
        found => found,
    }
}

async fn take_up_if_vacant(home: &Home, id: &str) -> Result<Option<Driver>, Error> {
    match home.take_up(id).await {
        Err(Error::Driven { .. }) => Ok(None),
        taken => taken.map(Some),
    }
}

/// Drives the task from the moment that no other process does. It ends only in an error.
async fn drive(home: &Home, id: &str, driver: &mut Option<Driver>) -> Result<(), Error> {
    loop {
        if let Some(held) = driver {
            // A driver that has failed must store nothing more.
            return held.drive(|_| false).await.inspect_err(|_| *driver = None);
        }
        tokio::time::sleep(LOOK_FOR_VACANCY).await;
        *driver = take_up_if_vacant(home, id).await?;
    }
}

/// Generations under way are cut as by SIGTERM, and the next driver asks for them again.
async fn let_go(mut driver: Driver) -> Result<(), Error> {
    if has_open_generation(&driver.status().status) {
        return Ok(());
    }
    driver.request(Request::Command(Command::Leave))?;
    driver.release().await
}

fn has_open_generation(status: &Status) -> bool {
    status.dialogs.iter().any(|dialog| dialog.state == DialogState::Running)
}

fn was_spoken_to(home: &Home, id: &str) -> Result<bool, Error> {
    let mut history = home.history(id, 0);
    while let Some(record) = history.next_stored()? {
        if let Event::MessageSent { .. } | Event::GoalSet { goal: Some(_) } = record.event {
            return Ok(true);
        }
    }
    Ok(false)
}

fn farewell(task: &TaskStatus) -> String {
    let (id, status) = (&task.id, &task.status);
    let work = status.in_flight.iter().chain(&status.services);
    let commands = work.filter(|work| matches!(work.handle, Handle::Job(_)));
    let mut lines: Vec<String> =
        commands.map(|job| format!("{} keeps running: {}", job.handle, one_line(&job.label))).collect();
    if matches!(status.state, TaskState::Running | TaskState::Waiting) {
        lines.push(match task.driven {
            true => "The team works on in another process.".into(),
            false => format!("The team waits. `baton resume {id}` lets it work on without you."),
        });
    }
    lines.push(format!("`baton chat {id}` comes back to this task."));
    lines.join("\n")
}
