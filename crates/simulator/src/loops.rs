//! The ways in which a model goes round in circles.

use baton_transcript::ToolCall;
use serde_json::json;

use crate::dice::Dice;
use crate::model::call;
use crate::person::WORKERS;
use crate::world::FAILS;

/// The text of every answer in a loop, and the task that a loop assigns.
pub const AGAIN: &str = "again";
/// What a callee replies to that task.
pub const GIVES_UP: &str = "I could not do it";

pub struct Loop {
    kind: u64,
    answers_left: u64,
}

impl Loop {
    pub fn new(dice: &mut Dice) -> Self {
        Self { kind: dice.below(11), answers_left: 8 + dice.below(16) }
    }

    /// None once the model has come to its senses.
    pub fn next_calls(&mut self) -> Option<Vec<ToolCall>> {
        self.answers_left = self.answers_left.checked_sub(1)?;
        let (left, side) = (self.answers_left, ["this", "that"][usize::from(self.answers_left.is_multiple_of(2))]);
        let failing = call("shell", &json!({ "command": FAILS }));
        Some(match self.kind {
            0 => vec![call("read", &json!({ "path": side }))],
            1 => vec![call("edit", &json!({ "path": side }))],
            2 => vec![failing],
            3 => vec![call("sleep", &json!({ "seconds": 0.01 }))],
            4 => vec![call("shell", &json!({ "command": FAILS, "background": true }))],
            5 => vec![call("delegate", &json!({ "tasks": [{ "agent": WORKERS[0], "task": AGAIN }] }))],
            6 => vec![call("new_course", &json!({ "handoff": format!("go on {left}") }))],
            7 => vec![failing, call("goal_verify", &json!({ "verdict": "continue", "summary": AGAIN }))],
            8 => vec![call("apply_patch", &json!({ "input": format!("patch {left}") }))],
            9 => vec![call("shell", &json!({ "command": FAILS, "timeout_s": 600 + left }))],
            _ => vec![call("taskdoc", &json!({ "section": "progress", "text": format!("step {left}") }))],
        })
    }
}
