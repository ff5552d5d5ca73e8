//! The views of all tasks: navigation, the list and the inbox.

use std::cmp::Reverse;
use std::collections::HashSet;

use baton_kernel::{ItemStatus, TaskState, Time};
use baton_runtime::phrases::{cost, plural};
use baton_runtime::{GroupState, GroupStatus, TaskStatus};
use baton_transcript::headline;
use maud::{Markup, html};

use super::widgets::{distance, dot, empty, icon, identity, named_in, pill, state_of};
use super::{Place, board, group_needs, markdown, needs};

const MOST_IN_NAVIGATION: usize = 12;
const MOST_IN_LIST: usize = 100;
const SECTIONS: [&str; 4] = ["Needs you", "At work", "On hold", "Finished"];

#[derive(Clone, Copy)]
pub struct All<'a> {
    pub tasks: &'a [TaskStatus],
    pub groups: &'a [GroupStatus],
}

impl<'a> All<'a> {
    /// All that is not archived. A group stands for its tasks.
    fn current(self) -> impl Iterator<Item = Entry<'a>> {
        let members: HashSet<&String> = self.groups.iter().flat_map(GroupStatus::tasks).map(|task| &task.id).collect();
        let alone = self.tasks.iter().filter(move |task| !task.status.archived && !members.contains(&task.id));
        alone.map(Entry::Task).chain(self.groups.iter().map(Entry::Group))
    }
}

#[derive(Clone, Copy)]
enum Entry<'a> {
    Task(&'a TaskStatus),
    Group(&'a GroupStatus),
}

impl<'a> Entry<'a> {
    fn id(self) -> &'a str {
        match self {
            Self::Task(task) => &task.id,
            Self::Group(group) => &group.id,
        }
    }

    fn created(self) -> Time {
        match self {
            Self::Task(task) => task.status.created,
            Self::Group(group) => group.created,
        }
    }

    fn updated(self) -> Time {
        match self {
            Self::Task(task) => task.status.updated,
            Self::Group(group) => group.tasks().map(|task| task.status.updated).max().unwrap_or(group.created),
        }
    }

    fn needs(self) -> usize {
        match self {
            Self::Task(task) => needs::count(task),
            Self::Group(group) => group_needs::count(group),
        }
    }

    /// A place in [`SECTIONS`].
    fn section(self) -> usize {
        match self {
            _ if self.needs() > 0 => 0,
            Self::Task(task) => match task.status.state {
                TaskState::Achieved | TaskState::Idle => 3,
                TaskState::Paused | TaskState::Stopped => 2,
                _ => 1,
            },
            Self::Group(group) => match group.state {
                GroupState::Achieved => 3,
                GroupState::Stopped | GroupState::Blocked => 2,
                GroupState::Running | GroupState::Asking => 1,
            },
        }
    }

    fn link(self, place: &Place) -> Markup {
        let (folder, title, state, is_here) = match self {
            Self::Task(task) => ("tasks", title(task).into(), state_of(task), place.task() == Some(&task.id)),
            Self::Group(group) => {
                let is_here = matches!(place, Place::Group { id, .. } if *id == group.id)
                    || group.tasks().any(|task| place.task() == Some(&task.id));
                ("groups", board::title(group), group.state.to_string(), is_here)
            }
        };
        html! {
            a href={ "/" (folder) "/" (self.id()) } title={ (self.id()) ": " (title) }
                aria-current=[is_here.then_some("page")] { (dot(&state)) span { (title) } }
        }
    }

    /// Every word of the search, in any order.
    fn matches(self, words: &[String]) -> bool {
        let text = match self {
            Self::Task(task) => {
                let questions: Vec<&str> = task.status.questions.iter().map(|asked| asked.text.as_str()).collect();
                format!("{} {} {} {}", task.workspace.display(), state_of(task), objective(task), questions.join(" "))
            }
            Self::Group(group) => {
                let titles: Vec<&str> = group.members.iter().map(|member| member.title.as_str()).collect();
                format!("{} {} {} {}", group.workspace.display(), group.state, group.kind, titles.join(" "))
            }
        };
        let text = format!("{} {text}", self.id()).to_lowercase();
        words.iter().all(|word| text.contains(word))
    }

    fn row(self) -> Markup {
        match self {
            Self::Task(task) => row(task),
            Self::Group(group) => html! {
                a.row href={ "/groups/" (group.id) } data-row {
                    (pill(&group.state.to_string()))
                    div { div.titled { (named_group(group)) } p { (board::size(group)) ": " (group.tally()) } }
                    div.figures { span { (distance(self.updated())) " ago" } p { (group.cost()) } }
                }
            },
        }
    }
}

fn in_sections<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Vec<(&'static str, Vec<Entry<'a>>)> {
    let mut sections = SECTIONS.map(|name| (name, Vec::new()));
    for entry in entries {
        sections[entry.section()].1.push(entry);
    }
    for (at, (_, entries)) in sections.iter_mut().enumerate() {
        // Those that are live go by creation, so that they do not trade places with each event.
        entries.sort_by_cached_key(|it| (Reverse(if at < 2 { it.created() } else { it.updated() }), it.id()));
    }
    sections.into_iter().filter(|(_, entries)| !entries.is_empty()).collect()
}

fn objective(task: &TaskStatus) -> &str {
    task.status.goal.as_ref().map_or(&task.status.title, |goal| &goal.spec.objective)
}

/// A task that is malformed, or has been told nothing, goes by its id.
pub fn title(task: &TaskStatus) -> &str {
    if task.status.title.is_empty() { &task.id } else { &task.status.title }
}

