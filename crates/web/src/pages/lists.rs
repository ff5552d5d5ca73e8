//! The views of all tasks: navigation, the list and the inbox.

use std::cmp::Reverse;

use baton_kernel::{ItemStatus, TaskState};
use baton_runtime::TaskStatus;
use baton_runtime::phrases::{cost, plural};
use baton_transcript::headline;
use maud::{Markup, html};

use super::widgets::{distance, dot, empty, icon, identity, pill, state_of};
use super::{Place, markdown, needs};

const MOST_IN_NAVIGATION: usize = 12;
const MOST_IN_LIST: usize = 100;
const GROUPS: [&str; 4] = ["Needs you", "At work", "On hold", "Finished"];

/// A place in [`GROUPS`].
fn group(task: &TaskStatus) -> usize {
    match task.status.state {
        _ if needs::count(task) > 0 => 0,
        TaskState::Achieved | TaskState::Idle => 3,
        TaskState::Paused | TaskState::Stopped => 2,
        _ => 1,
    }
}

fn grouped<'a>(tasks: impl Iterator<Item = &'a TaskStatus>) -> Vec<(&'static str, Vec<&'a TaskStatus>)> {
    let mut groups = GROUPS.map(|name| (name, Vec::new()));
    for task in tasks {
        groups[group(task)].1.push(task);
    }
    // By creation, so that live tasks do not trade places with each event.
    for (_, tasks) in &mut groups[..2] {
        tasks.sort_by_key(|task| (Reverse(task.status.created), &task.id));
    }
    groups.into_iter().filter(|(_, tasks)| !tasks.is_empty()).collect()
}

fn current(tasks: &[TaskStatus]) -> impl Iterator<Item = &TaskStatus> {
    tasks.iter().filter(|task| !task.status.archived)
}

fn objective(task: &TaskStatus) -> &str {
    task.status.goal.as_ref().map_or(&task.status.title, |goal| &goal.spec.objective)
}

/// An objective of several lines is named by its first.
pub fn title(task: &TaskStatus) -> String {
    headline(objective(task).lines().next().unwrap_or(&task.id).trim_start_matches('#'))
}

