//! The goal, the Taskdoc, rounds and refusals.

use baton_transcript::{clip, digest, headline};

use super::scores::{NUMBER, measure_terms};
use super::{join, lines, list, notice, notice_of, section, some_of};
use crate::state::{Goal, PastRefusal, Sections};
use crate::{
    GoalSpec, How, Item, ItemStatus, Limits, Piece, Proof, ProtectedChange, RefusalCode, RoundEnd, Source, Spend,
};

const GOAL: &str = include_str!("../../../../prompts/goal.md");
const PLAN: &str = include_str!("../../../../prompts/plan.md");
pub const VERDICT_REQUEST: &str = include_str!("../../../../prompts/verdict-request.md");

pub const EVIDENCE_REQUIRED: &str =
    "the goal has no check, so give `evidence`: commands that exit 0 only if it is really met.";
pub const PROTECTED_ACCEPTED: &str = "The protected files are accepted as they are now, and must stay so.";
pub const APPROVED: &str = "I approve this plan. Carry it out.";
pub const PLANNING_IS_OVER: &str =
    "The plan is approved. The copy in which you planned is gone, with all that you wrote there.";
pub const PLAN_NOT_APPROVED: &str = "nothing counts until the person approves a plan. Propose one with `ask_human`.";
pub const NO_MCP_IN_PLAN: &str = "MCP tools are off until the person approves the plan.";
const CHECKED_IN_COMMIT: &str = "It ran in a fresh checkout of the commit that your files would make. That has the \
    person's dependencies, and none of the ignored files that you made.";
pub const VERDICT_LAPSED: &str = "Your verdict has lapsed, because this came first. Give it again if it still stands.";

pub(super) fn goal_terms(spec: &GoalSpec) -> String {
    let checks = section("Checks that must exit 0", &lines(&spec.checks));
    let measure = spec.measure.as_ref().map(measure_terms).unwrap_or_default();
    join([measure, checks, section("Files that must not change", &lines(&spec.protect))])
}

pub fn goal(spec: &GoalSpec, is_planning: bool) -> Vec<Piece> {
    let prompts = [Some(GOAL), spec.measure.as_ref().map(|_| NUMBER), is_planning.then_some(PLAN)];
    let prompts = prompts.into_iter().flatten().map(|prompt| prompt.trim_end().to_string());
    vec![Source::Goal.says(&spec.objective), notice(&join(prompts.chain([goal_terms(spec)])))]
}

/// What a callee must know of the whole task.
pub fn whole_task(objective: &str, goal: Option<&Goal>) -> String {
    let plan = goal.and_then(|goal| goal.approved_plan.as_deref()).unwrap_or_default();
    join([
        section("Objective of the whole task", &clip(objective, 16_000)),
        goal.map(|goal| goal_terms(&goal.spec)).unwrap_or_default(),
        section("The plan that the person approved", plan),
    ])
}

pub fn taskdoc(whole_task: String, sections: &Sections, checklist: &str) -> Option<Piece> {
    let text = join([
        whole_task,
        section("Constraints", &sections.constraints),
        section("Progress", &sections.progress),
        section("Checklist", checklist),
    ]);
    (!text.is_empty()).then(|| Source::Taskdoc.says(text))
}

/// The whole list if it fits in `bytes`. Otherwise as many items as fit, those with the status `first` before the rest.
pub fn checklist(items: &[&Item], first: ItemStatus, bytes: usize) -> String {
    let whole = lines(items);
    if whole.len() <= bytes {
        return whole;
    }
    let mut items = items.to_vec();
    items.sort_by_key(|item| (item.status != first, item.status == ItemStatus::Done));
    let mut text = String::new();
    let mut rest = items.iter().peekable();
    while let Some(item) = rest.next_if(|_| text.len() < bytes) {
        text += &format!("- {item}\n");
    }
    let (count, open) = (rest.len(), rest.filter(|item| item.status == ItemStatus::Open).count());
    format!("{text}{count} more items did not fit, of which {open} are open.")
}

/// Why the next round opens.
pub fn round_ended(end: RoundEnd, code: Option<RefusalCode>, detail: &str) -> String {
    let code = code.map(|code| format!("{code}: ")).unwrap_or_default();
    match end {
        RoundEnd::Continued => format!("You chose to continue, and said: {detail}"),
        RoundEnd::Unverified => "The last round ended with no verdict, and counts as unverified.".into(),
        RoundEnd::Refused => format!("Your claim was refused. {code}{detail}"),
        RoundEnd::Declared => format!("You had declared the goal blocked, and a person asks you to go on: {detail}"),
    }
}

