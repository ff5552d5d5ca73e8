//! What one line of a script led to, and the words in which a scenario expects it.

use baton_transcript::Message;
use serde::Serialize;

use crate::prelude::*;

#[derive(Default)]
pub struct Outcomes {
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
    pub changed_rows: Vec<RowUpdate>,
}

impl Outcomes {
    /// The whole trace, with `;` between its entries. They happen at one instant, so their order is free.
    #[track_caller]
    pub fn gives(self, expected: &str) -> Self {
        let mut expected: Vec<&str> = expected.split(';').map(str::trim).filter(|entry| !entry.is_empty()).collect();
        let events = self.records.iter().filter_map(event_entry);
        let mut trace: Vec<String> = events.chain(self.effects.iter().filter_map(effect_entry)).collect();
        expected.sort_unstable();
        trace.sort_unstable();
        assert_eq!(trace, expected);
        self
    }

    #[track_caller]
    pub fn gives_nothing(self) -> Self {
        self.gives("")
    }

    /// The prompts and tool results that were added to a dialog's transcript.
    pub fn text(&self, dialog: &str) -> String {
        let records = self.records.iter().filter(|record| record.dialog.as_str() == dialog);
        let texts = records.filter_map(|record| match record.event.message()? {
            Message::Told(text) => Some(text),
            Message::Result { output, .. } => Some(&output.text),
            Message::Answer(_) => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The text of the last tool result.
    pub fn result(&self) -> String {
        let result = self.records.iter().rev().find_map(|record| match &record.event {
            Event::ToolFinished { output, .. } => Some(output.text.clone()),
            _ => None,
        });
        result.expect("a tool result")
    }

    /// The pieces that were added to a dialog's transcript.
    pub fn pieces(&self, dialog: &str) -> Vec<(Source, String)> {
        let mut pieces = Vec::new();
        for record in self.records.iter().filter(|record| record.dialog.as_str() == dialog) {
            if let Event::Told(told) = &record.event {
                pieces.extend(told.pieces().map(|(source, words)| (source.clone(), words.to_string())));
            }
        }
        pieces
    }

    pub fn sources(&self, dialog: &str) -> Vec<Source> {
        self.pieces(dialog).into_iter().map(|(source, _)| source).collect()
    }

    /// The words of each piece that a dialog was told from one source.
    pub fn words_from(&self, dialog: &str, wanted: &Source) -> Vec<String> {
        self.pieces(dialog).into_iter().filter(|(source, _)| source == wanted).map(|(_, words)| words).collect()
    }

    /// Why each checkpoint was asked for.
    pub fn checkpoints(&self) -> Vec<Occasion> {
        let occasion = |effect: &Effect| match effect {
            Effect::Checkpoint { occasion, .. } => Some(occasion.clone()),
            Effect::Inspect { inspect, .. } => inspect.checkpoint.clone(),
            _ => None,
        };
        self.effects.iter().filter_map(occasion).collect()
    }

    /// Where each tool and command was started.
    pub fn folders(&self) -> Vec<Folder> {
        let folder = |effect: &Effect| match effect {
            Effect::RunTool { folder, .. } | Effect::RunCommand { folder, .. } => Some(folder.clone()),
            _ => None,
        };
        self.effects.iter().filter_map(folder).collect()
    }

    /// The codes with which calls and claims were refused.
    pub fn codes(&self) -> Vec<RefusalCode> {
        let code = |record: &Record| match record.event {
            Event::ToolFinished { code, .. } | Event::RoundEnded { code, .. } => code,
            _ => None,
        };
        self.records.iter().filter_map(code).collect()
    }

    #[track_caller]
    pub fn tells(self, dialog: &str, phrases: &[&str]) -> Self {
        let text = self.text(dialog);
        for phrase in phrases {
            assert!(text.contains(phrase), "{dialog} was not told {phrase:?} in:\n{text}");
        }
        self
    }

    /// Each phrase comes exactly once, and in this order.
    #[track_caller]
    pub fn tells_in_order(self, dialog: &str, phrases: &[&str]) -> Self {
        let text = self.text(dialog);
        let mut found: Vec<_> = phrases.iter().flat_map(|phrase| text.match_indices(phrase)).collect();
        found.sort_unstable();
        assert_eq!(found.iter().map(|(_, phrase)| *phrase).collect::<Vec<_>>(), phrases, "in:\n{text}");
        self
    }

    #[track_caller]
    pub fn hides(self, dialog: &str, phrase: &str) -> Self {
        let text = self.text(dialog);
        assert!(!text.contains(phrase), "{dialog} was told {phrase:?} in:\n{text}");
        self
    }
}

/// The name that a variant has in the log.
fn name(value: impl Serialize) -> String {
    let value = json!(value);
    value.get("kind").unwrap_or(&value).as_str().expect("a name").to_string()
}

fn event_entry(Record { dialog, course, event, .. }: &Record) -> Option<String> {
    Some(match event {
        Event::GenerationStarted { causes, .. } => {
            format!("{dialog} <- {}", causes.iter().map(name).collect::<Vec<_>>().join(", "))
        }
        Event::ToolFinished { tool, output, .. } if output.is_error => format!("{tool} error"),
        Event::CallSettled { handle, outcome, .. } => format!("{handle} {}", name(outcome).replace('_', " ")),
        Event::CourseStarted { .. } => format!("{dialog} course {course}"),
        Event::RoundStarted { round } => format!("round {round}"),
        Event::RoundEnded { end, .. } => name(end),
        Event::VerificationStarted => "verifying".into(),
        Event::VerificationRestarted { .. } => "verifying again".into(),
        Event::Rechecked { result } if result.passed() => "recheck passed".into(),
        Event::Rechecked { .. } => "recheck failed".into(),
        Event::GoalReopened => "reopened".into(),
        Event::VerificationVoided => "voided".into(),
        Event::Achieved { .. } => "achieved".into(),
        Event::PlanApproved { .. } => "approved".into(),
        Event::StartMeasured { score, .. } => format!("start {score}"),
        Event::CandidateJudged { candidate } => match (candidate.score, candidate.judgement) {
            (_, Judgement::Refused(code)) => code.to_string(),
            (score, judgement) => format!("{}, {}", score.unwrap_or_default(), name(judgement).replace('_', " ")),
        },
        Event::TurnAwaited { awaited } => format!("behind {}", awaited.holder),
        Event::Blocked { code, .. } => format!("blocked {code}"),
        Event::Unblocked { code } => format!("unblocked {code}"),
        _ => return None,
    })
}

fn effect_entry(effect: &Effect) -> Option<String> {
    Some(match effect {
        Effect::Abort { .. } => "abort".into(),
        Effect::RunCommand { job, may_start: true, .. } => format!("run {job}"),
        Effect::RunCommand { job, may_start: false, .. } => format!("look for {job}"),
        Effect::EndCommand { job } => format!("kill {job}"),
        Effect::AwaitService { job, .. } => format!("await {job}"),
        Effect::OpenScratch { start: None, .. } => "copy the start".into(),
        Effect::OpenScratch { start: Some(_), .. } => "copy the claim".into(),
        Effect::DiscardScratch { .. } => "discard the copy".into(),
        Effect::OpenOwnCheckout { .. } => "open the checkout".into(),
        Effect::Deliver { branch, .. } => format!("deliver {branch}"),
        Effect::Publish { .. } => "publish".into(),
        Effect::KeepWarm { dialog } => format!("warm {dialog}"),
        Effect::TakeTurn { turn, .. } => format!("take {}", name(turn)),
        Effect::DropTurn { .. } => "drop turn".into(),
        Effect::Notify { .. } => "notify".into(),
        Effect::EndAllCommands => "kill all".into(),
        Effect::RunTool { call, attempt: Attempt::Repeated, .. } => format!("repeat {}", call.name),
        Effect::OpenCheckout { dialog, .. } => format!("check out {dialog}"),
        Effect::CloseCheckout { dialog, fate: Fate::Merge | Fate::MergeAgain, .. } => format!("merge {dialog}"),
        Effect::CloseCheckout { dialog, fate: Fate::SetAside, .. } => format!("set aside {dialog}"),
        _ => return None,
    })
}
