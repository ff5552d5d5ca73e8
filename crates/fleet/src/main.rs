//! The `baton-fleet` command: a backlog on a pool of machines.
//!
//! Temporal has the queue, the retries, the timers and the detection of failures. The object store has the tasks, and
//! says who holds each. A worker drives a task just as `baton run` does.

mod args;
mod bucket;
mod budget;
mod control;
mod copy;
mod credentials;
mod delta;
mod drive;
mod hold;
mod records;
mod repository;
mod submit;
mod turn;
mod worker;
mod workflow;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use baton_runtime::phrases::one_line;
use baton_runtime::{Error, Home, Request};
use clap::FromArgMatches;

use self::args::{Cli, Verb};
use self::credentials::Settings;
use self::workflow::Temporal;

fn main() -> ExitCode {
    baton_commands::keeper_entry();
    let Err(error) = run() else { return ExitCode::SUCCESS };
    tell(&format!("baton-fleet: {error}"));
    ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Usage(_) | Error::BadOption { .. })) { 2 } else { 1 })
}

fn run() -> Result<()> {
    let parsed = args::command().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let verb = parsed.map_err(|error| baton_options::usage(&error))?.command;
    // Installing fails only if the process has a TLS provider already.
    #[allow(deprecated, reason = "the models use ring too, which needs only a C compiler")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let settings = credentials::take()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(dispatch(verb, settings));
    runtime.shutdown_background();
    outcome
}

async fn dispatch(verb: Verb, Settings { bucket, temporal }: Settings) -> Result<()> {
    let home = Home::from_environment()?;
    let temporal = async { Temporal::connect(temporal, bucket.fleet_name().await?).await };
    let (id, request) = match verb {
        Verb::Worker { jobs, grace } => {
            return worker::run(home, bucket.clone(), temporal.await?, jobs.into(), grace.into()).await;
        }
        Verb::Submit(submit) => return submit::run(&home, &bucket, &temporal.await?, *submit).await,
        Verb::Status { id, json } => return control::status(&bucket, id.as_deref(), json).await,
        Verb::Fetch { id } => return control::fetch(home, &bucket, &id).await,
        Verb::Answer { id, text, question } => (id, Request::Answer { question, text }),
        Verb::Send { id, text, to } => (id, Request::Send { to: to.as_str().into(), text }),
        Verb::Approve { id } => (id, Request::Approve),
        Verb::Pause { id } => (id, Request::Pause),
        Verb::Stop { id } => (id, Request::Stop),
        Verb::Resume { id, objective, goal } => {
            let options = goal.into_options(objective)?;
            submit::require_portable(&options)?;
            (id, Request::resume(options))
        }
    };
    control::request(&bucket, &temporal.await?, &id, request).await
}

/// Prints a result. A closed pipe is no reason to fail.
fn say(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints one line of news. A worker goes on even if nobody can hear it.
fn tell(news: &str) {
    drop(io::stderr().write_all(format!("{}\n", one_line(news)).as_bytes()));
}
