//! The page, as HTML. Text from people, models and commands is escaped, or goes through `markdown`.

mod board;
mod branch;
mod checkpoints;
mod controls;
mod diff;
mod forms;
mod goal;
mod group_needs;
mod group_report;
mod job;
mod lists;
mod markdown;
mod needs;
mod place;
mod receipt;
mod remarks;
mod report;
mod scale;
mod scores;
mod start;
mod team;
mod timeline;
mod told;
mod tools;
mod transcript;
mod welcome;
mod widgets;

pub use checkpoints::restored;
pub use place::Place;
pub use receipt::rechecked;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use baton_kernel::{Delivery, DialogId, DialogStatus, TaskState};
use baton_runtime::{Checkpoint, Error, GroupStatus, Home, Result, TaskStatus};
use maud::{DOCTYPE, Markup, html};

use self::checkpoints::Comparison;
use self::place::{Focus, Pair};
use self::widgets::{empty, icon};
use crate::App;
use crate::outline::Outline;

/// The content of elements, by their ids. Each is sent on its own, so a change costs only the parts that it touches.
pub type Parts = BTreeMap<String, String>;

const KEYS: [(&str, &str); 12] = [
    ("g", "All tasks"),
    ("i", "Inbox"),
    ("a", "Archive"),
    ("n", "New task"),
    ("t", "The task's team, or the group's board"),
    ("r", "The report"),
    ("c", "The task's checkpoints"),
    ("j k", "Next and previous row"),
    ("m", "Write in the selected card"),
    ("/", "Search"),
    ("Ctrl+Enter", "Send"),
    ("?", "These keys"),
];

/// Nothing announces that a file was saved, so a page that shows its fault looks again.
const BETWEEN_LOOKS_AT_CONFIG: Duration = Duration::from_secs(2);

/// Stores a part, and gives the element that it fills.
fn part(parts: &mut Parts, id: &str, content: Markup) -> Markup {
    parts.insert(id.into(), content.into_string());
    html! { div id=(id) data-part {} }
}

fn unshown(error: &Error) -> Markup {
    empty("This cannot be shown", &error.to_string())
}

pub fn frame() -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Baton" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/page.css";
                script type="module" src="/page.js" {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                nav.side aria-label="Baton" {
                    a.brand href="/" { img src="/icon.svg" alt=""; "Baton" }
                    div #nav data-part {}
                    footer {
                        button.quiet #theme title="Switch between light and dark" { (icon("theme")) "Theme" }
                        button.quiet popovertarget="keys" data-key="?" { (icon("keys")) "Keys" }
                    }
                }
                main #main data-part tabindex="-1" {}
                div.locked #locked hidden {
                    (empty("This page needs its token", "Open the address that baton serve printed."))
                }
                p.toast #offline role="status" hidden { "The server is not answering. Reconnecting…" }
                p.toast.bad #refusal role="alert" hidden {}
                div.sheet #keys popover {
                    h2 { "Keys" }
                    dl.facts { @for (key, effect) in KEYS { dt { kbd { (key) } } dd { (effect) } } }
                }
            }
        }
    }
}

/// What one browser has open.
pub struct Page {
    app: App,
    place: Place,
    /// How long the latest rendering stays true if nothing happens.
    pub lifetime: Option<Duration>,
    /// A report takes a snapshot of the workspace, so it is made again only for a new stage.
    report: Option<(Stage, Markup)>,
    /// A group's report reads every log, so it is made again only when a task has another outcome.
    group_report: Option<(Vec<String>, Markup)>,
    comparison: Option<Comparison>,
}

#[derive(PartialEq)]
struct Stage {
    state: TaskState,
    goals: u32,
    round: Option<u32>,
    delivery: Option<Delivery>,
}

/// All that the parts of a task's page are made from.
#[derive(Clone, Copy)]
struct Scene<'a> {
    home: &'a Home,
    task: &'a TaskStatus,
    /// The dialogs that have not finished, by id.
    live: &'a HashMap<&'a str, &'a DialogStatus>,
    outline: &'a Outline,
    focus: &'a Focus,
    checkpoints: &'a [Checkpoint],
}

impl Scene<'_> {
    fn link(&self, lane: &str) -> String {
        self.focus.on(lane).href(&self.task.id)
    }
}

impl Page {
    pub fn new(app: App, place: Place) -> Self {
        Self { app, place, lifetime: None, report: None, group_report: None, comparison: None }
    }

    pub fn shows(&self, task: &str, dialog: &DialogId) -> bool {
        matches!(&self.place, Place::Task { id, focus } if id == task && focus.dialog() == *dialog)
    }

