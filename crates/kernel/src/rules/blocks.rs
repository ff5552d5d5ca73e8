//! Blocks.
//!
//! ```text
//! none ──a named cause──► blocked ──the cause is gone, or a person resumes the task──► none
//! ```
//!
//! `is_held` says which dialogs each one holds.

use crate::state::{Block, BlockCause};
use crate::{BlockCode, DialogId, Event, Task};

impl BlockCause {
    fn code(&self) -> BlockCode {
        match self {
            Self::Budget => BlockCode::Budget,
            Self::Workspace => BlockCode::Workspace,
            Self::Provider(_) | Self::Review | Self::Outage(_) => BlockCode::Provider,
            Self::Check => BlockCode::Check,
            Self::Measure => BlockCode::Measure,
            Self::Delivery => BlockCode::Delivery,
            Self::StaleReceipt => BlockCode::StaleReceipt,
            Self::Declared => BlockCode::Declared,
            Self::NoProgress => BlockCode::NoProgress,
            Self::Silence(_) => BlockCode::WaitTimeout,
        }
    }
}

impl Task {
    /// A block is announced if it changes what a person must do.
    pub(crate) fn block(&mut self, cause: BlockCause, message: String) {
        let code = cause.code();
        if !self.blocks.of(&code).any(|(other, _)| self.needs_the_same(&cause, other)) {
            self.announce(Event::Blocked { code, message: message.clone() });
        }
        self.blocks.insert(cause, Block { code, message, limit: None });
    }

    /// Many dialogs can meet one provider's trouble.
    fn needs_the_same(&self, one: &BlockCause, other: &BlockCause) -> bool {
        match (one, other) {
            (BlockCause::Provider(one), BlockCause::Provider(other))
            | (BlockCause::Outage(one), BlockCause::Outage(other)) => {
                self.agent_of(one).provider == self.agent_of(other).provider
            }
            _ => one == other,
        }
    }

    pub(crate) fn unblock(&mut self, cause: &BlockCause) {
        let Some(Block { code, .. }) = self.blocks.remove(cause) else { return };
        if !self.blocks.has_any_of(&code) {
            self.announce(Event::Unblocked { code });
        }
        self.touch(&DialogId::main());
    }

    /// Lifts the blocks that a word from the person is enough for.
    pub(crate) fn unblock_main(&mut self) {
        for cause in [BlockCause::Check, BlockCause::Declared, BlockCause::NoProgress] {
            self.unblock(&cause);
        }
    }
}
