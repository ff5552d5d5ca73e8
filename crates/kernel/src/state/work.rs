//! What dialogs wait for: calls, jobs, timers and people.

use serde::{Deserialize, Serialize};

use crate::table::Row;
use crate::{
    Author, CallId, CallKind, DialogId, Folder, JobId, JobKind, Outcome, QuestionId, Service, Span, Ticket, Time,
    TimerId,
};

/// What calls, jobs and timers have in common.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Work {
    pub owner: DialogId,
    pub label: String,
    pub since: Time,
    pub ticket: Ticket,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub work: Work,
    pub kind: CallKind,
    pub callee: DialogId,
    /// The number of the caller's generation that made it.
    pub batch: u64,
    /// The caller's course at that time. In a later one, the caller no longer knows what it asked.
    #[serde(default)]
    pub course: u32,
    pub request: String,
    pub isolate: bool,
}

impl Row for Call {
    type Key = CallId;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.work.owner.clone()
    }
}

/// A call that has ended, until its caller takes the batch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Settled {
    pub call: Call,
    pub outcome: Outcome,
    pub text: String,
}

impl Row for Settled {
    type Key = CallId;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.call.work.owner.clone()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub work: Work,
    pub kind: JobKind,
    pub command: String,
    #[serde(default)]
    pub author: Author,
    pub folder: Folder,
    pub timeout: Option<Span>,
    /// False after a reboot, which may have wiped the mark of its start.
    pub may_start: bool,
    pub silence: Option<Silence>,
    /// Its owner is to be woken once it is found to be printing.
    pub check_in_due: bool,
    /// How far its owner has read the output.
    pub read_bytes: u64,
    #[serde(default)]
    pub service: ServiceFacts,
}

/// What a verification needs to know of a service.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ServiceFacts {
    /// The files that it was started on.
    pub tree: Option<String>,
    /// Newer files are no reason to start it again.
    pub is_ageless: bool,
    pub ports: Vec<u16>,
}

impl Job {
    pub fn as_service(&self) -> Service {
        Service {
            command: self.command.clone(),
            timeout: self.timeout,
            restart: !self.service.is_ageless,
            ports: self.service.ports.clone(),
        }
    }
}

impl Row for Job {
    type Key = JobId;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.work.owner.clone()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Silence {
    pub since: Time,
    pub bytes: u64,
    pub owner_told: bool,
}

/// A cancelled command whose processes may still be there.
#[derive(Serialize, Deserialize)]
pub(crate) struct Dying {
    pub owner: DialogId,
}

impl Row for Dying {
    type Key = JobId;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.owner.clone()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Timer {
    pub work: Work,
    #[serde(default)]
    pub length: Span,
}

impl Row for Timer {
    type Key = TimerId;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.work.owner.clone()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Question {
    pub dialog: DialogId,
    pub text: String,
    pub default: Option<String>,
}

impl Row for Question {
    type Key = QuestionId;
    type Group = DialogId;
    fn group(&self) -> DialogId {
        self.dialog.clone()
    }
}

/// A person's message to main.
#[derive(Serialize, Deserialize)]
pub(crate) struct Said {
    /// The question that it answers, which a model wrote.
    pub question: Option<String>,
    pub text: String,
}

impl Row for Said {
    type Key = Ticket;
    type Group = ();
    fn group(&self) {}
}
