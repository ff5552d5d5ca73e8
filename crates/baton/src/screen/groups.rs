//! A group's status as text.

use baton_kernel::{Time, show_score};
use baton_runtime::phrases::{self, duration, plural};
use baton_runtime::{GroupKind, GroupStatus, MemberStatus};
use console::style;

use super::picture::state_style;
use super::{inert, one_line};

pub fn group_banner(group: &GroupStatus) -> String {
    let (kind, noun) = if group.kind == GroupKind::Backlog { ("Backlog", "task") } else { ("Group", "attempt") };
    let budget = group.budget_micros.map_or("no shared budget".into(), |it| format!("budget {}", phrases::dollars(it)));
    let (place, count) = (group.workspace.display(), plural(group.members.len(), noun));
    format!("{kind} {} in {place}, from {:.12}\n{count}, {} at once; {budget}", group.id, group.from, group.jobs)
}

pub fn group_page(group: &GroupStatus, now: Time) -> String {
    let mut lines = vec![inert(&group_banner(group)), String::new(), group_table(group, now)];
    lines.extend(group.needs.iter().map(|need| style(inert(need)).yellow().to_string()));
    lines.join("\n")
}

/// A line for each task, and the total.
pub fn group_table(group: &GroupStatus, now: Time) -> String {
    let width = group.members.iter().map(|member| member.id.len()).max().unwrap_or(0);
    let row = |member: &MemberStatus| {
        let Some(task) = &member.task else {
            return format!("{:<width$}  {:<11}  {:<25} {}", member.id, member.outcome, "", one_line(&member.title));
        };
        let status = &task.status;
        let outcome = state_style(status.state).apply_to(format!("{:<11}", member.outcome));
        let age = format!("{} ago", duration(now - status.updated));
        let about = if group.kind == GroupKind::Backlog { &member.title } else { &task.model };
        let own = || Some(status.goal.as_ref()?.scores.as_ref()?.best.score);
        let score = member.final_score.or_else(own).map(|score| format!(", score {}", show_score(score)));
        let branch = status.delivery.as_ref().map(|delivery| format!(" → {}", phrases::delivery(delivery)));
        let about = one_line(&format!("{about}{}{}", score.unwrap_or_default(), branch.unwrap_or_default()));
        format!("{:<width$}  {outcome}  {age:<12} {:<12} {about}", member.id, phrases::cost(&status.usage))
    };
    group.members.iter().map(row).chain([group_line(group)]).collect::<Vec<_>>().join("\n")
}

pub fn group_line(group: &GroupStatus) -> String {
    format!("{} is {}: {} · {}", style(&group.id).bold(), group.state, group.tally(), group.cost())
}
