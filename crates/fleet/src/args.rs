//! The command line.

use std::path::PathBuf;

use baton_kernel::{QuestionId, Span};
use baton_options::GoalArgs;
use clap::{Args, Parser, Subcommand};

/// Runs a backlog on a pool of machines.
#[derive(Parser)]
#[command(name = "baton-fleet", version, after_help = OVERVIEW)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Verb,
}

const OVERVIEW: &str = "Examples:
  baton-fleet worker --jobs 4
  baton-fleet submit issues/*.md --id night --repo URL --check \"make test\" --budget 200

BATON_STORE names the store: s3://, gs://, az:// or file://. Temporal is found through its own variables and profiles,
such as TEMPORAL_ADDRESS.";

/// Those of `baton`'s options that mean nothing for a task of the fleet.
fn hide_local(command: clap::Command) -> clap::Command {
    ["workspace", "no_goal"].into_iter().fold(command, |command, name| command.mut_arg(name, |arg| arg.hide(true)))
}

pub fn command() -> clap::Command {
    let command = <Cli as clap::CommandFactory>::command().mut_subcommand("resume", hide_local);
    command.mut_subcommand("submit", |submit| hide_local(submit).mut_arg("branch", |arg| arg.hide(true)))
}

#[derive(Subcommand)]
pub enum Verb {
    /// Drive tasks until SIGTERM, and then hand them over
    Worker {
        /// How many tasks at once
        #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
        jobs: u16,
        /// How long answers and commands may take to finish after SIGTERM
        #[arg(long, value_name = "TIME", default_value = "2m")]
        grace: Span,
    },
    /// Queue one task for each file. The same command again takes up new files, or another budget
    Submit(Box<Submit>),
    /// List the tasks, and what each needs
    Status {
        /// Only this task or backlog
        id: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Answer an agent's question
    Answer {
        id: String,
        text: String,
        /// Needed only when several are open
        #[arg(long)]
        question: Option<QuestionId>,
    },
    /// Send a message to main or another dialog
    Send {
        id: String,
        text: String,
        /// The dialog to send it to
        #[arg(long, default_value = "main", value_name = "DIALOG")]
        to: String,
    },
    /// Approve the plan that a task with `--plan` has proposed
    Approve { id: String },
    /// Let the turns under way in a task or a backlog finish, and start no more
    Pause { id: String },
    /// Lift the holds and blocks of a task or a backlog
    Resume {
        id: String,
        /// Replace a task's objective
        #[arg(long)]
        objective: Option<String>,
        #[command(flatten)]
        goal: Box<GoalArgs>,
    },
    /// Cut every answer and end every command of a task or a backlog, until `resume`
    Stop { id: String },
    /// Copy a task into this machine's home, for `baton report`, `baton diff` and the page
    Fetch { id: String },
}

#[derive(Args)]
pub struct Submit {
    /// One objective in each
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Name the backlog. Its tasks are ID.STEM, on the branches baton/ID/STEM
    #[arg(long)]
    pub id: String,
    /// The repository that workers clone and push to
    #[arg(long, value_name = "URL")]
    pub repo: String,
    /// The most that all the tasks may spend together
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
    #[command(flatten)]
    pub goal: GoalArgs,
}