pub fn navigation(all: All<'_>, place: &Place) -> Markup {
    let waiting: usize = all.current().map(Entry::needs).sum();
    let links = [
        ("/", "g", "list", "Tasks", matches!(place, Place::Tasks { is_archive: false, .. })),
        ("/inbox", "i", "inbox", "Inbox", matches!(place, Place::Inbox)),
        ("/archive", "a", "box", "Archive", matches!(place, Place::Tasks { is_archive: true, .. })),
        ("/new", "n", "plus", "New task", matches!(place, Place::Start(_))),
    ];
    html! {
        div.places {
            @for (href, key, picture, label, is_here) in links {
                a href=(href) data-key=(key) aria-label=(label) aria-current=[is_here.then_some("page")] {
                    (icon(picture)) span { (label) }
                    @if href == "/inbox" && waiting > 0 { b.count #waiting { (waiting) } }
                }
            }
        }
        div.recent {
            @for (name, tasks) in in_sections(all.current()) {
                section name=(name) {
                    h2 { (name) }
                    @for entry in tasks.iter().take(MOST_IN_NAVIGATION) {
                        (entry.link(place))
                    }
                    @if tasks.len() > MOST_IN_NAVIGATION {
                        a.more href="/" { (tasks.len() - MOST_IN_NAVIGATION) " more" }
                    }
                }
            }
        }
    }
}

/// `welcome` stands above the list.
pub fn tasks(all: All<'_>, is_archive: bool, search: &str, welcome: &Markup) -> Markup {
    let words: Vec<String> = search.split_whitespace().map(str::to_lowercase).collect();
    let sections = if is_archive || !words.is_empty() {
        let tasks = all.tasks.iter().filter(|task| task.status.archived == is_archive).map(Entry::Task);
        let groups = all.groups.iter().filter(|_| !is_archive).map(Entry::Group);
        in_sections(tasks.chain(groups).filter(|entry| entry.matches(&words)))
    } else {
        in_sections(all.current())
    };
    html! {
        div.column {
            header.heading {
                h1 { @if is_archive { "Archive" } @else { "Tasks" } }
                input #search type="search" placeholder="Search" aria-label="Search" data-key="/";
                a.button.primary href="/new" { "New task" }
            }
            @if !is_archive { (welcome) }
            @for (name, tasks) in &sections {
                section name=(name) {
                    h2.group { (name) span { (tasks.len()) } }
                    div.card.rows { @for entry in tasks.iter().take(MOST_IN_LIST) { (entry.row()) } }
                    @if tasks.len() > MOST_IN_LIST {
                        p.faint { "Search finds the other " (tasks.len() - MOST_IN_LIST) "." }
                    }
                }
            }
            @if sections.is_empty() {
                @if !words.is_empty() {
                    (empty("No task matches", "Search looks at objectives, questions, ids, folders and states."))
                }
                @else if is_archive { (empty("The archive is empty", "Archiving stops a task and moves it here.")) }
                @else { (empty("No tasks yet", "Start one here, or with baton run in a terminal.")) }
            }
        }
    }
}

fn named(task: &TaskStatus) -> Markup {
    html! { strong { (title(task)) } span.meta { (identity(task)) } }
}

fn named_group(group: &GroupStatus) -> Markup {
    html! { strong { (board::title(group)) } span.meta { (named_in(&group.id, &group.workspace)) } }
}

/// Opens a card that stands among those of other tasks.
pub fn task_heading(task: &TaskStatus) -> Markup {
    html! { a.titled href={ "/tasks/" (task.id) } data-row { (named(task)) } }
}

fn row(task: &TaskStatus) -> Markup {
    let status = &task.status;
    let items = &status.taskdoc.checklist;
    let closed = items.iter().filter(|item| item.status != ItemStatus::Open).count();
    html! {
        a.row href={ "/tasks/" (task.id) } data-row {
            (pill(&state_of(task)))
            div { div.titled { (named(task)) } p { (gist(task)) } }
            @if status.state != TaskState::Malformed {
                div.figures {
                    span { (distance(status.updated)) " ago" }
                    p {
                        @if !items.is_empty() {
                            (closed) "/" (items.len()) " items · "
                        }
                        (plural(status.usage.calls, "call"))
                        @if status.usage.cost_micros > 0 { " · " (cost(&status.usage)) }
                    }
                }
            }
        }
    }
}

/// The one line that says most about a task now.
pub fn gist(task: &TaskStatus) -> String {
    let status = &task.status;
    let receipt = status.receipt();
    let waiting = |work: &baton_kernel::InFlight| format!("Waiting on {}, {}", work.handle, work.label);
    (task.diagnostic.as_deref().map(headline))
        .or_else(|| status.blocked.as_ref().map(|block| headline(&block.message)))
        .or_else(|| status.questions.first().map(|question| markdown::gist(&question.text)))
        .or_else(|| receipt.map(|receipt| markdown::gist(&receipt.summary)))
        .or_else(|| status.in_flight.first().map(waiting))
        .unwrap_or_else(|| markdown::gist(&status.answer))
}

pub fn inbox(all: All<'_>) -> Markup {
    let mut waiting: Vec<_> = all.current().filter(|entry| entry.needs() > 0).collect();
    waiting.sort_by_key(|entry| (entry.created(), entry.id()));
    let heading = |group: &GroupStatus| {
        html! { a.titled href={ "/groups/" (group.id) } data-row { (named_group(group)) } }
    };
    html! {
        div.column {
            header.heading { h1 { "Inbox" } }
            @for entry in &waiting {
                @match entry {
                    Entry::Task(task) => (needs::of_task(task, &task_heading(task))),
                    Entry::Group(group) => (group_needs::cards(group, &heading(group))),
                }
            }
            @if waiting.is_empty() { (empty("Nothing needs you", "Questions and blocks from every task show here.")) }
        }
    }
}
