//! A report as Markdown. Text from models and commands is escaped or fenced, so it stays text.

use std::fmt::{self, Display, Formatter};

use baton_kernel::Spend;
use baton_transcript::clip;

use super::receipt::{write_proofs, write_receipt};
use super::{Recheck, Report};
use crate::views::phrases::{
    cache_hit_percent, changes, code_span, cost, count, duration, escaped, fenced, plural, round_end, spend,
};

/// Writes nothing if it has nothing to say, and ends in a blank line otherwise.
type Section = fn(&mut Formatter<'_>, &Report) -> fmt::Result;

const SECTIONS: &[Section] =
    &[heading, needs, recheck, proved, changed, checklist, rounds, cost_by_agent, time, other_goals];

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for section in SECTIONS {
            section(f, self)?;
        }
        Ok(())
    }
}

fn heading(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "# {}: {}\n", escaped(&report.task.id), report.task.status.state)?;
    if let Some(scope) = report.scope() {
        writeln!(f, "{scope}:\n")?;
    }
    let objective = clip(&report.objective, 2000);
    writeln!(f, "{}\n", if objective.contains('\n') { fenced(&objective) } else { escaped(&objective) })
}

fn needs(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if report.needs.is_empty() {
        return Ok(());
    }
    writeln!(f, "## Needs a person\n\n{}\n", fenced(&report.needs.join("\n")))
}

fn recheck(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(Recheck { proofs, changed, holds }) = &report.recheck else { return Ok(()) };
    writeln!(f, "## Recheck: the receipt {}\n", if *holds { "still holds" } else { "no longer holds" })?;
    write_proofs(f, proofs)?;
    if changed.is_empty() {
        return writeln!(f, "The workspace still matches the receipt.\n");
    }
    writeln!(f, "The workspace no longer matches the receipt.\n\n{}\n", fenced(&changes(changed)))
}

fn proved(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "## Proved\n")?;
    if let Some(receipt) = &report.receipt {
        return write_receipt(f, receipt);
    }
    writeln!(f, "Nothing. {}.\n", report.why_unproved())?;
    let answer = &report.task.status.answer;
    if report.is_current() && !answer.is_empty() {
        writeln!(f, "Main said last: {}\n", escaped(answer))?;
    }
    Ok(())
}

fn changed(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    match (&report.changes, &report.changes_error) {
        (Some(changed), _) => writeln!(f, "## Changed\n\n{}\n", fenced(&changes(changed))),
        (None, Some(error)) => writeln!(f, "## Changed\n\nUnknown: {}\n", escaped(error)),
        (None, None) => Ok(()),
    }
}

fn checklist(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if report.checklist.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = report.checklist.iter().map(ToString::to_string).collect();
    writeln!(f, "## Checklist\n\n{}\n", fenced(&lines.join("\n")))
}

fn rounds(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if report.rounds.is_empty() {
        return Ok(());
    }
    writeln!(f, "## Rounds\n")?;
    for round in &report.rounds {
        let detail = if round.detail.is_empty() { String::new() } else { format!(": {}", code_span(&round.detail)) };
        writeln!(f, "- Round {} {}{detail}", round.round, round_end(round.end))?;
    }
    writeln!(f)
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
