//! The JSON API.

mod streams;
mod table;
mod terms;

use axum::Router;
use baton_kernel::{DialogId, Event, Handle, JobId, QuestionId, Record, Request as Command};
use baton_runtime::{Recheck, Report, Result, TaskStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::table::Table;
use self::terms::Terms;
use crate::outline::Outline;
use crate::{App, finish};

const MOST_EVENTS: usize = 1000;
const DIFF_BYTES: usize = 16_000_000;

pub fn router() -> Router<App> {
    Table::new()
        .json("GET /api/tasks", "List the tasks, the latest first", list)
        .json("POST /api/tasks", "Start a task", start)
        .json("GET /api/tasks/{id}", "Who is doing what, and who waits on what", status)
        .json("DELETE /api/tasks/{id}", "Stop a task and remove all that Baton holds of it", delete)
        .json("POST /api/tasks/{id}/send", "Send a message to a dialog", send)
        .json("POST /api/tasks/{id}/answer", "Answer a question", answer)
        .json("POST /api/tasks/{id}/pause", "Let turns finish and start no more; jobs go on", pause)
        .json("POST /api/tasks/{id}/stop", "Cut every generation and end every job", stop)
        .json("POST /api/tasks/{id}/resume", "Apply any changes, then lift every hold and block", resume)
        .json("POST /api/tasks/{id}/interrupt", "Cut one dialog's generation and hold the dialog", interrupt)
        .json("POST /api/tasks/{id}/cancel", "Cancel a call, a job or a timer", cancel)
        .json("POST /api/tasks/{id}/fork", "Copy a task as a new paused task", fork)
        .json("POST /api/tasks/{id}/archive", "Stop a task and hide it", archive)
        .json("POST /api/tasks/{id}/recheck", "Run the receipt's commands again", recheck)
        .json("GET /api/tasks/{id}/report", "What was proved, changed and spent", report)
        .json("GET /api/tasks/{id}/diff", "The changes since the goal began", diff)
        .json("GET /api/tasks/{id}/timeline", "Every dialog and job, finished or not, and what it did when", timeline)
        .json("GET /api/tasks/{id}/log", "A page of stored events", log)
        .json("GET /api/tasks/{id}/dialogs/{dialog}/courses/{course}", "The events of one course", course)
        .json("GET /api/tasks/{id}/jobs/{job}/output", "A page of a command's output", output)
        .stream::<_, _, Record>("/api/tasks/{id}/events", streams::EVENTS, streams::events)
        .stream::<_, _, TaskStatus>("/api/events", streams::STATUSES, streams::statuses)
        .into_router()
}

macro_rules! given {
    ($($name:ident { $($(#[$note:meta])* $field:ident: $kind:ty),* })*) => {$(
        #[derive(Deserialize, JsonSchema)]
        struct $name { $($(#[$note])* $field: $kind),* }
    )*};
}

/// A misspelt field of a body must not be taken as left out.
macro_rules! bodies {
    ($($name:ident { $($(#[$note:meta])* $field:ident: $kind:ty),* })*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name { $($(#[$note])* $field: $kind),* }
    )*};
}

given! {
    Nothing {}
    Task { id: String }
    Course { id: String, dialog: DialogId, course: u32 }
    Job { id: String, job: JobId }
    Listing { /** Archived tasks too. */ all: Option<bool> }
    After { /** The `seq` of the last event that the caller has. */ after: Option<u64> }
    LogPage { after: Option<u64>, dialog: Option<DialogId>, /** At most 1000. */ limit: Option<usize> }
    Offset { offset: Option<u64> }
}

bodies! {
    Message { text: String, /** Main, if left out. */ to: Option<DialogId> }
    Reply { text: String, /** Needed only when several are open. */ question: Option<QuestionId> }
    Interruption { /** Main, if left out. */ dialog: Option<DialogId> }
    Cancellation { handle: Handle }
    Copy { /** The id of the copy. */ id: Option<String> }
}

#[derive(Serialize, JsonSchema)]
struct Deleted {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct WhichGoal {
    /// Counts from 1. With none: the current goal, or else the last achieved one.
    goal: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Diff {
    /// A unified diff. One over 16 MB is cut, and starts with the list of changed files.
    diff: String,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    text: String,
    /// The offset of the next page.
    next: u64,
    total: u64,
}

/// Drops what only the model's service can use, such as signed reasoning.
fn public(mut record: Record) -> Record {
    if let Event::Answered { answer, .. } = &mut record.event {
        answer.native = None;
    }
    record
}

fn list(app: &App, _: Nothing, Listing { all }: Listing) -> Result<Vec<TaskStatus>> {
    Ok(app.supervisor.statuses().into_iter().filter(|task| all == Some(true) || !task.status.archived).collect())
}

fn start(app: &App, _: Nothing, terms: Terms) -> Result<TaskStatus> {
    app.home().status(&finish(app.supervisor.create(terms.new_task()?))?)
}

fn status(app: &App, Task { id }: Task, _: Nothing) -> Result<TaskStatus> {
    app.supervisor.status(&id)
}

fn delete(app: &App, Task { id }: Task, _: Nothing) -> Result<Deleted> {
    finish(app.home().delete(&id)).map(|()| Deleted { id })
}

fn obey(app: &App, Task { id }: Task, command: Command) -> Result<TaskStatus> {
    finish(app.home().command(&id, command))?;
    app.home().status(&id)
}

fn send(app: &App, task: Task, Message { text, to }: Message) -> Result<TaskStatus> {
    obey(app, task, Command::Send { to: to.unwrap_or_else(DialogId::main), text })
}

fn answer(app: &App, task: Task, Reply { text, question }: Reply) -> Result<TaskStatus> {
    obey(app, task, Command::Answer { question, text })
}

fn pause(app: &App, task: Task, _: Nothing) -> Result<TaskStatus> {
    obey(app, task, Command::Pause)
}

fn stop(app: &App, task: Task, _: Nothing) -> Result<TaskStatus> {
    obey(app, task, Command::Stop)
}

fn interrupt(app: &App, task: Task, Interruption { dialog }: Interruption) -> Result<TaskStatus> {
    obey(app, task, Command::Interrupt { dialog: dialog.unwrap_or_else(DialogId::main) })
}

fn cancel(app: &App, task: Task, Cancellation { handle }: Cancellation) -> Result<TaskStatus> {
    obey(app, task, Command::Cancel { handle })
}

fn resume(app: &App, Task { id }: Task, terms: Terms) -> Result<TaskStatus> {
    finish(app.home().resume(&id, terms.changes()?))?;
    app.home().status(&id)
}

fn fork(app: &App, Task { id }: Task, copy: Copy) -> Result<TaskStatus> {
    app.home().status(&finish(app.home().fork(&id, copy.id))?)
}

fn archive(app: &App, Task { id }: Task, _: Nothing) -> Result<TaskStatus> {
    finish(app.home().archive(&id))?;
    app.home().status(&id)
}

fn recheck(app: &App, Task { id }: Task, _: Nothing) -> Result<Recheck> {
    finish(app.home().recheck(&id))
}

fn report(app: &App, Task { id }: Task, WhichGoal { goal }: WhichGoal) -> Result<Report> {
    app.home().report_of(&id, goal)
}

fn diff(app: &App, Task { id }: Task, WhichGoal { goal }: WhichGoal) -> Result<Diff> {
    app.home().diff_of(&id, goal, DIFF_BYTES).map(|diff| Diff { diff })
}

fn timeline(app: &App, Task { id }: Task, _: Nothing) -> Result<Outline> {
    app.outlines.with(app.home(), &app.supervisor.status(&id)?, |outline| Ok(outline.clone()))
}

fn log(app: &App, Task { id }: Task, LogPage { after, dialog, limit }: LogPage) -> Result<Vec<Record>> {
    let mut history = app.home().history(&id, after.unwrap_or(0));
    let records = std::iter::from_fn(|| history.next_stored().transpose());
    let is_wanted = |record: &Record| dialog.as_ref().is_none_or(|dialog| *dialog == record.dialog);
    let wanted = records.filter(|record| record.as_ref().map_or(true, is_wanted));
    wanted.take(limit.unwrap_or(MOST_EVENTS).min(MOST_EVENTS)).map(|record| record.map(public)).collect()
}

fn course(app: &App, Course { id, dialog, course }: Course, _: Nothing) -> Result<Vec<Record>> {
    Ok(app.home().course(&id, &dialog, course)?.into_iter().map(public).collect())
}

fn output(app: &App, Job { id, job }: Job, Offset { offset }: Offset) -> Result<Output> {
    let page = app.home().output(&id, job, offset.unwrap_or(0))?;
    Ok(Output { text: page.text, next: page.next, total: page.total })
}
