//! Counting what is spent, and blocking when a limit is reached.
//!
//! ```text
//! within its limits ──one is spent──► blocked ──a resume, or a larger allowance──► looked at again
//! ```
//!
//! The limits are looked at before every request, retries included. The limit on time also ends a wait.

use baton_transcript::Charge;

use crate::state::{Alarm, BlockCause};
use crate::{Allowance, Cause, DialogId, Event, LEAD, Limit, Spend, Task, wording};

impl Task {
    pub fn spend(&self) -> Spend {
        let mut total = Spend::default();
        for spend in self.head.spend_by_agent.values() {
            total += *spend;
        }
        total
    }

    pub(crate) fn add_charge(&mut self, agent: String, charge: Charge) {
        *self.head.spend_by_agent.entry(agent).or_default() += Spend::from(charge);
    }

    pub(crate) fn charged(&mut self, agent: String, charge: Charge) {
        self.add_charge(agent.clone(), charge);
        self.announce(Event::Charged { agent, charge });
    }

    /// For a request that failed, or whose answer came after it was dropped. The lead pays for a dialog that has gone.
    pub(crate) fn charge_dialog(&mut self, id: &DialogId, charge: Charge) {
        if charge != Charge::default() {
            let agent = self.dialogs.get(id).map_or(LEAD, |dialog| &dialog.agent);
            self.charged(agent.into(), charge);
        }
    }

    /// The limit that forbids this dialog's next request, if any does.
    pub(crate) fn spent_limit(&self, id: &DialogId) -> Option<Limit> {
        let (limits, spend) = (&self.settings.limits, self.spend());
        let opens_round = self.triggers.of(id).any(|(_, trigger)| trigger.cause == Cause::Round);
        if !self.dialogs[id].unanswered && spend.calls >= limits.calls {
            Some(Limit::Calls)
        } else if spend.cost_micros as f64 >= limits.cost_usd * 1e6 {
            Some(Limit::CostUsd)
        } else if limits.tokens.is_some_and(|tokens| spend.usage.total_tokens() >= tokens) {
            Some(Limit::Tokens)
        } else if limits.time.is_some_and(|time| self.now - self.head.created >= time) {
            Some(Limit::Time)
        } else if opens_round && self.goal.as_ref().is_some_and(|goal| goal.round >= limits.rounds) {
            Some(Limit::Rounds)
        } else if self.allowance.is_spent(&spend) {
            Some(Limit::Group)
        } else {
            None
        }
    }

    pub(crate) fn block_on_budget(&mut self, limit: Limit) {
        let message = if limit == Limit::Group {
            self.allowance.reason.clone()
        } else {
            wording::limit_spent(limit, &self.settings.limits)
        };
        self.block(BlockCause::Budget, message);
        self.blocks[&BlockCause::Budget].limit = Some(limit);
    }

    pub fn allowance(&self) -> &Allowance {
        &self.allowance
    }

    /// More money lifts the block for the lack of it, and no other.
    pub(crate) fn allow(&mut self, allowance: Allowance) {
        self.allowance = allowance;
        let limit = self.blocks.get(&BlockCause::Budget).and_then(|block| block.limit);
        if limit == Some(Limit::Group) && !self.allowance.is_spent(&self.spend()) {
            self.unblock(&BlockCause::Budget);
            self.touch_all();
        }
    }

    /// Keeps an alarm on the limit on time while the task waits, and blocks when it has come.
    pub(crate) fn watch_time_limit(&mut self) {
        let is_open = !self.is_achieved() && !self.is_stopped() && !self.blocks.has(&BlockCause::Budget);
        let end = self.settings.limits.time.map(|time| self.head.created + time);
        match end.filter(|_| is_open && self.is_waiting()) {
            None => drop(self.alarms.remove(&Alarm::TimeLimit)),
            Some(end) if end <= self.now => {
                self.alarms.remove(&Alarm::TimeLimit);
                self.block_on_budget(Limit::Time);
            }
            Some(end) if self.alarms.get(&Alarm::TimeLimit) != Some(&end) => self.alarms.insert(Alarm::TimeLimit, end),
            Some(_) => {}
        }
    }
}
