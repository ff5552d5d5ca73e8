//! Which commands may start, and how they end.

use baton_kernel::{Author, Effect, Exit, Folder, Input, JobId, Occasion, Time};
use baton_transcript::Digest;

use super::files::Files;
use super::{DESTROYS, World};
use crate::Checked;
use crate::dice::Dice;

/// A command that exited 0 in the workspace or in the checkout of a commit, with the files at its start and at its end.
pub struct Passed {
    pub command: String,
    pub output: String,
    /// The tree that was checked out for it.
    pub commit: Option<String>,
    pub found: Files,
    pub left: Files,
}

impl World {
    pub fn running_command(&self, now: Time) -> Option<JobId> {
        self.processes.iter().find(|(_, process)| process.ends > now).map(|(job, _)| *job)
    }

    pub(super) fn admit_command(
        &mut self,
        now: Time,
        job: JobId,
        command: &str,
        author: Author,
        folder: &Folder,
    ) -> Checked {
        // A recheck's command can begin in the very commit in which a goal with a plan cancels it.
        if self.cancelled.contains(&job) && author != Author::Agent {
            self.require_folder(folder)?;
        } else {
            self.require_leave_to_work_in(folder)?;
        }
        let is_running = |job: &JobId| self.processes.get(job).is_some_and(|process| process.ends > now);
        let measurement = self.measuring.filter(|job| is_running(job) && !self.cancelled.contains(job));
        let rival = if author == Author::Measure { self.running_command(now) } else { measurement };
        require!(rival.is_none(), "{job} runs beside {rival:?}, and one of them is a measurement");
        self.measuring = (author == Author::Measure).then_some(job);
        let is_in_commit = folder.as_ref().is_some_and(|name| self.workspace.commits.contains_key(name));
        require!(!is_in_commit || author != Author::Agent, "an agent's command runs in the checkout of a commit");
        self.is_among_checks |= author == Author::Person && (is_in_commit || folder.is_none());
        require!(self.ever_started.insert(job), "{job} was started twice");
        require!(author != Author::Evidence || folder.is_none(), "evidence is replayed in {folder:?}");
        if folder.is_none() {
            self.require_checkpoint(&Occasion::Start)?;
            if command.starts_with(DESTROYS) {
                self.require_checkpoint(&Occasion::BeforeCommand { command: command.into() })?;
            }
        }
        Ok(())
    }

    pub(super) fn command_ended(&mut self, job: JobId) -> Input {
        let Some(process) = self.processes.get_mut(&job) else {
            return Input::CommandEnded {
                job,
                exit: Exit::Lost,
                output: Digest { text: String::new(), is_whole: true },
            };
        };
        process.write_to(&mut self.workspace);
        let left = self.workspace.files_in(&process.folder);
        if let (Exit::Code(0), Some(found), Some(left)) = (&process.exit, process.found.clone(), left) {
            let commit = process.folder.as_ref().map(|name| self.workspace.commits[name].0.clone());
            let (command, output) = (process.command.clone(), process.output.clone());
            self.passed.insert(job, Passed { command, output, commit, found, left });
        }
        let output = Digest { text: process.output.clone(), is_whole: true };
        Input::CommandEnded { job, exit: process.exit.clone(), output }
    }

    pub(super) fn kill(&mut self, now: Time, is_meant: impl Fn(JobId) -> bool) {
        for (_, process) in self.processes.iter_mut().filter(|(job, _)| is_meant(**job)) {
            process.kill(now, Exit::Signal(15));
        }
        for (due, effect) in &mut self.pending {
            if matches!(effect, Effect::RunCommand { job, .. } if is_meant(*job)) {
                *due = now;
            }
        }
    }

    /// Ends every process, and may wipe the mark of its start.
    pub fn reboot(&mut self, dice: &mut Dice, now: Time) {
        self.boots += 1;
        for process in self.processes.values_mut() {
            process.kill(now, Exit::Lost);
        }
        self.processes.retain(|_, _| dice.chance(60));
    }
}
