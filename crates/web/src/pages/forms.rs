//! Forms. A field's name is its place in the API's JSON, and an empty field is left out.
//!
//! The script keeps what is typed under the form's id, which therefore names all that the form is about.

use std::collections::BTreeSet;
use std::path::Path;

use baton_kernel::{Limit, Limits};
use baton_runtime::{Config, Home, Overrides, TaskStatus};
use maud::{Markup, html};

use super::welcome;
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

fn workspace(path: &Path) -> Markup {
    html! {
        label {
            span { "Folder" small { "The workspace that the team may change" } }
            input.code name="workspace" list="folders" spellcheck="false" value=(folder(path));
        }
    }
}

pub fn model(current: &str) -> Markup {
    html! { label { "Model" input name="model" placeholder=(current) spellcheck="false"; } }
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

fn lines(name: &str, label: &str, hint: &str, example: &str, current: &[String]) -> Markup {
    html! {
        label {
            span { (label) small { (hint) } }
            textarea.code name=(name) data-lines rows="1" placeholder=(example) spellcheck="false" {
                (current.join("\n"))
            }
        }
    }
}

fn checks(current: &[String]) -> Markup {
    lines("checks", "Checks", "Commands that must exit 0, one a line", "cargo test", current)
}

fn protect() -> Markup {
    lines("protect", "Protected files", "Globs of files that must not change, one a line", "tests/**", &[])
}

pub fn start(home: &Home, tasks: &[TaskStatus]) -> Markup {
    let config = Config::load(home.path(), &Overrides::default());
    let default_model = config.clone().and_then(|config| config.model_name());
    let folders: BTreeSet<_> = tasks.iter().map(|task| &task.workspace).collect();
    html! {
        div.column.narrow {
            header.heading { h1 { "New task" } }
            (welcome::card(home))
            form.card.stack #start data-post="/api/tasks" data-opens-task {
                label {
                    span { "Objective" small { "What should be true when the team is done" } }
                    textarea.tall name="objective" rows="4" required autofocus
                        placeholder="Make the flaky upload tests pass, without weakening them" {}
                }
                (workspace(&std::env::current_dir().unwrap_or_default()))
                datalist #folders { @for path in folders.iter().take(50) { option value=(folder(path)) {} } }
                (checks(&[])) (protect())
                div.fields {
                    (model(default_model.as_deref().unwrap_or("PROVIDER/MODEL")))
                    label { "Id" input name="id" placeholder="automatic" spellcheck="false"; }
                }
                (limits(&config.map(|config| config.limits).unwrap_or_default()))
                div.actions {
                    label.option { input type="checkbox" name="no_review"; "Skip the reviewer" }
                    label.option { input type="checkbox" name="no_goal"; "No goal, only a message" }
                    button.primary { "Start" }
                }
            }
        }
    }
}

pub fn change(task: &TaskStatus) -> Markup {
    let goal = task.status.goal.as_ref();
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
            (model(&task.model))
            (limits(&task.status.limits))
            div.actions { button.primary { "Resume" } }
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
