//! Starting each effect, and the input that it gives when it is due.

use std::collections::BTreeMap;

use baton_kernel::{Attempt, Effect, Input, LEAD, Occasion, Page, Task, Time};
use baton_transcript::{Charge, ToolOutput};

use super::process::{NEVER, Process};
use super::{World, unless_broken};
use crate::Checked;
use crate::dice::Dice;
use crate::model::{EXTERNAL_TOOL, any_charge};
use crate::person::MOST_REFRESHES;

impl World {
    pub fn start(&mut self, dice: &mut Dice, now: Time, effect: Effect) -> Checked {
        let mut due = now + dice.span(4);
        match &effect {
            // The answer may be on its way already.
            Effect::Abort { attempt } => {
                let comes_anyway = dice.chance(30);
                self.drop_effects(|effect| match effect {
                    Effect::Generate { attempt: open, .. } => open == attempt && !comes_anyway,
                    Effect::Inspect { attempt: open, .. }
                    | Effect::Checkpoint { attempt: open, .. }
                    | Effect::OpenOwnCheckout { attempt: open }
                    | Effect::CheckOut { attempt: open, .. }
                    | Effect::AwaitService { attempt: open, .. } => open == attempt,
                    _ => false,
                });
                return Ok(());
            }
            Effect::DiscardScratch { name } => {
                self.scratches.remove(name);
                return Ok(());
            }
            Effect::DropTurn { attempt } => {
                self.drop_turn(*attempt);
                return Ok(());
            }
            Effect::ShareCoolDown { .. } => return Ok(()),
            Effect::Generate { dialog, .. } => {
                self.refreshes.remove(dialog);
            }
            Effect::KeepWarm { dialog } => {
                let refreshes = self.refreshes.entry(dialog.clone()).or_default();
                *refreshes += 1;
                require!(*refreshes <= MOST_REFRESHES, "{dialog}'s cache has cost more than a miss");
            }
            Effect::RunTool { step, call, folder, attempt, .. } => {
                self.require_leave_to_work_in(folder)?;
                require!(!self.is_planning || call.name != EXTERNAL_TOOL, "an MCP tool before the plan is approved");
                let is_first = self.tools_run.insert(*step);
                require!(
                    is_first || (*attempt == Attempt::Repeated && call.name != EXTERNAL_TOOL),
                    "{} ran twice",
                    call.name
                );
                if is_first && folder.is_none() && call.name == "write" {
                    self.require_checkpoint(&Occasion::Start)?;
                    self.workspace.write_any(dice);
                }
            }
            Effect::RunCommand { job, command, author, folder, timeout, may_start } => {
                if *may_start && !self.processes.contains_key(job) {
                    self.admit_command(now, *job, command, *author, folder)?;
                    self.processes.insert(*job, Process::new(dice, now, command, *timeout, folder, &self.workspace));
                }
                due = self.processes.get(job).map_or(due, |process| process.ends.max(now));
            }
            Effect::Checkpoint { .. } | Effect::Inspect { .. } | Effect::OpenScratch { .. } if dice.fault(10) => {
                due = now + dice.span(300);
            }
            // It may be done at once, and the driver die before it hears of that.
            Effect::Deliver { branch, .. } if dice.chance(50) => drop(self.repository.deliver(dice, branch)?),
            Effect::Publish { attempt, delivery } if dice.chance(50) => {
                drop(self.repository.publish(dice, *attempt, delivery)?);
            }
            Effect::Watch { job, bytes } => {
                due = match self.processes.get(job) {
                    Some(process) if process.activity(now).bytes > *bytes => now,
                    Some(process) if (now..process.ends).contains(&process.prints_again) => process.prints_again,
                    _ => NEVER,
                };
            }
            _ => {}
        }
        self.pending.push((due, effect));
        Ok(())
    }

