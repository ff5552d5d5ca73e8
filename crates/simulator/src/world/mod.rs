//! What lies outside the kernel: the effects under way, the processes and the files.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{
    Attempt, Effect, Exit, Fate, Folder, Input, Inspection, JobActivity, JobId, Page, Span, Task, Ticket, Time,
};
use baton_transcript::{Answer, ToolOutput};

use crate::Checked;
use crate::dice::Dice;
use crate::model::{EXTERNAL_TOOL, Models};

const NEVER: Time = Time(u64::MAX);

/// A command that prints from its start, falls silent, and may print once more.
struct Process {
    started: Time,
    silent_from: Time,
    prints_again: Time,
    ends: Time,
    exit: Exit,
    output: String,
}

impl Process {
    fn new(dice: &mut Dice, now: Time, timeout: Option<Span>) -> Self {
        let hangs = dice.fault(10) || (timeout.is_none() && dice.chance(60));
        let ends = if hangs { NEVER } else { now + dice.span(60) };
        let limit = timeout.map_or(NEVER, |timeout| now + timeout);
        let exit = match dice.below(4) {
            _ if limit < ends => Exit::TimedOut,
            _ if !dice.fault(20) => Exit::Code(0),
            0 => Exit::Signal(9),
            1 => Exit::NotStarted("no shell".into()),
            _ => Exit::Code(1),
        };
        let silent_from = now + dice.span(60);
        let prints_again = if dice.chance(50) { silent_from + dice.span(120) } else { NEVER };
        Self { started: now, silent_from, prints_again, ends: ends.min(limit), exit, output: dice.mark() }
    }

    fn activity(&self, now: Time) -> JobActivity {
        let now = now.min(self.ends);
        let printed_at = if now >= self.prints_again { self.prints_again } else { now.min(self.silent_from) };
        JobActivity { printed_at: Some(printed_at), bytes: (printed_at - self.started).0, cpu: None }
    }

    fn kill(&mut self, now: Time, exit: Exit) {
        if self.ends > now {
            self.ends = now;
            self.exit = exit;
        }
    }
}

pub struct World {
    models: Models,
    /// The effects of the present driver, and when each gives its input.
    pending: Vec<(Time, Effect)>,
    /// Results that nobody should be waiting for any more.
    pub late: Vec<Input>,
    pub boots: u64,
    /// The commands whose mark of a start is on disk.
    processes: BTreeMap<JobId, Process>,
    ever_started: BTreeSet<JobId>,
    tools_run: BTreeSet<Ticket>,
    checkouts: BTreeSet<String>,
    /// Stands for the workspace's content.
    writes: u64,
}

impl World {
    pub fn new(dice: &mut Dice) -> Self {
        Self {
            models: Models::new(dice),
            pending: Vec::new(),
            late: Vec::new(),
            boots: 0,
            processes: BTreeMap::new(),
            ever_started: BTreeSet::new(),
            tools_run: BTreeSet::new(),
            checkouts: BTreeSet::new(),
            writes: 0,
        }
    }

    pub fn next_due(&self) -> Option<Time> {
        self.pending.iter().map(|(due, _)| *due).min().filter(|due| *due != NEVER)
    }

    pub fn running_command(&self, now: Time) -> Option<JobId> {
        self.processes.iter().find(|(_, process)| process.ends > now).map(|(job, _)| *job)
    }

