//! The command-line options of a task, which `baton` and `baton-fleet` both take.

use std::path::PathBuf;

use baton_runtime::{BranchOptions, Error, MeasureOptions, Overrides, TaskOptions};
use clap::Args;
use clap::error::{ContextKind, ErrorKind};

/// The parser's problem and its suggestion, without the usage text that follows them. Help is printed, and exits.
pub fn usage(error: &clap::Error) -> Error {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let is_stray_word = error.kind() == ErrorKind::UnknownArgument
        && error.get(ContextKind::InvalidArg).is_some_and(|word| !word.to_string().starts_with('-'));
    let advice = if is_stray_word { "a text of several words goes in quotes" } else { "see --help" };
    let error = error.render().to_string();
    let is_news = |part: &&str| !part.starts_with("Usage:") && !part.starts_with("For more");
    let parts: Vec<&str> =
        error.trim_start_matches("error: ").split("\n\n").take_while(is_news).map(str::trim).collect();
    Error::Usage(format!("{}; {advice}", parts.join("; ")))
}

#[derive(Args)]
pub struct GoalArgs {
    /// A command that must exit 0 for the goal to be achieved; repeatable. On `resume` these replace the earlier ones
    #[arg(long = "check", value_name = "CMD")]
    checks: Vec<String>,
    /// Files that must not change; repeatable
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Skip the reviewer
    #[arg(long)]
    no_review: bool,
    /// No goal loop: end when the task is idle, and print main's last text
    #[arg(long, conflicts_with_all = ["checks", "protect", "plan", "branch", "minimize", "maximize"])]
    no_goal: bool,
    /// Change no file until you approve a plan
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    branch: BranchArgs,
    #[command(flatten)]
    measure: MeasureArgs,
    #[command(flatten)]
    place: TaskArgs,
}

impl GoalArgs {
    pub fn take_models(&mut self) -> Vec<String> {
        std::mem::take(&mut self.place.model)
    }

    pub fn into_options(self, objective: Option<String>) -> Result<TaskOptions, Error> {
        let Self { checks, protect, no_review, no_goal, plan, branch, measure, place } = self;
        let MeasureArgs { minimize, maximize, target, samples } = measure;
        let (branch, measure) = (branch.into_options(), MeasureOptions { minimize, maximize, target, samples });
        Ok(TaskOptions {
            objective,
            checks,
            protect,
            no_review,
            no_goal,
            plan,
            branch,
            measure,
            ..place.into_options()?
        })
    }
}

#[derive(Args)]
pub struct BranchArgs {
    /// Work in a checkout of the task's own, and commit the verified files to this new branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The commit that the branch starts from, instead of HEAD
    #[arg(long, value_name = "REF")]
    from: Option<String>,
    /// Push the branch, and open a pull request
    #[arg(long)]
    pr: bool,
    /// Give up a pull request that cannot be opened
    #[arg(long, conflicts_with = "pr")]
    no_pr: bool,
}

impl BranchArgs {
    pub fn into_options(self) -> BranchOptions {
        let Self { branch, from, pr, no_pr } = self;
        BranchOptions { name: branch, from, pull_request: (pr || no_pr).then_some(pr), ..BranchOptions::default() }
    }
}

#[derive(Args)]
struct MeasureArgs {
    /// Keep the version for which this command prints the lowest number last
    #[arg(long, value_name = "CMD")]
    minimize: Option<String>,
    /// Keep the version for which this command prints the highest number last
    #[arg(long, value_name = "CMD", conflicts_with = "minimize")]
    maximize: Option<String>,
    /// The score that is good enough
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    target: Option<f64>,
    /// Run a slow measure at most so often on one version in one comparison
    #[arg(long, value_name = "N")]
    samples: Option<u32>,
}

/// What any task needs, with a goal or without.
#[derive(Args)]
pub struct TaskArgs {
    /// The model, such as anthropic/claude-sonnet-5-6 or ollama/NAME
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Vec<String>,
    /// A command that prepares each checkout, instead of copying dependencies into it
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The workspace, instead of the current folder
    #[arg(short = 'C', value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Set any configuration key for this task; repeatable
    #[arg(short = 'c', value_name = "KEY=VALUE")]
    settings: Vec<String>,
}

impl TaskArgs {
    pub fn into_options(self) -> Result<TaskOptions, Error> {
        let mut overrides = Overrides::default();
        for setting in &self.settings {
            overrides.add(setting)?;
        }
        if self.model.len() > 1 {
            return Err(Error::Usage("a task has one --model; `baton run --attempts N` takes several".into()));
        }
        overrides.set("model", self.model.first());
        overrides.set("setup", self.setup);
        // The driver that takes these options may have another current folder.
        let workspace = self.workspace.map(|folder| std::path::absolute(&folder).unwrap_or(folder));
        Ok(TaskOptions { workspace, overrides, ..TaskOptions::default() })
    }
}
