//! Blocks, and the budget whose end is one.

use crate::state::{Block, BlockCause};
use crate::{BlockCode, Cause, DialogId, Event, Spend, Task};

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
        self.blocks.insert(cause, Block { code, message });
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
            total.calls += spend.calls;
            total.usage += spend.usage;
            total.cost_micros = total.cost_micros.saturating_add(spend.cost_micros);
            total.unpriced_calls += spend.unpriced_calls;
        }
        total
    }

    /// The limit that forbids this dialog's next generation, if any does.
    pub(crate) fn spent_limit(&self, id: &DialogId) -> Option<String> {
        let (limits, spend) = (&self.settings.limits, self.spend());
        let opens_round = self.triggers.of(id).any(|(_, trigger)| trigger.cause == Cause::Round);
        let (name, limit) = if !self.dialogs[id].unanswered && spend.calls >= limits.calls {
            ("calls", limits.calls.to_string())
        } else if spend.cost_micros as f64 >= limits.cost_usd * 1e6 {
            ("cost_usd", limits.cost_usd.to_string())
        } else if let Some(tokens) = limits.tokens.filter(|tokens| spend.usage.total_tokens() >= *tokens) {
            ("tokens", tokens.to_string())
        } else if let Some(time) = limits.time.filter(|time| self.now - self.head.created >= *time) {
            ("time", time.to_string())
        } else if opens_round && self.goal.as_ref().is_some_and(|goal| goal.round >= limits.rounds) {
            ("rounds", limits.rounds.to_string())
        } else {
            return None;
        };
        Some(format!("limits.{name} = {limit} is spent"))
    }
}
