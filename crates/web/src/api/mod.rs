//! The JSON API.

mod events;
mod groups;
mod inputs;
mod streams;
mod table;
mod task_body;

pub use inputs::{Restoration, Task};

use axum::Router;
use baton_kernel::{DialogId, Record};
use baton_runtime::{Checkpoint, DiffQuery, Recheck, Report, Request, Restore, RestoreOutcome, Result, TaskStatus};
use schemars::JsonSchema;
use serde::Serialize;

use self::events::{course, log};
use self::inputs::{
    Cancellation, Copy, Interruption, Job, Listing, Message, Nothing, Offset, Reply, WhichDiff, WhichGoal,
};
use self::table::Table;
use self::task_body::TaskBody;
use crate::outline::Outline;
use crate::{App, finish};

const DIFF_BYTES: usize = 16_000_000;

pub fn router() -> Router<App> {
    Table::new()
        .json("GET /api/tasks", "List the tasks, the latest first", list)
        .json("POST /api/tasks", "Start a task", start)
        .json("POST /api/demo", "Start a scripted team on a sample project; it needs no key", demo)
        .json("GET /api/tasks/{id}", "Who is doing what, and who waits on what", status)
        .json("DELETE /api/tasks/{id}", "Stop a task and remove all that Baton holds of it", delete)
        .json("POST /api/tasks/{id}/send", "Send a message to a dialog", send)
        .json("POST /api/tasks/{id}/answer", "Answer a question", answer)
        .json("POST /api/tasks/{id}/approve", "Approve the plan that main has proposed", approve)
        .json("POST /api/tasks/{id}/pause", "Let turns finish and start no more; jobs go on", pause)
        .json("POST /api/tasks/{id}/stop", "Cut every model call and end every job", stop)
        .json("POST /api/tasks/{id}/resume", "Apply any changes, then lift every hold and block", resume)
        .json(
            "POST /api/tasks/{id}/interrupt",
            "Cut one dialog's model call or command, and hold the dialog",
            interrupt,
        )
        .json("POST /api/tasks/{id}/cancel", "Cancel a call, a job or a timer", cancel)
        .json("POST /api/tasks/{id}/fork", "Copy a task as a new paused task", fork)
        .json("POST /api/tasks/{id}/archive", "Stop a task and hide it", archive)
        .json("POST /api/tasks/{id}/unarchive", "Show an archived task again, and start nothing", unarchive)
        .json("POST /api/tasks/{id}/recheck", "Run the receipt's commands again", recheck)
        .json("GET /api/tasks/{id}/report", "What was proved, changed and spent", report)
        .json("GET /api/tasks/{id}/diff", "The changes of a goal, or between two checkpoints", diff)
        .json("GET /api/tasks/{id}/checkpoints", "The saved states of the files, the oldest first", checkpoints)
        .json("POST /api/tasks/{id}/restore", "Save the files, then put back those of a checkpoint", restore)
        .json(
            "GET /api/tasks/{id}/warnings",
            "What `baton run` would warn of, once this server has driven the task",
            warnings,
        )
        .json("GET /api/tasks/{id}/timeline", "Every dialog and job, finished or not, and what it did when", timeline)
        .json("GET /api/tasks/{id}/log", "Up to 1,000 stored events", log)
        .json(
            "GET /api/tasks/{id}/dialogs/{dialog}/courses/{course}",
            "The events of one context of a dialog, counted from 1",
            course,
        )
        .json("GET /api/tasks/{id}/jobs/{job}/output", "A page of a command's output", output)
        .json("GET /api/groups", "List the backlogs and the attempts, the latest first", groups::list)
        .json("POST /api/groups", "Start a backlog, or several attempts at one objective", groups::start)
        .json("GET /api/groups/{id}", "A group's tasks, its budget and what it needs", groups::status)
        .json("DELETE /api/groups/{id}", "Remove a group and its tasks; the branches stay", groups::delete)
        .json("POST /api/groups/{id}/stop", "Stop each unfinished task, and start no more", groups::stop)
        .json("POST /api/groups/{id}/resume", "Apply any changes, then resume each unfinished task", groups::resume)
        .json("GET /api/groups/{id}/report", "What each task gave, and which branches conflict", groups::report)
        .stream::<_, _, Record>("/api/tasks/{id}/events", streams::EVENTS, streams::events)
        .stream::<_, _, TaskStatus>("/api/events", streams::STATUSES, streams::statuses)
        .into_router()
}

