//! A task's status as text: who is doing what, who waits on what, and what it has cost.

use std::collections::HashMap;

use baton_kernel::{DialogId, DialogState, DialogStatus, InFlight, Spend, TaskState, Time, WorkKind};
use baton_runtime::phrases::{self, duration, plural};
use baton_runtime::{Drafts, GroupStatus, TaskStatus};
use console::{Style, style};

use super::groups::group_line;
use super::{inert, one_line};

/// How much of the end of a streaming answer is shown.
const THOUGHT_CHARS: usize = 60;
const CHARTED: usize = 5;

pub fn banner(task: &TaskStatus) -> String {
    let limits = phrases::limits(&task.status.limits);
    let name = task.status.branch.as_ref().map(|branch| branch.name.as_deref().unwrap_or("that it may win"));
    let branch = name.map(|name| format!(", for the branch {name}")).unwrap_or_default();
    format!("Task {} in {}{branch}\nModel {}; limits {limits}", task.id, task.workspace.display(), task.model)
}

pub(super) fn state_style(state: TaskState) -> Style {
    match state {
        TaskState::Achieved => Style::new().green(),
        TaskState::Running | TaskState::Waiting => Style::new().cyan(),
        TaskState::Malformed | TaskState::Blocked => Style::new().red(),
        TaskState::Asking | TaskState::Paused | TaskState::Stopped => Style::new().yellow(),
        TaskState::Idle => Style::new(),
    }
}

pub fn task_list(tasks: &[TaskStatus], groups: &[GroupStatus], now: Time) -> String {
    if tasks.is_empty() && groups.is_empty() {
        return "No tasks yet. `baton run OBJECTIVE` starts one, and `baton demo` shows how it goes.".into();
    }
    let width = tasks.iter().map(|task| task.id.len()).max().unwrap_or(0);
    let repository = |task: &TaskStatus| one_line(&task.workspace.file_name().unwrap_or_default().to_string_lossy());
    let widest = tasks.iter().map(|task| repository(task).chars().count()).max().unwrap_or(0);
    let row = |task: &TaskStatus| {
        let status = &task.status;
        let state = state_style(status.state).apply_to(format!("{:<9}", status.state));
        let age = format!("{} ago", duration(now - status.updated));
        let about = task.diagnostic.clone().or(task.trouble.clone()).unwrap_or_else(|| {
            let note = if status.archived {
                "(archived) "
            } else if task.lacks_driver() {
                "(not being driven) "
            } else {
                ""
            };
            format!(
                "{age:<12} {:<12} {:<widest$}  {note}{}",
                phrases::cost(&status.usage),
                repository(task),
                status.title
            )
        });
        format!("{:<width$}  {state}  {}", task.id, inert(&about))
    };
    let mut spent = Spend::default();
    for task in tasks {
        spent += task.status.usage;
    }
    let total = format!("Total: {} · {}", plural(tasks.len(), "task"), phrases::cost(&spent));
    tasks.iter().map(row).chain(groups.iter().map(group_line)).chain([total]).collect::<Vec<_>>().join("\n")
}

pub fn task_page(task: &TaskStatus, now: Time) -> String {
    let needs = phrases::needs(task).into_iter().map(|need| style(inert(&need)).yellow().to_string());
    if task.diagnostic.is_some() {
        return format!("{} is {}. {}", task.id, task.status.state, needs.collect::<String>());
    }
    let status = &task.status;
    let mut lines = vec![inert(&status.title), inert(&banner(task)), String::new()];
    lines.extend(picture(task, now, &Drafts::default()));
    lines.extend(status.taskdoc.checklist.iter().map(|item| one_line(&item.to_string())));
    lines.extend(status.delivery.iter().map(|delivery| format!("On the branch {}", phrases::delivery(delivery))));
    lines.extend(needs);
    lines.join("\n")
}