pub fn round(round: u32, open: &[&Item], stalled: u32, spend: &Spend, limits: &Limits) -> Piece {
    let calls_left = limits.calls.saturating_sub(spend.calls);
    let dollars_left = (limits.cost_usd - spend.cost_micros as f64 / 1e6).max(0.0);
    let money = if spend.cost_micros > 0 { format!(" and ${dollars_left:.2}") } else { String::new() };
    let limit = limits.stalled_rounds;
    let warning = format!("Rounds in a row with no progress: {stalled}. At {limit} the task is blocked.");
    let open = open.iter().map(|item| format!("- {}: {}", item.id, headline(&item.text)));
    notice(&join([
        format!("Round {round} of at most {}.", limits.rounds),
        section("Open items", &some_of(open, "\n")),
        if stalled > 0 { warning } else { String::new() },
        format!("Left for the whole team: {calls_left} model calls{money}."),
    ]))
}

pub(super) fn past_refusal(PastRefusal { round, code, detail }: &PastRefusal) -> String {
    format!("In round {round}, {code}: {detail}")
}

/// Where the goal stands, for a new course.
pub fn standing_of_goal(round: u32, last_refusal: Option<&PastRefusal>) -> Option<Piece> {
    let refusal = last_refusal.map(past_refusal).unwrap_or_default();
    notice_of([format!("This is round {round}."), section("Your last claim was refused", &refusal)])
}

pub fn in_brief(detail: &str) -> String {
    digest(detail, 4000)
}

pub fn failed_command(Proof { command, run, .. }: &Proof) -> String {
    let job = run.job.map(|job| format!(" ({job})")).unwrap_or_default();
    join([format!("`{command}`{job}: {}", run.exit), run.output.trim_end().into()])
}

pub fn failed_check(failed: &Proof, is_on_branch: bool) -> String {
    join([failed_command(failed), if is_on_branch { CHECKED_IN_COMMIT.into() } else { String::new() }])
}

pub fn unrunnable_check(Proof { command, run, .. }: &Proof) -> String {
    format!("the check `{command}` could not be run, twice running ({}): {}", run.exit, headline(&run.output))
}

/// Baton cannot tell who made a change, so it must not tell main to undo it.
pub fn protected_changed(changes: &[ProtectedChange]) -> String {
    let line = |ProtectedChange { path, how, original }: &ProtectedChange| {
        let original = original.as_ref().map(|at| format!("; the original is at {at}")).unwrap_or_default();
        let how = match how {
            How::Added => "added",
            How::Modified => "changed in content or mode",
            How::Deleted => "deleted",
            How::Touched => "touched during the verification",
        };
        format!("- {path}: {how}{original}")
    };
    format!(
        "these protected files are not as they must stay, or were touched during the verification:\n{}\n\
         Undo a change that the team made, by copying the original back or removing the added file. Never use \
         `git checkout`: a change that is not the team's may be the person's own work. Leave that one as it is, and give \
         the verdict `blocked`. The person can accept it with `baton resume --protect`.",
        some_of(changes.iter().map(line), "\n")
    )
}

pub fn files_keep_changing(paths: &[String]) -> String {
    format!(
        "these files changed again each time that the claim was verified: {}. A receipt needs files that stand still. \
         Have whatever writes them use the temp folder or an ignored path.",
        list(paths)
    )
}

pub fn checks_alter_commit(paths: &[String]) -> String {
    format!(
        "the checks changed these files in their checkout, so they passed on something other than the commit: {}. \
         Run them yourself, so that your files have those changes.",
        list(paths)
    )
}

pub fn claim_not_verified(why: &str) -> Piece {
    notice(&format!("Your claim was not verified, because {why}. Give a verdict again when it is due."))
}

pub fn receipt_is_stale(failed: &Proof) -> String {
    format!(
        "the files have changed since the goal was achieved, and now this fails: {}",
        in_brief(&failed_command(failed))
    )
}

pub fn goal_reopened(why: &str) -> Piece {
    notice(&format!("A person has reopened the goal, because {why}"))
}
