//! The saved states of a task's files: their list, the diff between two, and putting one back.

use baton_runtime::phrases::plural;
use baton_runtime::{Checkpoint, DiffQuery, Home, RestoreOutcome, Result, TaskStatus};
use baton_transcript::headline;
use maud::{Markup, html};

use super::place::Pair;
use super::widgets::{clock, empty};
use super::{Parts, diff};

/// Two checkpoints and what differs between them, which never changes.
pub struct Comparison {
    from: String,
    to: String,
    changes: Markup,
}

impl Comparison {
    /// With only a `to`, it shows what that checkpoint added. With no ends, the whole task. None with no checkpoint.
    pub fn new(home: &Home, id: &str, pair: &Pair) -> Result<Option<Self>> {
        let all = home.checkpoints(id)?;
        let (Some(first), Some(last)) = (all.first(), all.last()) else { return Ok(None) };
        let earlier = all.windows(2).find(|two| Some(&two[1].name) == pair.to.as_ref()).map_or(first, |two| &two[0]);
        let from = pair.from.as_ref().unwrap_or(&earlier.name).clone();
        let to = pair.to.as_ref().unwrap_or(&last.name).clone();
        let changes = match [&from, &to].into_iter().find(|name| all.iter().all(|known| known.name != **name)) {
            Some(name) => empty(&format!("There is no checkpoint {name}"), "Old ones are thinned out. Choose another."),
            None => {
                let query = DiffQuery { from: Some(from.clone()), to: Some(to.clone()), ..DiffQuery::default() };
                let scope = html! { " from " b { (from) } " to " b { (to) } };
                diff::card(&home.file_diffs(id, &query, diff::MOST_FILES)?, &scope)
            }
        };
        Ok(Some(Self { from, to, changes }))
    }

    pub fn changes(&self) -> Markup {
        self.changes.clone()
    }
}

pub fn list(task: &TaskStatus, all: &[Checkpoint], shown: &Comparison) -> Markup {
    let can_restore = task.is_ready_for_restore();
    html! {
        section.card {
            header {
                h2 { "Checkpoints" }
                span.faint {
                    @if can_restore { "Compare any two, or put the files back." }
                    @else { "Compare any two. To restore one, stop the task first." }
                }
            }
            div id=(outcome_part(&task.id)) data-part {}
            ul.checkpoints { @for checkpoint in all { (row(&task.id, checkpoint, shown, can_restore)) } }
        }
    }
}

fn row(id: &str, checkpoint: &Checkpoint, shown: &Comparison, can_restore: bool) -> Markup {
    let name = &checkpoint.name;
    let link = |from: &str, to: &str| Pair { from: Some(from.into()), to: Some(to.into()) }.href(id);
    let is_end = |end: &str| (end == name).then_some("true");
    html! {
        li id={ "checkpoint-" (name) } {
            nav.tabs.small aria-label={ "Compare " (name) } {
                a name="from" href=(link(name, &shown.to)) aria-current=[is_end(&shown.from)] { "From" }
                a name="to" href=(link(&shown.from, name)) aria-current=[is_end(&shown.to)] { "To" }
            }
            div {
                b { (name) } " "
                span.faint title=(checkpoint.reason) {
                    (headline(&checkpoint.reason))
                    @if !checkpoint.too_large.is_empty() {
                        " · too large to keep: " (headline(&checkpoint.too_large.join(", ")))
                    }
                }
            }
            @if let Ok(instant) = checkpoint.at.parse() { small { (clock(instant)) } }
            (restore(id, name, html! { button.small disabled[!can_restore] { "Restore" } }))
        }
    }
}

fn restore(id: &str, name: &str, button: Markup) -> Markup {
    let warning = format!("Put all files back as {name} has them? They are saved first, so you can undo this.");
    html! {
        form name={ "restore " (id) " " (name) } data-post={ "/tasks/" (id) "/restore" } data-confirm=(warning)
            data-gives-parts {
            input type="hidden" name="checkpoint" value=(name);
            (button)
        }
    }
}

fn outcome_part(id: &str) -> String {
    format!("restored-{id}")
}

pub fn restored(id: &str, name: &str, RestoreOutcome { files, notice_error, .. }: &RestoreOutcome) -> Parts {
    let has_changed = !files.written.is_empty() || !files.deleted.is_empty();
    let written = plural(files.written.len(), "file");
    let is_whole = files.skipped.is_empty() && notice_error.is_none();
    let content = html! {
        div.note.outcome role="status" data-state=(if is_whole { "done" } else { "failed" }) {
            div {
                p { "Restored " (name) ": " (written) " put back, " (files.deleted.len()) " deleted." }
                @for skipped in &files.skipped { p { "Not restored: " (skipped) } }
                @if let Some(error) = notice_error { p { "The lead could not be told: " (error) } }
            }
            @if has_changed { (restore(id, &files.saved_as.name, html! { button.small { "Undo" } })) }
        }
    };
    Parts::from([(outcome_part(id), content.into_string())])
}