    pub fn render(&mut self) -> Parts {
        let mut parts = self.render_draft();
        let tasks = self.app.supervisor.statuses();
        let groups = self.app.supervisor.group_statuses();
        let all = lists::All { tasks: &tasks, groups: &groups };
        self.lifetime = None;
        let home = self.app.home();
        let content = match &self.place {
            Place::Tasks { is_archive, search } => lists::tasks(all, *is_archive, search, &welcome::card(home)),
            Place::Inbox => lists::inbox(all),
            Place::Start(kind) => start::page(home, &tasks, *kind),
            Place::Group { id, is_report } => match groups.iter().find(|group| group.id == *id) {
                Some(group) => self.group(group, *is_report, &mut parts),
                None => empty("There is no such group", "It may have been deleted."),
            },
            Place::Nowhere => empty("There is no such page", "Check the address, or choose a task."),
            place => match tasks.iter().find(|task| place.task() == Some(&task.id)) {
                Some(task) => self.task(task, &mut parts),
                None => empty("There is no such task", "It may have been deleted."),
            },
        };
        let trouble = self.app.supervisor.config_trouble();
        if trouble.is_some() {
            self.lifetime = self.lifetime.into_iter().chain([BETWEEN_LOOKS_AT_CONFIG]).min();
        }
        let main = html! { @if let Some(trouble) = &trouble { (needs::of_config(trouble)) } (content) };
        parts.insert("main".into(), main.into_string());
        parts.insert("nav".into(), lists::navigation(all, &self.place).into_string());
        parts
    }

    pub fn render_draft(&self) -> Parts {
        let Place::Task { id, focus } = &self.place else { return Parts::new() };
        let draft = markdown::render(&self.app.supervisor.draft(id, &focus.dialog()));
        Parts::from([("draft".into(), draft.into_string())])
    }

    fn group(&mut self, group: &GroupStatus, is_report: bool, parts: &mut Parts) -> Markup {
        let header = part(parts, "header", board::header(group, is_report));
        let needs = part(parts, "needs", group_needs::cards(group, &html! {}));
        let content = if is_report {
            let report = self.group_report(group).unwrap_or_else(|error| unshown(&error));
            part(parts, "report", report)
        } else {
            part(parts, "board", board::render(group))
        };
        html! { (header) div.column { (needs) (content) } }
    }

    fn group_report(&mut self, group: &GroupStatus) -> Result<Markup> {
        let outcomes = group.members.iter().map(|member| member.outcome.to_string());
        let stage: Vec<String> = outcomes.chain([group.state.to_string()]).collect();
        let report = match self.group_report.take() {
            Some((kept, report)) if kept == stage => report,
            _ => group_report::render(&self.app.home().group_report(&group.id)?),
        };
        self.group_report = Some((stage, report.clone()));
        Ok(report)
    }

    fn task(&mut self, task: &TaskStatus, parts: &mut Parts) -> Markup {
        let header = part(parts, "header", controls::header(task, &self.place));
        let needs = part(parts, "needs", needs::of_task(task, &html! {}));
        let content = match &self.place {
            _ if task.status.state == TaskState::Malformed => Ok(html! { div.column { (needs) } }),
            Place::Report { goal, .. } => {
                self.report(task, *goal, parts).map(|report| html! { div.column { (needs) (report) } })
            }
            Place::Checkpoints { pair, .. } => self.checkpoints(task, &pair.clone(), parts),
            _ => self.work(task, &needs, parts),
        };
        html! { (header) (content.unwrap_or_else(|error| unshown(&error))) }
    }

    fn report(&mut self, task: &TaskStatus, goal: Option<u32>, parts: &mut Parts) -> Result<Markup> {
        let status = &task.status;
        let round = status.goal.as_ref().map(|goal| goal.round);
        let stage = Stage { state: status.state, goals: status.goals, round, delivery: status.delivery.clone() };
        let report = match self.report.take() {
            Some((kept, report)) if kept == stage => report,
            _ => report::render(self.app.home(), &task.id, goal)?,
        };
        self.report = Some((stage, report.clone()));
        Ok(part(parts, "report", report))
    }

    fn checkpoints(&mut self, task: &TaskStatus, pair: &Pair, parts: &mut Parts) -> Result<Markup> {
        let home = self.app.home();
        if self.comparison.is_none() {
            self.comparison = Comparison::new(home, &task.id, pair)?;
        }
        let Some(comparison) = &self.comparison else {
            return Ok(empty("There is no checkpoint yet", "The first is taken before the team changes a file."));
        };
        let list = checkpoints::list(task, &home.recorded_checkpoints(&task.id)?, comparison);
        Ok(html! { div.column.stack { (part(parts, "saved", list)) (part(parts, "compared", comparison.changes())) } })
    }

    fn work(&mut self, task: &TaskStatus, needs: &Markup, parts: &mut Parts) -> Result<Markup> {
        let Place::Task { focus, .. } = &self.place else { return Ok(html! {}) };
        let home = self.app.home();
        let checkpoints = &home.recorded_checkpoints(&task.id)?;
        let warnings = needs::warnings(&self.app.supervisor.warnings(&task.id));
        let live = &task.status.dialogs.iter().map(|dialog| (dialog.id.as_str(), dialog)).collect();
        self.app.outlines.with(home, task, |outline| {
            let scene = Scene { home, task, live, outline, focus, checkpoints };
            let chart = timeline::Chart::new(scene);
            let pane = match focus.job {
                Some(job) => job::pane(scene, job)?,
                None => transcript::pane(scene, parts)?,
            };
            self.lifetime = job::lifetime(scene).or(chart.lifetime());
            Ok(html! {
                div.work {
                    div.overview {
                        (needs) (warnings)
                        (part(parts, "goal", goal::card(scene)))
                        @if let Some(scores) = task.status.goal.as_ref().and_then(|goal| goal.scores.as_ref()) {
                            (part(parts, "scored", scores::card(scores)))
                        }
                        (part(parts, "team", team::card(scene, &chart)))
                    }
                    (part(parts, "pane", pane))
                }
            })
        })
    }
}
