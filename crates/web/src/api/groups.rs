//! Backlogs and attempts.

use baton_runtime::{Error, GroupOptions, GroupReport, GroupStatus, Issue, NewGroup, NewTask, Result, Work};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Deleted;
use super::inputs::{Group, Nothing};
use super::task_body::{TaskBody, number};
use crate::{App, finish};

/// A backlog has `issues`. Attempts have an `objective` and `attempts`. Every task gets the other options of a task.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewGroupBody {
    issues: Vec<IssueBody>,
    #[schemars(with = "Option<usize>")]
    attempts: Value,
    /// Attempts take them in turn.
    models: Vec<String>,
    #[serde(flatten)]
    shared: SharedBody,
    #[serde(flatten)]
    task: TaskBody,
}

/// What is left out stays as it is. The options of a task go to each that is unfinished.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GroupChanges {
    #[serde(flatten)]
    shared: SharedBody,
    #[serde(flatten)]
    task: TaskBody,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct SharedBody {
    /// How many tasks work at once.
    #[schemars(with = "Option<usize>")]
    jobs: Value,
    /// What all the tasks may spend together.
    #[schemars(with = "Option<f64>")]
    budget_usd: Value,
    /// Start a backlog even if the checks fail on the starting commit.
    allow_red: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct IssueBody {
    /// A file name, whose stem names the task and its branch. No file is read. The default is made from the text.
    name: Option<String>,
    text: String,
}

impl SharedBody {
    fn into_options(self) -> Result<GroupOptions> {
        Ok(GroupOptions {
            jobs: number("jobs", self.jobs, "the number of tasks at once must be a whole number")?,
            budget_usd: number("budget_usd", self.budget_usd, "the budget must be an amount, such as 2.5")?,
            allow_red: self.allow_red,
        })
    }
}

impl IssueBody {
    /// Its place in the list keeps apart two that start with the same words.
    fn read(&self, place: usize) -> Result<Issue> {
        let words = self.text.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = words.take(3).fold(place.to_string(), |name, word| format!("{name}-{:.12}", word.to_lowercase()));
        Issue::given(self.name.as_ref().unwrap_or(&name), &self.text)
    }
}

impl NewGroupBody {
    fn into_new_group(self) -> Result<NewGroup> {
        let count = number("attempts", self.attempts, "the number of attempts must be a whole number")?;
        let (work, NewTask { id, options }) = match (count, self.issues.is_empty()) {
            (Some(count), true) => (Work::Attempts { count, models: self.models }, self.task.into_new_task()?),
            (Some(_), false) => return Err(Error::bad_option("attempts", "a backlog has no attempts", "")),
            (None, true) => return Err(Error::bad_option("issues", "give at least one issue, or else attempts", "")),
            (None, false) => {
                let task = self.task.into_named()?;
                if task.options.objective.is_some() {
                    return Err(Error::bad_option("objective", "the objectives of a backlog are its issues", ""));
                }
                if !self.models.is_empty() {
                    return Err(Error::bad_option("models", "a backlog has one model", ""));
                }
                let issues = self.issues.iter().zip(1..).map(|(issue, place)| issue.read(place));
                (Work::Backlog(issues.collect::<Result<_>>()?), task)
            }
        };
        Ok(NewGroup { id, work, options, group: self.shared.into_options()? })
    }
}

pub fn list(app: &App, _: Nothing, _: Nothing) -> Result<Vec<GroupStatus>> {
    Ok(app.supervisor.group_statuses())
}

pub fn start(app: &App, _: Nothing, body: NewGroupBody) -> Result<GroupStatus> {
    app.home().group_status(&finish(app.supervisor.create_group(body.into_new_group()?))?)
}

pub fn status(app: &App, Group { id }: Group, _: Nothing) -> Result<GroupStatus> {
    app.supervisor.group_status(&id)
}

/// Comes first, since a command takes the group's lock before it reads the record.
fn existing(app: &App, Group { id }: Group) -> Result<String> {
    if app.home().has_group(&id) { Ok(id) } else { Err(Error::NoSuchTask(id)) }
}

pub fn delete(app: &App, group: Group, _: Nothing) -> Result<Deleted> {
    let id = existing(app, group)?;
    finish(app.home().delete_group(&id)).map(|()| Deleted { id })
}

pub fn stop(app: &App, group: Group, _: Nothing) -> Result<GroupStatus> {
    let id = existing(app, group)?;
    finish(app.home().stop_group(&id))?;
    app.home().group_status(&id)
}

pub fn resume(app: &App, Group { id }: Group, GroupChanges { shared, task }: GroupChanges) -> Result<GroupStatus> {
    finish(app.supervisor.resume_group(&id, task.into_options()?, shared.into_options()?))?;
    app.home().group_status(&id)
}

pub fn report(app: &App, Group { id }: Group, _: Nothing) -> Result<GroupReport> {
    app.home().group_report(&id)
}
