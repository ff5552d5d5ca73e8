//! What a person's requests do.
//!
//! ```text
//! free ──pause──► paused ──stop──► stopped
//!   ▲───────resume───┴────────────────┘
//! ```
//!
//! Every part of a request is checked before any part is carried out.

use super::calls::Caller;
use crate::sizes::usable;
use crate::state::{Alarm, BlockCause, Hold, Stage};
use crate::wording::why;
use crate::{
    DialogId, Event, GoalChange, Handle, JobKind, MESSAGE_BYTES, Recheck, Request, Rest, Resume, Settings, Task, Words,
    wording,
};

impl Task {
    /// An error means that nothing has changed.
    pub(crate) fn obey(&mut self, request: Request) -> Result<(), String> {
        match request {
            Request::Send { .. } if self.is_achieved() => {
                return Err("the goal is achieved; `baton resume --objective` sets the next".into());
            }
            Request::Pause | Request::Interrupt { .. } if self.is_achieved() => {}
            Request::Stop if self.is_achieved() => self.void_verification(why::STOPPED),
            Request::Say(words) => {
                words.check()?;
                self.say(words);
            }
            Request::Send { to, text } => self.send(&to, text)?,
            Request::Answer { question, text } => self.answer(question, text)?,
            Request::Approve => self.approve_plan()?,
            Request::SetGoal(change) => self.change_goal(change, self.is_on_branch())?,
            Request::Resume(resume) => self.resume(resume)?,
            Request::Pause => self.pause(),
            Request::Interrupt { dialog } => self.interrupt(&dialog)?,
            Request::Stop => self.stop(),
            Request::Cancel { handle } => self.cancel_for_person(handle)?,
            Request::Archive => {
                self.obey(Request::Stop)?;
                self.head.archived = true;
                self.announce(Event::Archived);
            }
            Request::Unarchive if self.head.archived => {
                self.head.archived = false;
                self.announce(Event::Unarchived);
            }
            Request::Unarchive => {}
            Request::Recheck(recheck) => self.recheck(recheck)?,
            Request::Restored { checkpoint, paths } => self.restored(checkpoint, paths),
            Request::Fork => self.fork(),
            Request::Leave if self.rest() == Some(Rest::Idle) => self.end_all_commands(None),
            Request::Leave => {}
        }
        Ok(())
    }

    fn change_goal(&mut self, change: GoalChange, is_on_branch: bool) -> Result<(), String> {
        let spec = self.goal_after(&change)?;
        if !is_on_branch && spec.as_ref().is_some_and(|spec| spec.measure.is_some()) {
            return Err("a goal that is a number has its files put back, so it needs a task on a branch".into());
        }
        let message = change.objective.filter(|_| change.no_goal);
        if let Some(text) = &message {
            usable("the message", text, MESSAGE_BYTES)?;
        }
        self.set_goal(spec);
        if !change.protect.is_empty() {
            self.accept_protected_files();
        }
        if let Some(text) = message {
            self.deliver_message(&DialogId::main(), text);
        }
        Ok(())
    }

    fn resume(&mut self, Resume { settings, goal, words }: Resume) -> Result<(), String> {
        if let Some(settings) = &settings {
            self.check_settings(settings)?;
        }
        if let Some(words) = &words {
            words.check()?;
        }
        // The last part that can be refused.
        let is_on_branch = settings.as_ref().unwrap_or(&self.settings).branch.is_some();
        self.change_goal(goal, is_on_branch)?;
        if let Some(settings) = settings {
            *self.settings = settings;
        }
        if self.is_achieved() && words.as_ref().is_none_or(Words::is_blank) {
            self.doubt_receipt()?;
        }
        // Words that find nothing to lift are only words.
        if words.is_none() || self.has_hold_or_block() {
            self.lift_holds_and_blocks();
        }
        if let Some(words) = words {
            self.say(words);
        }
        Ok(())
    }

    /// A person who resumes an achieved goal wants it to hold for the files as they are.
    fn doubt_receipt(&mut self) -> Result<(), String> {
        match self.blocks.get(&BlockCause::StaleReceipt).map(|block| block.message.clone()) {
            Some(why) => self.reopen_goal(&why),
            None => self.recheck(Recheck::Reopen)?,
        }
        Ok(())
    }

    fn has_hold_or_block(&self) -> bool {
        self.head.hold.is_some() || !self.blocks.is_empty() || self.dialogs.iter().any(|(_, dialog)| dialog.interrupted)
    }

