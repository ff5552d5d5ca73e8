//! What goes into the kernel and what comes out.

use baton_transcript::{Answer, Failure, ToolCall, ToolOutput};
use serde::{Deserialize, Serialize};

use crate::{DialogId, Exit, Handle, JobId, Record, Request, RowUpdate, Settings, Span, Ticket, Time};

#[derive(Clone, Debug)]
pub enum Input {
    /// A process takes up the task. Until then facts are stored, commands can be ended, and nothing starts.
    Drive {
        boot: String,
    },
    /// The process lets go in good order, with no generation open.
    Release,
    /// The next deadline has come.
    Tick,
    Request(Request),
    /// The configuration, as a driver has found it at its start.
    Configure(Settings),
    Answered {
        dialog: DialogId,
        attempt: Ticket,
        answer: Answer,
        cost_micros: Option<u64>,
    },
    Failed {
        dialog: DialogId,
        attempt: Ticket,
        failure: Failure,
    },
    ToolFinished {
        step: Ticket,
        output: ToolOutput,
    },
    OutputRead {
        step: Ticket,
        page: Result<Page, String>,
    },
    CommandEnded {
        job: JobId,
        exit: Exit,
        output: String,
    },
    CommandGone {
        job: JobId,
    },
    AllCommandsGone,
    Probed {
        job: JobId,
        activity: JobActivity,
    },
    Printed {
        job: JobId,
    },
    Inspected {
        attempt: Ticket,
        result: Result<Inspection, String>,
    },
    CheckoutOpened {
        dialog: DialogId,
        result: Result<(), String>,
    },
    /// `note` tells the caller what became of the changes.
    CheckoutClosed {
        dialog: DialogId,
        note: String,
    },
}

/// The name of an isolated checkout, or none for the workspace itself.
pub type Folder = Option<String>;

/// Work for the runtime. Each names the input that answers it, and may be asked for again after a restart.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Gives `Answered` or `Failed`.
    Generate { dialog: DialogId, attempt: Ticket },
    /// Drops a request; gives nothing.
    Abort { attempt: Ticket },
    /// Gives `ToolFinished`.
    RunTool { dialog: DialogId, step: Ticket, call: ToolCall, folder: Folder, attempt: Attempt },
    /// Gives `OutputRead`.
    ReadOutput { step: Ticket, handle: Handle, offset: u64 },
    /// Gives `CommandEnded`. A command that has marked its start is picked up instead of started.
    RunCommand { job: JobId, command: String, folder: Folder, timeout: Option<Span>, may_start: bool },
    /// Gives `CommandGone`.
    EndCommand { job: JobId },
    /// Ends what finished commands have left running too. Gives `AllCommandsGone`.
    EndAllCommands,
    /// Gives `Probed`.
    Probe { job: JobId },
    /// Gives `Printed` once the job has printed more than `bytes`.
    Watch { job: JobId, bytes: u64 },
    /// Takes a snapshot and compares it with `baseline`. Gives `Inspected`.
    Inspect { attempt: Ticket, baseline: Option<String>, protect: Vec<String>, diff: bool },
    /// Gives `CheckoutOpened`.
    OpenCheckout { dialog: DialogId, name: String, from: Folder },
    /// Gives `CheckoutClosed`.
    CloseCheckout { dialog: DialogId, name: String, into: Folder, fate: Fate },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    First,
    /// It may have run before a restart.
    Repeated,
}

/// What becomes of the changes in a checkout.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Merge,
    SetAside,
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub text: String,
    pub next: u64,
    pub total: u64,
}

#[derive(Clone, Debug, Default)]
pub struct JobActivity {
    pub printed_at: Option<Time>,
    pub bytes: u64,
    pub cpu: Option<Span>,
}

#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// A hash of the workspace's content.
    pub workspace: String,
    pub protected_changed: Vec<String>,
    /// The changed files and the start of the diff, if it was asked for.
    pub diff: String,
    pub diff_is_whole: bool,
}

/// All that has happened since the last transition was taken. Effects start once the rest is stored.
#[derive(Debug, Default)]
pub struct Transition {
    pub rows: Vec<RowUpdate>,
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
}
