//! The `baton` command.

mod args;
mod chat;
mod checkpoints;
mod demo;
mod detach;
mod doctor;
mod exit;
mod group;
mod init;
mod inspect;
mod run;
mod screen;
mod stream;
mod trail;

use std::process::ExitCode;

use baton_kernel::QuestionId;
use baton_runtime::{
    Error, GcMode, GroupOptions, Home, NewGroup, NewTask, Request, Restore, Target, TaskOptions, Work,
};
use clap::{CommandFactory, Parser};
use tokio::runtime::Builder;

use self::args::{Cli, Verb};
use self::doctor::Depth;
use self::screen::{say, to_stderr};

fn main() -> ExitCode {
    baton_commands::keeper_entry();
    let parsed = Cli::try_parse().map_err(|error| baton_options::usage(&error).into());
    let outcome = parsed.and_then(|Cli { command: verb }| {
        // One task needs one thread. A server's tasks must not wait for each other's commits.
        let mut builder = if matches!(verb, Verb::Serve { .. }) {
            Builder::new_multi_thread()
        } else {
            Builder::new_current_thread()
        };
        let runtime = builder.enable_all().build()?;
        let outcome = runtime.block_on(dispatch(verb));
        // A tool that is still running was cut; the next driver asks for it again.
        runtime.shutdown_background();
        screen::lost_output().map_or(outcome, |error| Err(anyhow::anyhow!("cannot write the output: {error}")))
    });
    outcome.unwrap_or_else(|error| {
        to_stderr(&format!("baton: {}", screen::one_line(&error.to_string())));
        let is_usage =
            matches!(error.downcast_ref(), Some(Error::Usage(_) | Error::BadOption { .. } | Error::NoSuchTask(_)));
        // A refusal may quote what the person typed.
        if !is_usage {
            tracing::error!(%error, "exiting");
        }
        ExitCode::from(if is_usage { exit::USAGE } else { exit::ERROR })
    })
}

