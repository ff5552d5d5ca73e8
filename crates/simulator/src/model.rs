//! Models that use every tool, well and badly, and the services that they are reached through.

use std::collections::BTreeMap;

use baton_kernel::{DialogId, DialogStatus, ItemStatus, Role, Status};
use baton_transcript::{Answer, Failure, FailureKind, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::person::{WORKERS, any_handle};

pub const EXTERNAL_TOOL: &str = "mcp__shop__order";

const WORK: [&str; 21] = [
    "read",
    "search",
    "write",
    "edit",
    "shell",
    "shell",
    "shell",
    "shell",
    "output",
    "cancel",
    "cancel",
    "sleep",
    "delegate",
    "delegate",
    "delegate",
    "delegate",
    "fresh_look",
    "ask_human",
    "new_course",
    EXTERNAL_TOOL,
    "reply",
];
const TEAMWORK: [&str; 7] = ["delegate", "delegate", "delegate", "cancel", "shell", "write", "reply"];
const MAIN: [&str; 6] = ["taskdoc", "checklist", "goal_verify", "goal_verify", "goal_verify", "delegate"];
const CALLEE: [&str; 3] = ["ask_back", "reply", "reply"];
const REVIEWER: [&str; 5] = ["read", "new_course", "review", "review", "review"];

pub struct Models {
    /// Each seed leaves some tools out, so that the others meet more often.
    work: Vec<&'static str>,
    /// The dialogs that are going round in circles, and for how many more answers.
    loops: BTreeMap<DialogId, u64>,
}

impl Models {
    pub fn new(dice: &mut Dice) -> Self {
        let share = dice.pick(&[30, 60, 100]);
        let work = WORK.into_iter().filter(|_| dice.chance(share)).chain(["write"]).collect();
        let work = if dice.chance(25) { TEAMWORK.to_vec() } else { work };
        Self { work, loops: BTreeMap::new() }
    }

    pub fn respond(&mut self, dice: &mut Dice, status: &Status, id: &DialogId) -> Result<Answer, Failure> {
        use FailureKind::{Broken, Busy, NeedsPerson, Overflow, Rejected};
        if dice.fault(10) {
            let kind = dice.pick(&[Busy, Busy, Busy, Broken, Broken, NeedsPerson, Overflow, Overflow, Rejected]);
            let retry_after_ms = dice.chance(30).then(|| dice.span(120).0);
            return Err(Failure { kind, message: "no answer".into(), retry_after_ms });
        }
        let dialog = status.dialogs.iter().find(|dialog| dialog.id == *id);
        let calls = dialog.map(|dialog| self.calls(dice, status, dialog)).unwrap_or_default();
        let stop = if dice.fault(3) { dice.pick(&[Stop::Truncated, Stop::Paused]) } else { Stop::Finished };
        let usage = Usage { input_tokens: dice.pick(&[0, 500, 2600, 3100]), output_tokens: 20, ..Usage::default() };
        Ok(Answer { text: dice.mark(), calls, stop, usage, native: None })
    }

    fn calls(&mut self, dice: &mut Dice, status: &Status, dialog: &DialogStatus) -> Vec<ToolCall> {
        if dice.is_calm() {
            return finish(dice, status, dialog);
        }
        if dice.fault(1) {
            self.loops.insert(dialog.id.clone(), 6 + dice.below(8));
        }
        if let Some(left @ 1..) = self.loops.get_mut(&dialog.id) {
            *left -= 1;
            return vec![call("read", &json!({ "path": "same" }))];
        }
        if dice.chance(15) {
            return finish(dice, status, dialog);
        }
        let count = dice.pick(&[0, 1, 1, 1, 2, 2, 3]);
        (0..count).map(|_| self.any_call(dice, status, dialog)).collect()
    }

    fn any_call(&self, dice: &mut Dice, status: &Status, dialog: &DialogStatus) -> ToolCall {
        let tool = match dialog.role {
            _ if dice.fault(3) => dice.pick(&["review", "goal_verify", "ask_back", "teleport"]),
            Role::Reviewer => dice.pick(&REVIEWER),
            Role::Main if dice.chance(35) => dice.pick(&MAIN),
            Role::Callee if dice.chance(35) => dice.pick(&CALLEE),
            Role::Main | Role::Callee | Role::FreshLook => dice.pick(&self.work),
        };
        let mut call = call(tool, &arguments(dice, tool, status, dialog));
        if dice.fault(4) {
            call.arguments = dice.pick(&["", "{\"comm", "[]", "{}", "{\"odd\":1}"]).into();
        }
        call
    }
}

fn call(tool: &str, arguments: &Value) -> ToolCall {
    ToolCall { id: "same-id".into(), name: tool.into(), arguments: arguments.to_string() }
}

/// The shortest honest way to the end.
fn finish(dice: &mut Dice, status: &Status, dialog: &DialogStatus) -> Vec<ToolCall> {
    let is_waiting = dialog.calls + dialog.fresh_looks + dialog.jobs + dialog.timers > 0;
    match dialog.role {
        Role::Reviewer => vec![call("review", &json!({ "approved": true, "reason": dice.mark() }))],
        _ if !dialog.owes.is_empty() && dialog.role != Role::FreshLook && !is_waiting && dice.chance(70) => {
            vec![call("reply", &json!({ "text": dice.mark(), "to": dialog.owes.last() }))]
        }
        Role::Main if status.goal.is_some() && status.in_flight.is_empty() && dice.chance(90) => {
            let open = status.taskdoc.checklist.iter().filter(|item| item.status == ItemStatus::Open);
            let items: Vec<_> = open.map(|item| json!({ "id": item.id, "status": "done" })).collect();
            let claim = json!({ "verdict": "achieved", "summary": dice.mark(), "evidence": [evidence(dice)] });
            vec![call("goal_verify", &claim), call("checklist", &json!({ "items": items }))]
        }
        Role::Main | Role::Callee if is_waiting && dice.chance(20) => {
            vec![call("cancel", &arguments(dice, "cancel", status, dialog))]
        }
        Role::Main | Role::Callee | Role::FreshLook => Vec::new(),
    }
}

fn evidence(dice: &mut Dice) -> Value {
    json!({ "claim": "it works", "command": format!("prove {}", dice.mark()) })
}

fn arguments(dice: &mut Dice, tool: &str, status: &Status, dialog: &DialogStatus) -> Value {
    let text = if dice.fault(2) { String::new() } else { dice.mark() };
    match tool {
        "shell" => {
            let timeout = dice.chance(30).then(|| dice.below(60));
            json!({ "command": text, "background": dice.chance(50), "service": dice.chance(20), "timeout_s": timeout })
        }
        "output" | "cancel" => {
            let own = status.in_flight.iter().filter(|work| work.owner == dialog.id).map(|work| work.handle);
            json!({ "handle": dice.any(own).filter(|_| dice.chance(80)).unwrap_or_else(|| any_handle(dice, status)) })
        }
        "sleep" => json!({ "seconds": dice.below(30) }),
        "delegate" => json!({ "tasks": (0..dice.pick(&[1, 1, 2, 3])).map(|_| assignment(dice)).collect::<Vec<_>>() }),
        "fresh_look" => json!({ "question": text, "count": dice.below(3) }),
        "ask_back" => json!({ "question": text }),
        "reply" => json!({ "text": text, "to": dice.any(&dialog.owes).filter(|_| dice.chance(50)) }),
        "ask_human" => json!({ "question": text, "default": dice.chance(50).then_some("go on") }),
        "new_course" => json!({ "handoff": text }),
        "taskdoc" => json!({ "section": dice.pick(&["constraints", "progress"]), "text": text }),
        "checklist" => {
            let (id, status) = (dice.pick(&["a", "b"]), dice.pick(&["open", "done", "dropped"]));
            json!({ "items": [{ "id": id, "status": status, "note": dice.chance(70).then_some(text) }] })
        }
        "goal_verify" => {
            let verdict = dice.pick(&["continue", "continue", "achieved", "achieved", "blocked"]);
            let evidence: Vec<_> = (0..dice.below(3)).map(|_| evidence(dice)).collect();
            json!({ "verdict": verdict, "summary": text, "evidence": evidence })
        }
        "review" => json!({ "approved": dice.chance(50), "reason": text }),
        _ => json!({ "path": text }),
    }
}

fn assignment(dice: &mut Dice) -> Value {
    let agent = if dice.fault(2) { "lead" } else { dice.pick(&WORKERS) };
    let thread = dice.pick(&[None, None, Some("one"), Some("one"), Some("two")]);
    json!({ "agent": agent, "task": dice.mark(), "thread": thread, "isolate": dice.chance(35) })
}
