//! A receipt as text, for the end of a run.

use baton_kernel::{Delivery, Proof, Receipt};
use baton_transcript::{headline, title};

use super::losses::repository_remark;
use super::remarks::{Remark, circumstances, doubts};
use crate::views::phrases::{
    self, before, files_changed, mark, output_command, plain, plural, prefixed, scores_chart, scores_line, spend,
};

const CHARTED: usize = 20;

/// The receipt of the task `id`, as `baton run` prints it.
pub fn receipt_text(id: &str, receipt: &Receipt, delivery: Option<&Delivery>) -> String {
    let mut lines = vec![format!("Achieved in {}: {}", plural(receipt.rounds, "round"), title(&receipt.objective))];
    for proof in &receipt.proofs {
        lines.extend(proof_lines(id, proof));
    }
    if let Some(scores) = &receipt.scores {
        lines.push(format!("  ✓ score     {}", scores_line(scores)));
        lines.push(prefixed("              ", &scores_chart(scores, CHARTED).join("\n")));
    }
    if !receipt.protected.is_empty() {
        lines.push(format!("  ✓ protected {}", headline(&receipt.protected.join(", "))));
    }
    if let Some(reason) = &receipt.review {
        lines.push(format!("  ✓ review    {}", headline(reason)));
    }
    if let Some(findings) = &receipt.findings {
        lines.push(format!("    files     {}", files_changed(findings.changed_files)));
    }
    if let Some(delivery) = delivery.filter(|delivery| delivery.tree == receipt.workspace) {
        lines.push(format!("    branch    {}", phrases::delivery(delivery)));
    }
    lines.push(format!("    workspace {}", receipt.workspace));
    lines.push(format!("    spent     {}", spend(&receipt.spend)));
    lines.push(format!("    report    baton report {id}"));
    let mut others = Vec::new();
    if let (Some(start), Some(findings)) = (&receipt.start, &receipt.findings) {
        others.extend(repository_remark(id, start, &findings.repository));
    }
    others.extend(circumstances(receipt));
    lines.extend(section("Not proved", &doubts(receipt)));
    lines.extend(section("Also", &others));
    plain(&lines.join("\n"))
}

fn proof_lines(id: &str, proof: &Proof) -> Vec<String> {
    let run = format!("{} ({})", headline(&proof.command), proof.run.exit);
    let mut lines = vec![match &proof.claim {
        Some(claim) => format!("  {} evidence  {run}: {}", mark(&proof.run), headline(claim)),
        None => format!("  {} check     {run}", mark(&proof.run)),
    }];
    let notes = proof.before.iter().map(before).chain(proof.run.job.map(|job| output_command(id, job)));
    lines.extend(notes.map(|note| format!("              {note}")));
    lines
}

fn section(heading: &str, remarks: &[Remark]) -> Option<String> {
    let texts: Vec<String> = remarks.iter().map(Remark::text).collect();
    (!texts.is_empty()).then(|| format!("{heading}\n{}", prefixed("  ", &texts.join("\n"))))
}
