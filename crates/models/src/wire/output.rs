//! What a decoder reports while a stream runs.

use crate::chant::ChantDetector;

/// A model that hides its thoughts sends an empty delta about once a second, and writes about this much in one.
const HIDDEN_THOUGHT_BYTES: usize = 200;

#[derive(Default)]
pub(crate) struct Output {
    /// Text that has not been shown yet.
    pub new_text: String,
    /// Of all that the model has written.
    pub bytes: usize,
    /// The terminal event has come.
    pub has_ended: bool,
    text: ChantDetector,
    reasoning: ChantDetector,
}

impl Output {
    pub fn text(&mut self, piece: &str) {
        self.bytes += piece.len();
        self.new_text += piece;
        self.text.push(piece);
    }

    pub fn reasoning(&mut self, piece: &str) {
        self.bytes += piece.len();
        self.reasoning.push(piece);
    }

    pub fn hidden_thought(&mut self) {
        self.bytes += HIDDEN_THOUGHT_BYTES;
    }

    /// Arguments are never taken for a chant: a file may repeat itself as much as it likes.
    pub fn arguments(&mut self, piece: &str) {
        self.bytes += piece.len();
    }

    pub fn chanted_passage(&self) -> Option<&str> {
        self.text.passage().or(self.reasoning.passage())
    }
}
