//! The goal card: what is wanted, how far it has come, what it waits on and what it has cost.

use baton_kernel::{GoalStatus, Handle, InFlight, Item, ItemStatus, Receipt, Status, WorkKind};
use baton_runtime::phrases::{self, cache_hit_percent, count};
use maud::{Markup, html};

use super::widgets::{command, distance, icon, meter, typed, verdict};
use super::{Scene, branch, lists, markdown, scores};

pub fn card(scene: Scene<'_>) -> Markup {
    let status = &scene.task.status;
    let (goal, taskdoc) = (status.goal.as_ref(), &status.taskdoc);
    let objective = goal.map(|goal| &goal.spec.objective).filter(|objective| *objective != lists::title(scene.task));
    let plan = goal.and_then(|goal| goal.approved_plan.as_deref()).unwrap_or_default();
    let notes =
        [("Plan", plan), ("Constraints", taskdoc.constraints.as_str()), ("Progress", taskdoc.progress.as_str())];
    html! {
        section.card.goal {
            header {
                h2 { @if goal.is_some() { "Goal" } @else { "No goal" } }
                @if let Some(goal) = goal { span.faint { "Round " (goal.round) (stage(goal)) } }
            }
            div.body {
                div.stack {
                    @if let Some(objective) = objective { div.objective tabindex="0" { (typed(objective)) } }
                    @if let Some(receipt) = status.receipt().filter(|_| status.blocked.is_none()) {
                        a.proved href={ "/tasks/" (scene.task.id) "/report" } {
                            (icon("tick")) span { (markdown::gist(&receipt.summary)) " " b { (invitation(receipt)) } }
                        }
                    }
                    @if !taskdoc.checklist.is_empty() { (folding_checklist(&taskdoc.checklist)) }
                    @if let Some(goal) = goal { (terms(scene, goal)) }
                    @if status.branch.is_some() { (branch::of_task(status)) }
                    @if goal.is_none() { p.faint { "The team works on your messages, and rests in between." } }
                    @for (name, text) in notes {
                        @if !text.is_empty() {
                            details.fold id=(name) {
                                summary { b { (name) } span { (markdown::gist(text)) } } (markdown::render(text))
                            }
                        }
                    }
                }
                (spend(status))
            }
            (awaited(scene))
        }
    }
}

fn invitation(receipt: &Receipt) -> &'static str {
    let has_caveats = [&receipt.caveats, &receipt.review_caveats].into_iter().flatten().any(|it| !it.trim().is_empty());
    if has_caveats { "Read the report and its caveats" } else { "Read the report" }
}

fn stage(goal: &GoalStatus) -> String {
    match goal {
        GoalStatus { planning: true, .. } => " · planning".into(),
        GoalStatus { verifying: true, .. } => " · verifying".into(),
        GoalStatus { deferred: true, .. } => " · deferred".into(),
        GoalStatus { stalled_rounds: count @ 1.., receipt: None, .. } => format!(" · {count} without progress"),
        _ => String::new(),
    }
}

fn folding_checklist(items: &[Item]) -> Markup {
    let closed = items.iter().filter(|item| item.status != ItemStatus::Open).count();
    html! {
        details.fold #checklist open data-folds-if-narrow {
            summary { b { "Checklist" } span { (closed) " of " (items.len()) " closed" } }
            (checklist(items))
        }
    }
}

pub fn checklist(items: &[Item]) -> Markup {
    let look = |item: &Item| match item.status {
        ItemStatus::Open => ("open", "ring"),
        ItemStatus::Done => ("done", "tick"),
        ItemStatus::Dropped => ("dropped", "dash"),
    };
    html! {
        ul.checklist {
            @for item in items {
                @let (word, picture) = look(item);
                li class=(word) {
                    i class={ "icon " (picture) } role="img" aria-label=(word) {}
                    span { (item.text) @if let Some(note) = &item.note { " " small { (note) } } }
                }
            }
        }
    }
}

