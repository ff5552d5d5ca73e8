//! The report: what was proved, changed and spent.

use baton_kernel::{Exit, Proof, Receipt, Spend};
use baton_runtime::phrases::{cache_hit_percent, cost, count, plural, round_end};
use baton_runtime::{Home, Recheck, Report, Result};
use baton_transcript::headline;
use maud::{Markup, html};

use super::widgets::{length, verdict};
use super::{Parts, diff, goal, markdown};

const DIFF_BYTES: usize = 400_000;
const MOST_FILES: usize = 300;
const MOST_UNFOLDED_LINES: u64 = 200;

pub fn render(home: &Home, id: &str) -> Result<Markup> {
    let report = home.report(id)?;
    let has_changes = report.changes.as_ref().is_some_and(|changes| !changes.is_empty());
    let diff = if has_changes { home.diff(id, DIFF_BYTES)? } else { String::new() };
    let status = &report.task.status;
    Ok(html! {
        section.card #receipt {
            @match &report.receipt {
                Some(receipt) => (proved(id, receipt)),
                None => {
                    @let why = if status.goal.is_some() { "The goal is not verified" } else { "The task has no goal" };
                    header { h2 { "Nothing is proved" } span.faint { (why) } }
                    div.padded { (markdown::render(&status.answer)) }
                }
            }
        }
        (changed(&report, &diff))
        @if !status.taskdoc.checklist.is_empty() || !report.rounds.is_empty() {
            section.card {
                header { h2 { "Course of the work" } }
                div.padded.stack {
                    (goal::checklist(&status.taskdoc.checklist))
                    @for round in &report.rounds {
                        details.fold {
                            summary {
                                b { "Round " (round.round) } span {
                                    (round_end(round.end)) ". " (headline(&round.detail))
                                }
                            }
                            pre { (round.detail) }
                        }
                    }
                }
            }
        }
        div.pair { (spent(&report)) (time(&report)) }
    })
}

fn proofs(proofs: &[Proof]) -> Markup {
    html! {
        @for proof in proofs {
            details.item {
                summary {
                    (verdict(proof.exit == Exit::Code(0))) code { (proof.command) }
                    span.faint { (proof.claim.as_deref().unwrap_or("your check")) } small { (proof.exit) }
                }
                pre { @if proof.output.is_empty() { "It printed nothing." } @else { (proof.output) } }
            }
        }
    }
}

fn proved(id: &str, receipt: &Receipt) -> Markup {
    html! {
        header {
            h2 { "Receipt" }
            span.faint { "Achieved in " (plural(receipt.rounds, "round")) ". Baton ran these commands itself." }
            form data-post={ "/tasks/" (id) "/recheck" } data-gives-parts { button.small { "Run them again" } }
        }
        (proofs(&receipt.proofs))
        div #recheck data-part {}
        dl.facts.padded {
            dt { "Reviewer" } dd {
                (markdown::render(receipt.review.as_deref().unwrap_or("The review was switched off.")))
            }
            dt { "Lead's account" } dd { (markdown::render(&receipt.summary)) }
            dt { "Workspace" } dd { code { (receipt.workspace) } }
        }
    }
}

pub fn rechecked(recheck: &Recheck) -> Parts {
    let changed: Vec<&str> = recheck.changed.iter().map(|change| change.path.as_str()).collect();
    let content = html! {
        p.note data-state=(if recheck.holds { "done" } else { "failed" }) {
            @if recheck.holds { "The receipt still holds." } @else { "The receipt no longer holds." }
            @if !changed.is_empty() {
                " " (plural(changed.len(), "file")) " changed since: " (headline(&changed.join(", ")))
            }
        }
        (proofs(&recheck.proofs))
    };
    Parts::from([("recheck".into(), content.into_string())])
}

fn changed(report: &Report, diff: &str) -> Markup {
    let Some(changes) = &report.changes else {
        return html! {
            @if let Some(error) = &report.changes_error {
                p.note data-state="failed" { "The changes are unknown: " (error) }
            }
        };
    };
    let files = diff::files(diff);
    let hunks = |path: &str| {
        files.iter().find(|(names, _)| {
            names.trim_end_matches('"').ends_with(&format!("b/{path}")) && names.contains(&format!("a/{path}"))
        })
    };
    html! {
        section.card #changes {
            header { h2 { "Changes" } span.faint { (plural(changes.len(), "file")) } }
            @for change in changes.iter().take(MOST_FILES) {
                details.item open[changes.len() <= 20 && change.added + change.removed <= MOST_UNFOLDED_LINES] {
                    summary {
                        code { (change.path) } span.faint { (format!("{:?}", change.kind).to_lowercase()) }
                        small { ins { "+" (change.added) } " " del { "−" (change.removed) } }
                    }
                    @match hunks(&change.path) {
                        Some((_, hunks)) => (diff::lines(hunks)),
                        None => pre { "This is not shown here. The API gives the whole diff." },
                    }
                }
            }
            @if diff.len() >= DIFF_BYTES || changes.len() > MOST_FILES {
                p.faint.padded { "The diff is cut short. The API gives all of it." }
            }
        }
    }
}

fn spent(report: &Report) -> Markup {
    let status = &report.task.status;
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
                tbody { @for (agent, spend) in &status.usage_by_agent { (row(agent, spend)) } }
                tfoot { (row("All", &status.usage)) }
            }
        }
    }
}

fn time(report: &Report) -> Markup {
    let time = &report.time;
    html! {
        section.card {
            header {
                h2 { "Time" } span.faint {
                    (length(time.total)) @if report.restarts > 0 { ", with " (plural(report.restarts, "restart")) }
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
