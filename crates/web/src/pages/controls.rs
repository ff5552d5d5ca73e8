//! The head of a task's pages: what it is, and the commands for it as a whole.

use baton_kernel::{DialogState, TaskState};
use baton_runtime::TaskStatus;
use maud::{Markup, html};

use super::widgets::{distance, endpoint, icon, identity, pill, state_of};
use super::{Place, forms, lists};

pub fn header(task: &TaskStatus, place: &Place) -> Markup {
    let is_readable = task.status.state != TaskState::Malformed;
    html! {
        header.top {
            div.name {
                h1 title=(lists::title(task)) { (lists::title(task)) }
                p.meta {
                    span #state { (pill(&state_of(task))) @if task.status.archived { " " (pill("archived")) } }
                    (identity(task))
                    @if let Some(group) = &task.group { span { a href={ "/groups/" (group) } { "Board" } } }
                    @if is_readable {
                        span.wide { (task.model) }
                        span.wide { "started " (distance(task.status.created)) " ago" }
                    }
                }
            }
            div.controls {
                @if is_readable {
                    @if task.status.state != TaskState::Achieved { (holds(task)) }
                    (views(task, place))
                    div.sheet #change popover { (forms::change(task)) }
                }
                button.square popovertarget="more" aria-label="More commands" { (icon("more")) }
                (menu(task, is_readable))
            }
        }
    }
}

fn views(task: &TaskStatus, place: &Place) -> Markup {
    let views = [
        ("", "t", "Team", matches!(place, Place::Task { .. })),
        ("/report", "r", "Report", matches!(place, Place::Report { .. })),
        ("/checkpoints", "c", "Checkpoints", matches!(place, Place::Checkpoints { .. })),
    ];
    html! {
        nav.tabs aria-label="Views" {
            @for (path, key, label, is_here) in views {
                a href={ "/tasks/" (task.id) (path) } data-key=(key)
                    aria-current=[is_here.then_some("page")] { (label) }
            }
        }
    }
}

pub fn labelled(label: &str, effect: &str) -> Markup {
    html! { span { (label) small { (effect) } } }
}

/// Each button keeps its place in every state, so a second click never lands on another.
fn holds(task: &TaskStatus) -> Markup {
    let state = task.status.state;
    let is_held = matches!(state, TaskState::Paused | TaskState::Stopped);
    let is_any_held = task.status.dialogs.iter().any(|dialog| dialog.state == DialogState::Held);
    let buttons = [
        ("resume", "Resume", "lift every hold", is_held || is_any_held || state == TaskState::Blocked),
        ("pause", "Pause", "turns finish, jobs go on", !is_held),
        ("stop", "Stop", "cut turns, end jobs", state != TaskState::Stopped),
    ];
    html! {
        @for (verb, label, effect, applies) in buttons { (hold(&endpoint(task, verb), verb, label, effect, applies)) }
    }
}

pub fn hold(endpoint: &str, verb: &str, label: &str, effect: &str, applies: bool) -> Markup {
    html! {
        form id=(verb) data-post=(endpoint) {
            button.verb title=(effect) disabled[!applies] { (icon(verb)) (labelled(label, effect)) }
        }
    }
}

fn menu(task: &TaskStatus, is_readable: bool) -> Markup {
    let warning = format!("Delete {} with its transcripts and snapshots? The workspace stays.", task.id);
    html! {
        div.menu #more popover {
            @if is_readable {
                button popovertarget="change" { (labelled("Change and resume…", "objective, checks, model, limits")) }
                form #fork data-post=(endpoint(task, "fork")) data-opens-task {
                    button { (labelled("Fork", "copy it as a paused task")) }
                }
            }
            @if task.status.archived {
                form #unarchive data-post=(endpoint(task, "unarchive")) {
                    button { (labelled("Unarchive", "list it again, and start nothing")) }
                }
            } @else {
                form #archive data-post=(endpoint(task, "archive")) {
                    button { (labelled("Archive", "stop it and hide it")) }
                }
            }
            form #delete data-delete={ "/api/tasks/" (task.id) } data-confirm=(warning) {
                button.danger { (labelled("Delete…", "remove all that Baton holds of it")) }
            }
        }
    }
}
