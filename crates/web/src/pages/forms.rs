//! Forms. A field's name is its place in the API's JSON, and an empty field is left out.

use baton_kernel::Limits;
use baton_runtime::{Config, Home, Overrides, TaskStatus};
use maud::{Markup, html};

use super::widgets::endpoint;

/// A box for text, which goes with one more argument. Its id keeps what was typed from moving to another box.
pub fn message(task: &TaskStatus, place: &str, verb: &str, (name, value): (&str, &str), prompt: &str) -> Markup {
    html! {
        form.compose id={ (place) "-" (task.id) "-" (value) } data-post=(endpoint(task, verb)) {
            input type="hidden" name=(name) value=(value);
            textarea name="text" rows="1" required placeholder=(prompt) aria-label=(prompt) data-key="m" {}
            button.primary { "Send" }
        }
    }
}

pub fn model(current: &str) -> Markup {
    html! { label { "Model" input name="model" placeholder=(current) spellcheck="false"; } }
}

pub fn limits(current: &Limits) -> Markup {
    let tokens = current.tokens.map_or("no limit".into(), |tokens| tokens.to_string());
    let time = current.time.map_or("such as 8h".into(), |time| time.to_string());
    html! {
        div.fields {
            label {
                "Dollars" input name="limits.cost_usd" type="number" min="0" step="any" placeholder=(current.cost_usd);
            }
            label { "Model calls" input name="limits.calls" type="number" min="0" placeholder=(current.calls); }
            label { "Rounds" input name="limits.rounds" type="number" min="1" placeholder=(current.rounds); }
            label { "Tokens" input name="limits.tokens" type="number" min="0" placeholder=(tokens); }
            label { "Time" input name="limits.time" placeholder=(time); }
        }
    }
}

fn lines(name: &str, label: &str, hint: &str, example: &str) -> Markup {
    html! {
        label {
            span { (label) small { (hint) } }
            textarea.code name=(name) data-lines rows="1" placeholder=(example) spellcheck="false" {}
        }
    }
}

fn goal_terms(checks: &str, protect: &str) -> Markup {
    html! {
        (lines("checks", "Checks", "Commands that must exit 0, one a line", checks))
        (lines("protect", "Protected files", "Globs of files that must not change, one a line", protect))
    }
}

pub fn start(home: &Home, tasks: &[TaskStatus]) -> Markup {
    let config = Config::load(home.path(), &Overrides::default());
    let default_model = config.clone().and_then(|config| config.model_name());
    let folders: std::collections::BTreeSet<_> = tasks.iter().map(|task| &task.workspace).collect();
    html! {
        div.column.narrow {
            header.heading { h1 { "New task" } }
            form.card.stack #start data-post="/api/tasks" data-opens-task {
                label {
                    span { "Objective" small { "What should be true when the team is done" } }
                    textarea.tall name="objective" rows="4" required autofocus
                        placeholder="Make the flaky upload tests pass, without weakening them" {}
                }
                label {
                    span { "Folder" small { "The workspace that the team may change" } }
                    input.code name="workspace" list="folders" spellcheck="false"
                        value=(std::env::current_dir().unwrap_or_default().display());
                }
                datalist #folders { @for folder in folders.iter().take(50) { option value=(folder.display()) {} } }
                (goal_terms("cargo test", "tests/**"))
                div.fields {
                    (model(default_model.as_deref().unwrap_or("PROVIDER/MODEL")))
                    label { "Id" input name="id" placeholder="made from the objective" spellcheck="false"; }
                }
                @if let Err(error) = &default_model { p.faint { (error) } }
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
    let spec = task.status.goal.as_ref().map(|goal| &goal.spec);
    let (checks, protect) = spec.map(|spec| (spec.checks.join("\n"), spec.protect.join("\n"))).unwrap_or_default();
    html! {
        form.stack id={ "change-" (task.id) } data-post=(endpoint(task, "resume")) {
            h2 { "Change and resume" }
            p.faint { "What you leave empty stays as it is." }
            label { "Objective" textarea.tall name="objective" rows="3" placeholder=(task.status.title) {} }
            (goal_terms(&checks, &protect))
            (model(&task.model))
            (limits(&task.status.limits))
            div.actions { button.primary { "Resume" } }
        }
    }
}
