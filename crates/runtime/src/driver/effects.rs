//! Carrying out the kernel's effects. Nothing here decides anything.

use std::path::PathBuf;

use baton_kernel::{
    CallId, DialogId, EXTERNAL_TOOL_PREFIX, Effect, Event, Fate, Folder, Handle, INLINE_DIFF_BYTES, Input, JobActivity,
    JobId, Page, REVIEWER, Record, Ticket,
};
use baton_transcript::RESULT_BYTES;
use futures_util::FutureExt;
use futures_util::future::maybe_done;

use super::Driver;
use crate::error::InTask;
use crate::{Result, Update};

/// The effects that can outlive their purpose.
#[derive(PartialEq, Eq, Hash)]
pub enum Revocable {
    Request(Ticket),
    Watch(JobId),
    ExternalCall(DialogId),
}

impl Driver {
    pub(super) fn start(&mut self, effect: Effect) -> Result<()> {
        let commands = self.resources.commands.clone();
        match effect {
            Effect::Generate { dialog, attempt } => self.generate(dialog, attempt)?,
            Effect::Abort { attempt } => self.revoke(&Revocable::Request(attempt)),
            Effect::RunTool { dialog, step, call, .. } if call.name.starts_with(EXTERNAL_TOOL_PREFIX) => {
                self.call_external_tool(dialog, step, call);
            }
            Effect::RunTool { dialog, step, call, folder, attempt } => {
                self.course(&dialog)?;
                if let Some(tool) = self.file_tool(&dialog, step, call, &folder, attempt) {
                    self.work.spawn_blocking(tool);
                }
            }
            Effect::ReadOutput { step, handle, offset } => {
                let page = match handle {
                    Handle::Job(job) => self.resources.page(job, offset),
                    Handle::Call(call) => Ok(self.result_page(call, offset)?),
                    Handle::Timer(timer) => Err(format!("{timer} has no output.")),
                };
                self.work.spawn(async move { Input::OutputRead { step, page } });
            }
            Effect::RunCommand { job, command, folder, timeout, may_start } => {
                let mut ended =
                    Box::pin(maybe_done(self.resources.run(job.to_string(), command, &folder, timeout, may_start)));
                // The first poll hands the command over, so it starts even if this driver leaves at once.
                ended.as_mut().now_or_never();
                self.work.spawn(async move {
                    ended.as_mut().await;
                    let (exit, output) = ended.as_mut().take_output().expect("the command has ended");
                    Input::CommandEnded { job, exit, output }
                });
            }
            Effect::EndCommand { job } => drop(self.work.spawn(async move {
                commands.end(&job.to_string()).await;
                Input::CommandGone { job }
            })),
            Effect::EndAllCommands => drop(self.work.spawn(async move {
                commands.end_all().await;
                Input::AllCommandsGone
            })),
            Effect::Probe { job } => drop(self.work.spawn_blocking(move || {
                let found = commands.probe(&job.to_string());
                let (printed_at, cpu) = (found.printed_at.map(Into::into), found.cpu.map(Into::into));
                Input::Probed { job, activity: JobActivity { printed_at, bytes: found.total_bytes, cpu } }
            })),
            Effect::Watch { job, bytes } => self.spawn_revocable(Revocable::Watch(job), async move {
                commands.prints_after(&job.to_string(), bytes).await;
                Input::Printed { job }
            }),
            Effect::Inspect { attempt, baseline, protect, diff } => self.inspect(attempt, baseline, protect, diff),
            Effect::OpenCheckout { dialog, name, from } => {
                let (snapshots, from) = (self.resources.snapshots.clone(), self.resources.policy(&from));
                self.work.spawn_blocking(move || {
                    let result = snapshots.open_checkout(&name, &from).map_err(|error| error.to_string());
                    Input::CheckoutOpened { dialog, result }
                });
            }
            Effect::CloseCheckout { dialog, name, into, fate } => self.close_checkout(dialog, name, &into, fate),
        }
        Ok(())
    }

