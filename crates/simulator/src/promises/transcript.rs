//! A dialog's transcript is one that a provider would take, and holds all that the dialog was to be told.

use std::collections::BTreeSet;

use baton_kernel::{DialogId, Event, JobKind, Source, Told};
use baton_transcript::{Stop, ToolCall};

use crate::Checked;

/// In the smallest context, an opening of this size may have had to leave out the oldest messages.
const CROWDED_BYTES: usize = 4000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Closed,
    Asking,
    Acting,
}

/// Words that a dialog must be told, in a piece from this source.
#[derive(Debug)]
pub struct Expected {
    pub source: Source,
    pub words: String,
}

#[derive(Default)]
pub struct Transcript {
    phase: Phase,
    answers: u64,
    /// The course is empty, or the model had the last word.
    needs_telling: bool,
    pub calls: Vec<ToolCall>,
    unfinished: BTreeSet<usize>,
    commands: usize,
    /// The latest answer left something for the model to read.
    pub needs_follow_up: bool,
    /// What the next `Told` must hold.
    untold: Vec<Expected>,
    /// The next `Told` opens a course.
    is_opening: bool,
    /// What no answer has followed yet.
    unseen: Vec<Expected>,
}

impl Transcript {
    pub fn is_open(&self) -> bool {
        self.phase != Phase::Closed
    }

    pub fn is_acting(&self) -> bool {
        self.phase == Phase::Acting
    }

    pub fn expect(&mut self, expected: Vec<Expected>) {
        self.untold.extend(expected);
    }

    fn advance(&mut self, from: Phase, to: Phase) -> Checked {
        require!(self.phase == from, "a generation goes to {to:?} from {:?}", self.phase);
        require!(self.unfinished.is_empty(), "the calls {:?} have no result", self.unfinished);
        self.phase = to;
        Ok(())
    }

    pub fn record(&mut self, event: &Event) -> Checked {
        match event {
            Event::DialogOpened { .. } | Event::CourseStarted { .. } | Event::DialogClosed => {
                self.advance(Phase::Closed, Phase::Closed)?;
                self.needs_telling = true;
                self.is_opening = true;
                // A new course is told the current goal, and no earlier one.
                self.unseen.retain(|expected| expected.source != Source::Goal);
                self.untold.append(&mut self.unseen);
            }
            Event::GenerationStarted { .. } => self.advance(Phase::Closed, Phase::Asking)?,
            Event::GenerationFailed { .. } => self.advance(Phase::Asking, Phase::Closed)?,
            Event::GenerationEnded => self.advance(Phase::Acting, Phase::Closed)?,
            Event::Told(told) => {
                self.advance(Phase::Asking, Phase::Asking)?;
                self.needs_telling = false;
                let is_crowded = std::mem::take(&mut self.is_opening) && room_taken_by(told) > CROWDED_BYTES;
                for Expected { source, words } in &self.untold {
                    let is_told = told.pieces().any(|(from, text)| from == source && text.contains(words));
                    require!(
                        is_told || (is_crowded && *source == Source::Person),
                        "{words} was never told as {source:?}"
                    );
                }
                self.unseen.append(&mut self.untold);
            }
            Event::Answered { answer, .. } => {
                self.advance(Phase::Asking, Phase::Acting)?;
                self.answers += 1;
                self.calls.clone_from(&answer.calls);
                self.unfinished = (0..answer.calls.len()).collect();
                self.needs_telling = true;
                self.needs_follow_up = answer.stop != Stop::Finished;
                self.commands = 0;
                self.unseen.clear();
            }
            Event::ToolFinished { index, tool, output, code } => {
                require!(code.is_none() || output.is_error, "{code:?} on a call that was not refused");
                require!(self.unfinished.remove(index), "call {index} has a second result");
                require!(self.calls[*index].name == *tool, "call {index} has the result of {tool}");
                self.needs_telling = false;
                self.needs_follow_up |= output.is_error || !hands_off(&self.calls[*index]);
            }
            // A verification starts services again.
            Event::JobStarted { kind: JobKind::Service, .. } if !self.is_open() => {}
            Event::JobStarted { kind, .. } if *kind != JobKind::Check => {
                self.commands += 1;
                let asked = self.calls.iter().filter(|call| call.name == "shell").count();
                require!(self.commands <= asked, "a command was started that the model did not ask for");
            }
            _ => {}
        }
        Ok(())
    }

    pub fn check_request(&self, id: &DialogId) -> Checked {
        if self.phase == Phase::Asking {
            require!(!self.needs_telling, "{id}'s request is empty or ends on answer {}", self.answers);
            require!(self.untold.is_empty(), "{id} was never told {:?}", self.untold);
        }
        Ok(())
    }
}

/// A notice is given room for a tag of its own, even if it then shares one.
fn room_taken_by(told: &Told) -> usize {
    let shared = told.pieces.windows(2).filter(|pair| pair.iter().all(|piece| piece.source == Source::Runtime));
    told.text.len() + shared.count() * "<baton:runtime></baton:runtime>\n".len()
}

fn hands_off(call: &ToolCall) -> bool {
    let has = |flag| call.arguments.contains(flag);
    match call.name.as_str() {
        "delegate" | "fresh_look" | "ask_back" | "ask_human" | "sleep" | "goal_verify" | "review" => true,
        "shell" => has("\"background\":true") && !has("\"service\":true"),
        _ => false,
    }
}