    pub fn start(&mut self, dice: &mut Dice, now: Time, effect: Effect) -> Checked {
        let mut due = now + dice.span(4);
        match &effect {
            Effect::Abort { attempt: aborted } => {
                self.drop_effects(|effect| matches!(effect, Effect::Generate { attempt, .. } if attempt == aborted));
                return Ok(());
            }
            Effect::RunTool { step, call, folder, attempt, .. } => {
                self.require_folder(folder)?;
                let is_first = self.tools_run.insert(*step);
                require!(
                    is_first || (*attempt == Attempt::Repeated && call.name != EXTERNAL_TOOL),
                    "{} ran twice",
                    call.name
                );
                self.writes += u64::from(is_first && folder.is_none() && call.name == "write");
            }
            Effect::RunCommand { job, folder, timeout, may_start, .. } => {
                if *may_start && !self.processes.contains_key(job) {
                    self.require_folder(folder)?;
                    require!(self.ever_started.insert(*job), "{job} was started twice");
                    self.processes.insert(*job, Process::new(dice, now, *timeout));
                }
                due = self.processes.get(job).map_or(due, |process| process.ends.max(now));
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

    fn require_folder(&self, folder: &Folder) -> Checked {
        require!(folder.iter().all(|name| self.checkouts.contains(name)), "work in the missing checkout {folder:?}");
        Ok(())
    }

    /// Completes the effect that is due first.
    pub fn finish_next(&mut self, dice: &mut Dice, now: Time, task: &Task) -> Checked<Input> {
        let next = (0..self.pending.len()).min_by_key(|index| self.pending[*index].0).ok_or("nothing is pending")?;
        Ok(match self.pending.remove(next).1 {
            Effect::Generate { dialog, attempt } => match self.models.respond(dice, &task.status(), &dialog) {
                Ok(answer) => Input::Answered { dialog, attempt, answer, cost_micros: dice.chance(90).then_some(900) },
                Err(failure) => Input::Failed { dialog, attempt, failure },
            },
            Effect::RunTool { step, .. } => {
                Input::ToolFinished { step, output: ToolOutput { is_error: dice.fault(2), ..ToolOutput::ok("done") } }
            }
            Effect::ReadOutput { step, offset, .. } => {
                let text = dice.pick(&["", "more"]).to_string();
                let next = offset + text.len() as u64;
                Input::OutputRead { step, page: unless_broken(dice, Page { text, next, total: next }) }
            }
            Effect::RunCommand { job, .. } => match self.processes.get(&job) {
                Some(Process { exit, output, .. }) => {
                    Input::CommandEnded { job, exit: exit.clone(), output: output.clone() }
                }
                None => Input::CommandEnded { job, exit: Exit::Lost, output: String::new() },
            },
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
            Effect::Inspect { attempt, protect, .. } => {
                let protected_changed = protect.into_iter().filter(|_| dice.fault(15)).collect();
                let inspection = Inspection { workspace: self.writes.to_string(), protected_changed, ..<_>::default() };
                Input::Inspected { attempt, result: unless_broken(dice, inspection) }
            }
            Effect::OpenCheckout { dialog, name, from } => {
                let result = self.require_folder(&from).map_err(|error| error.to_string());
                let result = result.and(unless_broken(dice, ()));
                self.checkouts.extend(result.is_ok().then_some(name));
                Input::CheckoutOpened { dialog, result }
            }
            Effect::CloseCheckout { dialog, name, into, fate } => {
                if self.checkouts.remove(&name) && fate == Fate::Merge {
                    self.require_folder(&into)?;
                    self.writes += u64::from(into.is_none());
                }
                Input::CheckoutClosed { dialog, note: "closed".into() }
            }
            Effect::Abort { .. } => unreachable!("an abort is never pending"),
        })
    }

    fn kill(&mut self, now: Time, is_meant: impl Fn(JobId) -> bool) {
        for (_, process) in self.processes.iter_mut().filter(|(job, _)| is_meant(**job)) {
            process.kill(now, Exit::Signal(15));
        }
        for (due, effect) in &mut self.pending {
            if matches!(effect, Effect::RunCommand { job, .. } if is_meant(*job)) {
                *due = now;
            }
        }
    }

    /// A request that nobody waits for may still be answered.
    pub fn drop_effects(&mut self, is_dropped: impl Fn(&Effect) -> bool) {
        for (_, effect) in self.pending.extract_if(.., |(_, effect)| is_dropped(effect)) {
            self.late.extend(match effect {
                Effect::Generate { dialog, attempt } => {
                    Some(Input::Answered { dialog, attempt, answer: Answer::default(), cost_micros: None })
                }
                Effect::Inspect { attempt, .. } => Some(Input::Inspected { attempt, result: Err("too late".into()) }),
                _ => None,
            });
        }
    }

    /// Ends every process, and may wipe the mark of its start.
    pub fn reboot(&mut self, dice: &mut Dice, now: Time) {
        self.boots += 1;
        for process in self.processes.values_mut() {
            process.kill(now, Exit::Lost);
        }
        self.processes.retain(|_, _| dice.chance(60));
    }

    /// The processes stay with the original of a fork.
    pub fn leave_processes(&mut self) {
        self.processes.clear();
    }
}

fn unless_broken<T>(dice: &mut Dice, value: T) -> Result<T, String> {
    if dice.fault(5) { Err("input/output error".into()) } else { Ok(value) }
}
