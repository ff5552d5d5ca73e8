//! What a task needs of a person, each with the way to supply it.

use baton_kernel::{BlockCode, Blocked, QuestionStatus, TaskState};
use baton_runtime::{Advice, TaskStatus, now};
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
    let heading = match blocked.code {
        BlockCode::WaitTimeout => "a job has gone silent",
        BlockCode::Provider if blocked.lifts_itself => "the provider is down",
        BlockCode::Provider => "the provider refused",
        BlockCode::Budget => "a limit is spent",
        BlockCode::Workspace => "the workspace cannot be read",
        BlockCode::Check => "a check cannot be run",
        BlockCode::Measure => "the start cannot be measured",
        BlockCode::Delivery => "the work could not be handed over",
        BlockCode::StaleReceipt => "the receipt no longer holds",
        BlockCode::Declared => "the lead cannot go on",
        BlockCode::NoProgress => "no progress",
    };
    let advice = Advice::of(blocked, &task.status, now());
    html! {
        section.need data-state="blocked" id={ "block-" (task.id) } {
            h3 { "Blocked: " (heading) }
            (markdown::render(&blocked.message))
            p.faint { (advice.in_words()) }
            (way_out(task, &advice))
        }
    }
}

fn way_out(task: &TaskStatus, advice: &Advice) -> Markup {
    let resume = |fields: Markup| {
        html! { form.inline data-post=(endpoint(task, "resume")) { (fields) button.primary { "Resume" } } }
    };
    match advice {
        Advice::Steer => forms::message(task, "steer", "send", ("to", "main"), "Steer the lead"),
        Advice::WaitForJob(Some(job)) => html! {
            div.actions { (command(task, "cancel", Some(("handle", &job.to_string())), &format!("Cancel {job}"))) }
        },
        Advice::WaitForJob(None) | Advice::RaiseBudget => html! {},
        Advice::RaiseLimit { .. } => resume(forms::limits(&task.status.limits)),
        Advice::WaitForProvider | Advice::FixProvider => resume(forms::model(&task.model)),
        Advice::FixWorkspace | Advice::FixCheck | Advice::FixMeasure | Advice::FixDelivery | Advice::Reopen => {
            resume(html! {})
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
