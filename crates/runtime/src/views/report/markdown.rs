//! A report as Markdown. Text from models and commands is escaped, fenced or quoted, so it stays text.

use std::fmt::{self, Display, Formatter};

use baton_kernel::{Proof, Spend};
use baton_transcript::{clip, digest, headline};

use super::{Remark, Report};
use crate::views::phrases::{
    before, cache_hit_percent, changes, code_block, code_span, cost, count, delivery, duration, escaped, mark,
    output_command, plural, quoted, scores_chart, scores_line, spend,
};

const OUTPUT_BYTES: usize = 2000;

/// Writes nothing if it has nothing to say, and ends in a blank line otherwise.
type Section = fn(&mut Formatter<'_>, &Report) -> fmt::Result;

const SECTIONS: &[Section] = &[
    heading,
    needs,
    recheck,
    branch,
    proved,
    not_proved,
    scores,
    losses,
    refusals,
    changed,
    circumstances,
    outputs,
    plan,
    checklist,
    rounds,
    cost_by_agent,
    time,
    other_goals,
];

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for section in SECTIONS {
            section(f, self)?;
        }
        Ok(())
    }
}

/// Leaves out all that commands printed, which may hold what is not for a repository's every reader.
pub(super) struct ForPullRequest<'a>(pub &'a Report);

impl Display for ForPullRequest<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", quoted(&clip(&self.0.objective, 8000)))?;
        for section in [proved, not_proved, scores, changed, plan, checklist, cost_by_agent] {
            section(f, self.0)?;
        }
        Ok(())
    }
}

fn heading(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "# {}: {}\n", escaped(&report.task.id), report.task.status.state)?;
    if let Some(instant) = report.as_of {
        writeln!(f, "As of {:.19}Z.\n", instant.to_string())?;
    }
    if let Some(scope) = report.scope() {
        writeln!(f, "{scope}:\n")?;
    }
    writeln!(f, "{}\n", quoted(&clip(&report.objective, 2000)))
}

fn remarks(f: &mut Formatter<'_>, heading: &str, remarks: &[Remark]) -> fmt::Result {
    if remarks.is_empty() {
        return Ok(());
    }
    writeln!(f, "## {heading}\n")?;
    for remark in remarks {
        writeln!(f, "{}\n", remark.markdown())?;
    }
    Ok(())
}

fn needs(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if report.needs.is_empty() {
        return Ok(());
    }
    writeln!(f, "## Needs a person\n\n{}\n", code_block(&report.needs.join("\n")))
}

fn recheck(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(recheck) = &report.recheck else { return Ok(()) };
    writeln!(f, "## Recheck\n\n{}.\n", recheck.verdict())?;
    proof_list(f, &report.task.id, &recheck.proofs)?;
    for proof in recheck.proofs.iter().filter(|proof| !proof.run.passed()) {
        output(f, proof)?;
    }
    if recheck.changed.is_empty() {
        return writeln!(f, "The workspace still matches the receipt.\n");
    }
    writeln!(f, "The workspace no longer matches the receipt.\n\n{}\n", code_block(&changes(&recheck.changed)))
}

fn branch(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(delivered) = &report.delivered else { return Ok(()) };
    writeln!(f, "## Branch\n\n{}\n", code_block(&delivery(delivered)))
}

fn scores(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(scores) = &report.scores else { return Ok(()) };
    let command = code_span(&headline(&scores.measure.command));
    writeln!(f, "## Scores\n\n{command}: {}\n", escaped(&scores_line(scores)))?;
    writeln!(f, "{}\n", code_block(&scores_chart(scores, usize::MAX).join("\n")))
}

fn plan(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(plan) = &report.approved_plan else { return Ok(()) };
    writeln!(f, "## The approved plan\n\n{}\n", quoted(plan))
}

fn proved(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "## Proved\n")?;
    let files = report.files_changed().map(|files| format!(" **{files}.**")).unwrap_or_default();
    if let Some(receipt) = &report.receipt {
        writeln!(f, "Baton ran these itself, on the workspace {}.{files}\n", receipt.workspace)?;
        proof_list(f, &report.task.id, &receipt.proofs)?;
    } else {
        writeln!(f, "Nothing. {}.{files}\n", report.why_unproved())?;
    }
    for account in report.accounts() {
        writeln!(f, "{}\n", account.markdown())?;
    }
    Ok(())
}

