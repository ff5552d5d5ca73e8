//! Results that come when nobody waits for them.

use std::collections::BTreeMap;

use baton_kernel::{Effect, Input};
use baton_transcript::{Answer, Charge};

use super::World;

impl World {
    /// A request that nobody waits for may still be answered.
    pub fn drop_effects(&mut self, is_dropped: impl Fn(&Effect) -> bool) {
        for (_, effect) in self.pending.extract_if(.., |(_, effect)| is_dropped(effect)) {
            self.late.extend(match effect {
                Effect::Generate { dialog, attempt } => {
                    let (answer, mended) = (Answer::default(), BTreeMap::new());
                    Some(Input::Answered { dialog, attempt, answer, mended, charge: Charge::default() })
                }
                Effect::Inspect { attempt, .. } => Some(Input::Inspected { attempt, result: Err("too late".into()) }),
                Effect::Checkpoint { attempt, .. } => {
                    Some(Input::Checkpointed { attempt, result: Err("too late".into()) })
                }
                Effect::OpenOwnCheckout { attempt } => {
                    Some(Input::OwnCheckoutOpened { attempt, result: Err("too late".into()) })
                }
                Effect::CheckOut { attempt, .. } => Some(Input::CheckedOut { attempt, result: Err("too late".into()) }),
                Effect::TakeTurn { attempt, .. } => Some(Input::TurnTaken { attempt, result: Ok(()) }),
                Effect::AwaitService { attempt, .. } => Some(Input::ServiceAwaited { attempt }),
                _ => None,
            });
        }
    }

    /// A result that has been taken may come a second time, though it is billed only once.
    pub fn remember(&mut self, mut input: Input) {
        match &mut input {
            Input::Answered { charge, .. } => *charge = Charge::default(),
            Input::Failed { failure, .. } => failure.charge = None,
            Input::ToolFinished { .. }
            | Input::CommandEnded { .. }
            | Input::Inspected { .. }
            | Input::OwnCheckoutOpened { .. }
            | Input::CheckedOut { .. }
            | Input::Delivered { .. }
            | Input::Checkpointed { .. } => {}
            _ => return,
        }
        self.late.push(input);
    }
}
