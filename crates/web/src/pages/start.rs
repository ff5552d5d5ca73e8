//! The form that starts a task, attempts or a backlog. It has one id, so what is typed carries over between them.

use std::collections::BTreeSet;

use baton_runtime::{Config, Home, Overrides, TaskStatus};
use maud::{Markup, html};

use super::forms::{amount, checks, limits, line, lines, model, option, protect, target, workspace};
use super::place::Kind;
use super::welcome;
use super::widgets::folder;

const KINDS: [(Kind, &str, &str, &str); 3] = [
    (Kind::Task, "/new", "Task", "New task"),
    (Kind::Attempts, "/new/attempts", "Attempts", "New attempts"),
    (Kind::Backlog, "/new/backlog", "Backlog", "New backlog"),
];

pub fn page(home: &Home, tasks: &[TaskStatus], kind: Kind) -> Markup {
    let config = Config::load(home.path(), &Overrides::default());
    let default_model = config.clone().and_then(|config| config.model_name());
    let default_model = default_model.as_deref().unwrap_or("PROVIDER/MODEL");
    let folders: BTreeSet<_> = tasks.iter().map(|task| &task.workspace).collect();
    let is_group = kind != Kind::Task;
    html! {
        div.column.narrow {
            (heading(kind))
            (welcome::card(home))
            form.card.stack #start data-post=(if is_group { "/api/groups" } else { "/api/tasks" })
                data-opens-task[!is_group] data-opens-group[is_group] {
                @match kind {
                    Kind::Task => (objective()),
                    Kind::Attempts => { (objective()) (attempts(default_model)) }
                    Kind::Backlog => (backlog()),
                }
                (workspace(&std::env::current_dir().unwrap_or_default()))
                datalist #folders { @for path in folders.iter().take(50) { option value=(folder(path)) {} } }
                (checks(&[])) (protect())
                div.fields {
                    @if kind != Kind::Attempts { (model(default_model)) }
                    (line("id", "Id", "automatic"))
                }
                @if is_group { p.faint { "Limits for each task" } }
                (limits(&config.map(|config| config.limits).unwrap_or_default()))
                (branch(kind)) (number())
                div.actions {
                    (option("plan", "Plan first"))
                    (option("no_review", "Skip the reviewer"))
                    @if kind == Kind::Task { (option("no_goal", "No goal, only a message")) }
                    @if kind == Kind::Backlog { (option("allow_red", "Start even if the checks fail")) }
                    button.primary { "Start" }
                }
            }
        }
    }
}

fn heading(here: Kind) -> Markup {
    html! {
        header.heading {
            @for (kind, _, _, heading) in KINDS { @if kind == here { h1 { (heading) } } }
            nav.tabs aria-label="What to start" {
                @for (kind, href, label, _) in KINDS {
                    a href=(href) aria-current=[(kind == here).then_some("page")] { (label) }
                }
            }
        }
    }
}

fn objective() -> Markup {
    html! {
        label {
            span { "Objective" small { "What should be true when the team is done" } }
            textarea.tall name="objective" rows="4" required autofocus
                placeholder="Make the flaky upload tests pass, without weakening them" {}
        }
    }
}

fn attempts(default_model: &str) -> Markup {
    html! {
        div.fields {
            label { "Attempts" input name="attempts" inputmode="numeric" data-amount required value="3"; }
            (line("branch", "Branch for the winner", "fix/123"))
            (amount("budget_usd", "Dollars for all", "no limit"))
        }
        (lines("models", "Models", "One a line. The attempts take them in turn", default_model, &[]))
    }
}

fn backlog() -> Markup {
    html! {
        label {
            span { "Issues" small { "Each gets a task and a branch. A line of --- stands between two" } }
            textarea.tall name="issues" data-issues rows="4" autofocus
                placeholder="Fix the crash on an empty file\n---\nAdd a quiet mode" {}
        }
        label {
            span { "Files of issues" small { "Each file is one issue, and names its branch" } }
            input type="file" name="files" data-issues multiple;
        }
        div.fields { (amount("jobs", "Tasks at once", "3")) (amount("budget_usd", "Dollars for all", "no limit")) }
    }
}

fn branch(kind: Kind) -> Markup {
    let gist = if kind == Kind::Task {
        "Work apart, and end in one verified commit"
    } else {
        "Where it starts, and a pull request"
    };
    html! {
        details.fold.more #on-branch {
            summary { b { "Branch" } span { (gist) } }
            div.stack {
                div.fields {
                    @if kind == Kind::Task { (line("branch", "Name", "fix/123")) }
                    (line("from", "Start from", "HEAD"))
                }
                (option("pull_request", "Push it and open a pull request"))
            }
        }
    }
}

fn number() -> Markup {
    html! {
        details.fold.more #by-number {
            summary { b { "Score" } span { "Improve what a command prints" } }
            div.stack {
                div.fields { (line("minimize", "Minimize", "./bench.sh")) (line("maximize", "Or maximize", "")) }
                div.fields { (target("none")) (amount("samples", "Most runs", "automatic")) }
            }
        }
    }
}
