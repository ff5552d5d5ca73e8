//! What lies outside the kernel: the effects under way, the processes and the files.

mod branch;
mod files;
mod folders;
mod neighbours;
mod process;

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{
    Attempt, Author, DialogId, Effect, Exit, Folder, Input, JobId, LEAD, Occasion, Page, Span, Task, Ticket, Time, Turn,
};
use baton_transcript::{Answer, Charge, Digest, ToolOutput};

use crate::Checked;
use crate::dice::Dice;
use crate::model::{EXTERNAL_TOOL, Models, any_charge};
use crate::person::MOST_REFRESHES;
use branch::Repository;
pub use files::TESTS;
use files::{Files, Workspace};
pub use process::{DESTROYS, FAILS, FORMATS, MISSING, REPORTS, SIZE, SPEED, TIME, WRITES, set_back};
use process::{NEVER, Process};

/// The name of a checkpoint that accepts the protected files.
pub const ACCEPTED: &str = "accepted";

/// A command that exited 0 in the workspace or in the checkout of a commit, with the files at its start and at its end.
pub struct Passed {
    pub command: String,
    pub output: String,
    /// The tree that was checked out for it.
    pub commit: Option<String>,
    pub found: Files,
    pub left: Files,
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
    scratches: BTreeSet<String>,
    /// On a branch, this is the task's own checkout.
    pub workspace: Workspace,
    pub is_on_branch: bool,
    /// False while that checkout has not been made, or is put away.
    pub has_workspace: bool,
    pub repository: Repository,
    /// A goal wants a plan, and none has been approved.
    is_planning: bool,
    /// The latest run of a measure.
    measuring: Option<JobId>,
    /// How often others change the files while the team works, in percent.
    pub meddling: u64,
    pub passed: BTreeMap<JobId, Passed>,
    /// One of the person's checks has run in the workspace since a look last began or ended a verification.
    is_among_checks: bool,
    pub changed_among_checks: BTreeSet<String>,
    /// Why each checkpoint so far was tried.
    occasions: Vec<Occasion>,
    /// How often each dialog's cache has been refreshed since its last request.
    refreshes: BTreeMap<DialogId, u32>,
    /// Those that the present driver has.
    turns: BTreeMap<Ticket, Turn>,
}

impl World {
    pub fn new(dice: &mut Dice, is_on_branch: bool) -> Self {
        Self {
            models: Models::new(dice),
            pending: Vec::new(),
            late: Vec::new(),
            boots: 0,
            processes: BTreeMap::new(),
            ever_started: BTreeSet::new(),
            tools_run: BTreeSet::new(),
            checkouts: BTreeSet::new(),
            scratches: BTreeSet::new(),
            workspace: Workspace::new(dice),
            is_on_branch,
            has_workspace: !is_on_branch,
            repository: Repository::default(),
            is_planning: false,
            measuring: None,
            meddling: dice.pick(&[0, 5, 25]),
            passed: BTreeMap::new(),
            is_among_checks: false,
            changed_among_checks: BTreeSet::new(),
            occasions: Vec::new(),
            refreshes: BTreeMap::new(),
            turns: BTreeMap::new(),
        }
    }

    pub fn next_due(&self) -> Option<Time> {
        self.pending.iter().map(|(due, _)| *due).min().filter(|due| *due != NEVER)
    }

    /// A delivery is under way, or files are going back to the best. Each is brief, and has much to lose.
    pub fn is_at_a_delicate_point(&self) -> bool {
        self.pending.iter().any(|(_, effect)| match effect {
            Effect::Checkpoint { occasion, .. } => matches!(occasion, Occasion::Best { .. }),
            other => matches!(other, Effect::Deliver { .. } | Effect::Publish { .. }),
        })
    }

    pub fn running_command(&self, now: Time) -> Option<JobId> {
        self.processes.iter().find(|(_, process)| process.ends > now).map(|(job, _)| *job)
    }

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

    fn admit_command(&mut self, now: Time, job: JobId, command: &str, author: Author, folder: &Folder) -> Checked {
        self.require_leave_to_work_in(folder)?;
        let is_running = |job: &JobId| self.processes.get(job).is_some_and(|process| process.ends > now);
        let rival =
            if author == Author::Measure { self.running_command(now) } else { self.measuring.filter(is_running) };
        require!(rival.is_none(), "{job} runs beside {rival:?}, and one of them is a measurement");
        self.measuring = (author == Author::Measure).then_some(job);
        let is_in_commit = folder.as_ref().is_some_and(|name| self.workspace.commits.contains_key(name));
        require!(!is_in_commit || author != Author::Agent, "an agent's command runs in the checkout of a commit");
        self.is_among_checks |= author == Author::Person && (is_in_commit || folder.is_none());
        require!(self.ever_started.insert(job), "{job} was started twice");
        require!(author != Author::Evidence || folder.is_none(), "evidence is replayed in {folder:?}");
        if folder.is_none() {
            self.require_checkpoint(&Occasion::Start)?;
            if command.starts_with(DESTROYS) {
                self.require_checkpoint(&Occasion::BeforeCommand { command: command.into() })?;
            }
        }
        Ok(())
    }

