//! A task as an editor shows it: messages, a plan and tool calls.

use std::collections::HashSet;

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AvailableCommandsUpdate, ContentChunk, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionId,
    SessionInfoUpdate, SessionNotification, SessionUpdate,
};
use baton_kernel::{DialogId, Event, Item, ItemStatus, Record, RefusalCode, RoundEnd};
use baton_runtime::phrases::{self, code_block, code_span, duration, escaped, quoted, round_detail};
use baton_runtime::{Checklist, Draft, Drafts, Home, TaskStatus, Update, receipt_text, slash};
use baton_transcript::headline;

use crate::cards::Cards;
use crate::outbox::Outbox;
use crate::prompt::commands;

pub struct View {
    editor: ConnectionTo<Client>,
    outbox: Outbox,
    id: SessionId,
    cards: Cards,
    /// The last event shown.
    seq: u64,
    /// What the person said up to this event is on their screen already.
    typed_seq: u64,
    drafts: Drafts,
    checklist: Checklist,
    /// Editors join text that follows text, so a new message needs a break.
    ends_in_text: bool,
    /// The needs that have been explained in this turn.
    explained: HashSet<String>,
    title: String,
}

impl View {
    pub fn new(editor: ConnectionTo<Client>, outbox: Outbox, home: &Home, task: &TaskStatus) -> Self {
        Self {
            editor,
            outbox,
            id: SessionId::new(task.id.as_str()),
            cards: Cards::new(home, task),
            seq: task.seq,
            typed_seq: 0,
            drafts: Drafts::default(),
            checklist: Checklist::of(&task.status),
            ends_in_text: false,
            explained: HashSet::new(),
            title: task.status.title.clone(),
        }
    }

    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// Waits until the editor has read enough to be shown more.
    pub async fn room(&self) {
        self.outbox.room().await;
    }

    /// The editor has an empty page again.
    pub fn rewind(&mut self) {
        self.seq = 0;
        self.typed_seq = 0;
        self.drafts.clear();
        self.checklist = Checklist::default();
        self.begin_turn();
    }

    pub fn begin_turn(&mut self) {
        self.ends_in_text = false;
        self.explained.clear();
    }

