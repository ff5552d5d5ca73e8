//! An outsider's account of the task, kept from the inputs and the log and never from the kernel's state.

mod accounts;
mod allowance;
mod branch;
mod delivery;
mod numbers;
mod plan;
mod proof;
mod requests;
mod rest;
mod spinning;
mod transcript;

use std::collections::BTreeMap;

use baton_kernel::{DialogId, Event, Input, Record, Request, Resume, Settings};

use crate::Checked;
use crate::world::World;
use accounts::Accounts;
use allowance::Allowances;
use branch::Handovers;
use delivery::Deliveries;
use numbers::Numbers;
use plan::Plans;
use proof::Proofs;
use requests::Requests;
use rest::Holds;
use spinning::Circles;
use transcript::Transcript;

#[derive(Default)]
pub struct Ledger {
    settings: Settings,
    accounts: Accounts,
    allowances: Allowances,
    circles: Circles,
    last_seq: u64,
    transcripts: BTreeMap<DialogId, Transcript>,
    deliveries: Deliveries,
    handovers: Handovers,
    holds: Holds,
    numbers: Numbers,
    plans: Plans,
    proofs: Proofs,
    requests: Requests,
}

impl Ledger {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// The task is blocked on its allowance.
    pub fn lacks_money(&self) -> bool {
        self.allowances.is_blocked()
    }

    pub fn is_allowance_spent(&self) -> bool {
        self.allowances.is_spent()
    }

    /// Takes in a committed input and the records that followed from it.
    pub fn witness(&mut self, input: &Input, records: &[Record], world: &World) -> Checked {
        if let Input::Configure(settings) | Input::Request(Request::Resume(Resume { settings: Some(settings), .. })) =
            input
        {
            self.settings = settings.clone();
        }
        if let Some(branch) = &self.settings.branch {
            self.handovers.configure(branch);
        }
        for (id, _) in self.transcripts.iter().filter(|(_, transcript)| transcript.is_acting()) {
            match input {
                Input::Request(Request::Stop | Request::Archive | Request::Fork) => self.deliveries.cut(id),
                Input::Request(Request::Interrupt { dialog }) if dialog == id => self.deliveries.cut(id),
                _ => {}
            }
        }
        self.deliveries.input(input, records);
        self.holds.input(input, records);
        self.proofs.input(input, records)?;
        self.accounts.input(input)?;
        self.allowances.input(input, records, self.accounts.cost_micros)?;
        self.circles.input(input);
        self.numbers.input(input);
        self.requests.input(input, records)?;
        for record in records {
            self.record(input, record, world)
                .map_err(|broken| format!("event {}, {}: {broken}", record.seq, record.dialog))?;
        }
        self.transcripts.iter().try_for_each(|(id, transcript)| transcript.check_request(id))
    }

    fn record(&mut self, input: &Input, record: &Record, world: &World) -> Checked {
        self.last_seq += 1;
        require!(record.seq == self.last_seq, "the log has a gap");
        let transcript = self.transcripts.entry(record.dialog.clone()).or_default();
        transcript.record(&record.event)?;
        let expected = self.deliveries.record(input, record, transcript, &self.settings.limits)?;
        transcript.expect(expected);
        self.proofs.record(record, transcript, world)?;
        self.allowances.record(record)?;
        self.circles.record(record)?;
        self.handovers.record(record)?;
        self.plans.record(input, record)?;
        self.numbers.record(input, record, self.deliveries.is_quiet(), &self.settings.limits, world)?;
        if self.settings.notifies {
            self.accounts.expect_notification(record);
        }
        self.requests.record(record)?;
        self.holds.record(record, &self.settings.limits)?;
        if let Event::GenerationStarted { .. } = record.event {
            let open = self.transcripts.values().filter(|transcript| transcript.is_open()).count();
            require!(open <= self.settings.limits.parallel, "{open} generations are open at once");
        }
        Ok(())
    }
}
