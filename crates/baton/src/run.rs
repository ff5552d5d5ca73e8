//! `run` and `resume`: drive a task until nothing more can happen without a person.

use std::process::ExitCode;

use baton_kernel::{Activity, Rest};
use baton_runtime::{Driver, Error, Home, Request, TaskOptions, TaskStatus, phrases, receipt_text};
use tokio::signal::unix::{SignalKind, signal};

use crate::exit;
use crate::screen::{Watcher, banner, say, to_stderr};

pub async fn resume(home: &Home, id: &str, options: TaskOptions, json: bool) -> anyhow::Result<ExitCode> {
    match home.take_up_with(id, Request::resume(options)).await {
        Err(driven @ Error::Driven { .. }) => anyhow::bail!("resumed; {driven}"),
        taken => to_rest(home, taken?, json).await,
    }
}

pub async fn to_rest(home: &Home, mut driver: Driver, json: bool) -> anyhow::Result<ExitCode> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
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
                    return Ok(abandon(driver, watcher, exit::ON_SIGINT).await);
                }
                driver.request(Request::Stop)?;
            }
            _ = terminations.recv() => return Ok(abandon(driver, watcher, exit::ON_SIGTERM).await),
        }
    }
    let status = TaskStatus { driven: false, ..driver.status() };
    driver.leave().await?;
    watcher.finish().await;
    Ok(conclude(&status, json))
}

/// As safe as a crash.
async fn abandon(driver: Driver, watcher: Watcher, code: u8) -> ExitCode {
    let id = driver.id().to_string();
    tracing::info!(task = id, exit = code, "driver ends on a signal");
    if let Err(error) = driver.abandon() {
        to_stderr(&error.to_string());
    }
    watcher.finish().await;
    to_stderr(&format!("Left {id} as it is; its commands go on. `baton resume {id}` carries on."));
    code.into()
}

fn conclude(task: &TaskStatus, json: bool) -> ExitCode {
    let Activity::AtRest(rest) = task.status.activity else { return exit::ERROR.into() };
    let receipt = task.status.receipt().filter(|_| rest == Rest::Achieved);
    let result = receipt.map(receipt_text).or_else(|| (rest == Rest::Idle).then(|| task.status.answer.clone()));
    match result {
        Some(result) if !json => say(&result),
        Some(_) => {}
        None => {
            to_stderr(&format!("{}\nSpent: {}", phrases::needs(task).join("\n"), phrases::spend(&task.status.usage)))
        }
    }
    exit::of(rest).into()
}