    /// The task has stored what the person typed.
    pub fn note_prompt(&mut self, task: TaskStatus) {
        self.typed_seq = task.seq;
        if task.status.title != self.title {
            self.title = task.status.title;
            self.send(SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(self.title.clone())));
        }
    }

    pub fn offer_commands(&mut self) {
        self.send(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands())));
    }

    pub fn help(&mut self) {
        let row = |command: &slash::Command| format!("- {}: {}", code_span(&command.usage()), command.effect);
        self.say(&slash::COMMANDS.iter().map(row).collect::<Vec<_>>().join("\n"));
    }

    pub fn show(&mut self, update: &Update) {
        match update {
            Update::Text { dialog, text } if dialog.is_main() => self.stream(dialog, text),
            Update::Text { .. } => {}
            Update::Event(record) => {
                self.seq = record.seq;
                self.narrate(record);
                if self.checklist.note(&record.event) {
                    let entries = self.checklist.items().iter().map(plan_entry).collect();
                    self.send(SessionUpdate::Plan(Plan::new(entries)));
                }
                for update in self.cards.updates(record) {
                    self.send(update);
                }
            }
        }
    }

    fn narrate(&mut self, record: &Record) {
        let is_main = record.dialog.is_main();
        let ended_draft = self.drafts.note(record);
        match &record.event {
            Event::Answered { answer, .. } if is_main => self.complete(&answer.text, ended_draft),
            Event::GenerationFailed { message, retry_at: Some(at) } if is_main => {
                self.warn(&format!("No whole answer: {message}; asking again in {}.", duration(*at - record.at)));
            }
            Event::MessageSent { text } | Event::QuestionClosed { text: Some(text), by_default: false, .. } => {
                self.echo(text);
            }
            Event::GoalSet { goal: Some(goal) } => self.echo(&format!("/goal {}", goal.objective)),
            Event::QuestionAsked { text, is_plan: true, .. } => {
                self.say(&format!("**The plan:**\n\n{text}\n\n{}", phrases::APPROVE_HINT));
            }
            Event::QuestionAsked { text, default, .. } => {
                let default = default.as_ref().map(|text| format!("\n\nWith no answer: {}", escaped(text)));
                self.say(&format!("**{} asks:** {text}{}", record.dialog, default.unwrap_or_default()));
            }
            Event::QuestionClosed { text: Some(text), .. } => self.warn(&format!("No answer came, so: {text}")),
            Event::RoundEnded { end: RoundEnd::Refused, code, detail, .. } => {
                let why = round_detail(*code, detail);
                let why = if *code == Some(RefusalCode::ReviewRejected) { quoted(&why) } else { code_block(&why) };
                self.say(&format!("Baton refused the claim that the goal is achieved.\n\n{why}"));
            }
            Event::Achieved { receipt } => {
                let text = receipt_text(&self.id.to_string(), receipt, None);
                self.say(&format!("{}\n\n{}", quoted(&receipt.summary), code_block(&text)));
            }
            Event::Delivered { delivery } => {
                self.say(&format!("On the branch {}", escaped(&phrases::delivery(delivery))))
            }
            Event::CandidateJudged { candidate } => {
                self.say(&escaped(&format!("Candidate {}: {}", candidate.result(), candidate.idea)));
            }
            Event::GoalReopened => self.warn("The goal is open again, and its receipt is void."),
            _ => {}
        }
    }

    fn stream(&mut self, dialog: &DialogId, piece: &str) {
        let Some(draft) = self.drafts.append(dialog, piece) else { return };
        let is_first = draft.text.len() == piece.len();
        if is_first { self.say(piece) } else { self.append(piece) }
    }

    /// The stored answer is what counts, since pieces can be missed.
    fn complete(&mut self, answer: &str, draft: Option<Draft>) {
        match draft.and_then(|draft| draft.rest_of(answer)) {
            Some(rest) => self.append(rest),
            None => self.say(answer),
        }
    }

    /// Says what the task needs of the person, if that has not been said in this turn.
    pub fn explain(&mut self, mut task: TaskStatus) {
        let questions = std::mem::take(&mut task.status.questions);
        let mut needs: Vec<String> = phrases::needs(&task);
        if !needs.is_empty() {
            needs.push("Here, `/resume` or a message does what `baton resume` does.".into());
        }
        if let Some(question) = questions.first() {
            needs.push(format!("Your next message answers “{}”", escaped(&headline(&question.text))));
        }
        for need in needs {
            if self.explained.insert(need.clone()) {
                self.say(&need);
            }
        }
    }

    pub fn report(&mut self, task: TaskStatus) {
        let status = &task.status;
        let mut text = format!("Task `{}` is **{}**.\n", task.id, status.state);
        if let Some(goal) = &status.goal {
            text += &format!("\n- Goal, round {}: {}", goal.round, escaped(&status.title));
        }
        for work in status.in_flight.iter().chain(&status.services) {
            text += &format!("\n- {} of {}: {}", work.handle, work.owner, escaped(&work.label));
        }
        text += &format!("\n- Model: {}\n- Spent: {}", escaped(&task.model), phrases::spend(&status.usage));
        text += &format!("\n- Limits: {}", phrases::limits(&status.limits));
        self.say(&text);
        self.explain(task);
    }

    pub fn warn(&mut self, text: &str) {
        self.say(&format!("*{}*", escaped(text)));
    }

    fn echo(&mut self, text: &str) {
        if self.seq > self.typed_seq {
            self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(text.into())));
        }
    }

    fn say(&mut self, text: &str) {
        let gap = if self.ends_in_text && !text.is_empty() { "\n\n" } else { "" };
        self.append(&format!("{gap}{text}"));
    }

    fn append(&mut self, text: &str) {
        if !text.is_empty() {
            self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
        }
    }

    fn send(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(_) => self.ends_in_text = true,
            SessionUpdate::UserMessageChunk(_) | SessionUpdate::ToolCall(_) => self.ends_in_text = false,
            _ => {}
        }
        match self.editor.send_notification(SessionNotification::new(self.id.clone(), update)) {
            Ok(()) => self.outbox.note_queued(),
            // The editor has gone, and the session is being closed.
            Err(error) => tracing::debug!(%error, "cannot reach the editor"),
        }
    }
}

/// A plan has no dropped entries, so those are closed and say why.
fn plan_entry(item: &Item) -> PlanEntry {
    let (text, status) = match item.status {
        ItemStatus::Open => (item.text.clone(), PlanEntryStatus::Pending),
        ItemStatus::Done => (item.text.clone(), PlanEntryStatus::Completed),
        ItemStatus::Dropped => {
            let why = item.note.as_deref().unwrap_or_default();
            (format!("{} (dropped: {why})", item.text), PlanEntryStatus::Completed)
        }
    };
    PlanEntry::new(text, PlanEntryPriority::Medium, status)
}
