//! Only a person approves a plan, and only one that main has proposed for this objective.
//!
//! The world sees to it that nothing works in the workspace, and no MCP tool runs, until then.

use std::collections::BTreeMap;

use baton_kernel::{Event, Input, QuestionId, Record, Request};

use crate::Checked;

#[derive(Default)]
pub struct Plans {
    objective: Option<String>,
    wants_plan: bool,
    is_planning: bool,
    proposed: BTreeMap<QuestionId, String>,
}

impl Plans {
    pub fn record(&mut self, input: &Input, Record { dialog, event, .. }: &Record) -> Checked {
        match event {
            Event::GoalSet { goal } => {
                self.wants_plan = goal.as_ref().is_some_and(|goal| goal.plan);
                require!(self.wants_plan || !self.is_planning, "the planning ended with no approval");
                let objective = goal.as_ref().map(|goal| goal.objective.clone());
                if std::mem::replace(&mut self.objective, objective) != self.objective {
                    self.proposed.clear();
                }
            }
            Event::RoundStarted { round: 1 } => self.is_planning = self.wants_plan,
            Event::QuestionAsked { id, text, is_plan, .. } => {
                require!(*is_plan == (self.is_planning && dialog.is_main()), "{id} is shown as what it is not");
                self.proposed.extend(is_plan.then(|| (*id, text.clone())));
            }
            Event::QuestionClosed { id, by_default, .. } => {
                require!(!(*by_default && self.is_planning && dialog.is_main()), "a plan took a default");
                self.proposed.remove(id);
            }
            Event::PlanApproved { plan } => {
                require!(matches!(input, Input::Request(Request::Approve)), "a plan was approved, and by nobody");
                require!(self.proposed.values().next_back() == Some(plan), "{plan} is not the proposed plan");
                self.is_planning = false;
            }
            Event::VerificationStarted | Event::Achieved { .. } => {
                require!(!self.is_planning, "a verification before the plan is approved");
            }
            _ => {}
        }
        Ok(())
    }
}
