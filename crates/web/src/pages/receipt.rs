//! A receipt, and what running its commands again has shown.

use baton_kernel::{Exit, Proof, Receipt};
use baton_runtime::phrases::plural;
use baton_runtime::{Recheck, Report};
use baton_transcript::headline;
use maud::{Markup, html};

use super::widgets::verdict;
use super::{Parts, markdown};

fn proofs(proofs: &[Proof]) -> Markup {
    html! {
        @for proof in proofs {
            details.item {
                summary {
                    (verdict(proof.run.exit == Exit::Code(0))) code { (proof.command) }
                    span.faint { (proof.claim.as_deref().unwrap_or("your check")) } small { (proof.run.exit) }
                }
                pre { @if proof.run.output.is_empty() { "It printed nothing." } @else { (proof.run.output) } }
            }
        }
    }
}

pub fn render(report: &Report, receipt: &Receipt) -> Markup {
    html! {
        header {
            h2 { "Receipt" }
            span.faint { "Achieved in " (plural(receipt.rounds, "round")) ". Baton ran these commands itself." }
            @if report.is_current() {
                form data-post={ "/tasks/" (report.task.id) "/recheck" } data-gives-parts {
                    button.small { "Run them again" }
                }
            }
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