/// A heading, then the tree of dialogs with the work of each.
pub fn picture(task: &TaskStatus, now: Time, drafts: &Drafts) -> Vec<String> {
    let status = &task.status;
    let round = status.goal.as_ref().map(|goal| {
        let verifying = if goal.verifying { ", verifying" } else { "" };
        let snapshotting = if goal.snapshotting { ", taking a snapshot" } else { "" };
        let planning = if goal.planning { ", planning" } else { "" };
        format!(" · round {}{planning}{verifying}{snapshotting}", goal.round)
    });
    let state = state_style(status.state).bold().apply_to(status.state);
    let mut lines = vec![format!("{state}{} · {}", round.unwrap_or_default(), phrases::spend(&status.usage))];
    lines.extend(status.awaited_turn.iter().map(|turn| format!("  {} for {turn}", style("waiting").yellow())));
    if let Some(scores) = status.goal.as_ref().and_then(|goal| goal.scores.as_ref()) {
        lines.push(format!("  {}", phrases::scores_line(scores)));
        lines.extend(phrases::scores_chart(scores, CHARTED).iter().map(|row| format!("  {}", inert(row))));
    }
    let mut work: HashMap<&DialogId, Vec<&InFlight>> = HashMap::new();
    for one in status.in_flight.iter().chain(&status.services) {
        work.entry(&one.owner).or_default().push(one);
    }
    for dialog in &status.dialogs {
        let indent = "  ".repeat(dialog.depth as usize + 1);
        let doing = activity(dialog, now, drafts.get(&dialog.id).map_or("", |draft| &draft.text));
        let about = [badges(dialog), one_line(&dialog.title)].into_iter().filter(|part| !part.is_empty());
        let about = style(about.collect::<Vec<_>>().join(" · ")).dim();
        lines.push(format!("{indent}{} {doing}  {about}", style(&dialog.id).bold()));
        let waits = work.remove(&dialog.id).unwrap_or_default().into_iter().map(|one| waiting_line(one, now));
        let results = dialog
            .results
            .iter()
            .map(|result| format!("{} to {}, {}: {}", result.handle, result.callee, result.outcome, result.text));
        lines.extend(waits.chain(results).map(|line| format!("{indent}  {} {}", style("·").dim(), one_line(&line))));
    }
    lines
}

fn activity(dialog: &DialogStatus, now: Time, draft: &str) -> String {
    match (dialog.state, &dialog.tool, &dialog.retry) {
        (DialogState::Running, Some(tool), _) => format!("{} {}", style("running").green(), one_line(tool)),
        (DialogState::Running, None, _) => {
            let start = draft.char_indices().rev().nth(THOUGHT_CHARS).map_or(0, |(at, _)| at);
            format!("{} {}", style("thinking").green(), one_line(&draft[start..])).trim_end().into()
        }
        (DialogState::Queued, _, Some(retry)) => {
            let countdown = format!("retry {} in {}", retry.failures.max(1), duration(retry.at - now));
            format!("{}: {}", style(countdown).yellow(), one_line(&retry.message))
        }
        (state @ (DialogState::Asking | DialogState::Held), ..) => style(state).yellow().to_string(),
        (state @ (DialogState::Queued | DialogState::Idle), ..) => state.to_string(),
    }
}

fn badges(dialog: &DialogStatus) -> String {
    let counts =
        [(dialog.calls, "call"), (dialog.fresh_looks, "fresh look"), (dialog.jobs, "job"), (dialog.timers, "timer")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(count, noun));
    let owed = dialog.owes.iter().map(|handle| format!("owes {handle}"));
    let isolated = dialog.isolated.then(|| "isolated".to_string());
    counts.chain(owed).chain(isolated).collect::<Vec<_>>().join(", ")
}

fn waiting_line(work: &InFlight, now: Time) -> String {
    let age = duration(now - work.since);
    match (work.kind, &work.callee, work.until) {
        (WorkKind::Service, ..) => format!("service {} up {age}: {}", work.handle, work.label),
        (WorkKind::Check, ..) => format!("check {} for {age}: {}", work.handle, work.label),
        (WorkKind::Timer, _, Some(until)) => {
            format!("waiting on {}, {} to go: {}", work.handle, duration(until - now), work.label)
        }
        (_, Some(callee), _) => format!("waiting on {} to {callee} for {age}", work.handle),
        _ => format!("waiting on {} for {age}: {}", work.handle, work.label),
    }
}
