//! A group at a glance: a backlog's tasks in rows, or attempts side by side. Each keeps its place in every state.

use baton_kernel::show_score;
use baton_runtime::phrases::{cost, dollars, plural, scores_line, spend};
use baton_runtime::{GroupKind, GroupState, GroupStatus, MemberStatus};
use maud::{Markup, html};

use super::controls::{hold, labelled};
use super::widgets::{distance, group_endpoint, icon, meter, named_in, pill};
use super::{branch, forms, lists};

pub fn title(group: &GroupStatus) -> String {
    match (group.kind, group.members.first()) {
        (GroupKind::Attempts, Some(first)) => first.title.clone(),
        _ => format!("Backlog {}", group.id),
    }
}

/// Such as `3 attempts`.
pub fn size(group: &GroupStatus) -> String {
    plural(group.members.len(), if group.kind == GroupKind::Backlog { "task" } else { "attempt" })
}

/// None until it has begun.
pub fn href(member: &MemberStatus) -> Option<String> {
    member.task.as_ref().map(|task| format!("/tasks/{}", task.id))
}

pub fn header(group: &GroupStatus, is_report: bool) -> Markup {
    let (id, state) = (&group.id, group.state);
    let warning = format!("Delete {id} and its tasks, with their transcripts and snapshots? The branches stay.");
    let is_held = matches!(state, GroupState::Stopped | GroupState::Blocked);
    html! {
        header.top {
            div.name {
                h1 title=(title(group)) { (title(group)) }
                p.meta {
                    span #state { (pill(&state.to_string())) }
                    (named_in(id, &group.workspace))
                    span.wide { "from " (branch::commit(&group.from)) }
                    span.wide { "started " (distance(group.created)) " ago" }
                }
            }
            div.controls {
                @if state != GroupState::Achieved {
                    (hold(&group_endpoint(id, "resume"), "resume", "Resume", "lift every hold", is_held))
                    (hold(&group_endpoint(id, "stop"), "stop", "Stop", "every task", state != GroupState::Stopped))
                    div.sheet #change popover { (change(group)) }
                }
                nav.tabs aria-label="Views" {
                    a href={ "/groups/" (id) } data-key="t" aria-current=[(!is_report).then_some("page")] { "Board" }
                    a href={ "/groups/" (id) "/report" } data-key="r"
                        aria-current=[is_report.then_some("page")] { "Report" }
                }
                button.square popovertarget="more" aria-label="More commands" { (icon("more")) }
                div.menu #more popover {
                    @if state != GroupState::Achieved {
                        button popovertarget="change" { (labelled("Change and resume…", "budget, checks, model")) }
                    }
                    form #delete data-delete={ "/api/groups/" (id) } data-confirm=(warning) {
                        button.danger { (labelled("Delete…", "remove it and its tasks")) }
                    }
                }
            }
        }
    }
}

fn change(group: &GroupStatus) -> Markup {
    let budget = group.budget_micros.map_or("no limit".into(), |micros| (micros as f64 / 1e6).to_string());
    html! {
        form.stack id={ "change-" (group.id) } data-post=(group_endpoint(&group.id, "resume")) {
            h2 { "Change and resume" }
            p.faint { "What you leave empty stays as it is. The rest goes to each unfinished task." }
            div.fields {
                (forms::amount("budget_usd", "Dollars for all", &budget))
                (forms::amount("jobs", "Tasks at once", &group.jobs.to_string()))
            }
            (forms::checks(&[]))
            (forms::model("PROVIDER/MODEL"))
            div.actions { button.primary { "Resume" } }
        }
    }
}

pub fn budget(group: &GroupStatus) -> Markup {
    let spent = html! { (cost(&group.usage)) };
    match group.budget_micros {
        Some(budget) => meter("Budget", spent, dollars(budget), group.usage.cost_micros as f64 / budget.max(1) as f64),
        None => html! { div.meter { span { "No budget" } b { (spent) } } },
    }
}

pub fn render(group: &GroupStatus) -> Markup {
    html! {
        section.card #progress {
            header { h2 { (size(group)) } span.faint { (group.tally()) } }
            div.padded.stack {
                div.strip aria-hidden="true" {
                    @for member in &group.members { i data-state=(member.outcome) title=(member.name) {} }
                }
                (budget(group))
                small { (spend(&group.usage)) " · up to " (group.jobs) " at once" }
            }
        }
        @match group.kind {
            GroupKind::Backlog => div.card.rows { @for member in &group.members { (row(member)) } },
            GroupKind::Attempts => div.attempts { @for member in &group.members { (attempt(member)) } },
        }
    }
}

fn row(member: &MemberStatus) -> Markup {
    let status = member.task.as_ref().map(|task| &task.status);
    html! {
        div.row.member id={ "member-" (member.name) } {
            (pill(&member.outcome.to_string()))
            div {
                a.titled href=[href(member)] data-row {
                    strong { (member.title) } span.meta { span { (member.name) } }
                }
                @if let Some(task) = &member.task { p { (lists::gist(task)) } }
                @if let Some(delivery) = status.and_then(|it| it.delivery.as_ref()) { (branch::delivered(delivery)) }
            }
            @if let Some(status) = status {
                div.figures { span { (cost(&status.usage)) } p { (plural(status.usage.calls, "call")) } }
            }
        }
    }
}

fn attempt(member: &MemberStatus) -> Markup {
    html! {
        section.card.attempt id={ "member-" (member.name) } data-state=(member.outcome) {
            header { h2 { a href=[href(member)] data-row { "Attempt " (member.name) } } (pill(&member.outcome.to_string())) }
            @if let Some(task) = &member.task {
                @let (status, goal) = (&task.status, task.status.goal.as_ref());
                div.padded.stack {
                    dl.facts {
                        dt { "Model" } dd { (task.model) }
                        dt { "Cost" } dd { (cost(&status.usage)) }
                        dt { "Work" }
                        dd {
                            (plural(status.usage.calls, "call"))
                            @if let Some(goal) = goal { ", " (plural(goal.round, "round")) }
                        }
                        @if let Some(scores) = goal.and_then(|goal| goal.scores.as_ref()) {
                            dt { "Own score" } dd { (scores_line(scores)) }
                        }
                        @if let Some(last) = final_score(member) { dt { "Final score" } dd { b { (last) } } }
                    }
                    p.gist { (lists::gist(task)) }
                    @if let Some(delivery) = &status.delivery { (branch::delivered(delivery)) }
                    p { a href={ "/tasks/" (task.id) "/report" } { "Report and changes" } }
                }
            }
        }
    }
}

pub fn final_score(member: &MemberStatus) -> Option<String> {
    member.final_score.map(show_score).or(member.final_failure.clone())
}
