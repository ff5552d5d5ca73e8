//! A task's updates as the lines of a conversation.

use baton_kernel::{DialogId, Event, GoalSpec, QuestionId, Record, TaskState};
use baton_runtime::{Draft, Drafts, TaskStatus, Update, phrases, receipt_text};
use baton_transcript::Answer;
use console::{Term, style};

use super::markdown::{Markdown, wrap};
use crate::screen::{PROMPT, banner, inert, styled_line};

const RECALLED_MESSAGES: usize = 10;
/// A line of progress starts with its dialog's name, padded to this.
const NAME_COLUMNS: usize = 12;
const WIDEST_COLUMNS: usize = 110;

/// On a terminal a blank line parts two voices. In a pipe, main and results have standard output to themselves.
#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Person,
    Main,
    Result,
    Team,
    Notice,
}

pub struct Line {
    pub voice: Voice,
    /// Inert, but for Baton's own styles.
    pub text: String,
}

/// An event that a line typed here will cause, and that would only repeat it.
pub enum Echo {
    Words(String),
    Resumed,
}

impl Echo {
    fn is(&self, event: &Event) -> bool {
        match (self, event) {
            (Self::Words(words), Event::MessageSent { text } | Event::QuestionClosed { text: Some(text), .. }) => {
                words == text
            }
            (Self::Resumed, Event::Resumed) => true,
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct View {
    is_rendered: bool,
    /// Of the task that was last greeted.
    task_id: String,
    lines: Vec<Line>,
    last_voice: Option<Voice>,
    has_paragraph_ended: bool,
    drafts: Drafts,
    /// Renders main's draft, until that ends or is interrupted.
    markdown: Option<Markdown>,
    is_interrupted: bool,
    echoes: Vec<Echo>,
    /// Questions count up, and are shown in that order.
    last_question: Option<QuestionId>,
}

impl View {
    pub fn new(is_rendered: bool) -> Self {
        Self { is_rendered, ..Self::default() }
    }

    pub fn take_lines(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.lines)
    }

    pub fn add(&mut self, voice: Voice, mut text: String) {
        let is_new_voice = self.last_voice.replace(voice).is_some_and(|last| last != voice);
        if (std::mem::take(&mut self.has_paragraph_ended) || is_new_voice) && self.is_rendered {
            self.lines.push(Line { voice, text: String::new() });
        }
        if self.is_rendered && voice != Voice::Main {
            let margin =
                |line: &str| if voice == Voice::Team { NAME_COLUMNS } else { line.len() - line.trim_start().len() };
            let rows = text.lines().flat_map(|line| wrap(line, &" ".repeat(margin(line)), columns()));
            text = rows.collect::<Vec<_>>().join("\n");
        }
        self.lines.push(Line { voice, text });
    }

    pub fn tell(&mut self, text: &str) {
        self.add(Voice::Notice, style(inert(text)).dim().to_string());
    }

    pub fn warn(&mut self, text: &str) {
        self.add(Voice::Notice, style(inert(text)).yellow().to_string());
    }

    pub fn end_paragraph(&mut self) {
        self.has_paragraph_ended = true;
    }

    pub fn expect_echo(&mut self, echo: Echo) {
        self.echoes.push(echo);
    }

    pub fn has_asked(&self, question: QuestionId) -> bool {
        Some(question) <= self.last_question
    }

    /// The banner, the end of main's course so far, and what the task needs now.
    pub fn greet(&mut self, task: &TaskStatus, course: &[Record]) {
        self.task_id.clone_from(&task.id);
        self.tell(&banner(task));
        let is_speech = |record: &&Record| match &record.event {
            Event::Answered { answer, .. } => !answer.text.trim().is_empty(),
            event => matches!(event, Event::MessageSent { .. } | Event::GoalSet { .. } | Event::Achieved { .. }),
        };
        let speech: Vec<&Record> = course.iter().filter(|record| record.seq <= task.seq).filter(is_speech).collect();
        let (earlier, recent) = speech.split_at(speech.len().saturating_sub(RECALLED_MESSAGES));
        if !earlier.is_empty() || course.first().is_some_and(|record| record.course > 1) {
            self.tell(&format!("`baton log {} --dialog main` shows what came before.", task.id));
        }
        for record in recent {
            self.note_event(record);
        }
        if matches!(task.status.state, TaskState::Blocked | TaskState::Paused | TaskState::Stopped)
            && let Some(need) = phrases::needs(task).first()
        {
            self.warn(need);
        }
        for question in &task.status.questions {
            self.ask(&question.dialog, question.id, &question.text, question.default.as_deref());
        }
    }

    pub fn note(&mut self, update: Update) {
        match update {
            Update::Event(record) => self.note_event(&record),
            Update::Text { dialog, text } => {
                if dialog.is_main()
                    && let Some(markdown) = &mut self.markdown
                {
                    self.drafts.append(&dialog, &text);
                    let rows = markdown.push(&text);
                    self.add_answer(rows);
                }
            }
        }
    }

    fn note_event(&mut self, record: &Record) {
        let is_main = record.dialog.is_main();
        let ended_draft = self.drafts.note(record);
        match &record.event {
            Event::GenerationStarted { .. } if is_main => {
                self.markdown = self.is_rendered.then(|| Markdown::new(columns()));
                self.is_interrupted = false;
            }
            Event::GenerationStarted { .. } | Event::GoalSet { goal: None } => {}
            Event::Answered { answer, .. } if is_main => {
                self.complete_answer(&answer.text, ended_draft);
                let answer = Answer { text: String::new(), ..answer.clone() };
                self.report(&Record {
                    event: Event::Answered { answer, cost_micros: None, is_upper_bound: false },
                    ..record.clone()
                });
            }
            Event::Interrupted if is_main => {
                self.end_answer();
                self.is_interrupted = true;
                self.warn("Interrupted. Main waits for your next message, or for /resume.");
            }
            Event::GenerationFailed { .. } if is_main && self.is_interrupted => {}
            Event::GenerationFailed { .. } if is_main => {
                self.end_answer();
                self.report(record);
            }
            event if self.echoes.first().is_some_and(|echo| echo.is(event)) => {
                self.echoes.remove(0);
            }
            Event::MessageSent { text } if is_main => {
                self.add(Voice::Person, format!("{}{}", style(PROMPT).green().bold(), inert(text)));
            }
            Event::QuestionAsked { id, text, default, is_plan } => {
                self.ask(&record.dialog, *id, text, default.as_deref());
                if *is_plan {
                    self.tell(phrases::APPROVE_HINT);
                }
            }
            Event::GoalSet { goal: Some(goal) } => self.tell(&goal_text(goal)),
            Event::Blocked { code, message } => self.warn(&format!("Blocked ({code}): {message}")),
            Event::Achieved { receipt } => {
                self.add(Voice::Result, style(receipt_text(&self.task_id, receipt, None)).green().to_string());
            }
            _ => self.report(record),
        }
    }

    fn report(&mut self, record: &Record) {
        if let Some(line) = styled_line(record) {
            self.add(Voice::Team, line);
        }
    }

    fn ask(&mut self, dialog: &DialogId, id: QuestionId, text: &str, default: Option<&str>) {
        self.last_question = Some(id);
        let default = default.map(|default| format!(" [Enter: {default}]")).unwrap_or_default();
        let question = inert(&format!("{dialog} asks ({id}): {text}{default}"));
        self.add(Voice::Notice, style(question).yellow().bold().to_string());
    }

    /// Pieces of a stream can be missed. Then the stored answer is shown whole.
    fn complete_answer(&mut self, whole: &str, draft: Option<Draft>) {
        if !self.is_rendered {
            if !whole.trim().is_empty() {
                self.add(Voice::Main, inert(whole.trim_end()));
            }
            return;
        }
        let (rest, mut markdown) = match (draft.and_then(|draft| draft.rest_of(whole)), self.markdown.take()) {
            (Some(rest), Some(markdown)) => (rest, markdown),
            _ => (whole, Markdown::new(columns())),
        };
        self.add_answer([markdown.push(rest), markdown.finish()].concat());
        self.has_paragraph_ended |= !whole.trim().is_empty();
    }

    fn end_answer(&mut self) {
        if let Some(markdown) = self.markdown.take() {
            self.add_answer(markdown.finish());
        }
    }

    fn add_answer(&mut self, rows: Vec<String>) {
        for row in rows {
            self.add(Voice::Main, row);
        }
    }
}

fn columns() -> usize {
    usize::from(Term::stdout().size().1).saturating_sub(1).min(WIDEST_COLUMNS)
}

fn goal_text(goal: &GoalSpec) -> String {
    let checks = goal.checks.iter().map(|check| format!("\nCheck: {check}"));
    let protected = goal.protect.iter().map(|glob| format!("\nProtected: {glob}"));
    format!("Goal: {}{}", baton_transcript::title(&goal.objective), checks.chain(protected).collect::<String>())
}
