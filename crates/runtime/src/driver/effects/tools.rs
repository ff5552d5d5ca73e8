//! Running the tools that the kernel hands over: those on files, and those of MCP servers.

use std::path::PathBuf;
use std::sync::Arc;

use baton_kernel::{Attempt, DIFF_PATH, DialogFacts, DialogId, Effect, Folder, Input, Role, Ticket};
use baton_transcript::{ToolCall, ToolOutput, headline};
use baton_workspace::ToolContext;
use serde_json::Value;

use super::Revocable;
use crate::Driver;
use crate::team::agents::external_name;

/// A read of a file up to this size takes less time than handing it to a thread.
const QUICK_READ_BYTES: u64 = 1 << 20;

impl Driver {
    /// Reading changes nothing, so a small read runs ahead of the commit, and its step costs one sync instead of two.
    pub(in crate::driver) fn run_quick_reads(&mut self) {
        loop {
            let is_quick = |effect: &Effect| match effect {
                Effect::RunTool { dialog, call, folder, .. }
                    if call.name == "read" && self.courses.contains_key(dialog) =>
                {
                    let path = path_of(call).map(|path| self.resources.policy(folder).folder().join(path));
                    let file = path.and_then(|path| path.metadata().ok());
                    file.is_some_and(|file| file.is_file() && file.len() <= QUICK_READ_BYTES)
                }
                _ => false,
            };
            let Some(Effect::RunTool { dialog, step, call, folder, attempt }) = self.task.take_effect(is_quick) else {
                return;
            };
            if let Some(tool) = self.file_tool(&dialog, step, call, &folder, attempt) {
                self.apply(tool());
            }
        }
    }

    /// A call that is ready to run on any thread. It needs the dialog's course, and is None if the dialog has gone.
    pub(super) fn file_tool(
        &mut self,
        id: &DialogId,
        step: Ticket,
        mut call: ToolCall,
        folder: &Folder,
        attempt: Attempt,
    ) -> Option<impl FnOnce() -> Input + use<>> {
        let DialogFacts { role, opened, .. } = self.task.dialog(id)?;
        let course = self.courses.get(id)?;
        let mut policy = self.resources.policy(folder);
        let is_diff = role == Role::Reviewer && path_of(&call).as_deref() == Some(DIFF_PATH);
        let diff_file = is_diff.then(|| self.resources.diff_file());
        if let Some(file) = &diff_file {
            call.arguments =
                call.arguments.replace(&Value::from(DIFF_PATH).to_string(), &serde_json::json!(file).to_string());
            policy = Arc::new(policy.as_ref().clone().with_readable(file));
        }
        // The team can write a nested AGENTS.md, and must not instruct its own reviewer.
        let instructions = (role != Role::Reviewer).then(|| course.instructions.clone());
        let secrets = self.resources.secrets.clone();
        let context = ToolContext {
            policy,
            seen: course.seen.clone(),
            protected: self.resources.protected(self.task.goal_spec()),
            dialog_started: opened.into(),
            journal: self.journal(step),
            repeated: attempt == Attempt::Repeated,
        };
        Some(move || {
            let mut output = baton_workspace::run_tool(&call.name, &call.arguments, &context);
            secrets.mask(&mut output.text);
            if let Some(file) = diff_file {
                output.text = output.text.replace(&*file.to_string_lossy(), DIFF_PATH);
            }
            if let Some((instructions, file)) = instructions.zip(file_worked_on(&call, &output, &context)) {
                instructions.add_new(&mut output, &file, &context, &secrets);
            }
            Input::ToolFinished { step, output }
        })
    }

    pub(super) fn journal(&self, step: Ticket) -> PathBuf {
        self.resources.folder.join("edits").join(step.0.to_string())
    }

    pub(super) fn call_external_tool(&mut self, dialog: DialogId, step: Ticket, call: ToolCall) {
        let Some(DialogFacts { agent, role, .. }) = self.task.dialog(&dialog) else { return };
        let offered = self.team.external_tools(agent, role).find(|tool| external_name(tool) == call.name).cloned();
        let servers = self.resources.servers.clone();
        self.spawn_revocable(Revocable::ExternalCall(dialog), async move {
            let output = match offered {
                Some(tool) => servers.call(&tool, &call.arguments).await,
                None => ToolOutput::error(format!("You have no tool `{}`.", headline(&call.name))),
            };
            Input::ToolFinished { step, output }
        });
    }
}

fn path_of(call: &ToolCall) -> Option<String> {
    Some(serde_json::from_str::<Value>(&call.arguments).ok()?.get("path")?.as_str()?.to_string())
}

/// The real path of the file that a call read or changed.
fn file_worked_on(call: &ToolCall, output: &ToolOutput, context: &ToolContext) -> Option<PathBuf> {
    match &output.saw {
        Some(file) => Some(file.path.as_str().into()),
        None if call.name == "edit" && !output.is_error => context.policy.check_read(path_of(call)?.as_ref()).ok(),
        None => None,
    }
}
