//! Small pieces that many parts use.

use std::path::Path;

use baton_kernel::{Span, TaskState, Time};
use baton_runtime::{TaskStatus, phrases};
use maud::{Markup, html};

/// The drawing is in the style sheet.
pub fn icon(name: &str) -> Markup {
    html! { i class={ "icon " (name) } aria-hidden="true" {} }
}

pub fn verdict(is_good: bool) -> Markup {
    let (class, label) = if is_good { ("icon tick", "passed") } else { ("icon cross", "failed") };
    html! { i class=(class) role="img" aria-label=(label) {} }
}

pub fn dot(state: &str) -> Markup {
    html! { i.dot data-state=(state) role="img" aria-label=(state) title=(state) {} }
}

/// A task that the server cannot drive is not running, whatever its store says.
pub fn state_of(task: &TaskStatus) -> String {
    let is_stuck = task.diagnostic.is_some() && task.status.state != TaskState::Malformed;
    if is_stuck { "stuck".into() } else { task.status.state.to_string() }
}

pub fn pill(state: &str) -> Markup {
    html! { span.pill data-state=(state) { (state) } }
}

/// How much of a limit is used.
pub fn meter(name: &str, shown: Markup, limit: String, share: f64) -> Markup {
    html! {
        div.meter {
            span { (name) } span { b { (shown) } " of " (limit) }
            progress.high[share > 0.85] aria-label=(name) value=(format!("{share:.3}")) {}
        }
    }
}

/// A duration, with tenths where whole seconds would say too little.
pub fn length(span: Span) -> String {
    if span < Span::seconds(10) { format!("{:.1}s", span.0 as f64 / 1000.0) } else { phrases::duration(span) }
}

/// The time since or until an instant, which the script keeps current.
pub fn distance(instant: Time) -> Markup {
    html! { time data-distance datetime=(instant) {} }
}

/// A time of day, in the reader's zone.
pub fn clock(instant: Time) -> Markup {
    html! { time data-clock datetime=(instant) {} }
}

pub fn empty(heading: &str, advice: &str) -> Markup {
    html! { div.empty { h2 { (heading) } p { (advice) } } }
}

/// A folder as a person writes it.
pub fn folder(path: &Path) -> String {
    let in_home = std::env::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    in_home.as_deref().unwrap_or(path).display().to_string()
}

/// What tells a task from another of the same title.
pub fn identity(task: &TaskStatus) -> Markup {
    named_in(&task.id, &task.workspace)
}

pub fn named_in(id: &str, workspace: &Path) -> Markup {
    html! {
        span { (id) }
        @if let Some(name) = workspace.file_name() {
            span title=(folder(workspace)) { (name.display()) "/" }
        }
    }
}

/// A person's text. It is not Markdown, which would take the marks out of `__init__.py` and `a/*.py b/*.py`.
pub fn typed(text: &str) -> Markup {
    html! { div.typed { (text.trim()) } }
}

/// Leads from a fixed piece of a transcript or an output back to its growing end.
pub fn follow(href: &str) -> Markup {
    html! { div.follow { a.button href=(href) data-stay { "Follow the end" } } }
}

/// Where the script posts a form, as JSON.
pub fn endpoint(task: &TaskStatus, verb: &str) -> String {
    format!("/api/tasks/{}/{verb}", task.id)
}

pub fn group_endpoint(id: &str, verb: &str) -> String {
    format!("/api/groups/{id}/{verb}")
}

/// A button that gives one command, with at most one argument. Its name keeps it from turning into another.
pub fn command(task: &TaskStatus, verb: &str, argument: Option<(&str, &str)>, label: &str) -> Markup {
    html! {
        form name={ (verb) " " (task.id) " " (argument.unwrap_or_default().1) } data-post=(endpoint(task, verb)) {
            @if let Some((name, value)) = argument { input type="hidden" name=(name) value=(value); }
            button.small { (label) }
        }
    }
}
