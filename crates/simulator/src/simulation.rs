//! One seed: the runtime's loop of input, commit and effects, with the faults between them.

use std::fmt::Arguments;

use baton_kernel::{
    BlockCode, Effect, Event, Input, Occasion, Request, Rest, Surroundings, Task, TaskCopy, Time, Transition,
};
use baton_store::Store;
use tempfile::TempDir;

use crate::dice::Dice;
use crate::promises::Ledger;
use crate::world::{Tidier, World, set_back};
use crate::{Checked, person};

/// More than any task needs to finish once everybody cooperates.
const CALM_STEPS: u32 = 3000;

/// How much has been tried.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub inputs: u64,
    pub generations: u64,
    pub restarts: u64,
    pub forks: u64,
    pub goals_achieved: u64,
    pub deliveries: u64,
    pub plans_approved: u64,
    pub candidates: u64,
    pub allowances_raised: u64,
}

struct Simulation<'a> {
    dice: Dice,
    now: Time,
    task: Task,
    store: Store,
    folder: TempDir,
    is_driven: bool,
    /// The inputs since the last commit, each with the `seq` that the log had reached after it.
    batch: Vec<(Input, u64)>,
    world: World,
    ledger: Ledger,
    tally: &'a mut Tally,
    trace: &'a mut dyn FnMut(Arguments<'_>),
}