    fn require_checkpoint(&self, occasion: &Occasion) -> Checked {
        require!(self.occasions.contains(occasion), "files change with no checkpoint for {occasion:?}");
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

    fn command_ended(&mut self, job: JobId) -> Input {
        let Some(process) = self.processes.get_mut(&job) else {
            return Input::CommandEnded {
                job,
                exit: Exit::Lost,
                output: Digest { text: String::new(), is_whole: true },
            };
        };
        process.write_to(&mut self.workspace);
        let left = self.workspace.files_in(&process.folder);
        if let (Exit::Code(0), Some(found), Some(left)) = (&process.exit, process.found.clone(), left) {
            let commit = process.folder.as_ref().map(|name| self.workspace.commits[name].0.clone());
            let (command, output) = (process.command.clone(), process.output.clone());
            self.passed.insert(job, Passed { command, output, commit, found, left });
        }
        let output = Digest { text: process.output.clone(), is_whole: true };
        Input::CommandEnded { job, exit: process.exit.clone(), output }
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
                    let (answer, mended) = (Answer::default(), BTreeMap::new());
                    Some(Input::Answered { dialog, attempt, answer, mended, charge: Charge::default() })
                }
                Effect::Inspect { attempt, .. } => Some(Input::Inspected { attempt, result: Err("too late".into()) }),
                Effect::Checkpoint { attempt, .. } => {
                    Some(Input::Checkpointed { attempt, result: Err("too late".into()) })
                }
                Effect::OpenOwnCheckout { attempt } => {
                    Some(Input::OwnCheckoutOpened { attempt, result: Err("too late".into()) })
                }
                Effect::CheckOut { attempt, .. } => Some(Input::CheckedOut { attempt, result: Err("too late".into()) }),
                Effect::TakeTurn { attempt, .. } => Some(Input::TurnTaken { attempt, result: Ok(()) }),
                Effect::AwaitService { attempt, .. } => Some(Input::ServiceAwaited { attempt }),
                _ => None,
            });
        }
    }

    /// A result that has been taken may come a second time, though it is billed only once.
    pub fn remember(&mut self, mut input: Input) {
        match &mut input {
            Input::Answered { charge, .. } => *charge = Charge::default(),
            Input::Failed { failure, .. } => failure.charge = None,
            Input::ToolFinished { .. }
            | Input::CommandEnded { .. }
            | Input::Inspected { .. }
            | Input::OwnCheckoutOpened { .. }
            | Input::CheckedOut { .. }
            | Input::Delivered { .. }
            | Input::Checkpointed { .. } => {}
            _ => return,
        }
        self.late.push(input);
    }

    /// Ends every process, and may wipe the mark of its start.
    pub fn reboot(&mut self, dice: &mut Dice, now: Time) {
        self.boots += 1;
        for process in self.processes.values_mut() {
            process.kill(now, Exit::Lost);
        }
        self.processes.retain(|_, _| dice.chance(60));
    }

    /// The processes and the throwaway checkouts stay with the original of a fork.
    pub fn fork(&mut self, task: &Task) {
        self.repository.excuse_unheard_pull_request(task.delivery());
        self.processes.clear();
        self.scratches.clear();
    }

    /// A driver begins by clearing away what the last one left.
    pub fn change_driver(&mut self, task: &Task) {
        self.drop_effects(|_| true);
        if task.settings().branch.as_ref().is_some_and(|branch| !branch.pull_request) {
            self.repository.excuse_unheard_pull_request(task.delivery());
        }
        self.turns.clear();
        self.scratches.retain(|name| task.scratch_name() == Some(name));
    }

    pub fn set_clock_back(&mut self, by: Span) {
        for (due, _) in &mut self.pending {
            set_back(due, by);
        }
        for process in self.processes.values_mut() {
            process.set_clock_back(by);
        }
    }
}

fn unless_broken<T>(dice: &mut Dice, value: T) -> Result<T, String> {
    if dice.fault(5) { Err("input/output error".into()) } else { Ok(value) }
}