    fn generate(&mut self, dialog: DialogId, attempt: Ticket) -> Result<()> {
        let Some(course) = self.course(&dialog)? else { return Ok(()) };
        let (request, model) = (course.conversation.request(), course.conversation.model().clone());
        let (client, updates, secrets) =
            (self.client.clone(), self.updates.downgrade(), self.resources.secrets.clone());
        let idle = self.task.settings().limits.stream_idle.into();
        self.spawn_revocable(Revocable::Request(attempt), async move {
            let show = |text: &str| {
                _ = updates
                    .upgrade()
                    .map(|updates| updates.send(Update::Text { dialog: dialog.clone(), text: text.into() }));
            };
            match client.send(request, idle, show).await {
                Ok(answer) => {
                    Input::Answered { dialog, attempt, cost_micros: model.cost_micros(&answer.usage), answer }
                }
                Err(mut failure) => {
                    secrets.mask(&mut failure.message);
                    Input::Failed { dialog, attempt, failure }
                }
            }
        });
        Ok(())
    }

    pub(super) fn journal(&self, step: Ticket) -> PathBuf {
        self.resources.folder.join("edits").join(step.0.to_string())
    }

    fn result_page(&self, call: CallId, offset: u64) -> Result<Page> {
        let settlement = self.store.settlement(call).in_task(&self.id)?.map(|record| record.event);
        let Some(Event::CallSettled { text, .. }) = settlement else { return Ok(Page::default()) };
        let start = text.floor_char_boundary(usize::try_from(offset).unwrap_or(usize::MAX));
        let end = text.floor_char_boundary(start + RESULT_BYTES - 1000);
        Ok(Page { text: text[start..end].to_string(), next: end as u64, total: text.len() as u64 })
    }

    fn inspect(&mut self, attempt: Ticket, baseline: Option<String>, protect: Vec<String>, diff: bool) {
        // A byte for each token leaves a small reviewer about two thirds of its context.
        let room = usize::try_from(self.task.settings().agents[REVIEWER].context_tokens).unwrap_or(usize::MAX);
        let (mut resources, diff_bytes) = (self.resources.clone(), diff.then_some(room.min(INLINE_DIFF_BYTES)));
        self.work.spawn_blocking(move || {
            let result =
                resources.inspect(baseline.as_deref(), &protect, diff_bytes).map_err(|error| error.to_string());
            Input::Inspected { attempt, result }
        });
    }

    fn close_checkout(&mut self, dialog: DialogId, name: String, into: &Folder, fate: Fate) {
        let (snapshots, into) = (self.resources.snapshots.clone(), self.resources.policy(into));
        self.resources.forget_checkout(&name);
        self.work.spawn_blocking(move || {
            let note = snapshots.close_checkout(&name, &into, fate == Fate::Merge).map(|closed| closed.to_string());
            let kept = snapshots.checkout_path(&name);
            let trouble = |error| {
                format!("Its changes may not have been applied ({error}). A person finds them in {}.", kept.display())
            };
            Input::CheckoutClosed { dialog, note: note.unwrap_or_else(trouble) }
        });
    }

    pub(super) fn spawn_revocable(&mut self, key: Revocable, effect: impl Future<Output = Input> + Send + 'static) {
        self.revoke(&key);
        self.revocable.insert(key, self.work.spawn(effect));
    }

    fn revoke(&mut self, key: &Revocable) {
        self.revocable.remove(key).inspect(|effect| effect.abort());
    }

    pub(super) fn revoke_for(&mut self, Record { dialog, event, .. }: &Record) {
        match event {
            Event::JobEnded { handle, .. } => self.revoke(&Revocable::Watch(*handle)),
            Event::ToolFinished { tool, .. } if tool.starts_with(EXTERNAL_TOOL_PREFIX) => {
                self.revoke(&Revocable::ExternalCall(dialog.clone()));
            }
            _ => {}
        }
    }

    pub(super) fn note_finished(&mut self, input: &Input) {
        match input {
            Input::Answered { attempt, .. } | Input::Failed { attempt, .. } => {
                self.revocable.remove(&Revocable::Request(*attempt));
            }
            Input::ToolFinished { step, .. } => self.spent_journals.push(self.journal(*step)),
            _ => {}
        }
    }
}
