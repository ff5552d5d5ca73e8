//! A group's report as Markdown. Text from people, models and commands stays text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use baton_kernel::show_score;

use super::conflicts::MOST_TRIED;
use super::report::{GroupReport, MemberReport};
use super::status::{GroupKind, MemberStatus};
use crate::phrases::{self, code_block, code_span, duration, escaped, plural};

impl MemberReport {
    /// Such as `3 files, +40 -2`.
    pub fn size(&self) -> String {
        let Some(changes) = &self.changes else { return String::new() };
        let (added, removed) =
            changes.iter().fold((0, 0), |sum, change| (sum.0 + change.added, sum.1 + change.removed));
        format!("{}, +{added} -{removed}", plural(changes.len(), "file"))
    }

    /// Such as `2 checks, 1 evidence command, review`.
    pub fn proof(&self) -> String {
        let Some(receipt) = &self.receipt else { return String::new() };
        let evidence = receipt.proofs.iter().filter(|proof| proof.claim.is_some()).count();
        let counts = [(receipt.proofs.len() - evidence, "check"), (evidence, "evidence command")];
        let parts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(count, noun));
        let review = if receipt.review.is_some() { "review" } else { "no review" };
        parts.chain([review.into()]).collect::<Vec<_>>().join(", ")
    }
}

impl Display for GroupReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let group = &self.group;
        writeln!(f, "# {}: {}\n", escaped(&group.id), group.state)?;
        let (place, tally) = (code_span(&group.workspace.to_string_lossy()), group.tally());
        writeln!(f, "{} from {:.12} in {place}: {tally}.\n", plural(group.members.len(), "task"), group.from)?;
        if !group.needs.is_empty() {
            writeln!(f, "## Needs a person\n\n{}\n", code_block(&group.needs.join("\n")))?;
        }
        match group.kind {
            GroupKind::Backlog => self.branches(f)?,
            GroupKind::Attempts => self.attempts(f)?,
        }
        self.not_proved(f)?;
        self.conflicts(f)?;
        let budget = group.budget_micros.map(|budget| format!(", of a budget of {}", phrases::dollars(budget)));
        writeln!(f, "## Total\n\n{}{}\n", phrases::spend(&group.usage), budget.unwrap_or_default())?;
        writeln!(f, "`baton report {0}.NAME` and `baton diff {0}.NAME` show one task.", group.id)
    }
}

impl GroupReport {
    pub fn rows(&self) -> impl Iterator<Item = (&MemberStatus, &MemberReport)> {
        self.group.members.iter().zip(&self.results)
    }

    fn branches(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let row = |(member, result): (&MemberStatus, &MemberReport)| {
            let branch = result.delivered.as_ref().map(phrases::delivery).unwrap_or_default();
            let proof = [result.proof(), result.scores.as_ref().map(phrases::scores_line).unwrap_or_default()];
            let proof = proof.join("; ").trim_matches([';', ' ']).to_string();
            let (name, title, outcome) = (member.name.clone(), member.title.clone(), member.outcome.to_string());
            vec![name, title, outcome, branch, result.size(), proof, cost(member)]
        };
        writeln!(f, "## Branches\n")?;
        table(f, &["Task", "Objective", "Outcome", "Branch", "Size", "Proof", "Cost"], self.rows().map(row).collect())
    }