    /// Completes the effect that is due first.
    pub fn finish_next(&mut self, dice: &mut Dice, now: Time, task: &Task) -> Checked<Input> {
        let next = (0..self.pending.len()).min_by_key(|index| self.pending[*index].0).ok_or("nothing is pending")?;
        Ok(match self.pending.remove(next).1 {
            Effect::Generate { dialog, attempt } => match self.models.respond(dice, &task.status(), &dialog) {
                Ok(answer) => {
                    let charge = Charge { usage: answer.usage, ..any_charge(dice) };
                    Input::Answered { dialog, attempt, answer, mended: BTreeMap::new(), charge }
                }
                Err(failure) => Input::Failed { dialog, attempt, failure },
            },
            Effect::KeepWarm { .. } => Input::Charged { agent: LEAD.into(), charge: any_charge(dice) },
            Effect::RunTool { step, .. } => {
                Input::ToolFinished { step, output: ToolOutput { is_error: dice.fault(2), ..ToolOutput::ok("done") } }
            }
            Effect::ReadOutput { step, query, .. } => {
                let text = dice.pick(&["", "more"]).to_string();
                let next = query.offset + text.len() as u64;
                Input::OutputRead { step, page: unless_broken(dice, Page { text, next, total: next }) }
            }
            Effect::RunCommand { job, .. } => self.displace(dice, task, job).unwrap_or_else(|| self.command_ended(job)),
            Effect::TakeTurn { attempt, turn } => self.take_turn(dice, now, attempt, turn),
            Effect::EndCommand { job } => {
                self.kill(now, |other| other == job);
                Input::CommandGone { job }
            }
            Effect::EndAllCommands => {
                self.kill(now, |_| true);
                Input::AllCommandsGone
            }
            Effect::Probe { job } => {
                let activity = self.processes.get(&job).map(|process| process.activity(now)).unwrap_or_default();
                Input::Probed { job, activity }
            }
            Effect::Watch { job, .. } => Input::Printed { job },
            Effect::AwaitService { attempt, .. } => Input::ServiceAwaited { attempt },
            Effect::Checkpoint { attempt, occasion } => {
                Input::Checkpointed { attempt, result: self.checkpoint(dice, occasion)? }
            }
            Effect::Inspect { attempt, inspect } => match unless_broken(dice, ()) {
                Ok(()) => Input::Inspected { attempt, result: Ok(self.inspect(inspect)?) },
                Err(error) => Input::Inspected { attempt, result: Err(error) },
            },
            Effect::OpenCheckout { dialog, name, from } => {
                let result = self.require_folder(&from).map_err(|error| error.to_string());
                let result = result.and(unless_broken(dice, name.clone()));
                if result.is_ok() {
                    self.checkouts.insert(name);
                } else {
                    self.checkouts.remove(&name);
                }
                Input::CheckoutOpened { dialog, result }
            }
            Effect::CloseCheckout { dialog, name, into, fate } => Input::CheckoutClosed {
                dialog,
                end: self.close_checkout(dice, &name, &into, fate)?,
                note: "closed".into(),
            },
            Effect::OpenScratch { name, tree, .. } => {
                require!(self.workspace.trees.contains_key(&tree), "no snapshot holds {tree}");
                self.scratches.insert(name.clone());
                Input::ScratchOpened { result: unless_broken(dice, name.clone()), name }
            }
            Effect::Notify { seq } => {
                Input::Notified { seq, result: if dice.fault(30) { Err("no route".into()) } else { Ok(()) } }
            }
            Effect::OpenOwnCheckout { attempt } => self.open_own_checkout(dice, attempt),
            Effect::CheckOut { attempt, name, tree } => {
                self.require_folder(&None)?;
                let result = unless_broken(dice, ()).map(|()| self.workspace.check_out(name, tree));
                Input::CheckedOut { attempt, result }
            }
            Effect::Deliver { attempt, branch } => {
                Input::Delivered { attempt, result: self.repository.deliver(dice, &branch)? }
            }
            Effect::Publish { attempt, delivery } => {
                Input::Delivered { attempt, result: self.repository.publish(dice, attempt, &delivery)? }
            }
            Effect::Abort { .. }
            | Effect::DiscardScratch { .. }
            | Effect::DropTurn { .. }
            | Effect::ShareCoolDown { .. } => {
                unreachable!("it gives nothing, so is never pending")
            }
        })
    }
}
