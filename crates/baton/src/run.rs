//! `run` and `resume`: drive a task until nothing more can happen without a person.

use std::process::ExitCode;

use baton_kernel::{Activity, Rest, Task};
use baton_runtime::{Driver, Error, Home, Request, TaskOptions, TaskStatus, now, phrases, receipt_text};
use tokio::signal::unix::{SignalKind, signal};

use crate::args::OutputArgs;
use crate::screen::{Watcher, banner, one_line, say, say_left, to_stderr};
use crate::{checkpoints, detach, exit};

/// How often a notification fails before a run that is at rest gives up: after 6 seconds, or half an hour.
const NOTIFY_TRIES: u32 = 3;
const DETACHED_NOTIFY_TRIES: u32 = 11;

pub async fn resume(home: &Home, id: &str, options: TaskOptions, output: OutputArgs) -> anyhow::Result<ExitCode> {
    let before = guards(home, id);
    let taken = home.take_up_with(id, Request::resume(options)).await;
    let after = guards(home, id);
    for dropped in before.iter().filter(|guard| !after.contains(guard)) {
        to_stderr(&format!("No longer in force, unless you give it again: {}", one_line(dropped)));
    }
    match taken {
        Err(driven @ Error::Driven { .. }) => anyhow::bail!("resumed; {driven}"),
        taken => to_rest(home, taken?, output).await,
    }
}

/// The checks and protected files of the task's goal, as the options that give them.
fn guards(home: &Home, id: &str) -> Vec<String> {
    let Some(goal) = home.status(id).ok().and_then(|task| task.status.goal) else { return Vec::new() };
    let checks = goal.spec.checks.iter().map(|check| format!("--check {check:?}"));
    checks.chain(goal.spec.protect.iter().map(|glob| format!("--protect {glob:?}"))).collect()
}

pub async fn to_rest(home: &Home, driver: Driver, output: OutputArgs) -> anyhow::Result<ExitCode> {
    let id = driver.id().to_string();
    let outcome = drive(home, driver, output).await;
    // Nobody may be reading the terminal any more.
    if let Some(trouble) = outcome.as_ref().err().and_then(anyhow::Error::downcast_ref)
        && home.has(&id)
    {
        home.report_trouble(&id, trouble).await;
    }
    outcome
}

async fn drive(home: &Home, mut driver: Driver, output: OutputArgs) -> anyhow::Result<ExitCode> {
    // A closed terminal is no reason to end a night's work.
    let _hangups = signal(SignalKind::hangup())?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    to_stderr(&format!("{}\n{}", banner(&driver.status()), driver.warnings().join("\n")));
    if let Some(receipt) = driver.task().receipt() {
        to_stderr(&format!("It was achieved at {}, {} ago.", receipt.at, phrases::duration(now() - receipt.at)));
    }
    if output.detached {
        detach::leave_terminal(driver.id())?;
    }
    let mut watcher = Watcher::start(home, &driver, output.json);
    let notify_tries = if output.detached { DETACHED_NOTIFY_TRIES } else { NOTIFY_TRIES };
    let mut is_stopping = false;
    loop {
        let asks_here = watcher.asks();
        let is_done = move |task: &Task| {
            let is_at_rest = task.rest().is_some_and(|rest| rest != Rest::Asking || !asks_here);
            is_at_rest && (is_stopping || task.has_tried_notifying(notify_tries))
        };
        tokio::select! {
            driven = driver.drive(is_done) => break driven?,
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
    if is_stopping && status.status.receipt().is_some() && status.status.branch.is_none() {
        to_stderr("Stopped. The receipt was not checked against the files as they are now.");
        return Ok(exit::of(Rest::Held).into());
    }
    // In the background nobody would see the error, so there the task stays, blocked.
    if !output.detached {
        home.require_start_score(&status).await?;
    }
    let code = conclude(&status, output);
    checkpoints::say_losses(home, &status.id, false);
    Ok(code)
}

/// As safe as a crash.
async fn abandon(driver: Driver, watcher: Watcher, code: u8) -> ExitCode {
    let id = driver.id().to_string();
    tracing::info!(task = id, exit = code, "driver ends on a signal");
    if let Err(error) = driver.abandon() {
        to_stderr(&error.to_string());
    }
    watcher.finish().await;
    say_left(&id);
    code.into()
}

fn conclude(task: &TaskStatus, output: OutputArgs) -> ExitCode {
    let Activity::AtRest(rest) = task.status.activity else { return exit::ERROR.into() };
    let receipt = task.status.receipt().filter(|_| rest == Rest::Achieved);
    let result = receipt
        .map(|receipt| receipt_text(&task.id, receipt, task.status.delivery.as_ref()))
        .or_else(|| (rest == Rest::Idle).then(|| task.status.answer.clone()));
    let mut closing = phrases::needs(task);
    match result {
        Some(result) if !output.json => say(&result),
        Some(_) => {}
        None => closing.push(format!("Spent: {}", phrases::spend(&task.status.usage))),
    }
    if !closing.is_empty() {
        to_stderr(&closing.join("\n"));
    }
    exit::of(rest).into()
}
