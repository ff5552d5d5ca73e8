//! The protocol's tool calls, here called cards: one for each tool that is used, and each call, check and timer.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::OnceLock;

use agent_client_protocol::v1::schema::ToolCallStatus::{Completed, Failed};
use agent_client_protocol::v1::schema::{
    Diff, SessionUpdate, ToolCall as Card, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use baton_kernel::{CallKind, DialogId, Event, Exit, JobId, JobKind, Record};
use baton_runtime::phrases::{duration, escaped, fenced, fresh_context, tool_summary};
use baton_runtime::{Home, ShownTool, TaskStatus};
use baton_transcript::{ToolCall, ToolOutput, clip, headline};
use serde_json::Value;

const SHOWN_BYTES: usize = 8000;

pub struct Cards {
    home: Home,
    task: String,
    /// Looked up when a card needs it, since a goal may move the task to a checkout of its own.
    folder: OnceLock<PathBuf>,
    /// The tools that have no result yet, by dialog and place in its answer.
    steps: BTreeMap<(DialogId, usize), Step>,
    /// A command keeps its card for as long as it runs, also in the background.
    jobs: HashMap<JobId, ToolCallId>,
}

struct Step {
    id: ToolCallId,
    tool: ShownTool,
    title: String,
}

impl Cards {
    pub fn new(home: &Home, task: &TaskStatus) -> Self {
        Self {
            home: home.clone(),
            task: task.id.clone(),
            folder: OnceLock::new(),
            steps: BTreeMap::new(),
            jobs: HashMap::new(),
        }
    }

    pub fn updates(&mut self, record: &Record) -> Vec<SessionUpdate> {
        let dialog = &record.dialog;
        let update = match &record.event {
            Event::Answered { answer, .. } => {
                let calls = answer.calls.iter().enumerate();
                return calls.filter_map(|(index, call)| self.plan_step(record, index, call)).collect();
            }
            Event::GoalSet { .. } => {
                self.folder.take();
                None
            }
            Event::DialogClosed => {
                let left = self.steps.extract_if(.., |(owner, _), _| owner == dialog);
                return left.map(|(_, step)| step.finish(&ToolOutput::error("Cut short."))).collect();
            }
            Event::ToolFinished { index, output, .. } => {
                let step = self.steps.remove(&(dialog.clone(), *index));
                step.filter(|step| step.has_card() || output.is_error).map(|step| step.finish(output))
            }
            Event::JobStarted { handle, kind, command, .. } => self.start_job(dialog, *handle, *kind, command),
            Event::JobEnded { handle, exit, .. } => self.end_job(*handle, exit),
            Event::CallMade { handle, kind, callee, request } => {
                let verb = if *kind == CallKind::Assignment { "delegate to" } else { "ask" };
                let title = title(dialog, &format!("{verb} {callee}: {request}"));
                Some(begin(Card::new(handle.to_string(), title).kind(ToolKind::Think).content(vec![request.into()])))
            }
            Event::CallSettled { handle, outcome, text, .. } => {
                let status = if outcome.is_answer() { Completed } else { Failed };
                Some(end(handle.to_string(), status, Some(clip(text, SHOWN_BYTES).into())))
            }
            Event::TimerSet { handle, until, reason } => {
                let title = title(dialog, &format!("wait {}: {reason}", duration(*until - record.at)));
                Some(begin(Card::new(handle.to_string(), title)))
            }
            Event::TimerEnded { handle, cancelled } => {
                Some(end(handle.to_string(), if *cancelled { Failed } else { Completed }, None))
            }
            Event::CourseStarted { forced } => {
                let card = Card::new(format!("context-{}", record.seq), title(dialog, fresh_context(*forced)));
                Some(SessionUpdate::ToolCall(card.kind(ToolKind::Think).status(Completed)))
            }
            _ => None,
        };
        Vec::from_iter(update)
    }

    fn plan_step(&mut self, record: &Record, index: usize, call: &ToolCall) -> Option<SessionUpdate> {
        // A service's own ids can repeat.
        let id = ToolCallId::new(format!("tool-{}-{index}", record.seq));
        let step = Step { id, tool: ShownTool::named(&call.name), title: title(&record.dialog, &tool_summary(call)) };
        let status = if index == 0 { ToolCallStatus::InProgress } else { ToolCallStatus::Pending };
        let card = step.has_card().then(|| self.card(&step, call).status(status));
        self.steps.insert((record.dialog.clone(), index), step);
        card.map(SessionUpdate::ToolCall)
    }

    fn card(&self, step: &Step, call: &ToolCall) -> Card {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let text = |name: &str| arguments[name].as_str().map(str::to_string);
        let mut card = Card::new(step.id.clone(), &step.title).kind(step.kind());
        if let Some(path) = text("path").filter(|_| step.kind() != ToolKind::Other) {
            let path = self.folder.get_or_init(|| self.home.working_folder(&self.task).unwrap_or_default()).join(path);
            let line = arguments["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
            let new_text = text("new").or_else(|| text("content"));
            card.content.extend(new_text.map(|new_text| Diff::new(&path, new_text).old_text(text("old")).into()));
            card.locations.push(ToolCallLocation::new(path).line(line));
        }
        // A diff holds all that the arguments do.
        if card.content.is_empty() { card.raw_input(arguments) } else { card }
    }

    fn start_job(&mut self, dialog: &DialogId, job: JobId, kind: JobKind, command: &str) -> Option<SessionUpdate> {
        match kind {
            // A service is not waited for, so its card ends with its start.
            JobKind::Service => None,
            JobKind::Check => {
                let card = Card::new(job.to_string(), format!("check {}", headline(command))).kind(ToolKind::Execute);
                self.jobs.insert(job, card.tool_call_id.clone());
                Some(begin(card))
            }
            JobKind::Foreground | JobKind::Background => {
                let (_, step) = self
                    .steps
                    .extract_if(.., |(owner, _), step| owner == dialog && step.tool == ShownTool::Shell)
                    .next()?;
                self.jobs.insert(job, step.id.clone());
                let fields = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
                Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(step.id, fields)))
            }
        }
    }

    fn end_job(&mut self, job: JobId, exit: &Exit) -> Option<SessionUpdate> {
        let id = self.jobs.remove(&job)?;
        let output = self.end_of_output(job);
        let output = if output.trim().is_empty() { String::new() } else { fenced(&output) + "\n\n" };
        let status = if *exit == Exit::Code(0) { Completed } else { Failed };
        Some(end(id, status, Some(format!("{output}{job}: {}", escaped(&exit.to_string())))))
    }

    /// A command that never started has none.
    fn end_of_output(&self, job: JobId) -> String {
        let page_at = |offset| self.home.output(&self.task, job, offset).unwrap_or_default();
        let first = page_at(0);
        match first.total.saturating_sub(SHOWN_BYTES as u64) {
            0 => first.text,
            offset => format!("…{}", page_at(offset).text),
        }
    }
}