/// Runs one seed. The same seed gives the same trace.
pub fn simulate(seed: u64, tally: &mut Tally, trace: &mut dyn FnMut(Arguments<'_>)) -> Checked {
    let (mut dice, now, folder) = (Dice::new(seed), Time(1_800_000_000_000), new_folder()?);
    let settings = person::settings(&mut dice);
    trace(format_args!("{settings:?}"));
    let mut ledger = Ledger::new(settings.clone());
    let world = World::new(&mut dice, settings.branch.is_some());
    let mut task = Task::new(settings, now);
    let first = task.take_transition();
    let store = Store::create(folder.path(), &first)?;
    ledger.witness(&Input::Tick, &first.records, &world)?;
    Simulation { dice, now, task, store, folder, is_driven: false, batch: Vec::new(), world, ledger, tally, trace }
        .run()
}

/// In memory where that is possible, since every step waits for a commit.
fn new_folder() -> std::io::Result<TempDir> {
    TempDir::new_in("/dev/shm").or_else(|_| TempDir::new())
}

impl Simulation<'_> {
    fn run(&mut self) -> Checked {
        // Loading is the dearest check, so most seeds keep it for restarts and the end.
        let always_reloads = self.dice.chance(10);
        let opening = person::opening(&mut self.dice, self.task.settings());
        self.apply(Input::Request(opening))?;
        self.commit()?;
        // Few tasks get as far as a receipt while things go wrong, and much can follow one.
        if self.dice.chance(25) {
            self.finish_calmly()?;
        }
        // A candidate takes a dozen steps.
        let is_number = self.task.goal_spec().is_some_and(|goal| goal.measure.is_some());
        for _ in 0..self.dice.pick(&[10, 30, 50, 120]) * if is_number { 2 } else { 1 } {
            self.step()?;
            if always_reloads {
                self.compare_with_store()?;
            }
        }
        self.finish_calmly()?;
        self.tally.goals_achieved += u64::from(self.task.rest() == Some(Rest::Achieved));
        self.compare_with_store()
    }

    fn finish_calmly(&mut self) -> Checked {
        (self.trace)(format_args!("the faults stop"));
        let trouble = std::mem::take(&mut self.dice.trouble);
        for _ in 0..CALM_STEPS {
            if self.is_driven && self.is_finished() && self.task.status().undelivered.is_empty() {
                self.dice.trouble = trouble;
                return self.world.require_no_checkouts();
            }
            self.step()?;
        }
        Err(format!("the task did not finish in {CALM_STEPS} calm steps").into())
    }

    fn is_finished(&self) -> bool {
        matches!(self.task.rest(), Some(Rest::Achieved | Rest::Idle)) && self.world.is_tidy()
    }

    fn step(&mut self) -> Checked {
        if self.is_driven && self.dice.fault(if self.task.is_busy() { 1 } else { 5 }) {
            self.set_clock_back()?;
        }
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 4]) {
            self.take_input()?;
        }
        if self.dice.fault(if self.world.is_at_a_delicate_point() { 20 } else { 1 }) {
            (self.trace)(format_args!("crash before the commit"));
            return self.restart();
        }
        self.commit()?;
        if self.dice.fault(1) && self.dice.chance(50) {
            return self.fork();
        }
        if self.is_driven && !self.task.is_busy() && self.dice.fault(3) {
            self.apply(Input::Release)?;
            self.commit()?;
            self.put_away(Tidier::LeavingDriver);
            return self.restart();
        }
        Ok(())
    }

    fn put_away(&mut self, tidier: Tidier) {
        if self.world.may_put_away(&self.task, tidier) && self.dice.chance(70) {
            (self.trace)(format_args!("the checkout is put away"));
            self.world.put_away();
        }
    }

    fn move_to_another_machine(&mut self) -> Checked {
        self.world.reboot(&mut self.dice, self.now);
        let copy = self.dice.pick(&[TaskCopy::Whole, TaskCopy::Behind]);
        self.apply(Input::Moved(copy))?;
        self.commit()
    }

    fn set_clock_back(&mut self) -> Checked {
        let by = self.dice.span(3600);
        set_back(&mut self.now, by);
        self.world.set_clock_back(by);
        self.apply(Input::ClockSetBack { by })?;
        self.commit()
    }

    /// The person changes files, or has some put back.
    fn meddle(&mut self) -> Checked {
        if !self.world.has_workspace {
            return Ok(());
        }
        if self.dice.chance(85) || !self.batch.is_empty() || self.task.check_restore().is_err() {
            self.world.workspace.meddle(&mut self.dice);
            (self.trace)(format_args!("the files become {}", self.world.workspace.now.tree()));
            return Ok(());
        }
        self.world.workspace.restore(&mut self.dice);
        self.apply(Input::Request(Request::Restored { checkpoint: "start".into(), paths: Vec::new() }))?;
        self.commit()
    }

    fn take_input(&mut self) -> Checked {
        if self.dice.fault(if self.task.rest().is_some() { 60 } else { self.world.meddling }) {
            self.meddle()?;
        }
        if self.dice.fault(if self.is_driven && !self.world.is_at_a_delicate_point() { 7 } else { 40 }) {
            let whim = person::whim(&mut self.dice, &self.task.status(), self.task.settings());
            return self.apply(whim);
        }
        if !self.is_driven && (self.world.next_due().is_none() || self.dice.chance(30)) {
            if !self.batch.is_empty() {
                return Ok(());
            }
            self.put_away(Tidier::Gc);
            if self.world.is_on_branch && self.dice.fault(15) {
                return self.move_to_another_machine();
            }
            self.world.change_driver(&self.task);
            self.apply(self.world.group.allowance())?;
            self.is_driven = true;
            return self
                .apply(Input::Drive { boot: self.world.boots.to_string(), surroundings: Surroundings::default() });
        }
        if self.is_driven && self.dice.fault(4) {
            return self.deliver_late_result();
        }
        if self.is_driven && self.is_allowance_due() {
            let allowance = self.world.group.change_allowance(&mut self.dice, &self.task);
            return self.apply(allowance);
        }
        let (due, deadline) = (self.world.next_due(), self.task.deadline().filter(|_| self.is_driven));
        let next = due.into_iter().chain(deadline).min();
        let is_resting = match self.task.rest().filter(|_| self.is_driven) {
            // Only notifications are left to wait for.
            Some(Rest::Achieved | Rest::Idle) => !self.dice.is_calm(),
            rest => rest.is_some(),
        };
        let input = match next {
            Some(next) if !is_resting || self.dice.fault(40) => {
                // The effects of this batch have not started yet, so it cannot wait long.
                if !self.batch.is_empty() && (next - self.now).0 > 1000 {
                    return Ok(());
                }
                self.now = self.now.max(next);
                if Some(next) == due {
                    self.world.finish_next(&mut self.dice, self.now, &self.task)?
                } else {
                    Input::Tick
                }
            }
            _ => Input::Request(match self.task.rest() {
                None => return Ok(()),
                Some(Rest::Achieved | Rest::Idle) if self.dice.is_calm() => return Ok(()),
                Some(Rest::Achieved) if self.dice.chance(70) => person::recheck(&mut self.dice),
                Some(Rest::Achieved | Rest::Idle) => person::opening(&mut self.dice, self.task.settings()),
                Some(_) => person::help(&mut self.dice, &self.task.status(), self.task.settings()),
            }),
        };
        self.apply(input)
    }

    fn is_allowance_due(&mut self) -> bool {
        if !self.world.group.has_budget() {
            return false;
        }
        if self.ledger.lacks_money() { self.dice.chance(50) } else { self.dice.fault(4) }
    }

    fn apply(&mut self, input: Input) -> Checked {
        (self.trace)(format_args!("{} {input:?}", self.now.0));
        self.tally.inputs += 1;
        let before = matches!(input, Input::Request(_) | Input::Configure(_)).then(|| self.task.rows());
        match self.task.apply(input.clone(), self.now) {
            Ok(()) => self.batch.push((input, self.task.last_seq())),
            Err(refusal) => {
                (self.trace)(format_args!("    refused: {refusal}"));
                require!(before == Some(self.task.rows()), "a refused request changed the state");
                let has_effects = self.batch.is_empty() && !self.task.take_transition().effects.is_empty();
                require!(!has_effects, "a refused request had an effect");
            }
        }
        Ok(self.task.check_invariants().map_err(|broken| format!("invariant: {broken}"))?)
    }

    fn deliver_late_result(&mut self) -> Checked {
        let Some(input) = self.dice.any(&self.world.late).cloned() else { return Ok(()) };
        (self.trace)(format_args!("{} late {input:?}", self.now.0));
        let before = self.task.rows();
        self.task.apply(input, self.now)?;
        require!(before == self.task.rows(), "a late result changed the state");
        Ok(())
    }

    fn commit(&mut self) -> Checked {
        let transition = self.task.take_transition();
        self.store.commit(&transition)?;
        let has_new_allowance = self.batch.iter().any(|(input, _)| matches!(input, Input::Allow(_)));
        let could_pay = has_new_allowance || !self.ledger.is_allowance_spent();
        self.witness(&transition)?;
        let crashes = self.dice.fault(2);
        for effect in transition.effects {
            let only_ends = matches!(
                effect,
                Effect::Abort { .. }
                    | Effect::EndCommand { .. }
                    | Effect::EndAllCommands
                    | Effect::DiscardScratch { .. }
                    | Effect::Checkpoint { occasion: Occasion::Stop, .. }
            );
            require!(self.is_driven || only_ends, "{effect:?} while nothing drives the task");
            require!(could_pay || !matches!(effect, Effect::KeepWarm { .. }), "a refresh beyond the allowance");
            if !crashes || self.dice.chance(50) {
                (self.trace)(format_args!("    start {effect:?}"));
                self.world.start(&mut self.dice, self.now, effect)?;
            }
        }
        if crashes {
            (self.trace)(format_args!("crash after the commit"));
            self.compare_with_store()?;
            return self.restart();
        }
        self.ledger.check_delivery(&self.task, &self.world)?;
        if self.is_driven { self.ledger.check_rest(&self.task, &self.world, self.now) } else { Ok(()) }
    }

    /// Shows the ledger what has become a fact.
    fn witness(&mut self, transition: &Transition) -> Checked {
        let mut records = transition.records.as_slice();
        for (input, seq) in std::mem::take(&mut self.batch) {
            let caused;
            (caused, records) = records.split_at(records.partition_point(|record| record.seq <= seq));
            for record in caused {
                (self.trace)(format_args!("    {} {} {:?}", record.seq, record.dialog, record.event));
                match record.event {
                    Event::Delivered { .. } => self.tally.deliveries += 1,
                    Event::PlanApproved { .. } => self.tally.plans_approved += 1,
                    Event::CandidateJudged { .. } => self.tally.candidates += 1,
                    Event::Unblocked { code: BlockCode::Budget } if matches!(input, Input::Allow(_)) => {
                        self.tally.allowances_raised += 1;
                    }
                    _ => {}
                }
            }
            self.ledger.witness(&input, caused, &self.world)?;
            self.world.notice(caused);
            self.tally.generations += u64::from(matches!(input, Input::Answered { .. }));
            self.world.remember(input);
        }
        Ok(())
    }

    fn compare_with_store(&mut self) -> Checked {
        let (stored, live) = (self.store.load()?.rows(), self.task.rows());
        let difference = stored.iter().zip(&live).find(|(stored, live)| stored != live);
        require!(stored == live, "the stored state is not the live one: {difference:?}");
        Ok(())
    }

    /// The process is gone, and the next knows only what is in the store.
    fn restart(&mut self) -> Checked {
        self.tally.restarts += 1;
        self.batch.clear();
        self.world.drop_effects(|_| true);
        if self.dice.chance(25) {
            (self.trace)(format_args!("reboot"));
            self.world.reboot(&mut self.dice, self.now);
        }
        self.now = self.now + self.dice.span(60);
        self.store = Store::open(self.folder.path())?;
        self.task = self.store.load()?;
        self.is_driven = false;
        Ok(())
    }

    /// The simulation goes on with the copy.
    fn fork(&mut self) -> Checked {
        self.tally.forks += 1;
        self.restart()?;
        self.apply(Input::Request(Request::Fork))?;
        let (transition, folder) = (self.task.take_transition(), new_folder()?);
        let is_harmless = transition.effects.iter().all(|effect| matches!(effect, Effect::Abort { .. }));
        require!(is_harmless, "a fork reaches into its original: {:?}", transition.effects);
        self.store = self.store.copy_to(folder.path(), |copy| copy.commit(&transition))?;
        self.folder = folder;
        self.world.fork(&self.task);
        self.witness(&transition)?;
        self.compare_with_store()
    }
}
