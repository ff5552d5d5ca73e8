//! What a task needs of a person, each with the way to supply it.

use baton_kernel::{BlockCode, Blocked, QuestionStatus, TaskState};
use baton_runtime::{Advice, TaskStatus, now};
use maud::{Markup, html};

use super::forms::{self, TextBox};
use super::widgets::{command, distance, endpoint, group_endpoint};
use super::{goal, group_needs, markdown};

/// A spent budget is counted once, for the group.
pub fn count(task: &TaskStatus) -> usize {
    let is_blocked = task.status.blocked.is_some() && !task.lacks_money();
    task.status.questions.len() + usize::from(is_blocked) + usize::from(task.diagnostic.is_some())
}

/// Each card opens with `heading`.
pub fn of_task(task: &TaskStatus, heading: &Markup) -> Markup {
    let card = |name: &str, state: &str, content: Markup| {
        html! { section.need id={ "need-" (task.id) "-" (name) } data-state=(state) { (heading) (content) } }
    };
    html! {
        @if let Some(diagnostic) = &task.diagnostic { (card("trouble", "malformed", trouble(task, diagnostic))) }
        @if let Some(blocked) = &task.status.blocked { (card("block", "blocked", block(task, blocked))) }
        @for asked in &task.status.questions { (card(&asked.id.to_string(), "asking", question(task, asked))) }
    }
}

/// A fault in the configuration, which is no one task's.
pub fn of_config(trouble: &str) -> Markup {
    html! {
        section.need #config data-state="malformed" role="alert" {
            h3 { "The configuration has a fault" }
            pre { (trouble) }
            p.faint { "Unfinished tasks wait, and go on by themselves once the file is mended." }
        }
    }
}

pub fn warnings(warnings: &[String]) -> Markup {
    html! {
        @if !warnings.is_empty() {
            ul #warnings { @for warning in warnings { li.note data-state="asking" { (markdown::render(warning)) } } }
        }
    }
}

fn trouble(task: &TaskStatus, diagnostic: &str) -> Markup {
    let is_malformed = task.status.state == TaskState::Malformed;
    html! {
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

fn block(task: &TaskStatus, blocked: &Blocked) -> Markup {
    let heading = match blocked.code {
        BlockCode::WaitTimeout => "a job has gone silent",
        BlockCode::Provider if blocked.lifts_itself => "the provider is down",
        BlockCode::Provider => "the provider refused",
        BlockCode::Budget if task.lacks_money() => "its group cannot pay",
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
        h3 { "Blocked: " (heading) }
        @if let Advice::RaiseLimit { limit: Some(limit), to } = &advice {
            p { "Raise “" (forms::label(*limit)) "” to go on" @if let Some(to) = to { ", such as to " (to) } "." }
        } @else {
            (markdown::render(&blocked.message))
            p.faint {
                @if task.lacks_money() { "It goes on when its group can pay." } @else { (advice.in_words()) }
            }
        }
        @if blocked.code == BlockCode::Budget && !task.lacks_money() { (goal::spend(&task.status)) }
        (way_out(task, &advice))
    }
}

fn way_out(task: &TaskStatus, advice: &Advice) -> Markup {
    let form = |endpoint: String, fields: Markup| {
        html! { form.inline id={ "unblock-" (task.id) } data-post=(endpoint) { (fields) button.primary { "Resume" } } }
    };
    let resume = |fields: Markup| form(endpoint(task, "resume"), fields);
    match advice {
        Advice::Steer => {
            let (prompt, too_late) = ("Steer the lead", "The block has been lifted.");
            TextBox { place: "steer", verb: "send", argument: ("to", "main"), prompt, too_late, is_open: true }
                .render(task)
        }
        Advice::WaitForJob(Some(job)) => html! {
            div.actions { (command(task, "cancel", Some(("handle", &job.to_string())), &format!("Cancel {job}"))) }
        },
        Advice::WaitForJob(None) => html! {},
        Advice::RaiseBudget => html! { @if let Some(group) = &task.group { (group_needs::raise_budget(group)) } },
        Advice::FixMeasure => {
            let measure = task.status.goal.as_ref().and_then(|goal| goal.spec.measure.as_ref());
            // The rest of a group would fail on the same measure.
            let whole = task.group.as_ref().map_or(endpoint(task, "resume"), |group| group_endpoint(group, "resume"));
            form(whole, measure.map(forms::measure).unwrap_or_default())
        }
        Advice::FixDelivery => html! {
            (resume(forms::line("branch", "Another branch", "or leave it empty to try again")))
            @if task.status.branch.as_ref().is_some_and(|branch| branch.pull_request) {
                form id={ "no-pull-request-" (task.id) } data-post=(endpoint(task, "resume")) {
                    input type="hidden" name="pull_request" value="false" data-json;
                    button.small { "Give up the pull request" }
                }
            }
        },
        Advice::RaiseLimit { .. } => resume(forms::limits(&task.status.limits)),
        Advice::WaitForProvider | Advice::FixProvider => resume(forms::model(&task.model)),
        Advice::FixWorkspace | Advice::FixCheck | Advice::Reopen => resume(html! {}),
    }
}

fn question(task: &TaskStatus, question: &QuestionStatus) -> Markup {
    let id = question.id.to_string();
    let (prompt, too_late) = match question.is_plan {
        true => ("Say what should change", "This plan no longer waits."),
        false => ("Your answer", "The question is closed."),
    };
    let answer =
        TextBox { place: "reply", verb: "answer", argument: ("question", &id), prompt, too_late, is_open: true };
    html! {
        h3 {
            a href={ "/tasks/" (task.id) "?dialog=" (question.dialog) } { (question.dialog) }
            @if question.is_plan { " proposes a plan" } @else { " asks" }
        }
        (markdown::render(&question.text))
        @if question.is_plan {
            form.actions id={ "approve-" (task.id) "-" (id) } data-post=(endpoint(task, "approve")) {
                button.approve { "Approve the plan" } p.faint { "No file changes until you do." }
            }
        }
        (answer.render(task))
        @if let (Some(default), Some(until)) = (&question.default, question.until) {
            p.faint { "With no answer in " (distance(until)) ", it goes on with “" (default) "”." }
        }
    }
}