    fn attempts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## Attempts\n")?;
        if let Some(member) = self.group.members.first() {
            writeln!(f, "{}\n", phrases::quoted(&member.title))?;
        }
        for (member, delivered) in self.rows().filter_map(|(member, it)| Some((member, it.delivered.as_ref()?))) {
            writeln!(f, "{} is on the branch {}.\n", escaped(&member.id), escaped(&phrases::delivery(delivered)))?;
        }
        let row = |(member, result): (&MemberStatus, &MemberReport)| {
            let model = member.task.as_ref().map(|task| task.model.clone()).unwrap_or_default();
            let own = result.scores.as_ref().map(phrases::scores_line).unwrap_or_default();
            let last = member.final_score.map(show_score).or(member.final_failure.clone()).unwrap_or_default();
            let time = member.task.as_ref().map(|_| duration(result.time)).unwrap_or_default();
            let (name, outcome) = (member.name.clone(), member.outcome.to_string());
            vec![name, model, outcome, own, last, result.size(), result.proof(), cost(member), time]
        };
        let heads = ["Task", "Model", "Outcome", "Own score", "Final score", "Size", "Proof", "Cost", "Time"];
        table(f, &heads, self.rows().map(row).collect())
    }

    /// Each doubt once, with the ids of the tasks that have it.
    pub fn doubts(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut doubts: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (member, result) in self.rows().filter(|(_, result)| result.delivered.is_some()) {
            for doubt in &result.doubts {
                doubts.entry(doubt).or_default().push(&member.id);
            }
        }
        doubts
    }

    fn not_proved(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let doubts = self.doubts();
        if doubts.is_empty() {
            return Ok(());
        }
        writeln!(f, "## Not proved\n")?;
        for (doubt, ids) in doubts {
            writeln!(f, "- {}: {}", escaped(&ids.join(", ")), escaped(doubt))?;
        }
        writeln!(f)
    }

    /// By each set of branches that conflict in the same files, and not by each pair.
    pub fn conflicting_files(&self) -> BTreeMap<BTreeSet<&str>, Vec<&str>> {
        let mut by_file: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for conflict in &self.conflicts {
            for file in &conflict.files {
                by_file.entry(file).or_default().extend(conflict.branches.iter().map(String::as_str));
            }
        }
        let mut by_branches: BTreeMap<BTreeSet<&str>, Vec<&str>> = BTreeMap::new();
        for (file, branches) in by_file {
            by_branches.entry(branches).or_default().push(file);
        }
        by_branches
    }

    fn conflicts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.results.iter().filter(|result| result.delivered.is_some()).count() < 2 {
            return Ok(());
        }
        writeln!(f, "## Conflicts\n")?;
        if let Some(error) = &self.conflicts_error {
            return writeln!(f, "The branches could not be compared: {}\n", escaped(error));
        }
        let by_branches = self.conflicting_files();
        for (branches, files) in &by_branches {
            let shown: Vec<String> = files.iter().take(5).map(|file| code_span(file)).collect();
            let more =
                if files.len() > shown.len() { format!(" and {} more", files.len() - shown.len()) } else { "".into() };
            let branches = branches.iter().copied().collect::<Vec<_>>().join(", ");
            writeln!(f, "- In {}{more}: {}", shown.join(", "), escaped(&branches))?;
        }
        if by_branches.is_empty() {
            writeln!(f, "None was found between any two branches.")?;
        }
        if !self.has_all_conflicts {
            writeln!(
                f,
                "\nMany branches change the same files, so each was tried with only {MOST_TRIED} earlier ones."
            )?;
        }
        writeln!(f)
    }
}

fn cost(member: &MemberStatus) -> String {
    member.task.as_ref().map(|task| phrases::cost(&task.status.usage)).unwrap_or_default()
}

/// Leaves out the columns that are empty, and lines the others up, since most reports are read raw.
fn table(f: &mut Formatter<'_>, heads: &[&str], rows: Vec<Vec<String>>) -> fmt::Result {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| escaped(cell)).collect()).collect();
    let widest = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let columns: Vec<(usize, usize)> =
        (0..heads.len()).filter(|at| widest(*at) > 0).map(|at| (at, widest(at).max(heads[at].len()))).collect();
    let mut line = |cell: &dyn Fn(usize, usize) -> String| {
        let cells: String = columns.iter().map(|(at, width)| format!(" {:<width$} |", cell(*at, *width))).collect();
        writeln!(f, "|{cells}")
    };
    line(&|at, _| heads[at].into())?;
    line(&|_, width| "-".repeat(width))?;
    for row in &rows {
        line(&|at, _| row[at].clone())?;
    }
    writeln!(f)
}
