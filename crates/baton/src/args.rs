//! The command line.

use std::fs::File;
use std::path::PathBuf;

use baton_kernel::{Handle, JobId, MESSAGE_BYTES, QuestionId, Span};
use baton_options::{BranchArgs, GoalArgs, TaskArgs};
use baton_runtime::{DiffForm, DiffQuery, Error, GroupOptions, read_text};
use clap::{Args, Parser, Subcommand};

/// Runs a team of LLM agents on a goal, unattended, until the goal is proved.
#[derive(Parser)]
#[command(name = "baton", version, after_help = OVERVIEW)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Verb,
}

const OVERVIEW: &str = "Examples:
  baton demo
  baton run \"Fix the failing tests\" --check \"cargo test\"

A task's ID may be shortened, or left out, when only one task can be meant.

Exit status of `run`, `backlog` and `resume`:
  0 achieved   1 error   2 wrong usage   3 blocked   4 asking   5 paused or stopped";

fn examples(commands: &[&str]) -> String {
    format!("Examples:\n  baton {}", commands.join("\n  baton "))
}

#[derive(Subcommand)]
pub enum Verb {
    /// Work on a goal until nothing more can happen without a person
    #[command(after_help = examples(&[
        "run \"Fix the failing tests\" --check \"cargo test\" --protect \"tests/\"",
        "run -f issue.md --check \"cargo test\" --branch fix/123 --pr",
        "run \"Speed up the parser\" --minimize ./bench.sh --check \"cargo test\" --protect bench.sh",
        "run -f issue.md --branch fix --attempts 2 --model openai/gpt-6.2-sol --model anthropic/claude-sonnet-5-6",
        "run -f goal.md --id nightly --budget 20",
        "run --no-goal \"Explain how the parser recovers from errors\""
    ]))]
    Run {
        /// What to achieve, in up to 256 kB; `-` reads it from standard input
        #[arg(required_unless_present = "file")]
        objective: Option<String>,
        /// Read the objective from a file
        #[arg(short, long, conflicts_with = "objective")]
        file: Option<PathBuf>,
        /// Name the task, in up to 48 letters, digits, `-`, `_` and `.`. The same command again carries it on
        #[arg(long)]
        id: Option<String>,
        /// Try the goal so many times at once, taking the `--model`s in turn; only the winner reaches the branch
        #[arg(long, value_name = "N", conflicts_with = "no_goal")]
        attempts: Option<usize>,
        /// The most that the task may spend, or all its attempts together
        #[arg(long, value_name = "USD")]
        budget: Option<f64>,
        #[command(flatten)]
        args: RunArgs,
    },
    /// Work through many objectives, each as a task on a branch of its own
    #[command(after_help = examples(&["backlog issues/*.md --id friday --check \"cargo test\" --budget 40 --detach"]))]
    #[command(mut_arg("branch", |arg| arg.hide(true)), mut_arg("no_goal", |arg| arg.hide(true)))]
    Backlog {
        /// One objective in each
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Name the backlog. The same command again carries it on, and takes up new files
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        group: GroupArgs,
        #[command(flatten)]
        args: RunArgs,
    },
    /// Lift the holds and blocks of a task or a group, then go on as `run` does
    #[command(after_help = examples(&["resume nightly", "resume nightly -c limits.calls=4000 --model openai/gpt-6.2-sol"]))]
    Resume {
        id: Option<String>,
        /// Replace the objective
        #[arg(long)]
        objective: Option<String>,
        #[command(flatten)]
        group: GroupArgs,
        #[command(flatten)]
        args: RunArgs,
    },
    /// List the tasks, or show who is doing what in a task or a group
    #[command(after_help = examples(&["status", "status nightly --json"]))]
    Status {
        id: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// List archived tasks too
        #[arg(long)]
        all: bool,
    },
    /// Show what happened in a task, and why each model call was made
    #[command(after_help = examples(&["log nightly --follow", "log nightly --dialog worker-1"]))]
    Log {
        id: Option<String>,
        /// Print one JSON event a line
        #[arg(long)]
        json: bool,
        /// Go on printing until the goal is achieved
        #[arg(short, long)]
        follow: bool,
        /// Show only this dialog, with its whole transcript
        #[arg(long)]
        dialog: Option<String>,
    },
    /// What was proved, changed and spent, and what needs a person
    #[command(after_help = examples(&["report nightly", "report nightly --recheck"]))]
    Report {
        id: Option<String>,
        /// Print JSON instead of Markdown
        #[arg(long)]
        json: bool,
        /// Run the receipt's commands again and compare the workspace; exit 1 if it no longer holds
        #[arg(long)]
        recheck: bool,
        /// Report on the task's Nth goal, not on the current or the last achieved one
        #[arg(long, value_name = "N", conflicts_with = "recheck")]
        goal: Option<u32>,
    },
    /// Print all that a command has printed
    #[command(allow_missing_positional = true, after_help = examples(&["output nightly job-7"]))]
    Output {
        id: Option<String>,
        /// The command's handle, such as job-7
        job: JobId,
    },
    /// List the saved states of a task's files
    #[command(after_help = examples(&["checkpoints nightly"]))]
    Checkpoints {
        id: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print what a task changed, as a patch that `git apply` takes
    #[command(after_help = examples(&["diff nightly --stat", "diff nightly --from round-1 --to round-2 > round.patch"]))]
    Diff {
        id: Option<String>,
        #[command(flatten)]
        args: DiffArgs,
    },
    /// Put files back as a checkpoint has them; what they replace is saved first
    #[command(after_help = examples(&[
        "restore nightly start",
        "restore nightly round-2 src/parser.rs docs",
        "restore nightly start --git"
    ]))]
    Restore {
        id: String,
        /// A name that `baton checkpoints` lists
        checkpoint: String,
        /// Only these files and folders
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Also bring back git's missing branches, tags, stashes, hooks and settings, in submodules too
        #[arg(long)]
        git: bool,
    },
    /// Free finished tasks' space; their first and last checkpoints stay
    #[command(after_help = examples(&["gc --dry-run", "gc --older-than 7d"]))]
    Gc {
        /// Only tasks in which nothing has happened for this long
        #[arg(long, default_value = "30d", value_name = "AGE")]
        older_than: Span,
        /// Only say what would be freed
        #[arg(long)]
        dry_run: bool,
    },
    /// Send a message to main or another dialog
    #[command(allow_missing_positional = true, after_help = examples(&["send nightly \"Leave the lexer alone\""]))]
    Send {
        id: Option<String>,
        text: String,
        /// The dialog to send it to
        #[arg(long, default_value = "main", value_name = "DIALOG")]
        to: String,
    },
    /// Answer an agent's question
    #[command(allow_missing_positional = true, after_help = examples(&["answer nightly \"Use port 8080\""]))]
    Answer {
        id: Option<String>,
        text: String,
        /// Needed only when several are open
        #[arg(long)]
        question: Option<QuestionId>,
    },
    /// Approve the plan that a task with `--plan` has proposed
    #[command(after_help = examples(&["approve nightly"]))]
    Approve { id: Option<String> },
    /// Let the turns under way finish and start no more; jobs go on
    #[command(after_help = examples(&["pause nightly"]))]
    Pause { id: Option<String> },
    /// Cut every model call and end every command, until `resume`
    #[command(after_help = examples(&["stop nightly"]))]
    Stop { id: Option<String> },
    /// Cut one dialog's model call or command, and hold it until a message or `resume`
    #[command(after_help = examples(&["interrupt nightly worker-2"]))]
    Interrupt {
        id: Option<String>,
        #[arg(default_value = "main")]
        dialog: String,
    },
    /// End a job, a timer, or a call with all the work under it
    #[command(allow_missing_positional = true, after_help = examples(&["cancel nightly job-3"]))]
    Cancel {
        id: Option<String>,
        /// Such as job-3, as `baton status` shows it
        handle: Handle,
    },
    /// Copy a task as a new paused task, and print its id
    #[command(after_help = examples(&["fork nightly --id second-try"]))]
    Fork {
        id: Option<String>,
        /// The copy's id
        #[arg(long = "id", value_name = "NEW")]
        new_id: Option<String>,
    },
    /// Stop a task and hide it from `status`; `resume` brings it back
    #[command(after_help = examples(&["archive nightly"]))]
    Archive { id: Option<String> },
    /// Stop a task or a group and remove all that Baton holds of it; the workspace and the branches stay
    #[command(after_help = examples(&["delete nightly"]))]
    Delete {
        /// The whole id
        id: String,
    },
    /// Talk to main while the team works
    #[command(after_help = examples(&["chat", "chat nightly", "chat --model ollama/NAME"]))]
    Chat {
        /// A task to go on with, or the name of a new one
        id: Option<String>,
        #[command(flatten)]
        branch: BranchArgs,
        #[command(flatten)]
        args: TaskArgs,
    },
    /// Serve the web page and the HTTP API, and drive every unfinished task that has no driver
    #[command(after_help = examples(&["serve", "serve --port 0"]))]
    Serve {
        /// The port on 127.0.0.1, by default 4747; 0 takes a free one
        #[arg(long)]
        port: Option<u16>,
    },
    /// Speak the Agent Client Protocol on standard input and output, for editors
    #[command(after_help = examples(&["acp", "acp --model openai/gpt-6.2-sol"]))]
    Acp {
        #[command(flatten)]
        args: TaskArgs,
    },
    /// Check the keys, the model, the sandbox and the MCP servers
    #[command(after_help = examples(&["doctor", "doctor --live", "doctor --model ollama/NAME"]))]
    Doctor {
        /// Also make one real exchange with the model, and report its cache use and cost
        #[arg(long)]
        live: bool,
        #[command(flatten)]
        args: TaskArgs,
    },
    /// Write .baton/config.toml, with the setup and the checks that the project uses
    #[command(after_help = examples(&["init"]))]
    Init {
        /// The project, instead of the current folder
        #[arg(short = 'C', value_name = "DIR")]
        workspace: Option<PathBuf>,
    },
    /// Print a completion script for a shell
    #[command(after_help = examples(&["completions bash > baton.bash"]))]
    Completions { shell: clap_complete::Shell },
    /// Watch a scripted team fix a sample project; needs no key
    #[command(after_help = examples(&["demo", "demo --crash"]))]
    Demo {
        /// Kill Baton halfway, and watch it carry on
        #[arg(long)]
        crash: bool,
    },
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub goal: GoalArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct GroupArgs {
    /// How many tasks of a group work at once; at first 3
    #[arg(long, value_name = "N")]
    jobs: Option<usize>,
    /// The most that the task may spend, or all the tasks of a group together, across restarts
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
    /// Start a backlog even if its checks fail on the starting commit
    #[arg(long)]
    allow_red: bool,
}

