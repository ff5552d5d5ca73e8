//! A task that is held stays still, and one that is still has a reason that a person can see.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{
    Activity, BlockCode, Cause, DialogId, Event, Input, JobKind, Limits, QuestionId, Record, Request, Rest, Status,
    Task, TaskState, Time,
};

use super::Ledger;
use crate::Checked;
use crate::world::World;

#[derive(Default)]
pub struct Holds {
    is_paused: bool,
    is_stopped: bool,
    interrupted: BTreeSet<DialogId>,
    questions: BTreeMap<QuestionId, DialogId>,
    blocks: BTreeSet<BlockCode>,
    answered: u64,
    /// The task has said that only a person or more money can move it, and neither has come since.
    is_resting: bool,
}

impl Holds {
    pub fn input(&mut self, input: &Input, records: &[Record]) {
        let ends_service = |record: &Record| matches!(record.event, Event::JobEnded { kind: JobKind::Service, .. });
        let is_paid = |record: &Record| record.event == Event::Unblocked { code: BlockCode::Budget };
        let is_helped = match input {
            Input::Request(_) | Input::Configure(_) => true,
            Input::Moved(_) => records.iter().any(|record| record.event == Event::VerificationVoided),
            Input::Allow(_) => records.iter().any(is_paid),
            _ => false,
        };
        self.is_resting &= !is_helped && !records.iter().any(ends_service);
        match input {
            Input::Request(Request::Resume(_)) => {
                self.is_paused = false;
                self.is_stopped = false;
                self.interrupted.clear();
            }
            Input::Request(Request::Fork) => self.is_stopped = false,
            _ => {}
        }
    }

    pub fn record(&mut self, Record { dialog, event, .. }: &Record, limits: &Limits) -> Checked {
        match event {
            Event::Paused => self.is_paused = true,
            Event::Stopped => self.is_stopped = true,
            Event::Interrupted => drop(self.interrupted.insert(dialog.clone())),
            Event::MessageSent { .. } | Event::DialogClosed => drop(self.interrupted.remove(dialog)),
            Event::QuestionAsked { id, .. } => drop(self.questions.insert(*id, dialog.clone())),
            Event::QuestionClosed { id, text, by_default } => {
                require!(self.questions.remove(id).is_some(), "{id} was closed twice");
                if text.is_some() && !by_default {
                    self.interrupted.remove(dialog);
                }
            }
            Event::Blocked { code, .. } => {
                let has_many_causes = matches!(code, BlockCode::Provider | BlockCode::WaitTimeout);
                require!(self.blocks.insert(*code) || has_many_causes, "blocked twice with {code}");
            }
            Event::Unblocked { code } => require!(self.blocks.remove(code), "{code} was lifted twice"),
            Event::Answered { .. } => {
                self.answered += 1;
                require!(self.answered <= limits.calls, "more answers than limits.calls");
            }
            Event::GenerationStarted { causes, .. } => {
                require!(!self.is_stopped && !self.blocks.contains(&BlockCode::Budget), "a generation in a held task");
                require!(!dialog.is_main() || !self.interrupted.contains(dialog), "a generation after an interrupt");
                require!(self.questions.values().all(|asker| asker != dialog), "a generation while asking a person");
                require!(!self.is_resting, "the task was at rest, and went on by itself for {causes:?}");
                let is_prompted = causes.iter().all(|cause| matches!(cause, Cause::Round | Cause::VerdictRequest));
                require!(!self.is_paused || !is_prompted, "a turn began in a paused task");
            }
            _ => {}
        }
        Ok(())
    }
}

impl Ledger {
    /// No timer is stretched, and the limit on time ends a wait.
    fn check_deadline(&self, task: &Task, status: &Status) -> Checked {
        let is_on_the_clock = status.activity == Activity::Waiting
            && !self.holds.blocks.contains(&BlockCode::Budget)
            && !self.proofs.is_achieved;
        let end = self.settings.limits.time.filter(|_| is_on_the_clock).map(|time| status.created + time);
        for due in end.into_iter().chain(self.deliveries.first_timer()) {
            require!(task.deadline().is_some_and(|deadline| deadline <= due), "nothing wakes the task at {due}");
        }
        Ok(())
    }

    /// Driven or not, a task that looks finished has delivered.
    pub fn check_delivery(&self, task: &Task, world: &World) -> Checked {
        let Some(branch) = &self.settings.branch else { return Ok(()) };
        let looks_finished = matches!(task.activity(), Activity::AtRest(Rest::Achieved | Rest::Idle));
        if looks_finished { self.handovers.check_done(branch, world) } else { Ok(()) }
    }

    /// For a driven task whose effects have all started.
    pub fn check_rest(&mut self, task: &Task, world: &World, now: Time) -> Checked {
        let status = task.status();
        self.accounts.check(task, &status)?;
        self.check_deadline(task, &status)?;
        world.check_turns(task)?;
        let holds = &mut self.holds;
        let Status { state, activity, .. } = status;
        let shown_rest = if let Activity::AtRest(rest) = activity { Some(rest) } else { None };
        require!(shown_rest == task.rest(), "the status says {activity:?}, and the driver {:?}", task.rest());
        require!(!task.is_busy() || world.next_due().is_some(), "the task is busy with nothing");
        holds.is_resting |= task.rest().is_some();
        let Some(rest) = task.rest() else {
            require!(world.next_due().or(task.deadline()).is_some(), "a silent stall: {state}, with nothing to come");
            return Ok(());
        };
        let is_held = holds.is_paused || holds.is_stopped || !holds.interrupted.is_empty();
        let is_founded = match (rest, state) {
            (Rest::Achieved, TaskState::Achieved) => self.proofs.is_achieved && world.running_command(now).is_none(),
            (Rest::Blocked, TaskState::Blocked) => !holds.blocks.is_empty(),
            (Rest::Held, TaskState::Blocked | TaskState::Stopped | TaskState::Paused) => is_held,
            (Rest::Asking, TaskState::Asking) => !holds.questions.is_empty(),
            (Rest::Idle, TaskState::Idle) => self.proofs.goal.is_none(),
            _ => false,
        };
        require!(is_founded, "a silent stall: at rest as {rest:?} and shown as {state}, for no such reason");
        if let (Rest::Achieved | Rest::Idle, Some(outstanding)) = (rest, self.deliveries.outstanding()) {
            return Err(format!("the task is {state}, but {outstanding} is outstanding").into());
        }
        require!(!holds.is_stopped || world.running_command(now).is_none(), "a command runs on in a stopped task");
        Ok(())
    }
}
