//! What a reviewer is told.

use baton_transcript::digest;

use super::goal::{checklist, goal_terms, past_refusal};
use super::scores::scores_for_reviewer;
use super::{join, lines, list, notice_of, person, section};
use crate::state::{Dossier, Said, Verification};
use crate::{
    ClosedQuestion, CommandRun, DialogId, GoalSpec, Inspection, Item, ItemStatus, Piece, Proof, Scores, Source,
};

/// The path under which the reviewer reads a diff too long for its brief.
pub const DIFF_PATH: &str = "baton:diff";
pub const INLINE_DIFF_BYTES: usize = 40_000;
const CHECKLIST_BYTES: usize = 20_000;
const PASSED_BEFORE_BYTES: usize = 1000;

pub const REVIEW_TITLE: &str = "Review the claim";
pub const NO_TIME_TO_COMPARE: &str = "the checks before it took all of the time";

pub fn no_start_to_compare(error: &str) -> String {
    format!("the starting tree could not be checked out: {error}")
}

pub struct Brief<'a> {
    pub spec: &'a GoalSpec,
    pub scores: Option<&'a Scores>,
    pub said: Vec<&'a Said>,
    pub dossier: &'a Dossier,
    pub verification: &'a Verification,
    pub proofs: &'a [Proof],
    pub items: Vec<&'a Item>,
    pub outputs: &'a [String],
    pub seen: &'a Inspection,
    pub has_shell: bool,
    pub protected_were_accepted: bool,
}

impl Brief<'_> {
    pub fn pieces(&self) -> Vec<Piece> {
        let mut pieces = vec![Source::Goal.says(&self.spec.objective)];
        pieces.extend(self.said.iter().flat_map(|said| person(&DialogId::main(), said)));
        for ClosedQuestion { dialog, question, answer } in &self.dossier.answers {
            pieces.extend(person(dialog, &Said { question: Some(question.clone()), text: answer.clone() }));
        }
        pieces.push(self.claim());
        pieces.extend(self.proofs.iter().map(proof));
        for (path, content) in &self.seen.scripts {
            pieces.push(Source::Command.says(format!("Evidence names {path}, outside the workspace:\n{content}")));
        }
        let diff = if self.seen.diff.is_empty() { "No file has changed." } else { &self.seen.diff };
        pieces.push(Source::Diff.says(diff));
        pieces.extend(self.observations());
        pieces.extend(self.instructions());
        pieces
    }

    fn claim(&self) -> Piece {
        let claim = &self.verification.claim;
        let defaults = self.dossier.defaults.iter().map(|it| format!("{} It took: {}", it.question, it.answer));
        Source::Claim.says(join([
            section("The lead's claim", &claim.summary),
            section("What it says is not proved", claim.caveats.as_deref().unwrap_or_default()),
            section("Its checklist", &checklist(&self.items, ItemStatus::Dropped, CHECKLIST_BYTES)),
            section("Questions that no person answered, so the team's own default stood", &lines(defaults)),
            section("Earlier claims that were refused", &lines(self.dossier.refusals.iter().map(past_refusal))),
        ]))
    }

    /// What the diff does not show.
    fn observations(&self) -> Option<Piece> {
        let services = self.verification.services_to_start.iter().map(|service| {
            let age = if service.restart { "" } else { " (exempt from restarts, so it may be older than the files)" };
            format!("{}{age}", service.command)
        });
        let text = join([
            section("Ignored files that changed, which are in no diff", &lines(&self.seen.findings.ignored)),
            section("Changes to the git repository itself", &lines(&self.seen.findings.repository)),
            section("Services that ran beside the commands, now ended", &lines(services)),
            section("Files that the evidence commands wrote", &list(&self.verification.changed)),
            section("Files that the checks write", &list(self.outputs)),
            section("Written while the checks ran, and put back", &list(&self.seen.findings.rewritten)),
            match self.dossier.assignments {
                0 => String::new(),
                count => {
                    format!("Assignments made: {count}, of which isolated: {}.", self.dossier.isolated_assignments)
                }
            },
        ]);
        (!text.is_empty()).then(|| Source::Observed.says(text))
    }

    fn instructions(&self) -> Option<Piece> {
        let mut lines = vec![goal_terms(self.spec)];
        lines.extend(self.scores.map(scores_for_reviewer));
        if self.protected_were_accepted {
            lines.push("The person has accepted the protected files as the diff shows them.".into());
        }
        if !self.seen.diff_is_whole {
            lines.push(format!(
                "That is only the start of the diff. `read` and `search` take the path {DIFF_PATH} for all."
            ));
        }
        if self.has_shell {
            lines.push(
                "`read` and `search` see the claimed files. `shell` runs in a throwaway copy of them, without build \
                 products, where the git tag `start` is the starting tree. Write what you like there: none of it is kept."
                    .into(),
            );
        }
        lines.push("Judge the claim, and end by calling `review`.".into());
        notice_of(lines)
    }
}

fn proof(Proof { claim, command, run, before, flaky }: &Proof) -> Piece {
    let shown = |run: &CommandRun| {
        let job = run.job.map(|job| format!("{job}, ")).unwrap_or_default();
        join([run.output.trim_end().into(), format!("[{job}{}]", run.exit)])
    };
    Source::Command.says(join([
        claim.as_ref().map_or("The person's check".into(), |claim| format!("Evidence for: {claim}")),
        format!("$ {command}"),
        shown(run),
        if *flaky { "It is flaky: it has also failed on these same files.".into() } else { String::new() },
        section(
            "Before the work, on the starting tree, with today's dependencies and no build products",
            &before.as_ref().map(|run| shown(&in_short_if_passed(run))).unwrap_or_default(),
        ),
    ]))
}

/// Of a check that passed before the work too, a reviewer needs only the totals.
fn in_short_if_passed(run: &CommandRun) -> CommandRun {
    let output = if run.passed() { digest(&run.output, PASSED_BEFORE_BYTES) } else { run.output.clone() };
    CommandRun { output, ..run.clone() }
}
