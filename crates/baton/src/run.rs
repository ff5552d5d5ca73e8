//! `run` and `resume`: drive a task until nothing more can happen without a person.

use std::process::ExitCode;

use anyhow::Context;
use baton_kernel::{Request as Command, Rest, TaskState};
use baton_runtime::{Driver, Error, Home, Request, TaskStatus, phrases, receipt_text};
use tokio::signal::unix::{SignalKind, signal};

use crate::exit;
use crate::screen::{Watcher, banner, say, to_stderr};

pub async fn resume(home: &Home, id: &str, request: Request, json: bool) -> anyhow::Result<ExitCode> {
    match home.take_up(id).await {
        Ok(mut driver) => {
            driver.request(request)?;
            to_rest(home, driver, json).await
        }
        Err(driven @ Error::Driven { .. }) => {
            home.request(id, request).await?;
            // That driver may have been on its way out.
            to_rest(home, home.take_up(id).await.with_context(|| format!("resumed; {driven}"))?, json).await
        }
        Err(error) => Err(error.into()),
    }
}

pub async fn to_rest(home: &Home, mut driver: Driver, json: bool) -> anyhow::Result<ExitCode> {
    let (mut interrupts, mut terminations) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    to_stderr(&format!("{}\n{}", banner(&driver.status()), driver.warnings().join("\n")));
    let mut watcher = Watcher::start(home, &driver, json);
    let mut is_stopping = false;
    loop {
        let asks_here = watcher.asks();
        tokio::select! {
            driven = driver.drive(|task| task.rest().is_some_and(|rest| rest != Rest::Asking || !asks_here)) => {
                break driven?;
            }
            () = watcher.stops_asking(), if asks_here => {}
            _ = interrupts.recv() => {
                if std::mem::replace(&mut is_stopping, true) {
                    return Ok(leave(driver, watcher, exit::ON_SIGINT).await);
                }
                driver.request(Request::Command(Command::Stop))?;
            }
            _ = terminations.recv() => return Ok(leave(driver, watcher, exit::ON_SIGTERM).await),
        }
    }
    let status = TaskStatus { driven: false, ..driver.status() };
    let state = if driver.task().rest() == Some(Rest::Held) { TaskState::Paused } else { status.status.state };
    driver.request(Request::Command(Command::Leave))?;
    driver.release().await?;
    watcher.finish().await;
    Ok(conclude(&status, state, json))
}

async fn leave(driver: Driver, watcher: Watcher, code: u8) -> ExitCode {
    let id = driver.id().to_string();
    drop(driver);
    watcher.finish().await;
    to_stderr(&format!("Left {id} as it is; its commands go on. `baton resume {id}` carries on."));
    code.into()
}

fn conclude(task: &TaskStatus, state: TaskState, json: bool) -> ExitCode {
    let receipt = task.status.receipt();
    let result = receipt.map(receipt_text).or_else(|| (state == TaskState::Idle).then(|| task.status.answer.clone()));
    match result {
        Some(result) if !json => say(&result),
        Some(_) => {}
        None => {
            to_stderr(&format!("{}\nSpent: {}", phrases::needs(task).join("\n"), phrases::spend(&task.status.usage)))
        }
    }
    exit::of(state).into()
}
