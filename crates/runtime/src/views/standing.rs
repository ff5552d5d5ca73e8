//! What interfaces ask of a status, so that none of them decides it.

use baton_kernel::{Activity, Handle, TaskState};

use crate::{Error, GroupStatus, MemberStatus, Result, TaskStatus};

impl TaskStatus {
    /// Refuses a malformed task, for a caller that needs more of it than the diagnostic.
    pub fn readable(self) -> Result<Self> {
        match self.diagnostic {
            Some(diagnostic) => Err(Error::Malformed { id: self.id, diagnostic }),
            None => Ok(self),
        }
    }

    /// It has work to do, and no process is doing it.
    pub fn lacks_driver(&self) -> bool {
        matches!(self.status.state, TaskState::Running | TaskState::Waiting) && !self.driven
    }

    /// No agent or job is at work, so a restore is allowed whoever drives the task.
    pub fn is_ready_for_restore(&self) -> bool {
        let has_jobs = self.status.in_flight.iter().any(|work| matches!(work.handle, Handle::Job(_)));
        matches!(self.status.activity, Activity::AtRest(_)) && !has_jobs
    }
}

impl GroupStatus {
    /// The members whose needs count. Once an attempt has won, the others need nothing.
    pub fn contenders(&self) -> impl Iterator<Item = &MemberStatus> {
        self.members.iter().filter(|member| self.winner.as_ref().is_none_or(|winner| *winner == member.id))
    }
}
