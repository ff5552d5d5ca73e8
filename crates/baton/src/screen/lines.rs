//! An event as a line for a person.

use baton_kernel::{
    CallKind, Cause, CheckoutEnd, Event, Exit, JobKind, Judgement, REVIEWER, Record, RoundEnd, show_score,
};
use baton_runtime::ShownTool;
use baton_runtime::phrases::{self, cost, duration, round_detail};
use baton_transcript::{Answer, headline};
use console::Style;

use super::inert;

/// How much is shown. Each level shows all that the ones before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Progress,
    Log,
    Transcript,
}

#[derive(Clone, Copy, PartialEq)]
enum Tone {
    /// Left out of the progress of a run.
    Minor,
    Plain,
    Good,
    Bad,
}

pub fn stamped_line(record: &Record, detail: Detail) -> Option<String> {
    let (_, text) = describe(record, detail)?;
    let time = record.at.to_string();
    Some(format!("{}Z {:<11} {}", &time[..time.len() - 5], record.dialog, text.replace('\n', "\n    ")))
}

/// For the live picture, which is on standard error.
pub fn styled_line(record: &Record) -> Option<String> {
    let (tone, text) = describe(record, Detail::Progress)?;
    let plain = Style::new().for_stderr();
    let name = plain.clone().cyan().apply_to(format!("{:<11}", record.dialog));
    let style = match tone {
        Tone::Good => plain.green(),
        Tone::Bad => plain.yellow(),
        Tone::Minor | Tone::Plain => plain,
    };
    Some(format!("{name} {}", style.apply_to(text.replace('\n', &format!("\n{:12}", "")))))
}

fn describe(record: &Record, detail: Detail) -> Option<(Tone, String)> {
    let (tone, text) = words(record, detail);
    let is_shown = !text.is_empty() && (tone != Tone::Minor || detail > Detail::Progress);
    is_shown.then(|| (tone, inert(&text)))
}