fn terms(scene: Scene<'_>, goal: &GoalStatus) -> Markup {
    html! {
        dl.facts {
            dt { "Checks" }
            dd {
                @for check in &goal.spec.checks {
                    code.chip {
                        @if let Some(ending) = scene.outline.last_run(check) { (verdict(ending.is_good)) }
                        (check)
                        @if let Some(before) = scene.outline.run_before(check) {
                            @let word = if before.is_good { "passed" } else { "failed" };
                            " " small title=(before.text) { (word) " before" }
                        }
                    }
                }
                @if goal.spec.checks.is_empty() { span.faint { "the lead's evidence" } }
                @if goal.spec.review { span.faint { "then a review" } }
            }
            @if let Some(measure) = &goal.spec.measure {
                dt { (scores::verb(measure)) } dd { code.chip { (measure.command) } }
            }
            @if !goal.spec.protect.is_empty() {
                dt { "Protected" }
                dd { @for glob in &goal.spec.protect { code.chip { (glob) } } }
            }
        }
    }
}

pub fn spend(status: &Status) -> Markup {
    let (spend, limits) = (&status.usage, &status.limits);
    let counted = |name: &str, used: u64, limit: u64| {
        meter(name, html! { (count(used)) }, count(limit), used as f64 / limit.max(1) as f64)
    };
    let dollars =
        if spend.cost_micros == 0 && spend.unpriced_calls > 0 { "unknown".into() } else { phrases::cost(spend) };
    html! {
        div.spend {
            @let share = spend.cost_micros as f64 / 1e6 / limits.cost_usd;
            (meter("Cost", html! { (dollars) }, format!("${}", limits.cost_usd), share))
            (counted("Calls", spend.calls, limits.calls))
            @if let Some(goal) = &status.goal { (counted("Rounds", goal.round.into(), limits.rounds.into())) }
            @if let Some(tokens) = limits.tokens { (counted("Tokens", spend.usage.total_tokens(), tokens)) }
            @if let Some(time) = limits.time {
                @let passed = status.updated - status.created;
                @let share = passed.0 as f64 / time.0.max(1) as f64;
                (meter("Time", html! { (phrases::duration(passed)) }, phrases::duration(time), share))
            }
            small { (count(spend.usage.total_tokens())) " tokens, " (cache_hit_percent(spend)) "% of input cached" }
        }
    }
}

/// All work in flight, the oldest first, so that new work moves no other.
fn awaited(scene: Scene<'_>) -> Markup {
    let status = &scene.task.status;
    let mut all: Vec<&InFlight> = status.in_flight.iter().chain(&status.services).collect();
    all.sort_by_key(|work| work.since);
    html! {
        @if !all.is_empty() || status.awaited_turn.is_some() {
            ul.awaited {
                @for work in all { (work_in_flight(scene, work)) }
                @if let Some(turn) = &status.awaited_turn { li { span.what { "Waiting for " (turn) } } }
            }
        }
    }
}

fn work_in_flight(scene: Scene<'_>, work: &InFlight) -> Markup {
    let handle = work.handle.to_string();
    let lane = work.callee.as_ref().map_or(handle.as_str(), |callee| callee.as_str());
    let is_timer = matches!(work.handle, Handle::Timer(_));
    html! {
        li id={ "work-" (handle) } {
            span.what {
                @if work.kind == WorkKind::Service { "Serving as " }
                @else if work.owner.is_main() { "Waiting on " }
                @else { (work.owner) " waits on " }
                a href=[(!is_timer).then(|| scene.link(lane))] { (handle) } ", " (work.label)
            }
            span.faint {
                (distance(work.since))
                @if let Some(until) = work.until.filter(|_| is_timer) { ", " (distance(until)) " to go" }
            }
            (command(scene.task, "cancel", Some(("handle", &handle)), "Cancel"))
        }
    }
}
