//! No request opens beyond the allowance. A larger one lifts the block for the lack of it, and no other.

use baton_kernel::{BlockCode, Event, Input, Record};

use crate::Checked;
use crate::world::NO_MORE;

#[derive(Default)]
pub struct Allowances {
    allowed_micros: Option<u64>,
    is_spent: bool,
    is_blocked: bool,
}

impl Allowances {
    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// `spent_micros` includes what this input was charged.
    pub fn input(&mut self, input: &Input, records: &[Record], spent_micros: u64) -> Checked {
        if let Input::Allow(allowance) = input {
            self.allowed_micros = allowance.cost_micros;
        }
        self.is_spent = self.allowed_micros.is_some_and(|allowed| spent_micros >= allowed);
        if let Input::Allow(_) = input {
            let lifts = records.iter().any(|record| record.event == Event::Unblocked { code: BlockCode::Budget });
            let must_lift = self.is_blocked && !self.is_spent;
            require!(lifts || !must_lift, "the allowance is larger, and the task stays blocked");
            require!(must_lift || !lifts, "an allowance has lifted a block that it does not pay for");
        }
        Ok(())
    }

    pub fn record(&mut self, record: &Record) -> Checked {
        match &record.event {
            Event::GenerationStarted { .. } => require!(!self.is_spent, "a request beyond the allowance"),
            Event::Blocked { code: BlockCode::Budget, message } => {
                self.is_blocked = message == NO_MORE;
                require!(self.is_spent || !self.is_blocked, "blocked on an allowance that is not spent");
            }
            Event::Unblocked { code: BlockCode::Budget } => self.is_blocked = false,
            _ => {}
        }
        Ok(())
    }
}
