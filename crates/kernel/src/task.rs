//! One task: its state, and the one way to change it.

use std::collections::BTreeSet;

use baton_transcript::headline;

use crate::state::{
    Block, Branch, Call, CheckOutput, Dialog, Dossier, Dying, Fingerprint, Goal, GoalHistory, Head, Job, Note,
    Notification, Question, Said, Sections, Settled, Step, Timer, Trigger, Unseen, Work,
};
use crate::table::{Single, Stored, Table};
use crate::{
    Allowance, Cause, DialogId, Effect, Event, GoalSpec, Input, Item, LEAD, Piece, Record, Refusal, Role, RowUpdate,
    Settings, Surroundings, Ticket, Time, Transition,
};

#[derive(Default)]
pub struct Task {
    pub(crate) head: Single<Head>,
    pub(crate) settings: Single<Settings>,
    pub(crate) surroundings: Single<Surroundings>,
    pub(crate) goal: Single<Option<Goal>>,
    pub(crate) goal_history: Single<GoalHistory>,
    pub(crate) dossier: Single<Dossier>,
    pub(crate) branch: Single<Branch>,
    pub(crate) taskdoc: Single<Sections>,
    pub(crate) checklist: Table<Item>,
    pub(crate) dialogs: Table<Dialog>,
    pub(crate) steps: Table<Step>,
    pub(crate) triggers: Table<Trigger>,
    pub(crate) unseen: Table<Unseen>,
    pub(crate) calls: Table<Call>,
    pub(crate) settled: Table<Settled>,
    pub(crate) jobs: Table<Job>,
    pub(crate) dying: Table<Dying>,
    pub(crate) timers: Table<Timer>,
    pub(crate) questions: Table<Question>,
    pub(crate) alarms: Table<Time>,
    pub(crate) blocks: Table<Block>,
    pub(crate) said: Table<Said>,
    pub(crate) fingerprints: Table<Fingerprint>,
    pub(crate) check_outputs: Table<CheckOutput>,
    pub(crate) notes: Table<Note>,
    pub(crate) notifications: Table<Notification>,

    // Nothing below is stored.
    pub(crate) now: Time,
    pub(crate) driven: bool,
    pub(crate) allowance: Allowance,
    /// The dialogs with an open generation.
    pub(crate) running: BTreeSet<DialogId>,
    /// The dialogs that were ready when last looked at, by their place in line.
    pub(crate) queue: BTreeSet<(Ticket, DialogId)>,
    /// The dialogs that this input has affected. No other is advanced.
    pub(crate) touched: BTreeSet<DialogId>,
    records: Vec<Record>,
    effects: Vec<Effect>,
}

/// What a driver needs to know of a dialog.
pub struct DialogFacts<'a> {
    pub agent: &'a str,
    pub role: Role,
    pub course: u32,
    pub opened: Time,
}

impl Task {
    /// A task whose main dialog waits for a goal or a message.
    pub fn new(settings: Settings, now: Time) -> Self {
        let mut task = Self { now, ..Self::default() };
        task.head.created = now;
        *task.settings = settings;
        task.open_dialog(Role::Main, LEAD, None, None, "");
        task
    }

    /// Rebuilds a task from its stored rows: table, key and value. The error is a diagnostic.
    pub fn load(rows: impl IntoIterator<Item = (String, String, String)>) -> Result<Self, String> {
        let mut task = Self::default();
        for (name, key, value) in rows {
            let mut tables = task.tables().into_iter();
            let (_, table) =
                tables.find(|(known, _)| *known == name).ok_or_else(|| format!("unknown table {name:?}"))?;
            table.load(&key, &value).map_err(|error| format!("{name} {key}: {error}"))?;
        }
        if let Some(missing) = task.take_row_updates().first() {
            return Err(format!("the {} row is missing", missing.table));
        }
        task.now = task.head.updated;
        let running = task.dialogs.iter().filter(|(_, dialog)| dialog.generation.is_some());
        task.running = running.map(|(id, _)| id.clone()).collect();
        task.check_invariants()?;
        let (found, expected) = (task.count_rows(), task.head.rows);
        if found != expected {
            return Err(format!("the state has {found} rows instead of {expected}"));
        }
        Ok(task)
    }

    /// The whole state, as [`Task::load`] takes it.
    pub fn rows(&mut self) -> Vec<(String, String, String)> {
        let named = |(name, table): (&'static str, &mut dyn Stored)| {
            table.rows().into_iter().map(move |(key, value)| (name.to_string(), key, value))
        };
        self.tables().into_iter().flat_map(named).collect()
    }

