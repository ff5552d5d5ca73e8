//! Working through the tool calls of an answer, one at a time and in order. Each is a step:
//!
//! ```text
//! planned ──► acted on ──► waiting for a tool or a command ──► finished
//!    │            └────────── done at once, or refused ──────────▲
//!    └────────────────────── skipped, after a cut ───────────────┘
//! ```

use std::collections::BTreeMap;

use baton_transcript::{RESULT_BYTES, ToolCall, ToolOutput, clip, parse_arguments};
use xxhash_rust::xxh3::xxh3_64;

use super::checkpoints::may_change_files;
use crate::pieces::imitates_tag;
use crate::sizes::within;
use crate::state::{Acting, Generation, Saved, Step, Waiting};
use crate::tools::is_edit;
use crate::{
    Attempt, DialogId, EXTERNAL_TOOL_PREFIX, Effect, Event, RefusalCode, Role, Task, Ticket, offered_tools, wording,
};

const ARGUMENT_BYTES: usize = 4_000_000;

/// What became of a call that was not refused.
pub(crate) enum Done {
    /// An ordinary result, which leaves a follow-up.
    Result(String),
    /// Bookkeeping, which leaves a follow-up only if nothing else will wake the dialog.
    Noted(String),
    /// The work is in other hands, and its end will be a trigger.
    HandedOff(String),
    /// The turn is over, whatever the other calls left.
    EndsTurn(String),
    Waiting(Waiting),
}

/// Why a tool call did nothing, for the model to read.
pub(crate) struct Refused {
    code: Option<RefusalCode>,
    text: String,
}

impl<T: Into<String>> From<T> for Refused {
    fn from(text: T) -> Self {
        Self { code: None, text: text.into() }
    }
}

impl RefusalCode {
    pub(crate) fn because(self, why: &str) -> Refused {
        Refused { code: Some(self), text: format!("{self}: {why}") }
    }
}

pub(crate) type Acted = Result<Done, Refused>;

impl Task {
    pub(crate) fn plan_steps(&mut self, id: &DialogId, calls: &[ToolCall], mended: &BTreeMap<usize, ToolCall>) {
        // A call that closes something judges all the others, wherever the model put it.
        let answers_assignment = !id.is_main() && self.dialogs[id].questions.is_empty();
        let closes = |call: &ToolCall| match call.name.as_str() {
            "goal_verify" | "review" => true,
            "reply" => answers_assignment,
            _ => false,
        };
        let mut calls: Vec<(usize, &ToolCall)> =
            calls.iter().enumerate().map(|(index, call)| (index, mended.get(&index).unwrap_or(call))).collect();
        calls.sort_by_key(|(_, call)| closes(call));
        for (index, call) in calls {
            let ticket = self.ticket();
            self.steps.insert(ticket, Step { dialog: id.clone(), index, call: call.clone(), saved: Saved::NotYet });
        }
    }

    pub(crate) fn acting(&self, id: &DialogId) -> Option<&Acting> {
        match &self.dialogs[id].generation {
            Some(Generation::Acting(acting)) => Some(acting),
            Some(Generation::Streaming { .. }) | None => None,
        }
    }

    pub(crate) fn acting_mut(&mut self, id: &DialogId) -> &mut Acting {
        let Some(Generation::Acting(acting)) = &mut self.dialogs[id].generation else {
            unreachable!("{id} is not acting")
        };
        acting
    }

    pub(crate) fn first_step(&self, id: &DialogId) -> Option<(Ticket, &Step)> {
        self.steps.of(id).next().map(|(ticket, step)| (*ticket, step))
    }

    pub(crate) fn run_steps(&mut self, id: &DialogId) {
        while let Some(acting) = self.acting(id).filter(|acting| acting.waiting.is_none()) {
            let Some((ticket, step)) = self.first_step(id) else { return self.close_generation(id) };
            let acted = if let Some(why) = &acting.skip {
                Err(wording::skipped(why).into())
            } else {
                let call = step.call.clone();
                if self.must_wait(id, ticket, &call) {
                    return;
                }
                self.act_once(id, ticket, &call)
            };
            self.finish_act(id, acted);
        }
    }

    /// A step waits for what was cancelled to be gone, and for the turn, the checkpoint or the checkout that it needs.
    fn must_wait(&mut self, id: &DialogId, step: Ticket, call: &ToolCall) -> bool {
        if !self.driven || self.head.ending_commands || self.dying.has_any_of(id) || self.awaits_folder() {
            return true;
        }
        match self.dialogs[id].role {
            _ if !self.has_tool(id, &call.name) => false,
            _ if self.service_must_wait(step) => true,
            Role::Reviewer => call.name == "shell" && self.reviewer() == Some(id) && self.need_scratch().is_none(),
            _ => self.checkpoint_before(step),
        }
    }

    pub(crate) fn has_tool(&self, id: &DialogId, name: &str) -> bool {
        let role = self.dialogs[id].role;
        let is_external = name.starts_with(EXTERNAL_TOOL_PREFIX) && matches!(role, Role::Main | Role::Callee);
        is_external || offered_tools(role, &self.agent_of(id).tools).any(|tool| tool == name)
    }

    /// An answer that stutters starts each piece of background work once.
    fn act_once(&mut self, id: &DialogId, step: Ticket, call: &ToolCall) -> Acted {
        if !["delegate", "shell"].contains(&call.name.as_str()) {
            return self.act(id, step, call);
        }
        let mut arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        arguments.sort_all_objects();
        let hash = xxh3_64(arguments.to_string().as_bytes());
        if let Some(result) = self.acting(id).and_then(|acting| acting.started.get(&hash)) {
            return Ok(Done::HandedOff(result.clone()));
        }
        let done = self.act(id, step, call)?;
        if let Done::HandedOff(result) | Done::Result(result) = &done {
            self.acting_mut(id).started.insert(hash, result.clone());
        }
        Ok(done)
    }