#[derive(Serialize, JsonSchema)]
struct Deleted {
    id: String,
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

fn list(app: &App, _: Nothing, Listing { all }: Listing) -> Result<Vec<TaskStatus>> {
    Ok(app.supervisor.statuses().into_iter().filter(|task| all == Some(true) || !task.status.archived).collect())
}

fn start(app: &App, _: Nothing, body: TaskBody) -> Result<TaskStatus> {
    app.home().status(&finish(app.supervisor.create(body.into_new_task()?))?)
}

fn demo(app: &App, _: Nothing, _: Nothing) -> Result<TaskStatus> {
    app.home().status(&finish(app.supervisor.create((app.demo)()?))?)
}

fn status(app: &App, Task { id }: Task, _: Nothing) -> Result<TaskStatus> {
    app.supervisor.status(&id)
}

fn delete(app: &App, Task { id }: Task, _: Nothing) -> Result<Deleted> {
    finish(app.home().delete(&id)).map(|()| Deleted { id })
}

fn obey(app: &App, Task { id }: Task, request: Request) -> Result<TaskStatus> {
    finish(app.home().request(&id, request))?;
    app.home().status(&id)
}

fn send(app: &App, task: Task, Message { text, to }: Message) -> Result<TaskStatus> {
    obey(app, task, Request::Send { to: to.unwrap_or_else(DialogId::main), text })
}

fn answer(app: &App, task: Task, Reply { text, question }: Reply) -> Result<TaskStatus> {
    obey(app, task, Request::Answer { question, text })
}

fn approve(app: &App, task: Task, _: Nothing) -> Result<TaskStatus> {
    obey(app, task, Request::Approve)
}

fn pause(app: &App, task: Task, _: Nothing) -> Result<TaskStatus> {
    obey(app, task, Request::Pause)
}

fn stop(app: &App, task: Task, _: Nothing) -> Result<TaskStatus> {
    obey(app, task, Request::Stop)
}

fn interrupt(app: &App, task: Task, Interruption { dialog }: Interruption) -> Result<TaskStatus> {
    obey(app, task, Request::Interrupt { dialog: dialog.unwrap_or_else(DialogId::main) })
}

fn cancel(app: &App, task: Task, Cancellation { handle }: Cancellation) -> Result<TaskStatus> {
    obey(app, task, Request::Cancel { handle })
}

fn resume(app: &App, task: Task, body: TaskBody) -> Result<TaskStatus> {
    obey(app, task, Request::resume(body.into_options()?))
}

fn fork(app: &App, Task { id }: Task, copy: Copy) -> Result<TaskStatus> {
    app.home().status(&finish(app.home().fork(&id, copy.id))?)
}

fn archive(app: &App, Task { id }: Task, _: Nothing) -> Result<TaskStatus> {
    finish(app.home().archive(&id))?;
    app.home().status(&id)
}

fn unarchive(app: &App, Task { id }: Task, _: Nothing) -> Result<TaskStatus> {
    finish(app.home().unarchive(&id))?;
    app.home().status(&id)
}

fn recheck(app: &App, Task { id }: Task, _: Nothing) -> Result<Recheck> {
    finish(app.home().recheck(&id))
}

fn report(app: &App, Task { id }: Task, WhichGoal { goal }: WhichGoal) -> Result<Report> {
    app.home().report_of(&id, goal)
}

fn diff(app: &App, Task { id }: Task, WhichDiff { goal, from, to }: WhichDiff) -> Result<Diff> {
    let query = DiffQuery { goal, from, to, ..DiffQuery::default() };
    app.home().diff_of(&id, &query, DIFF_BYTES).map(|diff| Diff { diff })
}

fn checkpoints(app: &App, Task { id }: Task, _: Nothing) -> Result<Vec<Checkpoint>> {
    app.home().checkpoints(&id)
}

pub fn restore(app: &App, Task { id }: Task, wanted: Restoration) -> Result<RestoreOutcome> {
    // A relative path would start at the server's own folder.
    let workspace = app.home().status(&id)?.workspace;
    let paths = wanted.paths.iter().map(|path| workspace.join(path)).collect();
    finish(app.home().restore(&id, &Restore { checkpoint: wanted.checkpoint, paths, with_history: wanted.git }))
}

fn warnings(app: &App, Task { id }: Task, _: Nothing) -> Result<Vec<String>> {
    app.supervisor.status(&id).map(|_| app.supervisor.warnings(&id))
}

fn timeline(app: &App, Task { id }: Task, _: Nothing) -> Result<Outline> {
    app.outlines.with(app.home(), &app.supervisor.status(&id)?, |outline| Ok(outline.clone()))
}

fn output(app: &App, Job { id, job }: Job, Offset { offset }: Offset) -> Result<Output> {
    let page = app.home().output(&id, job, offset.unwrap_or(0))?;
    Ok(Output { text: page.text, next: page.next, total: page.total })
}
