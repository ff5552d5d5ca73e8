//! The order of an answer's blocks, kept without a second copy of its text or arguments.

use baton_transcript::{Answer, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::format::{Call, NO_ANSWER, Turn};
use crate::json::merge;

/// Between two blocks of text in `Answer::text`.
const SEPARATOR: &str = "\n\n";

/// Fields of a block besides those that the answer holds.
pub(super) type Extra = Map<String, Value>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    /// Means nothing without a block after it.
    Reasoning(Value),
    Unknown(Value),
    /// Holds a length in bytes.
    Text(usize, Extra),
    Call(Extra),
}

/// Builds an answer from its blocks.
#[derive(Default)]
pub(super) struct Layout {
    pub answer: Answer,
    parts: Vec<Part>,
}

impl Layout {
    pub fn reasoning(&mut self, block: Value) {
        self.parts.push(Part::Reasoning(block));
    }

    pub fn unknown(&mut self, block: Value) {
        self.parts.push(Part::Unknown(block));
    }

    pub fn text(&mut self, text: &str, extra: Extra) {
        if !text.trim().is_empty() {
            if !self.answer.text.is_empty() {
                self.answer.text += SEPARATOR;
            }
            self.answer.text += text;
            self.parts.push(Part::Text(text.len(), extra));
        }
    }

    pub fn call(&mut self, call: ToolCall, extra: Extra) {
        self.answer.calls.push(call);
        self.parts.push(Part::Call(extra));
    }

    /// There is no native part if the answer alone says it all.
    pub fn finish(mut self) -> (Answer, Option<String>) {
        while matches!(self.parts.last(), Some(Part::Reasoning(_))) {
            self.parts.pop();
        }
        let plain = self.parts.iter().enumerate().all(|(index, part)| match part {
            Part::Text(_, extra) => index == 0 && extra.is_empty(),
            Part::Call(extra) => extra.is_empty(),
            Part::Reasoning(_) | Part::Unknown(_) => false,
        });
        (self.answer, (!plain).then(|| json!(self.parts).to_string()))
    }
}

/// A turn's blocks in their first order, or else its text and then its calls.
pub(super) fn replay(
    turn: Turn<'_>,
    text_block: impl Fn(&str, Extra) -> Value,
    call_block: impl Fn(Call<'_>, Extra) -> Value,
) -> Vec<Value> {
    let mut parts: Vec<Part> = turn.native.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let mut texts_left = parts.iter().filter(|part| matches!(part, Part::Text(..))).count();
    if texts_left == 0 {
        parts.push(Part::Text(0, Extra::new()));
        texts_left = 1;
    }
    let mut rest = turn.text.as_str();
    let mut calls = turn.calls.into_iter();
    let mut blocks = Vec::new();
    for part in parts {
        match part {
            Part::Reasoning(block) | Part::Unknown(block) => blocks.push(block),
            Part::Call(extra) => blocks.extend(calls.next().map(|call| call_block(call, extra))),
            Part::Text(bytes, extra) => {
                // The last takes what is left, because masking a key in the text changes its length.
                texts_left -= 1;
                let end = if texts_left == 0 { rest.len() } else { rest.floor_char_boundary(bytes) };
                let (text, after) = rest.split_at(end);
                rest = after.strip_prefix(SEPARATOR).unwrap_or(after);
                blocks.extend((!text.trim().is_empty()).then(|| text_block(text, extra)));
            }
        }
    }
    blocks.extend(calls.map(|call| call_block(call, Extra::new())));
    if blocks.is_empty() {
        blocks.push(text_block(NO_ANSWER, Extra::new()));
    }
    blocks
}

/// The fields of `block` that are set and not named in `held`.
pub(super) fn extra(block: &Value, held: &[&str]) -> Extra {
    let fields = block.as_object().into_iter().flatten();
    let others = fields.filter(|(name, value)| !value.is_null() && !held.contains(&name.as_str()));
    others.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub(super) fn with_extra(mut block: Value, extra: Extra) -> Value {
    merge(&mut block, extra.into());
    block
}
