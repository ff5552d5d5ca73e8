//! A receipt, and what running its commands again has shown.

use baton_kernel::{CommandRun, Proof, Receipt};
use baton_runtime::phrases::{before, files_changed, output_command, plural};
use baton_runtime::{Recheck, Report, TaskStatus};
use baton_transcript::headline;
use maud::{Markup, html};

use super::Parts;
use super::place::Focus;
use super::widgets::verdict;

fn proofs(id: &str, proofs: &[Proof]) -> Markup {
    html! {
        @for proof in proofs {
            details.item {
                summary {
                    (verdict(proof.run.passed())) code { (proof.command) }
                    span.faint {
                        (proof.claim.as_deref().unwrap_or("your check"))
                        @if let Some(run) = &proof.before { ", which " (before(run)) }
                    }
                    small { (proof.run.exit) }
                }
                (output(id, "Now", &proof.run))
                @if let Some(run) = &proof.before { (output(id, "Before the work", run)) }
            }
        }
    }
}

fn output(id: &str, when: &str, run: &CommandRun) -> Markup {
    html! {
        p.faint {
            b { (when) } " · " (run.exit)
            @if let Some(job) = run.job {
                " · " a href=(Focus { job: Some(job), ..Focus::default() }.href(id)) { "Whole output" }
                " · " code { (output_command(id, job)) }
            }
        }
        pre { @if run.output.is_empty() { "It printed nothing." } @else { (run.output) } }
    }
}

pub fn render(report: &Report, receipt: &Receipt) -> Markup {
    html! {
        header {
            h2 { "Receipt" }
            span.faint title={ "Workspace " (receipt.workspace) } {
                "Achieved in " (plural(receipt.rounds, "round")) ". "
                @if let Some(files) = report.files_changed() { b { (files) ". " } }
                "Baton ran these commands itself."
            }
            @if report.can_recheck() {
                form name={ "recheck " (report.task.id) } data-post={ "/tasks/" (report.task.id) "/recheck" }
                    data-gives-parts {
                    button.small { "Run them again" }
                }
            }
        }
        (proofs(&report.task.id, &receipt.proofs))
        div.recheck id=(recheck_part(&report.task.id, receipt)) data-part {}
    }
}

/// A recheck may end after the reader has gone on to another task or receipt.
fn recheck_part(id: &str, receipt: &Receipt) -> String {
    format!("recheck-{id}-{}", receipt.at.0)
}

pub fn rechecked(task: &TaskStatus, recheck: &Recheck) -> Parts {
    let (id, Some(receipt)) = (&task.id, task.status.receipt()) else { return Parts::new() };
    let changed: Vec<&str> = recheck.changed.iter().map(|change| change.path.as_str()).collect();
    let content = html! {
        p.note data-state=(if recheck.holds { "done" } else { "failed" }) {
            (recheck.verdict()) "."
            @if !changed.is_empty() {
                " " (files_changed(changed.len())) " since: " (headline(&changed.join(", ")))
            }
        }
        (proofs(id, &recheck.proofs))
    };
    Parts::from([(recheck_part(id, receipt), content.into_string())])
}
