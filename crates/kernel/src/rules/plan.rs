//! A goal that wants a plan first. Until a person approves one, the team works in a throwaway checkout.
//!
//! ```text
//! drafting ──main's `ask_human`──► proposed ──`approve`──► approved: the goal starts, from the files as they then are
//!     ▲──────────any other answer──────┘
//! ```

use crate::state::{BlockCause, ProtectedAs};
use crate::{DialogId, Event, QuestionId, Task, wording};

impl Task {
    pub(crate) fn is_planning(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.spec.plan && goal.approved_plan.is_none())
    }

    /// Commands, tools and merges that have begun in the workspace cannot move to the checkout of a plan.
    pub(crate) fn has_work_under_way(&self) -> bool {
        let is_at_work = |id: &DialogId| self.acting(id).is_some() || self.dialogs[id].checkout.is_some();
        !self.is_achieved() && (!self.jobs.is_empty() || self.dialogs.iter().any(|(id, _)| is_at_work(id)))
    }

    pub(crate) fn awaits_plans_checkout(&self) -> bool {
        self.is_planning() && self.open_scratch_folder().is_none()
    }

    pub(crate) fn open_plans_checkout(&mut self) {
        if self.is_stopped() || self.blocks.has(&BlockCause::Workspace) {
            return;
        }
        if let Some(Err(error)) = self.need_scratch() {
            self.discard_scratch();
            self.block(BlockCause::Workspace, wording::no_plans_checkout(&error));
        }
    }

    /// Main's latest question, while it has a plan to propose.
    pub(crate) fn proposed_plan(&self) -> Option<QuestionId> {
        self.questions.keys_where(&DialogId::main(), |_| self.is_planning()).pop()
    }

    pub(crate) fn approve_plan(&mut self) -> Result<(), String> {
        if !self.is_planning() {
            return Err("the task waits for no approval".into());
        }
        let no_plan = "no plan is proposed; main has yet to write one, or to revise it after your answer";
        let question = self.proposed_plan().ok_or(no_plan)?;
        if self.files_may_change() || self.running.contains(&DialogId::main()) {
            return Err("agents are still at work on the plan".into());
        }
        let plan = self.questions[&question].text.clone();
        self.discard_scratch();
        // Hours may have passed, and what the person did in them is not the team's work.
        self.abort_checkpoint();
        let goal = self.goal_mut();
        goal.approved_plan = Some(plan.clone());
        goal.baseline = None;
        goal.protected = ProtectedAs::AtStart;
        self.announce(Event::PlanApproved { plan });
        self.deliver_answer(question, wording::APPROVED.into());
        self.withdraw_questions(&DialogId::main());
        self.note(&DialogId::main(), wording::notice(wording::PLANNING_IS_OVER));
        Ok(())
    }
}
