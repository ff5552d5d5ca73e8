//! What a dialog is told, piece by piece, each with its source.
//!
//! Rules deal in pieces. Only when a generation opens do they become one text, in which a tag names each source.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CallId, DialogId, JobId, Outcome};

const TAG: &str = "baton:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum Source {
    Person,
    /// The person's objective.
    Goal,
    Runtime,
    /// A model's own question or assignment, repeated before the answer to it.
    Asked {
        from: DialogId,
    },
    Taskdoc,
    Assignment {
        handle: CallId,
        from: DialogId,
    },
    Question {
        handle: CallId,
        from: DialogId,
    },
    /// How a call to another dialog ended.
    Result {
        handle: CallId,
        from: DialogId,
        outcome: Outcome,
    },
    /// A tool's result that a new course carries over.
    ToolResult,
    Job {
        handle: JobId,
    },
    Handoff,
    /// The lead's claim, for the reviewer.
    Claim,
    /// A command that Baton ran, for the reviewer.
    Command,
    Diff,
    /// What Baton saw of the workspace besides the diff, for the reviewer.
    Observed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    #[serde(flatten)]
    pub source: Source,
    pub text: String,
}

/// The text that a model was sent. It is stored as sent, so that a later request can repeat it byte for byte.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Told {
    pub text: String,
    #[serde(default)]
    pub pieces: Vec<PlacedPiece>,
}

/// Where a piece's own words stand in the text, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlacedPiece {
    #[serde(flatten)]
    pub source: Source,
    pub start: usize,
    pub end: usize,
}

impl Source {
    pub(crate) fn says(self, text: impl Into<String>) -> Piece {
        Piece { source: self, text: text.into() }
    }

    /// What goes before a piece's own words, and what after.
    fn frame(&self) -> (String, String) {
        let (name, attributes) = self.tag();
        (format!("<{TAG}{name}{attributes}>\n"), format!("\n</{TAG}{name}>"))
    }

    /// What a piece takes besides its own words, with the line break that parts it from the next.
    pub(crate) fn frame_bytes(&self) -> usize {
        let (opening, closing) = self.frame();
        opening.len() + closing.len() + 1
    }

    /// The tag's name, and its attributes with a space before each.
    fn tag(&self) -> (&'static str, String) {
        let call = |handle: &CallId, from: &DialogId| format!(r#" handle="{handle}" from="{from}""#);
        match self {
            Self::Person => ("person", String::new()),
            Self::Goal => ("person", r#" sets="goal""#.into()),
            Self::Runtime => ("runtime", String::new()),
            Self::Asked { from } => ("asked", format!(r#" from="{from}""#)),
            Self::Taskdoc => ("taskdoc", String::new()),
            Self::Assignment { handle, from } => ("assignment", call(handle, from)),
            Self::Question { handle, from } => ("question", call(handle, from)),
            Self::Result { handle, from, outcome } => {
                ("result", format!(r#"{} outcome="{outcome}""#, call(handle, from)))
            }
            Self::ToolResult => ("result", r#" from="tool""#.into()),
            Self::Job { handle } => ("job", format!(r#" handle="{handle}""#)),
            Self::Handoff => ("handoff", r#" from="you""#.into()),
            Self::Claim => ("claim", String::new()),
            Self::Command => ("command", String::new()),
            Self::Diff => ("diff", String::new()),
            Self::Observed => ("observed", String::new()),
        }
    }
}

impl Told {
    /// Each piece's source and its own words.
    pub fn pieces(&self) -> impl Iterator<Item = (&Source, &str)> {
        self.pieces.iter().map(|piece| (&piece.source, self.text.get(piece.start..piece.end).unwrap_or_default()))
    }

    /// Notices that follow each other share one tag, as paragraphs.
    pub(crate) fn extend(&mut self, pieces: impl IntoIterator<Item = Piece>) {
        for Piece { source, text } in pieces {
            let (opening, closing) = source.frame();
            match self.pieces.last() {
                Some(last) if last.source == Source::Runtime && source == Source::Runtime => {
                    self.text.replace_range(last.end.., "\n\n")
                }
                Some(_) => self.text.extend(["\n", &opening]),
                None => self.text += &opening,
            }
            let start = self.text.len();
            self.text += &escape_tags(text.trim_end());
            self.pieces.push(PlacedPiece { source, start, end: self.text.len() });
            self.text += &closing;
        }
    }
}

/// Where text looks as if it opened or closed one of the tags.
fn lookalikes(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('<').map(|(at, _)| at).filter(|at| {
        let name = text[at + 1..].trim_start_matches(['/', ' ']);
        name.get(..TAG.len()).is_some_and(|name| name.eq_ignore_ascii_case(TAG))
    })
}

pub(crate) fn imitates_tag(text: &str) -> bool {
    lookalikes(text).next().is_some()
}

/// Keeps a piece's words from closing its tag, or opening another.
pub(crate) fn escape_tags(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut done = 0;
    for at in lookalikes(text) {
        escaped.extend([&text[done..at], "&lt;"]);
        done = at + 1;
    }
    if done == 0 { text.into() } else { (escaped + &text[done..]).into() }
}
