//! Small pieces that many parts use.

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

/// Where the script posts a form, as JSON.
pub fn endpoint(task: &TaskStatus, verb: &str) -> String {
    format!("/api/tasks/{}/{verb}", task.id)
}

/// A button that gives one command, with at most one argument.
pub fn command(task: &TaskStatus, verb: &str, argument: Option<(&str, &str)>, label: &str) -> Markup {
    html! {
        form data-post=(endpoint(task, verb)) {
            @if let Some((name, value)) = argument { input type="hidden" name=(name) value=(value); }
            button.small { (label) }
        }
    }
}
