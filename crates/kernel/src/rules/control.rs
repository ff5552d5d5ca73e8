//! What a person's commands do.

use crate::state::Hold;
use crate::{Command, DialogId, Event, Handle, JobKind, Rest, Settings, Task};

impl Task {
    /// An error means that nothing has changed.
    pub(crate) fn obey(&mut self, command: Command) -> Result<(), String> {
        match command {
            Command::Send { .. } if self.is_achieved() => {
                return Err("the goal is achieved; `baton resume --objective` sets the next".into());
            }
            Command::Pause | Command::Interrupt { .. } | Command::Stop if self.is_achieved() => {}
            Command::Send { to, text } => self.send(&to, text)?,
            Command::Answer { question, text } => self.answer(question, text)?,
            Command::Pause => self.pause(),
            Command::Interrupt { dialog } => self.interrupt(&dialog)?,
            Command::Stop => self.stop(),
            Command::Cancel { handle } => self.cancel_for_person(handle)?,
            Command::Resume => self.resume(),
            Command::Archive => {
                self.obey(Command::Stop)?;
                self.head.archived = true;
                self.announce(Event::Archived);
            }
            Command::SetGoal(spec) => self.set_goal(spec)?,
            Command::Configure(settings) => self.configure(settings)?,
            Command::Fork => self.fork(),
            Command::WindDown if self.rest() == Some(Rest::Idle) => self.end_all_commands(None),
            Command::WindDown => {}
        }
        Ok(())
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
        self.cut(id, "a person interrupted you");
        self.end_outage(id);
        self.dialogs[id].interrupted = true;
        Ok(())
    }

    fn stop(&mut self) {
        const WHY: &str = "a person stopped the task";
        if self.head.hold.replace(Hold::Stopped) != Some(Hold::Stopped) {
            self.announce(Event::Stopped);
        }
        for id in self.dialogs.keys() {
            self.cut(&id, WHY);
            self.end_outage(&id);
        }
        self.end_all_commands(Some(WHY));
    }

    fn cancel_for_person(&mut self, handle: Handle) -> Result<(), String> {
        const WHY: &str = "a person cancelled it";
        self.owner_of(handle).ok_or_else(|| format!("{handle} is not in flight; `baton status` lists what is"))?;
        match handle {
            Handle::Call(call) if self.is_closing(call) => {
                return Err(format!("{call} has ended, and its checkout is being closed"));
            }
            Handle::Call(call) => self.cancel_call(call, "A person cancelled it.", true),
            Handle::Job(job) if self.jobs[&job].kind == JobKind::Check => {
                self.void_verification("a person cancelled a check");
            }
            Handle::Job(job) => self.cancel_job(job, Some(WHY)),
            Handle::Timer(timer) => self.cancel_timer(timer, Some(WHY)),
        }
        Ok(())
    }

    fn resume(&mut self) {
        (self.head.hold, self.head.archived) = (None, false);
        self.head.cool_downs.clear();
        self.announce(Event::Resumed);
        self.renew_patience();
        for cause in self.blocks.keys() {
            self.unblock(&cause);
        }
        for id in self.dialogs.keys() {
            self.dialogs[&id].interrupted = false;
            self.end_outage(&id);
            self.forgive(&id);
        }
        self.touch_all();
    }

    fn configure(&mut self, settings: Settings) -> Result<(), String> {
        settings.limits.check()?;
        if let Some(agent) = self.settings.agents.keys().find(|agent| !settings.agents.contains_key(*agent)) {
            return Err(format!("the agent {agent} cannot leave the team of a task that has begun"));
        }
        *self.settings = settings;
        Ok(())
    }

    /// The processes belong to the original, so the copy gives up its jobs without ending them.
    fn fork(&mut self) {
        self.announce(Event::Forked);
        for job in self.jobs.keys() {
            self.disown_job(job, Some("this task is a fork, and the command stayed with the original"));
        }
        for job in self.dying.keys() {
            self.dying.remove(&job);
        }
        (self.head.sweeping, self.head.attended, self.head.archived, self.head.hold) = (false, false, false, None);
        for id in self.running.clone() {
            self.cut(&id, "the task was forked");
            self.give_up_steps(&id);
        }
        for id in self.dialogs.keys() {
            self.dialogs[&id].turn = None;
        }
        self.pause();
    }
}