    fn tables(&mut self) -> [(&'static str, &mut dyn Stored); 26] {
        [
            ("head", &mut self.head),
            ("settings", &mut self.settings),
            ("surroundings", &mut self.surroundings),
            ("goal", &mut self.goal),
            ("goal_history", &mut self.goal_history),
            ("dossier", &mut self.dossier),
            ("branch", &mut self.branch),
            ("taskdoc", &mut self.taskdoc),
            ("checklist", &mut self.checklist),
            ("dialogs", &mut self.dialogs),
            ("steps", &mut self.steps),
            ("triggers", &mut self.triggers),
            ("unseen", &mut self.unseen),
            ("calls", &mut self.calls),
            ("settled", &mut self.settled),
            ("jobs", &mut self.jobs),
            ("dying", &mut self.dying),
            ("timers", &mut self.timers),
            ("questions", &mut self.questions),
            ("alarms", &mut self.alarms),
            ("blocks", &mut self.blocks),
            ("said", &mut self.said),
            ("fingerprints", &mut self.fingerprints),
            ("check_outputs", &mut self.check_outputs),
            ("notes", &mut self.notes),
            ("notifications", &mut self.notifications),
        ]
    }

    /// Takes in one fact and all that follows from it. Only a request or a configuration can be refused.
    pub fn apply(&mut self, input: Input, now: Time) -> Result<(), Refusal> {
        self.now = now;
        match input {
            Input::Request(request) => self.obey(request).map_err(Refusal)?,
            Input::Configure(settings) => self.configure(settings).map_err(Refusal)?,
            Input::Allow(allowance) => self.allow(allowance),
            Input::Drive { boot, surroundings } => self.recover(boot, surroundings),
            Input::Release => {
                self.driven = false;
                self.head.has_driver = false;
            }
            Input::Moved(copy) => self.moved(copy),
            Input::Tick => self.ring_alarms(),
            Input::ClockSetBack { by } => self.set_deadlines_back(by),
            Input::Answered { dialog, attempt, answer, mended, charge } => {
                self.answered(&dialog, attempt, answer, mended, charge);
            }
            Input::Failed { dialog, attempt, failure } => self.failed(&dialog, attempt, failure),
            Input::Charged { agent, charge } => self.charged(agent, charge),
            Input::ToolFinished { step, output } => self.tool_finished(step, output),
            Input::OutputRead { step, page } => self.output_read(step, page),
            Input::CommandEnded { job, exit, output } => self.job_ended(job, exit, &output),
            Input::CommandDisplaced { job, why } => self.command_displaced(job, why),
            Input::CommandGone { job } => self.command_gone(job),
            Input::AllCommandsGone => {
                self.head.ending_commands = false;
                self.touch_all();
            }
            Input::Probed { job, activity } => self.probed(job, activity),
            Input::Printed { job } => self.printed(job),
            Input::ServiceAwaited { attempt } => drop(self.effect_arrived(attempt)),
            Input::Checkpointed { attempt, result } => self.checkpointed(attempt, result),
            Input::Inspected { attempt, result } => self.inspected(attempt, result),
            Input::CheckoutOpened { dialog, result } => self.checkout_opened(&dialog, result),
            Input::CheckoutClosed { dialog, end, note } => self.checkout_closed(&dialog, end, note),
            Input::SetupCut { name } => self.setup_cut(&name),
            Input::ScratchOpened { name, result } => self.scratch_opened(name, result),
            Input::TurnRefused { attempt, holder } => self.turn_refused(attempt, holder),
            Input::TurnTaken { attempt, result } => self.turn_taken(attempt, result),
            Input::NeighbourMet { task } => self.neighbour_met(task),
            Input::CoolDownShared { provider, until, task } => self.cool_down_shared(provider, until, task),
            Input::OwnCheckoutOpened { attempt, result } => self.own_checkout_opened(attempt, result),
            Input::CheckedOut { attempt, result } => self.checked_out(attempt, result),
            Input::Delivered { attempt, result } => self.delivered(attempt, result),
            Input::Notified { seq, result } => self.notified(seq, result),
        }
        self.follow_through();
        Ok(())
    }

    /// Does all that the state now calls for.
    fn follow_through(&mut self) {
        loop {
            while let Some(id) = self.touched.pop_first() {
                self.advance_dialog(&id);
            }
            if self.driven {
                self.pursue_goal();
                self.advance_branch();
            }
            if self.touched.is_empty() && !self.open_next_generation() {
                break;
            }
        }
        self.take_turns();
        if self.driven {
            self.watch_time_limit();
        }
        self.checkpoint_at_rest();
        if self.driven {
            self.send_next_notification();
        }
    }

    pub fn take_transition(&mut self) -> Transition {
        let rows = self.count_rows();
        if self.head.rows != rows {
            self.head.rows = rows;
        }
        let rows = self.take_row_updates();
        Transition { rows, records: std::mem::take(&mut self.records), effects: std::mem::take(&mut self.effects) }
    }

    fn take_row_updates(&mut self) -> Vec<RowUpdate> {
        let mut updates = Vec::new();
        for (name, table) in self.tables() {
            table.drain_updates(name, &mut updates);
        }
        updates
    }

    fn count_rows(&mut self) -> usize {
        self.tables().iter().map(|(_, table)| table.count()).sum()
    }

    /// Takes an effect ahead of its transition. Only one that changes nothing may start before the commit.
    pub fn take_effect(&mut self, wanted: impl FnMut(&Effect) -> bool) -> Option<Effect> {
        self.effects.iter().position(wanted).map(|at| self.effects.remove(at))
    }

    /// The commands that have not ended, and for a silent one how much it had printed.
    pub fn commands(&self) -> impl Iterator<Item = (crate::JobId, Option<u64>)> {
        self.jobs.iter().map(|(id, job)| (*id, job.silence.map(|silence| silence.bytes)))
    }

    /// Each dialog's current course: all of the log that a driver needs.
    pub fn courses(&self) -> impl Iterator<Item = (&DialogId, u32)> {
        self.dialogs.iter().map(|(id, dialog)| (id, dialog.course.number))
    }

    /// The `seq` of the latest record.
    pub fn last_seq(&self) -> u64 {
        self.head.last.seq
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    pub fn goal_spec(&self) -> Option<&GoalSpec> {
        self.goal.as_ref().map(|goal| &goal.spec)
    }

    /// The hash of the workspace as it was when the goal began.
    pub fn baseline(&self) -> Option<&str> {
        self.goal.as_ref()?.baseline.as_deref()
    }

    /// The goal's objective or, without a goal, the person's first message since the last one.
    pub fn objective(&self) -> &str {
        let first_message = || self.said_of_this_goal().next().map_or("", |said| &said.text);
        self.goal_spec().map_or_else(first_message, |spec| &spec.objective)
    }

    /// None for a dialog that has gone.
    pub fn dialog(&self, id: &DialogId) -> Option<DialogFacts<'_>> {
        let dialog = self.dialogs.get(id)?;
        Some(DialogFacts {
            agent: &dialog.agent,
            role: dialog.role,
            course: dialog.course.number,
            opened: dialog.opened,
        })
    }

    pub(crate) fn record(&mut self, dialog: &DialogId, event: Event) {
        self.head.last.seq += 1;
        // It never goes back here, so that the next driver can still see that the clock has.
        self.head.updated = self.head.updated.max(self.now);
        let course = self.dialogs[dialog].course.number;
        if event.needs_notification() {
            self.queue_notification(self.head.last.seq);
        }
        self.records.push(Record { seq: self.head.last.seq, at: self.now, dialog: dialog.clone(), course, event });
    }

    /// Records an event of the task as a whole.
    pub(crate) fn announce(&mut self, event: Event) {
        self.record(&DialogId::main(), event);
    }

    pub(crate) fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(crate) fn ticket(&mut self) -> Ticket {
        self.head.last.ticket += 1;
        Ticket(self.head.last.ticket)
    }

    pub(crate) fn touch(&mut self, id: &DialogId) {
        self.touched.insert(id.clone());
    }

    pub(crate) fn touch_all(&mut self) {
        self.touched.extend(self.dialogs.keys());
    }

    /// Steps that wait for something of the whole task look again.
    pub(crate) fn touch_running(&mut self) {
        self.touched.extend(self.running.iter().cloned());
    }

    /// For the dialog to hear when it next runs. One that sleeps through the same event many times hears of it once.
    pub(crate) fn note(&mut self, id: &DialogId, piece: Piece) {
        self.notes.take_where(id, |note| note.piece == piece);
        let ticket = self.ticket();
        self.notes.insert(ticket, Note { dialog: id.clone(), piece });
    }

    pub(crate) fn trigger(&mut self, id: &DialogId, cause: Cause, pieces: impl IntoIterator<Item = Piece>) {
        self.add_trigger(Trigger { dialog: id.clone(), cause, pieces: pieces.into_iter().collect(), work: None });
    }

    pub(crate) fn add_trigger(&mut self, trigger: Trigger) {
        self.touch(&trigger.dialog);
        let ticket = self.ticket();
        self.triggers.insert(ticket, trigger);
    }

    /// Notes that `owner` starts a call, job or timer now.
    pub(crate) fn work(&mut self, owner: &DialogId, label: &str) -> Work {
        Work { owner: owner.clone(), label: headline(label), since: self.now, ticket: self.ticket() }
    }
}