fn proof_list(f: &mut Formatter<'_>, id: &str, proofs: &[Proof]) -> fmt::Result {
    let whole_output = |job| format!(" · `{}`", output_command(id, job));
    for Proof { claim, command, run, before: earlier, .. } in proofs {
        let what = claim.as_ref().map_or("Check".into(), |claim| format!("Evidence: {} ·", escaped(claim)));
        let (command, exit) = (code_span(&headline(command)), escaped(&run.exit.to_string()));
        writeln!(f, "- {} {what} {command} ({exit}){}", mark(run), run.job.map(whole_output).unwrap_or_default())?;
        if let Some(run) = earlier {
            writeln!(f, "  - It {}{}", escaped(&before(run)), run.job.map(whole_output).unwrap_or_default())?;
        }
    }
    writeln!(f)
}

fn not_proved(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    remarks(f, "Not proved", &report.doubts())
}

fn losses(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    remarks(f, "Overwritten or deleted", &report.losses.remarks(&report.task.id))
}

fn refusals(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    remarks(f, "Refused claims", &report.refusals())
}

fn circumstances(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    remarks(f, "Also", &report.circumstances())
}

fn outputs(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(receipt) = &report.receipt else { return Ok(()) };
    writeln!(f, "## What the commands printed\n")?;
    for proof in &receipt.proofs {
        output(f, proof)?;
    }
    Ok(())
}

fn output(f: &mut Formatter<'_>, proof: &Proof) -> fmt::Result {
    writeln!(f, "{}\n", code_block(&format!("$ {}\n{}", proof.command, digest(&proof.run.output, OUTPUT_BYTES))))
}

fn changed(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    match (&report.changes, &report.changes_error) {
        (Some(changed), _) if changed.is_empty() => Ok(()),
        (Some(changed), _) => writeln!(f, "## Changed\n\n{}\n", code_block(&changes(changed))),
        (None, Some(error)) => writeln!(f, "## Changed\n\nUnknown: {}\n", escaped(error)),
        (None, None) => Ok(()),
    }
}

fn checklist(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if report.checklist.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = report.checklist.iter().map(ToString::to_string).collect();
    writeln!(f, "## Checklist\n\n{}\n", code_block(&lines.join("\n")))
}

fn rounds(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    remarks(f, "Other rounds", &report.other_rounds())
}

fn cost_by_agent(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "## Cost\n\n| Agent | Calls | Tokens in | Cached | Tokens out | Cost |\n|---|--:|--:|--:|--:|--:|")?;
    for (agent, spend) in &report.effort.spend_by_agent {
        cost_row(f, &escaped(agent), spend)?;
    }
    cost_row(f, "**All**", &report.effort.spend)?;
    writeln!(f)
}

fn cost_row(f: &mut Formatter<'_>, name: &str, spend: &Spend) -> fmt::Result {
    let (input, output) = (count(spend.usage.input_tokens), count(spend.usage.output_tokens));
    writeln!(f, "| {name} | {} | {input} | {}% | {output} | {} |", spend.calls, cache_hit_percent(spend), cost(spend))
}

fn time(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let time = &report.effort.time;
    writeln!(f, "## Time\n\n{} in all, with {}.\n", duration(time.total), plural(report.effort.restarts, "restart"))?;
    writeln!(f, "| Spent on | Time | Share |\n|---|--:|--:|")?;
    for (what, span) in time.shares() {
        if span.0 > 0 {
            writeln!(f, "| {what} | {} | {}% |", duration(span), span.0 * 100 / time.total.0)?;
        }
    }
    writeln!(f)
}

fn other_goals(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if !report.leaves_some_out() {
        return Ok(());
    }
    writeln!(f, "## The whole task\n\n{}\n", spend(&report.task.status.usage))?;
    if report.other_goals.is_empty() {
        return Ok(());
    }
    for goal in &report.other_goals {
        writeln!(f, "- Goal {}: {} ({})", goal.number, escaped(&goal.title), goal.figures())?;
    }
    writeln!(f, "\n`baton report {} --goal N` shows another goal.\n", report.task.id)
}