    fn act(&mut self, id: &DialogId, step: Ticket, call: &ToolCall) -> Acted {
        let (name, arguments) = (call.name.as_str(), call.arguments.as_str());
        if !self.has_tool(id, name) {
            let offered: Vec<&str> = offered_tools(self.dialogs[id].role, &self.agent_of(id).tools).collect();
            return Err(wording::no_such_tool(name, &offered).into());
        }
        within("The call", arguments, ARGUMENT_BYTES)?;
        if may_change_files(call) {
            self.note_files_may_have_changed();
        }
        match name {
            "shell" => self.shell(id, step, parse_arguments(name, arguments)?),
            "output" => self.output(id, step, parse_arguments(name, arguments)?),
            "cancel" => self.cancel(id, parse_arguments(name, arguments)?),
            "sleep" => self.sleep(id, parse_arguments(name, arguments)?),
            "delegate" => self.delegate(id, parse_arguments(name, arguments)?),
            "fresh_look" => self.fresh_look(id, parse_arguments(name, arguments)?),
            "ask_back" => self.ask_back(id, parse_arguments(name, arguments)?),
            "reply" => self.reply(id, parse_arguments(name, arguments)?),
            "ask_human" => self.ask_human(id, parse_arguments(name, arguments)?),
            "new_course" => self.new_course(id, parse_arguments(name, arguments)?),
            "taskdoc" => self.write_taskdoc(parse_arguments(name, arguments)?),
            "checklist" => self.change_checklist(parse_arguments(name, arguments)?),
            "goal_verify" => self.goal_verify(parse_arguments(name, arguments)?),
            "review" => self.review(id, parse_arguments(name, arguments)?),
            _ if name.starts_with(EXTERNAL_TOOL_PREFIX) && self.is_planning() => Err(wording::NO_MCP_IN_PLAN.into()),
            _ => {
                self.run_tool(id, step, Attempt::First);
                Ok(Done::Waiting(Waiting::Tool))
            }
        }
    }

    pub(crate) fn run_tool(&mut self, id: &DialogId, step: Ticket, attempt: Attempt) {
        let (call, folder) = (self.steps[&step].call.clone(), self.folder_of(id));
        self.emit(Effect::RunTool { dialog: id.clone(), step, call, folder, attempt });
    }

    /// The dialog whose first step is `step`, if that waits for `wanted`.
    pub(crate) fn waiter(&self, step: Ticket, wanted: Waiting) -> Option<DialogId> {
        let id = &self.steps.get(&step)?.dialog;
        (self.first_step(id)?.0 == step && self.acting(id)?.waiting == Some(wanted)).then(|| id.clone())
    }

    /// Another program has the call, so it can be neither repeated nor counted on to end.
    pub(crate) fn awaits_external_tool(&self, id: &DialogId) -> bool {
        self.first_step(id).is_some_and(|(ticket, step)| {
            step.call.name.starts_with(EXTERNAL_TOOL_PREFIX) && self.waiter(ticket, Waiting::Tool).is_some()
        })
    }

    pub(crate) fn tool_finished(&mut self, step: Ticket, output: ToolOutput) {
        let Some(id) = self.waiter(step, Waiting::Tool) else { return };
        if !output.is_error && is_edit(&self.steps[&step].call) {
            self.note_action(&id);
        }
        self.acting_mut(&id).follow_up = true;
        self.finish_step(&id, output, None);
    }

    pub(crate) fn finish_act(&mut self, id: &DialogId, acted: Acted) {
        let acting = self.acting_mut(id);
        acting.follow_up |= matches!(acted, Ok(Done::Result(_)) | Err(_));
        acting.kept_books |= matches!(acted, Ok(Done::Noted(_)));
        acting.ends_turn |= matches!(acted, Ok(Done::EndsTurn(_)));
        match acted {
            Ok(Done::Waiting(waiting)) => acting.waiting = Some(waiting),
            Ok(Done::Result(text) | Done::Noted(text) | Done::HandedOff(text) | Done::EndsTurn(text)) => {
                self.finish_step(id, ToolOutput::ok(text), None);
            }
            Err(Refused { code, text }) => self.finish_step(id, ToolOutput::error(text), code),
        }
    }

    fn finish_step(&mut self, id: &DialogId, mut output: ToolOutput, code: Option<RefusalCode>) {
        let Step { index, call, .. } = self.steps.take_first(id).expect("a step is open");
        output.text = clip(&output.text, RESULT_BYTES).into_owned();
        let acting = self.acting_mut(id);
        // A file must be shown as it is, to be edited. So a false tag stays, and a true one says that it is false.
        acting.saw_false_tag |= imitates_tag(&output.text);
        acting.waiting = None;
        self.note_tool_result(id, &call, &output);
        let room = self.room_for_result(id);
        if output.text.len() > room {
            output.text = format!("{}\n{}", clip(&output.text, room), wording::SHORTENED);
        }
        self.count_context(id, &output.text);
        // A handoff's own receipt would be the only thing that most new courses had to carry.
        if call.name != "new_course" || output.is_error {
            self.keep_unseen(id, vec![wording::carried_result(&call.summary(), &output.text)]);
        }
        self.record(id, Event::ToolFinished { index, tool: call.name, output, code });
        self.touch(id);
    }

    /// Closes a cut generation at once, without waiting to hear from a tool that is still running.
    pub(crate) fn give_up_steps(&mut self, id: &DialogId) {
        if self.acting(id).is_some_and(|acting| acting.waiting.is_some()) {
            self.finish_act(id, Err(wording::MAY_HAVE_RUN.into()));
        }
        self.run_steps(id);
    }
}
