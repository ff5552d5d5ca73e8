//! What goes into the kernel and what comes out.

use baton_transcript::{Answer, Failure, ToolCall, ToolOutput};
use serde::{Deserialize, Serialize};

use crate::{DialogId, Exit, GoalSpec, Handle, JobId, QuestionId, Record, RowUpdate, Settings, Span, Ticket, Time};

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
    Command(Command),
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
        activity: Activity,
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

/// What a person can do to a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Send {
        to: DialogId,
        text: String,
    },
    Answer {
        question: Option<QuestionId>,
        text: String,
    },
    Pause,
    Interrupt {
        dialog: DialogId,
    },
    Stop,
    Cancel {
        handle: Handle,
    },
    Resume,
    Archive,
    /// Sets or changes the goal; none drops it.
    SetGoal(Option<GoalSpec>),
    Configure(Settings),
    /// This task is a fresh copy of another.
    Fork,
    /// Ends what an idle task has left running.
    WindDown,
}

/// Why a command changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct Refusal(pub String);

/// The name of an isolated checkout, or none for the workspace itself.
pub type Folder = Option<String>;

/// Work for the runtime. Each names the input that answers it, and may be asked for again after a restart.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Gives `Answered` or `Failed`.
    Generate { dialog: DialogId, attempt: Ticket },
    /// Drops a request; gives nothing.
    Abort { attempt: Ticket },
    /// Gives `ToolFinished`. `repeated` says that it may have run before a restart.
    RunTool { dialog: DialogId, step: Ticket, call: ToolCall, folder: Folder, repeated: bool },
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
    CloseCheckout { dialog: DialogId, name: String, into: Folder, merge: bool },
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub text: String,
    pub next: u64,
    pub total: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Activity {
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
    pub changes: Vec<RowUpdate>,
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
}
