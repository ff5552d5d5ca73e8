//! The head of a task's pages: what it is, and the commands for it as a whole.

use baton_kernel::{DialogState, TaskState};
use baton_runtime::TaskStatus;
use maud::{Markup, html};

use super::widgets::{distance, endpoint, icon, pill, state_of};
use super::{forms, lists};

pub fn header(task: &TaskStatus, is_report: bool) -> Markup {
    let is_readable = task.status.state != TaskState::Malformed;
    html! {
        header.top {
            div.name {
                h1 title=(lists::title(task)) { (lists::title(task)) }
                p.meta {
                    span #state { (pill(&state_of(task))) }
                    @if task.status.archived { (pill("archived")) }
                    span { (task.id) }
                    @if is_readable {
                        @let folder = task.workspace.file_name().unwrap_or_default();
                        span.wide title=(task.workspace.display()) { (folder.display()) "/" }
                        span.wide { (task.model) }
                        span { "started " (distance(task.status.created)) " ago" }
                    }
                }
            }
            div.controls {
                @if is_readable {
                    nav.tabs aria-label="Views" {
                        a href={ "/tasks/" (task.id) } data-key="t" aria-current=[(!is_report).then_some("page")] {
                            "Team"
                        }
                        a href={ "/tasks/" (task.id) "/report" } data-key="r"
                            aria-current=[is_report.then_some("page")] {
                            "Report"
                        }
                    }
                    (holds(task))
                    div.sheet #change popover { (forms::change(task)) }
                }
                button.square popovertarget="more" aria-label="More commands" { (icon("more")) }
                (menu(task, is_readable))
            }
        }
    }
}

fn labelled(label: &str, effect: &str) -> Markup {
    html! { span { (label) small { (effect) } } }
}

fn holds(task: &TaskStatus) -> Markup {
    let state = task.status.state;
    let is_held = matches!(state, TaskState::Paused | TaskState::Stopped);
    let is_any_held = task.status.dialogs.iter().any(|dialog| dialog.state == DialogState::Held);
    let button = |verb: &str, label: &str, effect: &str| {
        html! {
            form id=(verb) data-post=(endpoint(task, verb)) { button.verb { (icon(verb)) (labelled(label, effect)) } }
        }
    };
    html! {
        @if state != TaskState::Achieved {
            @if is_held || is_any_held || state == TaskState::Blocked {
                (button("resume", "Resume", "lift every hold"))
            }
            @if !is_held { (button("pause", "Pause", "turns finish, jobs go on")) }
            @if state != TaskState::Stopped { (button("stop", "Stop", "cut turns, end jobs")) }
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
            @if !task.status.archived {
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
