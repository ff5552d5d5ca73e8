//! The report: what was proved, changed and spent.

use baton_kernel::Spend;
use baton_runtime::phrases::{cache_hit_percent, cost, count, plural, spend};
use baton_runtime::{DiffQuery, Effort, Home, Report, Result};
use maud::{Markup, html};

use super::widgets::{clock, length, typed};
use super::{branch, diff, goal, markdown, receipt, remarks, scores};

pub fn render(home: &Home, id: &str, goal: Option<u32>) -> Result<Markup> {
    let report = home.report_of(id, goal)?;
    let has_changes = report.changes.as_ref().is_some_and(|changes| !changes.is_empty());
    // By its number, since the task may have gone on to another goal meanwhile.
    let goal = report.reported_goal.as_ref().map(|goal| goal.number);
    let query = DiffQuery { goal, ..DiffQuery::default() };
    let files = if has_changes { home.file_diffs(id, &query, diff::MOST_FILES)? } else { Vec::new() };
    Ok(html! {
        @if let Some(instant) = report.as_of {
            p.faint {
                "As of " (clock(instant)) ". " a href={ "/tasks/" (id) "/report" } data-stay { "Bring it up to date" }
            }
        }
        (scope(&report))
        @if let Some(delivered) = &report.delivered {
            section.card #branch { header { h2 { "Branch" } } div.padded { (branch::delivered(delivered)) } }
        }
        (proved(&report))
        (remarks::card("doubts", "Not proved", &report.doubts()))
        @if let Some(scored) = &report.scores { (scores::card(scored)) }
        (remarks::card("losses", "Overwritten or deleted", &report.losses.remarks(id)))
        (remarks::card("refusals", "Refused claims", &report.refusals()))
        @if report.changes.is_some() { (diff::card(&files, &html! {})) }
        @if let Some(error) = &report.changes_error {
            p.note data-state="failed" { "The changes are unknown: " (error) }
        }
        (remarks::card("circumstances", "Also", &report.circumstances()))
        @if let Some(plan) = &report.approved_plan {
            section.card #plan { header { h2 { "The approved plan" } } div.padded { (markdown::render(plan)) } }
        }
        (work_done(&report))
        div.pair { (spent(&report.effort)) (time(&report.effort)) }
        (other_goals(&report))
    })
}

fn scope(report: &Report) -> Markup {
    html! {
        @if let Some(scope) = report.scope() {
            section.card #scope { header { h2 { (scope) } } div.padded { (typed(&report.objective)) } }
        }
    }
}

fn proved(report: &Report) -> Markup {
    let accounts = report.accounts();
    html! {
        section.card #receipt {
            @if let Some(receipt) = &report.receipt {
                (receipt::render(report, receipt))
            } @else {
                header {
                    h2 { "Nothing is proved" }
                    span.faint {
                        (report.why_unproved()) ". " @if let Some(files) = report.files_changed() { b { (files) "." } }
                    }
                }
            }
            @if !accounts.is_empty() { div.padded.stack { (remarks::list(&accounts)) } }
        }
    }
}

fn work_done(report: &Report) -> Markup {
    let rounds = report.other_rounds();
    html! {
        @if !report.checklist.is_empty() || !rounds.is_empty() {
            section.card {
                header { h2 { "How the work went" } }
                div.padded.stack { (goal::checklist(&report.checklist)) (remarks::list(&rounds)) }
            }
        }
    }
}

fn other_goals(report: &Report) -> Markup {
    html! {
        @if report.leaves_some_out() {
            section.card #goals {
                header { h2 { "The whole task" } span.faint { (spend(&report.task.status.usage)) } }
                @for goal in &report.other_goals {
                    a.row href={ "/tasks/" (report.task.id) "/report?goal=" (goal.number) } data-row {
                        span.faint { "Goal " (goal.number) }
                        div { strong { (goal.title) } p { (goal.figures()) } }
                    }
                }
            }
        }
    }
}

fn spent(effort: &Effort) -> Markup {
    let row = |agent: &str, spend: &Spend| {
        html! {
            tr {
                th scope="row" { (agent) } td { (spend.calls) } td { (count(spend.usage.input_tokens)) }
                td { (cache_hit_percent(spend)) "%" } td { (count(spend.usage.output_tokens)) } td { (cost(spend)) }
            }
        }
    };
    html! {
        section.card {
            header { h2 { "Cost" } }
            table.figures {
                thead { tr { @for name in ["Agent", "Calls", "In", "Cached", "Out", "Cost"] { th { (name) } } } }
                tbody { @for (agent, spend) in &effort.spend_by_agent { (row(agent, spend)) } }
                tfoot { (row("All", &effort.spend)) }
            }
        }
    }
}

fn time(effort: &Effort) -> Markup {
    let time = &effort.time;
    html! {
        section.card {
            header {
                h2 { "Time" } span.faint {
                    (length(time.total)) @if effort.restarts > 0 { ", with " (plural(effort.restarts, "restart")) }
                }
            }
            div.spend.padded {
                @for (what, span) in time.shares().into_iter().filter(|(_, span)| span.0 * 200 > time.total.0) {
                    div.meter {
                        span { (what) } b { (length(span)) } progress aria-label=(what) value=(span.0)
                            max=(time.total.0) {}
                    }
                }
            }
        }
    }
}