impl Step {
    /// Any other gets one only if it is refused. The editor is not shown a verdict's own event.
    fn has_card(&self) -> bool {
        !self.tool.has_own_event() || self.tool == ShownTool::Verdict
    }

    fn kind(&self) -> ToolKind {
        match self.tool {
            ShownTool::Read => ToolKind::Read,
            ShownTool::Search => ToolKind::Search,
            ShownTool::Write | ShownTool::Edit => ToolKind::Edit,
            ShownTool::Shell => ToolKind::Execute,
            _ => ToolKind::Other,
        }
    }

    fn finish(self, output: &ToolOutput) -> SessionUpdate {
        let text = fenced(&clip(&output.text, SHOWN_BYTES));
        if !self.has_card() {
            let card = Card::new(self.id, self.title).status(Failed);
            return SessionUpdate::ToolCall(card.content(vec![text.into()]));
        }
        let keeps_diff = self.kind() == ToolKind::Edit && !output.is_error;
        end(self.id, if output.is_error { Failed } else { Completed }, (!keeps_diff).then_some(text))
    }
}

fn title(dialog: &DialogId, action: &str) -> String {
    if dialog.is_main() { headline(action) } else { format!("{dialog}: {}", headline(action)) }
}

fn begin(card: Card) -> SessionUpdate {
    SessionUpdate::ToolCall(card.status(ToolCallStatus::InProgress))
}

/// `text` replaces what the card shows.
fn end(id: impl Into<ToolCallId>, status: ToolCallStatus, text: Option<String>) -> SessionUpdate {
    let fields = ToolCallUpdateFields::new().status(status).content(text.map(|text| vec![text.into()]));
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields))
}
