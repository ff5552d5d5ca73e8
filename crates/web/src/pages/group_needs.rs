//! What a group needs of a person, each with the way to supply it.

use baton_runtime::phrases::plural;
use baton_runtime::{GroupKind, GroupStatus, TaskStatus};
use maud::{Markup, html};

use super::widgets::group_endpoint;
use super::{board, branch, forms, lists, needs};

fn waiting(group: &GroupStatus) -> impl Iterator<Item = &TaskStatus> {
    let tasks = group.contenders().filter_map(|member| member.task.as_ref());
    tasks.filter(|task| !task.status.archived && needs::count(task) > 0)
}

fn troubles(group: &GroupStatus) -> Vec<String> {
    group.contenders().filter_map(|member| Some(format!("{}: {}", member.id, member.trouble.as_ref()?))).collect()
}

pub fn count(group: &GroupStatus) -> usize {
    let own = [group.red.is_some(), group.unpaid() > 0, !troubles(group).is_empty(), group.deleted_winner().is_some()];
    own.into_iter().filter(|applies| *applies).count() + waiting(group).map(needs::count).sum::<usize>()
}

/// Those of the whole group open with `heading`. Then come those of its tasks.
pub fn cards(group: &GroupStatus, heading: &Markup) -> Markup {
    let card = |name: &str, content: Markup| {
        html! { section.need id={ "need-" (group.id) "-" (name) } data-state="blocked" { (heading) (content) } }
    };
    let troubles = troubles(group);
    html! {
        @if let Some(failure) = &group.red { (card("red", red(group, failure))) }
        @if group.unpaid() > 0 { (card("budget", spent(group))) }
        @if !troubles.is_empty() { (card("trouble", trouble(group, &troubles))) }
        @if let Some(winner) = group.deleted_winner() {
            (card("winner", html! { h3 { "Its winner, " (winner) ", has been deleted" } p { "Delete the rest too." } }))
        }
        @for task in waiting(group) { (needs::of_task(task, &lists::task_heading(task))) }
    }
}

fn resume(id: &str, name: &str, fields: &Markup) -> Markup {
    html! {
        form.inline id={ (name) "-" (id) } data-post=(group_endpoint(id, "resume")) {
            (fields) button.primary { "Resume" }
        }
    }
}

pub fn raise_budget(id: &str) -> Markup {
    let field = html! {
        label {
            span { "A larger budget" small { "The new total in dollars, for all its tasks" } }
            input name="budget_usd" inputmode="decimal" data-amount required;
        }
    };
    resume(id, "budget", &field)
}

fn spent(group: &GroupStatus) -> Markup {
    html! {
        h3 { "Blocked: the budget is spent, with " (plural(group.unpaid(), "task")) " to go" }
        (board::budget(group))
        (raise_budget(&group.id))
    }
}

fn red(group: &GroupStatus, failure: &str) -> Markup {
    html! {
        h3 { "Nothing was started: the checks fail on " (branch::commit(&group.from)) }
        pre { (failure) }
        (resume(&group.id, "red", &forms::checks(&[])))
        form.actions id={ "allow-red-" (group.id) } data-post=(group_endpoint(&group.id, "resume")) {
            input type="hidden" name="allow_red" value="true" data-json;
            button.small { "Start anyway" } p.faint { "If the tasks are to make them pass." }
        }
    }
}

fn trouble(group: &GroupStatus, troubles: &[String]) -> Markup {
    let fields = html! {
        @if group.kind == GroupKind::Attempts {
            (forms::line("branch", "Another branch", "or leave it empty to try again"))
        }
    };
    html! {
        h3 { "Blocked: " (plural(troubles.len(), "task")) " cannot go on" }
        pre { (troubles.join("\n")) }
        (resume(&group.id, "retry", &fields))
    }
}
