//! Every charge is counted, and every notification is delivered in the end.

use std::collections::BTreeSet;

use baton_kernel::{Event, Input, Record, Status, Task};

use crate::Checked;

#[derive(Default)]
pub struct Accounts {
    pub cost_micros: u64,
    /// The `seq` of each event that the person has yet to be told of.
    undelivered: BTreeSet<u64>,
}

impl Accounts {
    pub fn input(&mut self, input: &Input) -> Checked {
        match input {
            Input::Answered { charge, .. } | Input::Charged { charge, .. } => self.cost_micros += charge.cost_micros,
            Input::Failed { failure, .. } => self.cost_micros += failure.charge.unwrap_or_default().cost_micros,
            Input::Notified { seq, result: Ok(()) } => {
                require!(self.undelivered.remove(seq), "event {seq} was notified twice, or needed no notification");
            }
            _ => {}
        }
        Ok(())
    }

    /// Only for a person who has a `notify` command.
    pub fn expect_notification(&mut self, record: &Record) {
        match record.event {
            Event::Achieved { .. } | Event::Blocked { .. } | Event::QuestionAsked { .. } => {
                self.undelivered.insert(record.seq);
            }
            Event::Forked => self.undelivered.clear(),
            _ => {}
        }
    }

    pub fn check(&self, task: &Task, status: &Status) -> Checked {
        let counted = status.usage.cost_micros;
        require!(counted == self.cost_micros, "{counted} of {} millionths of a dollar are counted", self.cost_micros);
        let shown = status.undelivered.iter().map(|notification| &notification.seq);
        require!(task.is_busy() || shown.eq(&self.undelivered), "the person hears nothing of {:?}", self.undelivered);
        Ok(())
    }
}