async fn dispatch(verb: Verb) -> anyhow::Result<ExitCode> {
    let home = Home::from_environment()?;
    trail::start(&home)?;
    let find = |id: Option<String>| home.resolve(id.as_deref());
    let target = |id: Option<String>| home.resolve_target(id.as_deref());
    match verb {
        Verb::Run { args, .. } | Verb::Backlog { args, .. } | Verb::Resume { args, .. }
            if args.output.detach && !args.output.detached =>
        {
            return detach::start_again(&home);
        }
        Verb::Backlog { files, id, group, args } => {
            return group::backlog(&home, id, &files, group.into_options(), args).await;
        }
        Verb::Run { objective, file, id, attempts: Some(count), budget, mut args } => {
            let (output, work) = (args.output, Work::Attempts { count, models: args.goal.take_models() });
            let options = args.goal.into_options(Some(args::objective(objective, file)?))?;
            let group = GroupOptions { budget_usd: budget, ..GroupOptions::default() };
            return group::start(&home, NewGroup { id, work, options, group }, output).await;
        }
        Verb::Run { objective, file, id, budget, args, .. } => {
            let output = args.output;
            let options = with_budget(args.goal.into_options(Some(args::objective(objective, file)?))?, budget)?;
            if id.as_ref().is_some_and(|id| home.has(id)) && !options.overrides.is_empty() {
                to_stderr("The task exists, and keeps its own model and settings; `baton resume` changes them.");
            }
            return run::to_rest(&home, home.start(NewTask { id, options }).await?, output).await;
        }
        Verb::Resume { id, objective, group, args } => {
            let (target, group) = (target(id)?, group.into_options());
            let (output, options) = (args.output, args.goal.into_options(objective)?);
            return match target {
                Target::Group(id) => group::resume(&home, &id, options, group, output).await,
                Target::Task(id) if group.jobs.is_some() || group.allow_red => {
                    Err(Error::Usage(format!("--jobs and --allow-red are for a group, and {id} is a task")).into())
                }
                Target::Task(id) => run::resume(&home, &id, with_budget(options, group.budget_usd)?, output).await,
            };
        }
        Verb::Status { id: None, json, all } => inspect::list(&home, json, all)?,
        Verb::Status { id, json, .. } => match target(id)? {
            Target::Task(id) => inspect::status(&home, &id, json)?,
            Target::Group(id) => group::status(&home, &id, json)?,
        },
        Verb::Log { id, json, follow, dialog } => inspect::log(&home, &find(id)?, json, follow, dialog).await?,
        Verb::Send { id, text, to } => store(&home, &find(id)?, Request::Send { to: to.as_str().into(), text }).await?,
        Verb::Answer { id, text, question } => answer(&home, &find(id)?, question, text).await?,
        Verb::Approve { id } => store(&home, &find(id)?, Request::Approve).await?,
        Verb::Pause { id } => store(&home, &find(id)?, Request::Pause).await?,
        Verb::Stop { id } => match target(id)? {
            Target::Task(id) => store(&home, &id, Request::Stop).await?,
            Target::Group(id) => group::stop(&home, &id).await?,
        },
        Verb::Report { id, json, recheck, goal } => match target(id)? {
            Target::Task(id) => return inspect::report(&home, &id, goal, json, recheck).await,
            Target::Group(id) if goal.is_none() && !recheck => group::report(&home, &id, json)?,
            Target::Group(id) => {
                return Err(Error::Usage(format!("--goal and --recheck are for one task, such as {id}.NAME")).into());
            }
        },
        Verb::Output { id, job } => inspect::output(&home, &find(id)?, job)?,
        Verb::Checkpoints { id, json } => checkpoints::list(&home, &find(id)?, json)?,
        Verb::Diff { id, args } => checkpoints::diff(&home, &find(id)?, &args.into_query())?,
        Verb::Restore { id, checkpoint, paths, git } => {
            let restore = Restore { checkpoint, paths, with_history: git };
            return checkpoints::restore(&home, &find(Some(id))?, &restore).await;
        }
        Verb::Gc { older_than, dry_run } => {
            return Ok(checkpoints::gc(&home, older_than, if dry_run { GcMode::DryRun } else { GcMode::Free }).await);
        }
        Verb::Interrupt { id, dialog } => {
            store(&home, &find(id)?, Request::Interrupt { dialog: dialog.as_str().into() }).await?;
        }
        Verb::Cancel { id, handle } => store(&home, &find(id)?, Request::Cancel { handle }).await?,
        Verb::Fork { id, new_id } => say(&home.fork(&find(id)?, new_id).await?),
        Verb::Archive { id } => home.archive(&find(id)?).await?,
        Verb::Delete { id } if home.has_group(&id) => home.delete_group(&id).await?,
        Verb::Delete { id } => home.delete(&id).await?,
        Verb::Chat { id, branch, args } => {
            return chat::run(&home, id, TaskOptions { branch: branch.into_options(), ..args.into_options()? }).await;
        }
        Verb::Serve { port } => baton_web::serve(home, port, demo::task, say).await?,
        Verb::Acp { args } => baton_acp::serve(home, args.into_options()?).await?,
        Verb::Doctor { args, live } => {
            return doctor::run(&home, args.into_options()?, if live { Depth::Live } else { Depth::Local }).await;
        }
        Verb::Init { workspace } => init::run(&home, workspace.as_deref())?,
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "baton", &mut script);
            screen::show(&String::from_utf8_lossy(&script));
        }
        Verb::Demo { crash } => return demo::run(crash),
    }
    Ok(ExitCode::SUCCESS)
}

/// A single task's budget is its cost limit.
fn with_budget(mut options: TaskOptions, budget_usd: Option<f64>) -> Result<TaskOptions, Error> {
    if let Some(usd) = budget_usd {
        options.overrides.add(&format!("limits.cost_usd={usd:?}"))?;
    }
    Ok(options)
}

/// People say yes to a plan with this, and must hear that it is not approved.
async fn answer(home: &Home, id: &str, question: Option<QuestionId>, text: String) -> Result<(), Error> {
    let has_plan = || home.status(id).is_ok_and(|task| task.status.questions.iter().any(|asked| asked.is_plan));
    let had_plan = has_plan();
    store(home, id, Request::Answer { question, text }).await?;
    if had_plan && !has_plan() {
        to_stderr(&format!(
            "That asks for another plan. Only `baton approve {id}` starts the work, once one is proposed."
        ));
    }
    Ok(())
}

/// Stores a request, and says what else, if anything, the task needs before it moves.
async fn store(home: &Home, id: &str, request: Request) -> Result<(), Error> {
    home.request(id, request).await?;
    let needs = baton_runtime::phrases::needs(&home.status(id)?);
    to_stderr(&format!("Stored for {id}. {}", needs.join("\n")));
    Ok(())
}
