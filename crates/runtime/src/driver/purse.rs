//! Keeping a task within the budget of its group, whoever drives it.

use baton_kernel::Input;

use super::Driver;
use crate::{Purse, Result, now};

impl Driver {
    pub fn share_purse(&mut self, purse: Purse) {
        self.purse = Some(purse);
    }

    /// A task that is driven apart from its group may spend what the group has left.
    pub(super) fn find_purse(&mut self) -> Result<()> {
        if self.purse.is_none() {
            self.purse = self.home.purse_of(&self.id)?;
        }
        Ok(())
    }

    /// Tells the group what the task has spent, and the task what it may.
    pub(super) fn heed_purse(&mut self) {
        let Some(purse) = &self.purse else { return };
        purse.report_spent(&self.id, self.task.spend().cost_micros);
        let allowance = purse.allowance(&self.id);
        if allowance != *self.task.allowance() {
            self.task.apply(Input::Allow(allowance), now()).expect("an allowance is never refused");
        }
    }
}
