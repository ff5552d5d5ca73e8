//! `backlog`, `run --attempts`, and the other commands on a group.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use baton_runtime::{
    Error, GroupDriver, GroupNews, GroupOptions, GroupState, Home, Issue, NewGroup, TaskOptions, Work, now, phrases,
};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use crate::args::{OutputArgs, RunArgs};
use crate::screen::{self, Detail, say, say_json, stamped_line, to_stderr};
use crate::{detach, exit};

pub async fn backlog(
    home: &Home,
    id: Option<String>,
    files: &[PathBuf],
    group: GroupOptions,
    args: RunArgs,
) -> anyhow::Result<ExitCode> {
    let (output, options) = (args.output, args.goal.into_options(None)?);
    let issues = files.iter().map(|file| Issue::read(file)).collect::<Result<_, _>>()?;
    start(home, NewGroup { id, work: Work::Backlog(issues), options, group }, output).await
}

pub async fn start(home: &Home, new: NewGroup, output: OutputArgs) -> anyhow::Result<ExitCode> {
    let has_begun = |id: &String| home.group_status(id).is_ok_and(|group| group.tasks().next().is_some());
    if !new.options.overrides.is_empty() && new.id.as_ref().is_some_and(has_begun) {
        to_stderr("The group exists, and keeps its own model and settings; `baton resume` changes them.");
    }
    to_rest(home, home.start_group(new).await, output).await
}

pub async fn resume(
    home: &Home,
    id: &str,
    options: TaskOptions,
    group: GroupOptions,
    output: OutputArgs,
) -> anyhow::Result<ExitCode> {
    to_rest(home, home.resume_group(id, options, group).await, output).await
}

async fn to_rest(home: &Home, taken: Result<GroupDriver, Error>, output: OutputArgs) -> anyhow::Result<ExitCode> {
    let driver = match taken {
        Err(Error::Driven { id, pid }) => {
            anyhow::bail!("process {pid} drives the group {id}, and takes up any change; `baton status {id}` shows it")
        }
        taken => taken?,
    };
    // Its tasks must not wait for each other's commits.
    let threads = Builder::new_multi_thread().enable_all().build()?;
    let outcome = threads.spawn(drive(home.clone(), driver, output)).await;
    threads.shutdown_background();
    outcome?
}

async fn drive(home: Home, mut driver: GroupDriver, output: OutputArgs) -> anyhow::Result<ExitCode> {
    // A closed terminal is no reason to end a night's work.
    let _hangups = signal(SignalKind::hangup())?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let id = driver.id().to_string();
    to_stderr(&screen::group_banner(&home.group_status(&id)?));
    let progress = Mutex::new(Progress { id: id.clone(), output, warnings: HashSet::new() });
    driver.tell(move |news| progress.lock().unwrap_or_else(PoisonError::into_inner).show(news));
    let mut stopping = None;
    let group = loop {
        let code = tokio::select! {
            driven = driver.drive() => break driven?,
            _ = interrupts.recv() => exit::ON_SIGINT,
            _ = terminations.recv() => exit::ON_SIGTERM,
        };
        if code == exit::ON_SIGTERM || stopping.is_some() {
            driver.abandon().await;
            screen::say_left(&id);
            return Ok(code.into());
        }
        let (home, id) = (home.clone(), id.clone());
        stopping = Some(tokio::spawn(async move { home.stop_group(&id).await }));
    };
    drop(driver);
    let group = match stopping {
        Some(stopping) => stopping.await?.and_then(|()| home.group_status(&id))?,
        None => group,
    };
    // In the background nobody would see the error, so there the group stays, blocked.
    if !output.detached {
        home.require_start_scores(&group).await?;
    }
    let page = format!("{}\nReport: baton report {id}", screen::group_table(&group, now()));
    if output.json || output.detached {
        to_stderr(&page);
    } else {
        screen::show(&page);
    }
    if !group.needs.is_empty() {
        to_stderr(&group.needs.join("\n"));
    }
    Ok(exit::of_group(group.state).into())
}

struct Progress {
    id: String,
    output: OutputArgs,
    warnings: HashSet<String>,
}

impl Progress {
    fn show(&mut self, news: GroupNews) {
        match news {
            GroupNews::CheckingBase => to_stderr("Running the checks on the starting commit."),
            GroupNews::Measuring(count) => {
                to_stderr(&format!("Measuring {} in turn.", phrases::plural(count, "finalist")));
                self.leave_terminal();
            }
            GroupNews::WaitingFor(holder) => to_stderr(&format!("Waiting for its turn, after the task {holder}.")),
            GroupNews::Warning(warning) if self.warnings.insert(warning.clone()) => to_stderr(&warning),
            GroupNews::Warning(_) => {}
            GroupNews::Began(task) => {
                to_stderr(&format!("{task} has a place."));
                self.leave_terminal();
            }
            GroupNews::Event { task, record } if self.output.json => {
                let mut event = serde_json::json!(record);
                event["task"] = task.into();
                screen::say_json_line(&event);
            }
            GroupNews::Event { task, record } => {
                if let Some(line) = stamped_line(&record, Detail::Progress) {
                    to_stderr(&phrases::prefixed(&format!("{task} "), &line));
                }
            }
        }
    }

    /// It waits until the work has begun, so that the person still hears of checks that fail from the start.
    fn leave_terminal(&mut self) {
        if std::mem::take(&mut self.output.detached)
            && let Err(error) = detach::leave_terminal(&self.id)
        {
            to_stderr(&format!("Cannot go into the background: {error}"));
        }
    }
}

pub fn status(home: &Home, id: &str, json: bool) -> anyhow::Result<()> {
    let group = home.group_status(id)?;
    if json {
        return say_json(&group);
    }
    screen::show(&screen::group_page(&group, now()));
    Ok(())
}

pub fn report(home: &Home, id: &str, json: bool) -> anyhow::Result<()> {
    let report = home.group_report(id)?;
    if json {
        return say_json(&report);
    }
    say(report.to_string().trim_end());
    Ok(())
}

pub async fn stop(home: &Home, id: &str) -> Result<(), Error> {
    home.stop_group(id).await?;
    let is_achieved = home.group_status(id)?.state == GroupState::Achieved;
    let news =
        if is_achieved { "is achieved already.".into() } else { format!("is stopped. `baton resume {id}` goes on.") };
    to_stderr(&format!("The group {id} {news}"));
    Ok(())
}
