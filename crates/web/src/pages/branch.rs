//! Where a task's work goes: its branch, its commit and its pull request.

use baton_kernel::{Delivery, Status};
use maud::{Markup, html};

use super::markdown::is_web_address;
use super::widgets::icon;

pub fn commit(id: &str) -> Markup {
    html! { code title=(id) { (format!("{id:.12}")) } }
}

fn name(branch: &str) -> Markup {
    html! { code.chip { (icon("branch")) (branch) } }
}

/// A command printed the pull request's address, so it may be any text.
pub fn delivered(delivery: &Delivery) -> Markup {
    html! {
        p.delivery {
            (name(&delivery.branch))
            span.faint { "at " (commit(&delivery.commit)) }
            @match delivery.pull_request.as_ref().filter(|_| delivery.is_pushed) {
                Some(address) if is_web_address(address) => {
                    a href=(address) title=(address) target="_blank" rel="noreferrer" { "Pull request" }
                }
                Some(text) => span { "Pull request: " (text) },
                None => {}
            }
        }
    }
}

/// Where the work has gone, or else where it is to go.
pub fn of_task(status: &Status) -> Markup {
    let Some(branch) = &status.branch else { return html! {} };
    match (&branch.name, &status.delivery) {
        (Some(wanted), Some(delivery)) if delivery.branch == *wanted => delivered(delivery),
        (Some(wanted), _) => html! {
            p.delivery {
                (name(wanted))
                span.faint { "once verified" @if branch.pull_request { ", with a pull request" } }
            }
        },
        (None, _) => html! { p.delivery.faint { "Only the attempt that wins reaches the branch." } },
    }
}
