//! A report as Markdown. Text from models and commands is escaped or fenced, so it stays text.

use std::fmt::{self, Display, Formatter};

use baton_kernel::{Exit, Proof, Receipt};
use baton_transcript::{clip, headline};

use super::{Recheck, Report};
use crate::phrases::{
    cache_hit_percent, changes, code_span, cost, count, duration, escaped, fenced, plural, round_end, spend,
};

fn mark(proof: &Proof) -> char {
    if proof.exit == Exit::Code(0) { '✓' } else { '✗' }
}

/// The receipt as `baton run` prints it.
pub fn receipt_text(receipt: &Receipt) -> String {
    let mut lines = vec![format!("Achieved in {}: {}", plural(receipt.rounds, "round"), headline(&receipt.objective))];
    for proof in &receipt.proofs {
        let (kind, claim) = proof
            .claim
            .as_ref()
            .map_or(("check", String::new()), |claim| ("evidence", format!(": {}", headline(claim))));
        lines.push(format!("  {} {kind:<9} {} ({}){claim}", mark(proof), headline(&proof.command), proof.exit));
    }
    lines.push(
        receipt
            .review
            .as_ref()
            .map_or("  - review    skipped".into(), |why| format!("  ✓ review    {}", headline(why))),
    );
    lines.push(format!("    workspace {}", receipt.workspace));
    lines.push(format!("    spent     {}", spend(&receipt.spend)));
    lines.join("\n")
}

fn write_proofs(f: &mut Formatter<'_>, proofs: &[Proof]) -> fmt::Result {
    for proof in proofs {
        let what = proof.claim.as_ref().map_or("Check".into(), |claim| format!("Evidence that {}", escaped(claim)));
        let run = fenced(&format!("$ {}\n{}", proof.command, clip(&proof.output, 1500)));
        writeln!(f, "{} {what}: {}\n\n{run}\n", mark(proof), escaped(&proof.exit.to_string()))?;
    }
    Ok(())
}

impl Display for Recheck {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## Recheck: the receipt {}\n", if self.holds { "still holds" } else { "no longer holds" })?;
        write_proofs(f, &self.proofs)?;
        if self.changed.is_empty() {
            return writeln!(f, "The workspace still matches the receipt.\n");
        }
        writeln!(f, "The workspace no longer matches the receipt.\n\n{}\n", fenced(&changes(&self.changed)))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let status = &self.task.status;
        let objective = clip(&self.objective, 2000);
        let objective = if objective.contains('\n') { fenced(&objective) } else { escaped(&objective) };
        writeln!(f, "# {}: {}\n\n{objective}\n", escaped(&self.task.id), status.state)?;
        if !self.needs.is_empty() {
            writeln!(f, "## Needs a person\n\n{}\n", fenced(&self.needs.join("\n")))?;
        }
        self.recheck.iter().try_for_each(|recheck| recheck.fmt(f))?;
        self.write_proved(f)?;
        match (&self.changes, &self.changes_error) {
            (Some(changed), _) => writeln!(f, "## Changed\n\n{}\n", fenced(&changes(changed)))?,
            (None, Some(error)) => writeln!(f, "## Changed\n\nUnknown: {}\n", escaped(error))?,
            (None, None) => {}
        }
        self.write_course_of_work(f)?;
        self.write_cost(f)?;
        self.write_time(f)
    }
}

impl Report {
    fn write_proved(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let status = &self.task.status;
        let Some(receipt) = &self.receipt else {
            let why = if status.goal.is_some() { "The goal has not been verified" } else { "The task has no goal" };
            writeln!(f, "## Proved\n\nNothing. {why}.\n")?;
            return if status.answer.is_empty() {
                Ok(())
            } else {
                writeln!(f, "Main said last: {}\n", escaped(&status.answer))
            };
        };
        writeln!(f, "## Proved\n\nBaton ran these itself, on the workspace {}.\n", receipt.workspace)?;
        write_proofs(f, &receipt.proofs)?;
        match &receipt.review {
            Some(reason) => writeln!(f, "✓ The reviewer approved: {}\n", escaped(reason))?,
            None => writeln!(f, "The review was switched off.\n")?,
        }
        writeln!(f, "The lead's own account: {}\n", escaped(&receipt.summary))
    }

    fn write_course_of_work(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let items = &self.task.status.taskdoc.checklist;
        if !items.is_empty() {
            let lines: String = items.iter().map(|item| format!("{item}\n")).collect();
            writeln!(f, "## Checklist\n\n{}\n", fenced(&lines))?;
        }
        if !self.rounds.is_empty() {
            writeln!(f, "## Rounds\n")?;
            for round in &self.rounds {
                let detail =
                    if round.detail.is_empty() { String::new() } else { format!(": {}", code_span(&round.detail)) };
                writeln!(f, "- Round {} {}{detail}", round.round, round_end(round.end))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn write_cost(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let status = &self.task.status;
        writeln!(
            f,
            "## Cost\n\n| Agent | Calls | Tokens in | Cached | Tokens out | Cost |\n|---|--:|--:|--:|--:|--:|"
        )?;
        let agents = status.usage_by_agent.iter().map(|(agent, spend)| (escaped(agent), spend));
        for (agent, spend) in agents.chain([("**All**".to_string(), &status.usage)]) {
            let (input, output) = (count(spend.usage.input_tokens), count(spend.usage.output_tokens));
            writeln!(
                f,
                "| {agent} | {} | {input} | {}% | {output} | {} |",
                spend.calls,
                cache_hit_percent(spend),
                cost(spend)
            )?;
        }
        Ok(())
    }

    fn write_time(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let time = &self.time;
        writeln!(f, "\n## Time\n\n{} in all, with {}.\n", duration(time.total), plural(self.restarts, "restart"))?;
        writeln!(f, "| Spent on | Time | Share |\n|---|--:|--:|")?;
        let mut shares = time.shares().into_iter().filter(|(_, span)| span.0 > 0);
        shares.try_for_each(|(what, span)| {
            writeln!(f, "| {what} | {} | {}% |", duration(span), span.0 * 100 / time.total.0)
        })
    }
}
