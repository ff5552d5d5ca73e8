//! Carrying out the kernel's effects. Nothing here decides anything.

mod branch;
pub mod checkouts;
pub mod checkpoints;
pub mod commands;
mod deliver;
mod inspect;
pub mod models;
pub mod notify;
mod tools;

use baton_kernel::{DialogId, EXTERNAL_TOOL_PREFIX, Effect, Event, Input, JobId, Record, Ticket};

use super::Driver;
use crate::Result;

/// The effects that can outlive their purpose, and can simply be dropped.
#[derive(PartialEq, Eq, Hash)]
pub enum Revocable {
    Watch(JobId),
    ExternalCall(DialogId),
    Wait(Ticket),
}

impl Driver {
    pub(super) fn start(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Generate { dialog, attempt } => self.generate(dialog, attempt)?,
            Effect::KeepWarm { dialog } => self.keep_warm(&dialog)?,
            Effect::Abort { attempt } => self.abort(attempt),
            Effect::RunTool { dialog, step, call, .. } if call.name.starts_with(EXTERNAL_TOOL_PREFIX) => {
                self.call_external_tool(dialog, step, call);
            }
            Effect::RunTool { dialog, step, call, folder, attempt } => {
                self.course(&dialog)?;
                if let Some(tool) = self.file_tool(&dialog, step, call, &folder, attempt) {
                    self.work.spawn_blocking(tool);
                }
            }
            Effect::ReadOutput { step, handle, query } => self.read_output(step, handle, query)?,
            Effect::RunCommand { job, command, author, folder, timeout, may_start } => {
                self.list_as_yielding(job)?;
                let spec = self.resources.spec(command, author, &folder, timeout);
                self.run_command(job, author, baton_commands::Spec { may_start, ..spec });
            }
            Effect::EndCommand { job } => drop(self.work.spawn(self.resources.end_command(job))),
            Effect::EndAllCommands => drop(self.work.spawn(self.resources.end_all_commands())),
            Effect::Probe { job } => self.probe(job),
            Effect::Watch { job, bytes } => self.watch(job, bytes),
            Effect::AwaitService { attempt, job, ports } => self.await_service(attempt, job, ports),
            Effect::Checkpoint { attempt, occasion } => self.checkpoint(attempt, occasion),
            Effect::Inspect { attempt, inspect } => self.inspect(attempt, inspect),
            Effect::OpenCheckout { dialog, name, from } => self.open_checkout(dialog, name, &from),
            Effect::CloseCheckout { dialog, name, into, fate } => self.close_checkout(dialog, name, &into, fate),
            Effect::OpenScratch { name, tree, start } => self.open_scratch(name, tree, start),
            Effect::DiscardScratch { name } => self.discard_scratch(name),
            Effect::TakeTurn { attempt, turn } => self.take_turn(attempt, turn),
            Effect::DropTurn { attempt } => self.neighbours.drop_turn(attempt),
            Effect::ShareCoolDown { provider, until } => self.share_cool_down(&provider, until),
            Effect::OpenOwnCheckout { attempt } => self.open_own_checkout(attempt),
            Effect::CheckOut { attempt, name, tree } => self.check_out(attempt, name, tree),
            Effect::Deliver { attempt, branch } => self.deliver(attempt, branch),
            Effect::Publish { attempt, delivery } => self.publish_delivery(attempt, delivery),
            Effect::Notify { seq } => self.notify(seq)?,
        }
        Ok(())
    }

    fn abort(&mut self, attempt: Ticket) {
        self.drop_request(attempt);
        self.revoke(&Revocable::Wait(attempt));
        if let Some(snapshot) = self.open_snapshots.remove(&attempt) {
            snapshot.cancel();
        }
    }

    fn spawn_revocable(&mut self, key: Revocable, effect: impl Future<Output = Input> + Send + 'static) {
        self.revoke(&key);
        self.revocable.insert(key, self.work.spawn(effect));
    }

    fn revoke(&mut self, key: &Revocable) {
        if let Some(effect) = self.revocable.remove(key) {
            effect.abort();
        }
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

    /// The end of a request that was dropped a moment later, and has been charged for.
    pub(super) fn is_late(&self, input: &Input) -> bool {
        matches!(input, Input::Answered { attempt, .. } | Input::Failed { attempt, .. } if !self.open_requests.contains_key(attempt))
    }

    /// Lets go of what was kept for an effect that has now given its input.
    pub(super) fn note_finished(&mut self, input: &Input) {
        match input {
            Input::Answered { attempt, .. } | Input::Failed { attempt, .. } => drop(self.open_requests.remove(attempt)),
            Input::Checkpointed { attempt, .. } | Input::Inspected { attempt, .. } => {
                self.open_snapshots.remove(attempt);
                self.revocable.remove(&Revocable::Wait(*attempt));
            }
            Input::ServiceAwaited { attempt } | Input::CheckedOut { attempt, .. } => {
                self.revoke(&Revocable::Wait(*attempt));
            }
            Input::OwnCheckoutOpened { attempt, .. } => {
                self.revoke(&Revocable::Wait(*attempt));
                self.resources.enter_own_checkout();
            }
            Input::ToolFinished { step, .. } => self.spent_files.push(self.journal(*step)),
            _ => {}
        }
    }
}

/// All that the log says of an effect, since the rest may be private.
pub(super) fn kind(effect: &Effect) -> &'static str {
    match effect {
        Effect::Generate { .. } => "generate",
        Effect::KeepWarm { .. } => "keep_warm",
        Effect::Abort { .. } => "abort",
        Effect::RunTool { .. } => "run_tool",
        Effect::ReadOutput { .. } => "read_output",
        Effect::RunCommand { .. } => "run_command",
        Effect::EndCommand { .. } => "end_command",
        Effect::EndAllCommands => "end_all_commands",
        Effect::Probe { .. } => "probe",
        Effect::Watch { .. } => "watch",
        Effect::AwaitService { .. } => "await_service",
        Effect::Checkpoint { .. } => "checkpoint",
        Effect::Inspect { .. } => "inspect",
        Effect::OpenCheckout { .. } => "open_checkout",
        Effect::CloseCheckout { .. } => "close_checkout",
        Effect::OpenScratch { .. } => "open_scratch",
        Effect::DiscardScratch { .. } => "discard_scratch",
        Effect::TakeTurn { .. } => "take_turn",
        Effect::DropTurn { .. } => "drop_turn",
        Effect::ShareCoolDown { .. } => "share_cool_down",
        Effect::OpenOwnCheckout { .. } => "open_own_checkout",
        Effect::CheckOut { .. } => "check_out",
        Effect::Deliver { .. } => "deliver",
        Effect::Publish { .. } => "publish",
        Effect::Notify { .. } => "notify",
    }
}

/// Runs blocking work off the driver's thread.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The process is on its way out.
        Err(_) => std::future::pending().await,
    }
}