impl GroupArgs {
    pub fn into_options(self) -> GroupOptions {
        GroupOptions { jobs: self.jobs, budget_usd: self.budget, allow_red: self.allow_red }
    }
}

#[derive(Args)]
pub struct DiffArgs {
    /// Begin at this checkpoint, not at the start
    #[arg(long, value_name = "CHECKPOINT")]
    from: Option<String>,
    /// End at this checkpoint, not where the task left the files
    #[arg(long, value_name = "CHECKPOINT")]
    to: Option<String>,
    /// Show the task's Nth goal, not the current or the last achieved one
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
    goal: Option<u32>,
    /// Print a line for each file instead of the patch
    #[arg(long)]
    stat: bool,
}

impl DiffArgs {
    pub fn into_query(self) -> DiffQuery {
        let Self { from, to, goal, stat } = self;
        DiffQuery { goal, from, to, form: if stat { DiffForm::Stat } else { DiffForm::Patch } }
    }
}

/// Where a run is shown.
#[derive(Args, Clone, Copy)]
pub struct OutputArgs {
    /// Print one JSON event a line on standard output
    #[arg(long)]
    pub json: bool,
    /// Go on in the background, and print the task's id; wrong usage is still this command's error
    #[arg(long, conflicts_with = "json")]
    pub detach: bool,
    /// This is the process that `--detach` has started
    #[arg(long, hide = true)]
    pub detached: bool,
}

/// The objective, from wherever the command line says that it is.
pub fn objective(text: Option<String>, file: Option<PathBuf>) -> Result<String, Error> {
    let (source, read) = match (text, file) {
        (Some(text), _) if text != "-" => ("the command line".into(), Ok(text)),
        (_, Some(path)) if path.as_os_str() != "-" => {
            let file = File::open(&path).map_err(|error| error.to_string());
            (path.display().to_string(), file.and_then(|file| read_text(file, MESSAGE_BYTES)))
        }
        _ => ("standard input".into(), read_text(std::io::stdin(), MESSAGE_BYTES)),
    };
    match read {
        Ok(text) if text.trim().is_empty() => Err(Error::Usage("the objective is empty; say what to achieve".into())),
        Ok(text) => Ok(text),
        Err(problem) => Err(Error::Usage(format!("cannot read the objective from {source}: {problem}"))),
    }
}