pub fn navigation(tasks: &[TaskStatus], place: &Place) -> Markup {
    let waiting: usize = current(tasks).map(needs::count).sum();
    let links = [
        ("/", "g", "list", "Tasks", matches!(place, Place::Tasks { is_archive: false, .. })),
        ("/inbox", "i", "inbox", "Inbox", matches!(place, Place::Inbox)),
        ("/archive", "a", "box", "Archive", matches!(place, Place::Tasks { is_archive: true, .. })),
        ("/new", "n", "plus", "New task", matches!(place, Place::Start)),
    ];
    html! {
        div.places {
            @for (href, key, picture, label, is_here) in links {
                a href=(href) data-key=(key) aria-label=(label) aria-current=[is_here.then_some("page")] {
                    (icon(picture)) span { (label) }
                    @if href == "/inbox" && waiting > 0 { b.count #waiting { (waiting) } }
                }
            }
        }
        div.recent {
            @for (name, tasks) in grouped(current(tasks)) {
                section name=(name) {
                    h2 { (name) }
                    @for task in tasks.iter().take(MOST_IN_NAVIGATION) {
                        @let is_here = place.task() == Some(&task.id);
                        a href={ "/tasks/" (task.id) } title={ (task.id) ": " (title(task)) }
                            aria-current=[is_here.then_some("page")] {
                            (dot(&state_of(task))) span { (title(task)) }
                        }
                    }
                    @if tasks.len() > MOST_IN_NAVIGATION {
                        a.more href="/" { (tasks.len() - MOST_IN_NAVIGATION) " more" }
                    }
                }
            }
        }
    }
}

/// Every word of the search, in any order.
fn matches(task: &TaskStatus, words: &[String]) -> bool {
    let questions: Vec<&str> = task.status.questions.iter().map(|question| question.text.as_str()).collect();
    let (id, workspace, state) = (&task.id, task.workspace.display(), state_of(task));
    let text = format!("{id} {workspace} {state} {} {}", objective(task), questions.join(" ")).to_lowercase();
    words.iter().all(|word| text.contains(word))
}

/// `welcome` stands above the list.
pub fn tasks(tasks: &[TaskStatus], is_archive: bool, search: &str, welcome: &Markup) -> Markup {
    let words: Vec<String> = search.split_whitespace().map(str::to_lowercase).collect();
    let is_wanted =
        |task: &&TaskStatus| task.status.archived == is_archive && (words.is_empty() || matches(task, &words));
    let groups = grouped(tasks.iter().filter(is_wanted));
    html! {
        div.column {
            header.heading {
                h1 { @if is_archive { "Archive" } @else { "Tasks" } }
                input #search type="search" placeholder="Search" aria-label="Search" data-key="/";
                a.button.primary href="/new" { "New task" }
            }
            @if !is_archive { (welcome) }
            @for (name, tasks) in &groups {
                section name=(name) {
                    h2.group { (name) span { (tasks.len()) } }
                    div.card.rows { @for task in tasks.iter().take(MOST_IN_LIST) { (row(task)) } }
                    @if tasks.len() > MOST_IN_LIST {
                        p.faint { "Search finds the other " (tasks.len() - MOST_IN_LIST) "." }
                    }
                }
            }
            @if groups.is_empty() {
                @if !words.is_empty() {
                    (empty("No task matches", "Search looks at objectives, questions, ids, folders and states."))
                }
                @else if is_archive { (empty("The archive is empty", "Archiving stops a task and moves it here.")) }
                @else { (empty("No tasks yet", "Start one here, or with baton run in a terminal.")) }
            }
        }
    }
}

fn named(task: &TaskStatus) -> Markup {
    html! { strong { (title(task)) } span.meta { (identity(task)) } }
}

fn row(task: &TaskStatus) -> Markup {
    let status = &task.status;
    let items = &status.taskdoc.checklist;
    let closed = items.iter().filter(|item| item.status != ItemStatus::Open).count();
    html! {
        a.row href={ "/tasks/" (task.id) } data-row {
            (pill(&state_of(task)))
            div { div.titled { (named(task)) } p { (gist(task)) } }
            @if status.state != TaskState::Malformed {
                div.figures {
                    span { (distance(status.updated)) " ago" }
                    p {
                        @if !items.is_empty() {
                            (closed) "/" (items.len()) " items · "
                        }
                        (plural(status.usage.calls, "call"))
                        @if status.usage.cost_micros > 0 { " · " (cost(&status.usage)) }
                    }
                }
            }
        }
    }
}

/// The one line that says most about a task now.
fn gist(task: &TaskStatus) -> String {
    let status = &task.status;
    let receipt = status.receipt();
    let waiting = |work: &baton_kernel::InFlight| format!("Waiting on {}, {}", work.handle, work.label);
    (task.diagnostic.as_deref().map(headline))
        .or_else(|| status.blocked.as_ref().map(|block| headline(&block.message)))
        .or_else(|| status.questions.first().map(|question| markdown::gist(&question.text)))
        .or_else(|| receipt.map(|receipt| markdown::gist(&receipt.summary)))
        .or_else(|| status.in_flight.first().map(waiting))
        .unwrap_or_else(|| markdown::gist(&status.answer))
}

pub fn inbox(tasks: &[TaskStatus]) -> Markup {
    let mut waiting: Vec<_> = current(tasks).filter(|task| needs::count(task) > 0).collect();
    waiting.sort_by_key(|task| (task.status.created, &task.id));
    let heading = |task: &TaskStatus| {
        html! { a.titled href={ "/tasks/" (task.id) } data-row { (named(task)) } }
    };
    html! {
        div.column {
            header.heading { h1 { "Inbox" } }
            @for task in &waiting { (needs::of_task(task, &heading(task))) }
            @if waiting.is_empty() { (empty("Nothing needs you", "Questions and blocks from every task show here.")) }
        }
    }
}