fn words(record: &Record, detail: Detail) -> (Tone, String) {
    use Tone::{Bad, Good, Minor, Plain};
    let quote = |text: &str| if detail == Detail::Transcript { format!("\n{}", text.trim()) } else { headline(text) };
    let good_if = |holds: bool| if holds { Good } else { Bad };
    match &record.event {
        Event::DialogOpened { agent, .. } if agent == REVIEWER => (Plain, "reviews the claim".into()),
        Event::DialogOpened { agent, .. } => (Minor, format!("opened, as {agent}")),
        Event::DialogClosed => (Minor, "closed".into()),
        Event::CourseStarted { forced } => (if *forced { Bad } else { Plain }, phrases::fresh_context(*forced).into()),
        Event::GenerationStarted { number, causes } => {
            let is_woken = *number > 1 && causes.iter().any(|cause| !matches!(cause, Cause::FollowUp | Cause::Retry));
            (
                if is_woken { Plain } else { Minor },
                format!("model call {number}, woken by {}", phrases::woken_by(causes)),
            )
        }
        Event::Told(told) if detail == Detail::Transcript => (Minor, format!("was told: {}", quote(&told.text))),
        Event::Told(_) | Event::GenerationEnded => (Minor, String::new()),
        Event::Answered { answer, .. } => (Plain, answer_words(answer, detail)),
        Event::ToolFinished { tool, output, .. } if output.is_error => {
            (Bad, format!("{} failed: {}", phrases::tool_name(tool), quote(&output.text)))
        }
        Event::ToolFinished { tool, .. } if ShownTool::named(tool) == ShownTool::Handoff => (Minor, String::new()),
        Event::ToolFinished { tool, output, .. } => (Minor, format!("{tool} gave: {}", quote(&output.text))),
        Event::GenerationFailed { message, retry_at } => {
            let retry = retry_at.map(|at| format!("; retrying in {}", duration(at - record.at)));
            (Bad, format!("no answer: {}{}", quote(message), retry.unwrap_or_default()))
        }
        Event::CallMade { handle, kind, callee, request } => {
            let verb = if *kind == CallKind::Assignment { "delegates to" } else { "asks" };
            (Plain, format!("{verb} {callee} ({handle}): {}", quote(request)))
        }
        Event::CallSettled { handle, callee, outcome, text } => {
            (good_if(outcome.is_answer()), format!("{handle} to {callee}, {outcome}: {}", quote(text)))
        }
        Event::JobStarted { handle, kind, command, is_measure } => match kind {
            JobKind::Foreground => (Minor, format!("{handle} starts: {}", quote(command))),
            JobKind::Background | JobKind::Service => (Plain, format!("{handle} runs in the background")),
            JobKind::Check if *is_measure => (Minor, format!("{handle} measures")),
            JobKind::Check => (Plain, format!("Baton runs {} ({handle})", quote(command))),
        },
        Event::JobBackgrounded { handle } => (Plain, format!("{handle} is slow, and goes on in the background")),
        Event::JobEnded { handle, kind, exit, is_measure } => (
            if *kind == JobKind::Foreground || *is_measure { Minor } else { good_if(*exit == Exit::Code(0)) },
            format!("{handle} ended: {exit}"),
        ),
        Event::TimerSet { handle, until, reason } => {
            (Plain, format!("{handle} fires in {}: {}", duration(*until - record.at), quote(reason)))
        }
        Event::TimerEnded { handle, cancelled } => {
            (Minor, format!("{handle} {}", if *cancelled { "cancelled" } else { "fired" }))
        }
        Event::QuestionAsked { id, text, .. } => (Bad, format!("asks a person ({id}): {}", quote(text))),
        Event::QuestionClosed { id, text: Some(text), by_default } => {
            (Plain, format!("{id} {}: {}", if *by_default { "takes its default" } else { "answered" }, quote(text)))
        }
        Event::QuestionClosed { id, text: None, .. } => (Minor, format!("{id} withdrawn")),
        Event::MessageSent { text } => (Plain, format!("a person says: {}", quote(text))),
        Event::ChecklistChanged { items } => {
            let items: Vec<String> = items.iter().map(ToString::to_string).collect();
            (Plain, format!("checklist: {}", quote(&items.join("; "))))
        }
        Event::GoalSet { goal: Some(goal) } => (Minor, format!("goal: {}", quote(&goal.objective))),
        Event::GoalSet { goal: None } => (Plain, "the goal is dropped".into()),
        Event::RoundStarted { round } => (Plain, format!("round {round}")),
        Event::VerdictGiven { verdict, summary } => (Plain, format!("verdict {verdict}: {}", quote(summary))),
        Event::VerificationStarted => (Minor, "Baton verifies the claim".into()),
        Event::ComparisonStarted => (Plain, "the checks now run on the starting tree, where they may well fail".into()),
        Event::VerificationVoided => (Bad, "the verification is void".into()),
        Event::RoundEnded { end: RoundEnd::Refused, code, detail, .. } => {
            (Bad, format!("claim refused: {}", quote(&round_detail(*code, detail))))
        }
        Event::RoundEnded { round, end: RoundEnd::Unverified, .. } => {
            (Bad, format!("round {round} ended with no verdict"))
        }
        Event::RoundEnded { round, .. } => (Minor, format!("round {round} ended")),
        Event::Achieved { .. } => (Good, "the goal is achieved".into()),
        Event::Delivered { delivery } => (Good, format!("on the branch {}", phrases::delivery(delivery))),
        Event::PutBack { paths } => (Minor, format!("put back: {}", quote(&paths.join(", ")))),
        Event::PlanApproved { .. } => (Good, "the plan is approved".into()),
        Event::StartMeasured { score, .. } => (Plain, format!("the start scores {}", show_score(*score))),
        Event::CandidateJudged { candidate } => (
            good_if(candidate.judgement == Judgement::Kept),
            format!("candidate {}: {}", candidate.result(), quote(&candidate.idea)),
        ),
        Event::Blocked { code, message } => (Bad, format!("blocked ({code}): {}", quote(message))),
        Event::Unblocked { code } => (Good, format!("no longer blocked ({code})")),
        Event::Charged { agent, charge } => (Minor, format!("{agent} spent {} on no answer", cost(&(*charge).into()))),
        Event::ImagesDropped => (Bad, "the service refused an image; going on without".into()),
        Event::CheckoutClosed { end: CheckoutEnd::Merged, note } => {
            (Plain, format!("its caller is told: {}", quote(note)))
        }
        Event::CheckoutClosed { end: CheckoutEnd::HandedBack, note } => {
            (Bad, format!("gets its conflict back: {}", quote(note)))
        }
        Event::CheckoutClosed { end: CheckoutEnd::Kept, note } => (Bad, format!("not merged: {}", quote(note))),
        Event::VerificationRestarted { changed } => {
            (Bad, format!("verifying again, since files changed: {}", quote(&changed.join(", "))))
        }
        Event::Rechecked { result } if result.passed() => (Good, "the receipt's commands still pass".into()),
        Event::Rechecked { .. } => (Bad, "the receipt's commands no longer pass".into()),
        Event::GoalReopened => (Plain, "the goal is open again".into()),
        Event::Checkpointed { name, not_kept } if not_kept.is_empty() => (Minor, format!("checkpoint {name}")),
        Event::Checkpointed { name, not_kept } => {
            (Bad, format!("checkpoint {name} could not keep:\n{}", not_kept.join("\n")))
        }
        Event::CheckpointFailed { error } => (Bad, format!("no checkpoint could be taken: {}", quote(error))),
        Event::Restored { checkpoint, .. } => (Plain, format!("a person restored {checkpoint}")),
        Event::NotificationFailed { error, .. } => {
            (Bad, format!("the notification failed, and will be retried: {error}"))
        }
        Event::NeighbourMet { task } => {
            (Bad, format!("shares its folder with the task {task}, which `--branch` avoids"))
        }
        Event::TurnAwaited { awaited } => (Plain, format!("waits for {awaited}")),
        Event::JobDisplaced { handle, by } => (Plain, format!("{handle} makes way for the task {by}")),
        Event::CoolDownShared { provider, until, task } => (
            Bad,
            format!(
                "{provider} told the task {task} to wait, and gets no request for {}",
                duration(*until - record.at)
            ),
        ),
        Event::Paused => (Bad, "paused".into()),
        Event::Interrupted => (Bad, "interrupted".into()),
        Event::Stopped => (Bad, "stopped".into()),
        Event::Resumed => (Plain, "resumed".into()),
        Event::Archived => (Plain, "archived".into()),
        Event::Unarchived => (Plain, "taken out of the archive".into()),
        Event::Forked => (Plain, "forked".into()),
        Event::Restarted => (Bad, "restarted; carrying on from the last commit".into()),
    }
}

fn answer_words(answer: &Answer, detail: Detail) -> String {
    let is_whole = detail == Detail::Transcript;
    let mut lines = Vec::new();
    let text = if is_whole { answer.text.trim().to_string() } else { headline(&answer.text) };
    if !text.is_empty() {
        lines.push(format!("“{text}”"));
    }
    for call in &answer.calls {
        if is_whole {
            lines.push(format!("{} {}", phrases::tool_name(&call.name), call.arguments));
        } else if !ShownTool::named(&call.name).has_own_event() {
            lines.push(call.summary());
        }
    }
    lines.join("\n")
}