    fn lift_holds_and_blocks(&mut self) {
        if self.head.hold.take().is_some() {
            self.restart_held_commands();
        }
        self.head.archived = false;
        self.head.cool_downs.clear();
        self.announce(Event::Resumed);
        self.watch_silent_jobs_again();
        for cause in self.blocks.keys() {
            self.unblock(&cause);
        }
        for id in self.dialogs.keys() {
            self.dialogs[&id].interrupted = false;
            self.end_outage(&id);
            self.reset_stall_counts(&id);
        }
        self.touch_all();
    }

    fn check_settings(&self, settings: &Settings) -> Result<(), String> {
        settings.limits.check()?;
        let has_worked_in_place = self.head.has_start_checkpoint || self.goal.is_some() || self.is_busy();
        if settings.branch.is_some() != self.is_on_branch() && (self.is_on_branch() || has_worked_in_place) {
            return Err("a task that has begun cannot move between your folder and a branch; start a new one".into());
        }
        match self.settings.agents.keys().find(|agent| !settings.agents.contains_key(*agent)) {
            Some(agent) => Err(format!("the agent {agent} cannot leave the team of a task that has begun")),
            None => Ok(()),
        }
    }

    pub(crate) fn configure(&mut self, settings: Settings) -> Result<(), String> {
        self.check_settings(&settings)?;
        *self.settings = settings;
        Ok(())
    }

    pub fn is_stopped(&self) -> bool {
        self.head.hold == Some(Hold::Stopped) && !self.is_achieved()
    }

    fn pause(&mut self) {
        if self.head.hold.is_none() {
            self.head.hold = Some(Hold::Paused { since: self.ticket() });
            self.announce(Event::Paused);
        }
    }

    fn interrupt(&mut self, id: &DialogId) -> Result<(), String> {
        self.live_dialog(id)?;
        self.record(id, Event::Interrupted);
        self.cut(id, why::INTERRUPTED);
        self.end_outage(id);
        self.dialogs[id].interrupted = true;
        Ok(())
    }

    fn stop(&mut self) {
        if self.head.hold.replace(Hold::Stopped) != Some(Hold::Stopped) {
            self.announce(Event::Stopped);
        }
        for id in self.dialogs.keys() {
            self.cut(&id, why::STOPPED);
            self.end_outage(&id);
            self.stop_keeping_warm(&id);
        }
        self.abort_checkpoint();
        self.abort_own_checkout();
        self.abort_verifications_effect();
        if self.verification().is_some() {
            self.end_services();
        }
        self.end_all_commands(Some(why::STOPPED));
    }

    fn cancel_for_person(&mut self, handle: Handle) -> Result<(), String> {
        self.owner_of(handle).ok_or_else(|| format!("{handle} is not in flight; `baton status` lists what is"))?;
        match handle {
            Handle::Call(call) if self.is_closing(call) => {
                return Err(format!("{call} has ended, and its checkout is being closed"));
            }
            Handle::Call(call) => self.cancel_call(call, wording::CANCELLED_BY_PERSON, Caller::Told),
            Handle::Job(job) if self.jobs[&job].kind == JobKind::Check => {
                self.void_verification(why::CHECK_CANCELLED);
            }
            Handle::Job(job) => self.cancel_job(job, Some(why::CANCELLED)),
            Handle::Timer(timer) => self.cancel_timer(timer, Some(why::CANCELLED)),
        }
        Ok(())
    }

    /// The processes belong to the original, so the copy gives up its jobs without ending them.
    fn fork(&mut self) {
        self.announce(Event::Forked);
        for job in self.jobs.keys() {
            self.disown_job(job, Some(why::LEFT_WITH_ORIGINAL));
        }
        self.forget_scratch();
        for job in self.dying.keys() {
            self.dying.remove(&job);
        }
        for seq in self.notifications.keys() {
            self.alarms.remove(&Alarm::Notification(seq));
            self.notifications.remove(&seq);
        }
        self.abort_checkpoint();
        self.abort_verifications_effect();
        if self.is_rechecking() {
            self.announce(Event::VerificationVoided);
            self.goal_mut().stage = Stage::Achieved;
        }
        self.abort_own_checkout();
        self.branch.pending = None;
        self.head.notifying = None;
        self.head.ending_commands = false;
        self.head.has_driver = false;
        self.head.archived = false;
        self.head.hold = None;
        for id in self.running.clone() {
            self.cut(&id, why::FORKED);
            self.give_up_steps(&id);
        }
        for id in self.dialogs.keys() {
            self.dialogs[&id].turn = None;
        }
        self.pause();
    }
}
