//! The group whose budget the task shares. The allowance grows and shrinks with what the others do.

use baton_kernel::{Allowance, Input, Task};

use crate::dice::Dice;

/// What a task blocks with when its allowance is spent.
pub const NO_MORE: &str = "the group has no more";

/// Millionths of a dollar: from less than one request to some dozens.
const MARGINS: [u64; 4] = [1, 1500, 6000, 40_000];

pub struct Group {
    /// None for a task that shares no budget.
    cost_micros: Option<u64>,
}

impl Group {
    pub fn new(dice: &mut Dice) -> Self {
        Self { cost_micros: dice.chance(30).then(|| dice.pick(&MARGINS)) }
    }

    pub fn has_budget(&self) -> bool {
        self.cost_micros.is_some()
    }

    /// It is not stored, so each driver is told.
    pub fn allowance(&self) -> Input {
        Input::Allow(Allowance { cost_micros: self.cost_micros, reason: NO_MORE.into() })
    }

    /// The new allowance may be less than the task has spent, or just that.
    pub fn change_allowance(&mut self, dice: &mut Dice, task: &Task) -> Input {
        let (spent, margin) = (task.spend().cost_micros, dice.pick(&MARGINS));
        let amounts = [spent + margin, spent + margin, spent + margin, spent, spent.saturating_sub(margin)];
        self.cost_micros = Some(dice.pick(&amounts));
        self.allowance()
    }
}
