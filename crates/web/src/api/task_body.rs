//! What a request can say about a task: the options of `baton run` and `baton resume`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use baton_kernel::Limits;
use baton_runtime::{BranchOptions, Error, MeasureOptions, NewTask, Overrides, Result, TaskOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// What is left out keeps its default, or stays as it is. Providers, MCP servers, notification and the sandbox are
/// set in the user's configuration file only.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskBody {
    /// Names a new task. The default is made from the objective.
    id: Option<String>,
    objective: Option<String>,
    /// Commands that must exit 0.
    checks: Vec<String>,
    /// Globs of files that must not change.
    protect: Vec<String>,
    no_review: bool,
    /// The objective is only a message to main.
    no_goal: bool,
    /// The default for a new task is the folder that the server was started in. `~` is the user's home folder.
    workspace: Option<PathBuf>,
    /// `PROVIDER/MODEL`.
    model: Option<String>,
    effort: Option<String>,
    /// Whether the goal waits for main's work in flight.
    defer: Option<bool>,
    #[schemars(with = "Limits")]
    limits: Map<String, Value>,
    /// A person must approve a plan before any file changes.
    plan: bool,
    /// The task works in a checkout of its own, and its verified work becomes this branch.
    branch: Option<String>,
    /// What the branch starts from, instead of `HEAD`.
    from: Option<String>,
    /// Whether to push the branch and open a pull request. `false` gives one up.
    pull_request: Option<bool>,
    /// A command whose last line is a score to lower.
    minimize: Option<String>,
    /// A command whose last line is a score to raise.
    maximize: Option<String>,
    /// The score that is good enough.
    #[schemars(with = "Option<f64>")]
    target: Value,
    /// The most runs of one version in one comparison.
    #[schemars(with = "Option<NonZeroU32>")]
    samples: Value,
}

impl TaskBody {
    pub fn into_new_task(self) -> Result<NewTask> {
        if self.objective.as_ref().is_none_or(|objective| objective.trim().is_empty()) {
            return Err(Error::bad_option("objective", "the objective is empty; say what to achieve", ""));
        }
        self.into_named()
    }

    /// It may lack an objective.
    pub fn into_named(mut self) -> Result<NewTask> {
        Ok(NewTask { id: self.id.take(), options: self.into_options()? })
    }

    pub fn into_options(self) -> Result<TaskOptions> {
        if self.id.is_some() {
            return Err(Error::Usage("a task keeps its id; fork it to get another".into()));
        }
        let mut overrides = Overrides::default();
        for (name, value) in self.limits.iter().filter(|(_, value)| !value.is_null()) {
            check_limit(name, value)?;
            overrides.add(&format!("limits.{name}={value}"))?;
        }
        if let Some(defer) = self.defer {
            overrides.add(&format!("goal.defer={defer}"))?;
        }
        overrides.set("model", self.model);
        overrides.set("effort", self.effort);
        let target = number("target", self.target, "the target must be a number, such as 12.5")?;
        let samples = number("samples", self.samples, "the number of runs must be a whole number above zero")?;
        let samples = samples.map(NonZeroU32::get);
        Ok(TaskOptions {
            objective: self.objective,
            checks: self.checks,
            protect: self.protect,
            no_review: self.no_review,
            no_goal: self.no_goal,
            plan: self.plan,
            measure: MeasureOptions { minimize: self.minimize, maximize: self.maximize, target, samples },
            branch: BranchOptions {
                name: self.branch,
                from: self.from,
                pull_request: self.pull_request,
                ..BranchOptions::default()
            },
            workspace: self.workspace.map(whole_path),
            overrides,
        })
    }
}

/// A number is read on its own, so that a fault names its field and is not put in a parser's words.
pub fn number<T: DeserializeOwned>(field: &str, given: Value, problem: &str) -> Result<Option<T>> {
    serde_json::from_value(given).map_err(|_| Error::bad_option(field, problem, ""))
}

/// Only the names of limits may reach an assignment. Each is tried alone, to learn which is at fault.
fn check_limit(name: &str, value: &Value) -> Result<()> {
    let alone = |value: &Value| Limits::deserialize(json!({name: value}));
    let problem = match alone(value) {
        Ok(limits) if limits.check().is_ok() => return Ok(()),
        Ok(_) => "must be above zero",
        Err(_) if alone(&json!("1h")).is_ok() => "must be a length of time, such as 90m or 8h",
        Err(_) if alone(&json!(0.5)).is_ok() => "must be an amount, such as 2.5",
        Err(_) if alone(&json!(1)).is_ok() => "must be a whole number, and not a huge one",
        Err(_) => "does not exist",
    };
    let subject = if name == "cost_usd" { "dollars" } else { name };
    Err(Error::bad_option(&format!("limits.{name}"), format!("the limit on {subject} {problem}"), ""))
}

/// No shell has read the path, and the driver that takes it may have another current folder.
fn whole_path(folder: PathBuf) -> PathBuf {
    match (folder.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(&folder).unwrap_or(folder),
    }
}
