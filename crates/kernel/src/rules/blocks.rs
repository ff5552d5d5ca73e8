//! Blocks, and the budget whose end is one.
//!
//! A block is set for a named cause, and stays until that cause is gone or a person resumes the task.
//! `is_held` says which dialogs each one holds.

use crate::state::{Block, BlockCause};
use crate::{BlockCode, Cause, DialogId, Event, Limit, Spend, Task};

impl Task {
    /// Many dialogs can meet one outage, so only the first block with a code is an event.
    pub(crate) fn block(&mut self, cause: BlockCause, message: String) {
        let code = match cause {
            BlockCause::Budget => BlockCode::Budget,
            BlockCause::Workspace => BlockCode::Workspace,
            BlockCause::Provider(_) | BlockCause::Review | BlockCause::Outage(_) => BlockCode::Provider,
            BlockCause::Declared => BlockCode::Declared,
            BlockCause::NoProgress => BlockCode::NoProgress,
            BlockCause::Silence(_) => BlockCode::WaitTimeout,
        };
        if !self.blocks.has_any_of(&code) {
            self.announce(Event::Blocked { code, message: message.clone() });
        }
        self.blocks.insert(cause, Block { code, message, limit: None });
    }

    pub(crate) fn unblock(&mut self, cause: &BlockCause) {
        let Some(Block { code, .. }) = self.blocks.remove(cause) else { return };
        if !self.blocks.has_any_of(&code) {
            self.announce(Event::Unblocked { code });
        }
        self.touch(&DialogId::main());
    }

    pub(crate) fn spend(&self) -> Spend {
        let mut total = Spend::default();
        for spend in self.head.spend_by_agent.values() {
            total += *spend;
        }
        total
    }

    /// The limit that forbids this dialog's next generation, if any does.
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
        } else {
            None
        }
    }

    pub(crate) fn block_on_budget(&mut self, limit: Limit) {
        let value = self.settings.limits.value_times(limit, 1);
        self.block(BlockCause::Budget, format!("{limit} = {value} is spent"));
        self.blocks[&BlockCause::Budget].limit = Some(limit);
    }
}
