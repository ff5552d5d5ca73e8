//! Models that use every tool, well and badly, and the services that they are reached through.

use std::collections::BTreeMap;

use baton_kernel::{DialogId, DialogStatus, ItemStatus, Role, Status};
use baton_transcript::{Answer, Charge, Failure, FailureKind, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::loops::{AGAIN, GIVES_UP, Loop};
use crate::person::{WORKERS, any_handle};
use crate::world::{DESTROYS, FORMATS, REPORTS, WRITES};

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
/// Leads to many claims, with services beside them.
const CLAIMING: [&str; 4] = ["write", "shell", "goal_verify", "goal_verify"];
const MAIN: [&str; 6] = ["taskdoc", "checklist", "goal_verify", "goal_verify", "goal_verify", "delegate"];
const CALLEE: [&str; 3] = ["ask_back", "reply", "reply"];
const REVIEWER: [&str; 8] = ["read", "shell", "shell", "output", "new_course", "review", "review", "review"];

pub struct Models {
    /// Each seed leaves some tools out, so that the others meet more often.
    work: Vec<&'static str>,
    /// The dialogs that are going round in circles.
    loops: BTreeMap<DialogId, Loop>,
}

impl Models {
    pub fn new(dice: &mut Dice) -> Self {
        let share = dice.pick(&[30, 60, 100]);
        let work = WORK.into_iter().filter(|_| dice.chance(share)).chain(["write"]).collect();
        let work = match dice.below(4) {
            0 => TEAMWORK.to_vec(),
            1 => CLAIMING.to_vec(),
            _ => work,
        };
        Self { work, loops: BTreeMap::new() }
    }

    pub fn respond(&mut self, dice: &mut Dice, status: &Status, id: &DialogId) -> Result<Answer, Failure> {
        if dice.fault(10) {
            return Err(any_failure(dice));
        }
        let Some(dialog) = status.dialogs.iter().find(|dialog| dialog.id == *id) else { return Ok(Answer::default()) };
        if dice.fault(1) {
            self.loops.insert(id.clone(), Loop::new(dice));
        }
        let (text, calls) = match self.loops.get_mut(id).and_then(Loop::next_calls) {
            Some(calls) => (AGAIN.into(), calls),
            None => (dice.mark(), self.calls(dice, status, dialog)),
        };
        let stop = if dice.fault(3) { dice.pick(&[Stop::Truncated, Stop::Paused]) } else { Stop::Finished };
        let usage = Usage { input_tokens: dice.pick(&[0, 500, 2600, 3100]), output_tokens: 20, ..Usage::default() };
        Ok(Answer { text, calls, stop, usage, native: None })
    }

    fn calls(&mut self, dice: &mut Dice, status: &Status, dialog: &DialogStatus) -> Vec<ToolCall> {
        if dialog.title == AGAIN {
            return vec![call("reply", &json!({ "text": GIVES_UP }))];
        }
        // Much follows from a plan or a candidate, and random calls seldom come to one.
        let is_keen = status.goal.as_ref().is_some_and(|goal| goal.planning || goal.scores.is_some());
        if dice.is_calm() || dice.chance(if is_keen { 45 } else { 15 }) {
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

fn any_failure(dice: &mut Dice) -> Failure {
    use FailureKind::{Broken, Busy, Chanting, Declined, Garbled, ImageRefused, NeedsPerson, Overflow, Rejected};
    let kind = if dice.chance(50) {
        dice.pick(&[Busy, Busy, Broken])
    } else {
        dice.pick(&[NeedsPerson, Overflow, Overflow, Rejected, Chanting, Garbled, ImageRefused, Declined])
    };
    let retry_after_ms = dice.chance(30).then(|| dice.span(120).0);
    Failure { kind, message: "no answer".into(), retry_after_ms, charge: dice.chance(30).then(|| any_charge(dice)) }
}

pub fn any_charge(dice: &mut Dice) -> Charge {
    Charge { cost_micros: dice.below(1500), is_upper_bound: dice.chance(10), ..Charge::default() }
}

pub fn call(tool: &str, arguments: &Value) -> ToolCall {
    ToolCall { id: "same-id".into(), name: tool.into(), arguments: arguments.to_string() }
}

/// The shortest honest way to the end.
fn finish(dice: &mut Dice, status: &Status, dialog: &DialogStatus) -> Vec<ToolCall> {
    let is_waiting = dialog.calls + dialog.fresh_looks + dialog.jobs + dialog.timers > 0;
    let goal = status.goal.as_ref();
    match dialog.role {
        Role::Reviewer => vec![call("review", &json!({ "approved": true, "reason": dice.mark() }))],
        _ if !dialog.owes.is_empty() && dialog.role != Role::FreshLook && !is_waiting && dice.chance(70) => {
            vec![call("reply", &json!({ "text": dice.mark(), "to": dialog.owes.last() }))]
        }
        Role::Main if goal.is_some_and(|goal| goal.planning) && status.in_flight.is_empty() => {
            vec![call("ask_human", &json!({ "question": dice.mark(), "default": dice.chance(50).then_some("go on") }))]
        }
        Role::Main if status.goal.is_some() && status.in_flight.is_empty() && dice.chance(90) => {
            let open = status.taskdoc.checklist.iter().filter(|item| item.status == ItemStatus::Open);
            let items: Vec<_> = open.map(|item| json!({ "id": item.id, "status": "done" })).collect();
            let is_number = goal.is_some_and(|goal| goal.spec.measure.is_some());
            let verdict = if is_number && dice.chance(50) { "continue" } else { "achieved" };
            let mut claim = json!({ "verdict": verdict, "summary": dice.mark(), "evidence": [evidence(dice)] });
            // No candidate gets a score while the checks would alter it.
            if is_number && goal.is_some_and(|goal| goal.spec.checks.iter().any(|check| check.starts_with(FORMATS))) {
                claim["evidence"][0]["command"] = FORMATS.into();
            }
            let idea = is_number.then(|| call("write", &json!({ "path": dice.mark() })));
            [call("goal_verify", &claim), call("checklist", &json!({ "items": items }))]
                .into_iter()
                .chain(idea)
                .collect()
        }
        Role::Main | Role::Callee if is_waiting && dice.chance(20) => {
            vec![call("cancel", &arguments(dice, "cancel", status, dialog))]
        }
        Role::Main | Role::Callee | Role::FreshLook => Vec::new(),
    }
}

fn evidence(dice: &mut Dice) -> Value {
    json!({ "claim": "it works", "command": format!("{} {}", dice.pick(&["prove", "prove", REPORTS, FORMATS, WRITES]), dice.mark()) })
}

fn arguments(dice: &mut Dice, tool: &str, status: &Status, dialog: &DialogStatus) -> Value {
    let text = if dice.fault(2) { String::new() } else { dice.mark() };
    match tool {
        "shell" => {
            let timeout = dice.chance(30).then(|| dice.below(60));
            let command = if dice.chance(20) { format!("{DESTROYS} {}", dice.mark()) } else { text };
            let service = !command.starts_with(DESTROYS) && dice.chance(30);
            json!({
                "command": command,
                "background": dice.chance(50),
                "service": service,
                "restart": dice.chance(80),
                "timeout_s": timeout,
            })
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
