//! Forms. A field's name is its place in the API's JSON, and an empty field is left out.
//!
//! The script keeps what is typed under the form's id, which therefore names all that the form is about.

use std::path::Path;

use baton_kernel::{Limit, Limits, Measure, show_score};
use baton_runtime::TaskStatus;
use maud::{Markup, html};

use super::scores;
use super::widgets::{endpoint, folder};

/// A box for text, which goes with one more argument.
#[derive(Clone, Copy)]
pub struct TextBox<'a> {
    pub place: &'a str,
    pub verb: &'a str,
    pub argument: (&'a str, &'a str),
    pub prompt: &'a str,
    /// Why the text can no longer be sent, which shows only once that is so.
    pub too_late: &'a str,
    /// A box that is not open shows only while it holds text.
    pub is_open: bool,
}

impl TextBox<'_> {
    pub fn render(self, task: &TaskStatus) -> Markup {
        let Self { place, verb, argument: (name, value), prompt, too_late, is_open } = self;
        html! {
            form.compose id={ (place) "-" (task.id) "-" (value) } data-post=(endpoint(task, verb)) data-gone[!is_open] {
                p.late role="status" { (too_late) " Your text was not sent." }
                input type="hidden" name=(name) value=(value);
                textarea name="text" rows="1" required placeholder=(prompt) aria-label=(prompt) {}
                button.primary { "Send" }
            }
        }
    }
}

pub fn workspace(path: &Path) -> Markup {
    html! {
        label {
            span { "Folder" small { "The workspace that the team may change" } }
            input.code name="workspace" list="folders" spellcheck="false" value=(folder(path));
        }
    }
}

pub fn model(current: &str) -> Markup {
    line("model", "Model", current)
}

pub fn label(limit: Limit) -> &'static str {
    match limit {
        Limit::CostUsd => "Dollars",
        Limit::Calls => "Model calls",
        Limit::Rounds => "Rounds",
        Limit::Tokens => "Tokens",
        Limit::Time => "Time",
        Limit::Group => "Budget",
    }
}

pub fn limits(current: &Limits) -> Markup {
    let tokens = current.tokens.map_or("no limit".into(), |tokens| tokens.to_string());
    let time = current.time.map_or("such as 8h".into(), |time| time.to_string());
    let field = |limit: Limit, keyboard: &str, current: String| {
        html! { label { (label(limit)) input name=(limit) inputmode=(keyboard) data-amount placeholder=(current); } }
    };
    html! {
        div.fields {
            (field(Limit::CostUsd, "decimal", current.cost_usd.to_string()))
            (field(Limit::Calls, "numeric", current.calls.to_string()))
            (field(Limit::Rounds, "numeric", current.rounds.to_string()))
            (field(Limit::Tokens, "numeric", tokens))
            (field(Limit::Time, "text", time))
        }
    }
}

pub fn lines(name: &str, label: &str, hint: &str, example: &str, current: &[String]) -> Markup {
    html! {
        label {
            span { (label) small { (hint) } }
            textarea.code name=(name) data-lines rows="1" placeholder=(example) spellcheck="false" {
                (current.join("\n"))
            }
        }
    }
}

pub fn checks(current: &[String]) -> Markup {
    lines("checks", "Checks", "Commands that must exit 0, one a line", "cargo test", current)
}

pub fn protect() -> Markup {
    lines("protect", "Protected files", "Globs of files that must not change, one a line", "tests/**", &[])
}

/// A field of one line.
pub fn line(name: &str, label: &str, example: &str) -> Markup {
    html! { label { (label) input name=(name) placeholder=(example) spellcheck="false"; } }
}

pub fn amount(name: &str, label: &str, example: &str) -> Markup {
    html! { label { (label) input name=(name) inputmode="decimal" data-amount placeholder=(example); } }
}

/// A phone's keyboard for amounts has no minus.
pub fn target(example: &str) -> Markup {
    html! { label { "Target" input name="target" data-amount placeholder=(example); } }
}

pub fn option(name: &str, label: &str) -> Markup {
    html! { label.option { input type="checkbox" name=(name); (label) } }
}

/// Filled in whole, since another command would otherwise go without the target.
pub fn measure(current: &Measure) -> Markup {
    let verb = scores::verb(current);
    html! {
        label { (verb) input.code name=(verb.to_lowercase()) value=(current.command) spellcheck="false"; }
        div.fields {
            label { "Target" input name="target" data-amount placeholder="none" value=[current.target]; }
            label { "Most runs" input name="samples" data-amount placeholder="automatic" value=[current.samples]; }
        }
    }
}

pub fn change(task: &TaskStatus) -> Markup {
    let goal = task.status.goal.as_ref();
    let branch = task.status.branch.as_ref();
    let under_way = goal.filter(|goal| goal.receipt.is_none());
    html! {
        form.stack id={ "change-" (task.id) } data-post=(endpoint(task, "resume")) data-only-changes {
            h2 { "Change and resume" }
            p.faint { "What you leave alone or empty stays as it is." }
            label {
                "Objective"
                textarea.tall name="objective" rows="3" placeholder="What should be true when the team is done" {
                    @if let Some(goal) = goal { (goal.spec.objective) }
                }
            }
            (checks(goal.map_or(&[], |goal| &goal.spec.checks)))
            @if under_way.is_none() { (protect()) }
            (workspace(&task.workspace))
            div.fields {
                (model(&task.model))
                @if let Some(name) = branch.and_then(|branch| branch.name.as_ref()) { (line("branch", "Branch", name)) }
                @if let Some(measure) = goal.and_then(|goal| goal.spec.measure.as_ref()) {
                    (target(&measure.target.map_or("none".into(), show_score)))
                }
            }
            (limits(&task.status.limits))
            div.actions {
                @if branch.is_some_and(|branch| branch.name.is_some() && !branch.pull_request) {
                    (option("pull_request", "Open a pull request"))
                }
                button.primary { "Resume" } }
        }
        @if let Some(goal) = under_way { (accept_protected(task, &goal.spec.protect)) }
    }
}

/// Giving globs to a goal that is under way accepts the files as they are, so it never rides along with another change.
fn accept_protected(task: &TaskStatus, globs: &[String]) -> Markup {
    let warning = "Accept the protected files as they are now, with any change that the team has made to them?";
    html! {
        details.fold.protection id={ "protection-" (task.id) } {
            summary { b { "Protected files" } span { (globs.join(", ")) } }
            form.stack id={ "accept-" (task.id) } data-post=(endpoint(task, "resume")) data-confirm=(warning) {
                label {
                    span { "Globs" small { "One a line. From here on, these files must stay as they are now" } }
                    textarea.code name="protect" data-lines rows="1" required spellcheck="false" { (globs.join("\n")) }
                }
                div.actions { button { "Accept them as they are, and resume" } }
            }
        }
    }
}
