//! Other tasks, which have the turn now and then, and end the commands that are in their way.

use baton_kernel::{Displacement, Effect, Input, JobId, Task, Ticket, Time, Turn};

use super::{World, unless_broken};
use crate::Checked;
use crate::dice::Dice;

const OTHER: &str = "other";

impl World {
    pub(super) fn take_turn(&mut self, dice: &mut Dice, now: Time, attempt: Ticket, turn: Turn) -> Input {
        if dice.fault(20) {
            self.pending.push((now + dice.span(60), Effect::TakeTurn { attempt, turn }));
            return Input::TurnRefused { attempt, holder: OTHER.into() };
        }
        let result = unless_broken(dice, ());
        if result.is_ok() {
            self.turns.insert(attempt, turn);
        }
        Input::TurnTaken { attempt, result }
    }

    pub(super) fn drop_turn(&mut self, attempt: Ticket) {
        self.turns.remove(&attempt);
        self.drop_effects(|effect| matches!(effect, Effect::TakeTurn { attempt: open, .. } if *open == attempt));
    }

    /// Now and then, the end of a command is the doing of another task that has the turn.
    pub(super) fn displace(&mut self, dice: &mut Dice, task: &Task, job: JobId) -> Option<Input> {
        let is_displaced = self.turns.is_empty() && !task.yields_to(job).is_empty() && dice.fault(40);
        is_displaced.then(|| Input::CommandDisplaced { job, why: Displacement { by: OTHER.into(), ports: Vec::new() } })
    }

    pub fn check_turns(&self, task: &Task) -> Checked {
        require!(task.rest().is_none() || self.turns.is_empty(), "a task at rest holds others up: {:?}", self.turns);
        Ok(())
    }
}
