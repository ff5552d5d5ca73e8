//! A receipt as text: in short for the end of a run, and in full for a report.

use std::fmt::{self, Formatter};

use baton_kernel::{Proof, Receipt};
use baton_transcript::{clip, headline};

use crate::views::phrases::{escaped, fenced, plural, spend};

const OUTPUT_BYTES: usize = 1500;

fn mark(proof: &Proof) -> char {
    if proof.run.passed() { '✓' } else { '✗' }
}

/// The receipt as `baton run` prints it.
pub fn receipt_text(receipt: &Receipt) -> String {
    let mut lines = vec![format!("Achieved in {}: {}", plural(receipt.rounds, "round"), headline(&receipt.objective))];
    for proof in &receipt.proofs {
        let run = format!("{} ({})", headline(&proof.command), proof.run.exit);
        lines.push(match &proof.claim {
            Some(claim) => format!("  {} evidence  {run}: {}", mark(proof), headline(claim)),
            None => format!("  {} check     {run}", mark(proof)),
        });
    }
    lines.push(match &receipt.review {
        Some(reason) => format!("  ✓ review    {}", headline(reason)),
        None => "  - review    skipped".into(),
    });
    lines.push(format!("    workspace {}", receipt.workspace));
    lines.push(format!("    spent     {}", spend(&receipt.spend)));
    lines.join("\n")
}

/// As Markdown.
pub fn write_receipt(f: &mut Formatter<'_>, receipt: &Receipt) -> fmt::Result {
    writeln!(f, "Baton ran these itself, on the workspace {}.\n", receipt.workspace)?;
    write_proofs(f, &receipt.proofs)?;
    match &receipt.review {
        Some(reason) => writeln!(f, "✓ The reviewer approved: {}\n", escaped(reason))?,
        None => writeln!(f, "The review was switched off.\n")?,
    }
    writeln!(f, "The lead's own account: {}\n", escaped(&receipt.summary))
}

pub fn write_proofs(f: &mut Formatter<'_>, proofs: &[Proof]) -> fmt::Result {
    for proof in proofs {
        let what = proof.claim.as_ref().map_or("Check".into(), |claim| format!("Evidence that {}", escaped(claim)));
        let run = fenced(&format!("$ {}\n{}", proof.command, clip(&proof.run.output, OUTPUT_BYTES)));
        writeln!(f, "{} {what}: {}\n\n{run}\n", mark(proof), escaped(&proof.run.exit.to_string()))?;
    }
    Ok(())
}
