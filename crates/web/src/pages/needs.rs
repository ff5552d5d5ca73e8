//! What a task needs of a person, each with the way to supply it.

use baton_kernel::{BlockCode, Blocked, QuestionStatus, TaskState, WorkKind};
use baton_runtime::TaskStatus;
use maud::{Markup, html};

use super::widgets::{command, distance, endpoint};
use super::{forms, markdown};

pub fn count(task: &TaskStatus) -> usize {
    task.status.questions.len() + usize::from(task.status.blocked.is_some()) + usize::from(task.diagnostic.is_some())
}

pub fn of_task(task: &TaskStatus) -> Markup {
    html! {
        @if let Some(diagnostic) = &task.diagnostic { (trouble(task, diagnostic)) }
        @if let Some(blocked) = &task.status.blocked { (block(task, blocked)) }
        @for asked in &task.status.questions { (question(task, asked)) }
    }
}

fn trouble(task: &TaskStatus, diagnostic: &str) -> Markup {
    let is_malformed = task.status.state == TaskState::Malformed;
    html! {
        section.need data-state="malformed" {
            h3 { @if is_malformed { "This task is malformed" } @else { "The server cannot drive this task" } }
            pre { (diagnostic) }
            div.actions {
                @if is_malformed {
                    @if !task.status.archived { (command(task, "archive", None, "Archive")) }
                    p.faint { "It was set aside untouched. Other tasks are not affected." }
                } @else {
                    (command(task, "resume", None, "Try again"))
                    p.faint { "The server also tries once a minute." }
                }
            }
        }
    }
}

fn block(task: &TaskStatus, blocked: &Blocked) -> Markup {
    let (heading, way_out) = match blocked.code {
        BlockCode::WaitTimeout => ("a job has gone silent", "It goes on by itself if the job prints or ends."),
        BlockCode::Provider if blocked.lifts_itself => {
            ("the provider is down", "It goes on when the provider is back.")
        }
        BlockCode::Provider => ("the provider refused", "Fix that or choose another model, then resume."),
        BlockCode::Budget => ("a limit is spent", "Raise the limit to go on."),
        BlockCode::Workspace => ("the workspace cannot be read", "Fix that, then resume."),
        BlockCode::Declared => ("the lead cannot go on", "A message from you lifts the block."),
        BlockCode::NoProgress => ("no progress", "A message from you lifts the block."),
    };
    let jobs = task.status.in_flight.iter().filter(|work| matches!(work.kind, WorkKind::Job | WorkKind::Check));
    html! {
        section.need data-state="blocked" id={ "block-" (task.id) } {
            h3 { "Blocked: " (heading) }
            (markdown::render(&blocked.message))
            p.faint { (way_out) }
            @match blocked.code {
                BlockCode::Declared | BlockCode::NoProgress => {
                    (forms::message(task, "steer", "send", ("to", "main"), "Steer the lead"))
                }
                BlockCode::WaitTimeout => div.actions {
                    @for job in jobs.map(|job| job.handle.to_string()) {
                        (command(task, "cancel", Some(("handle", &job)), &format!("Cancel {job}")))
                    }
                },
                BlockCode::Budget | BlockCode::Provider | BlockCode::Workspace => {
                    form.inline data-post=(endpoint(task, "resume")) {
                        @if blocked.code == BlockCode::Budget { (forms::limits(&task.status.limits)) }
                        @if blocked.code == BlockCode::Provider { (forms::model(&task.model)) }
                        button.primary { "Resume" }
                    }
                }
            }
        }
    }
}

fn question(task: &TaskStatus, question: &QuestionStatus) -> Markup {
    let id = question.id.to_string();
    html! {
        section.need data-state="asking" id={ "question-" (task.id) "-" (id) } {
            h3 { a href={ "/tasks/" (task.id) "?dialog=" (question.dialog) } { (question.dialog) } " asks" }
            (markdown::render(&question.text))
            (forms::message(task, "reply", "answer", ("question", &id), "Your answer"))
            @if let (Some(default), Some(until)) = (&question.default, question.until) {
                p.faint { "With no answer in " (distance(until)) ", it goes on with “" (default) "”." }
            }
        }
    }
}
