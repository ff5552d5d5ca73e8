//! What goes into the kernel and what comes out.

use std::collections::BTreeMap;

use baton_transcript::{Answer, Charge, Digest, Failure, ToolCall, ToolOutput};
use serde::{Deserialize, Serialize};

use crate::{
    Allowance, CheckoutEnd, Checkpoint, Delivery, DialogId, Displacement, Exit, Handle, Inspect, Inspection, JobId,
    Occasion, Record, Request, RowUpdate, Settings, Span, Ticket, Time, Turn,
};

#[derive(Clone, Debug)]
pub enum Input {
    /// A process takes up the task. Until then facts are stored, commands can be ended, and nothing starts.
    Drive {
        boot: String,
        surroundings: Surroundings,
    },
    /// The process lets go in good order, with no generation open.
    Release,
    /// The task has come from another machine, and its checkouts have been made again. It comes before `Drive`.
    Moved(TaskCopy),
    /// The next deadline has come.
    Tick,
    /// The machine's clock has jumped back.
    ClockSetBack {
        by: Span,
    },
    Request(Request),
    /// The configuration, as a driver has found it at its start.
    Configure(Settings),
    /// What the task's group lets it spend from now on. Each driver says so anew.
    Allow(Allowance),
    Answered {
        dialog: DialogId,
        attempt: Ticket,
        answer: Answer,
        /// The calls that were miswritten but can mean only one thing, as they are to run, by their place.
        mended: BTreeMap<usize, ToolCall>,
        charge: Charge,
    },
    Failed {
        dialog: DialogId,
        attempt: Ticket,
        failure: Failure,
    },
    /// A request that gave no answer has cost something: it failed, was dropped, or only kept a cache warm.
    Charged {
        agent: String,
        charge: Charge,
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
        output: Digest,
    },
    /// In place of `CommandEnded`: another task has ended it.
    CommandDisplaced {
        job: JobId,
        why: Displacement,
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
    /// The service listens, has ended, or has had its time.
    ServiceAwaited {
        attempt: Ticket,
    },
    Checkpointed {
        attempt: Ticket,
        result: Result<Checkpoint, String>,
    },
    Inspected {
        attempt: Ticket,
        result: Result<Inspection, String>,
    },
    /// The text tells the callee its folder, and what was carried over.
    CheckoutOpened {
        dialog: DialogId,
        result: Result<String, String>,
    },
    /// `note` is for the caller or, if the changes were handed back, for the callee.
    CheckoutClosed {
        dialog: DialogId,
        end: CheckoutEnd,
        note: String,
    },
    /// In place of `CheckoutOpened` or `ScratchOpened`: the setup command was ended, and the checkout is gone.
    SetupCut {
        name: String,
    },
    ScratchOpened {
        name: String,
        result: Result<String, String>,
    },
    OwnCheckoutOpened {
        attempt: Ticket,
        result: Result<Surroundings, String>,
    },
    CheckedOut {
        attempt: Ticket,
        result: Result<(), String>,
    },
    /// Another task has the turn, and the wait goes on.
    TurnRefused {
        attempt: Ticket,
        holder: String,
    },
    TurnTaken {
        attempt: Ticket,
        result: Result<(), String>,
    },
    /// That task is at work in the same folder.
    NeighbourMet {
        task: String,
    },
    /// That task was told to wait.
    CoolDownShared {
        provider: String,
        until: Time,
        task: String,
    },
    Delivered {
        attempt: Ticket,
        result: Result<Delivery, String>,
    },
    Notified {
        seq: u64,
        result: Result<(), String>,
    },
}

/// How much of its past a task has brought from another machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskCopy {
    Whole,
    /// That machine may have gone on after the copy was made.
    Behind,
}

/// The name of a checkout, or none for the workspace itself.
pub type Folder = Option<String>;

/// Work for the runtime. Each names the input that answers it, and may be asked for again after a restart.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Gives `Answered` or `Failed`.
    Generate { dialog: DialogId, attempt: Ticket },
    /// Refreshes the service's cache of a dialog's course. Gives `Charged`.
    KeepWarm { dialog: DialogId },
    /// Drops a request or a snapshot. Gives at most `Charged`.
    Abort { attempt: Ticket },
    /// Gives `ToolFinished`.
    RunTool { dialog: DialogId, step: Ticket, call: ToolCall, folder: Folder, attempt: Attempt },
    /// Gives `OutputRead`.
    ReadOutput { step: Ticket, handle: Handle, query: OutputQuery },
    /// Gives `CommandEnded`. A command that has marked its start is picked up instead of started.
    RunCommand { job: JobId, command: String, author: Author, folder: Folder, timeout: Option<Span>, may_start: bool },
    /// Gives `CommandGone`.
    EndCommand { job: JobId },
    /// Ends what finished commands have left running too. Gives `AllCommandsGone`.
    EndAllCommands,
    /// Gives `Probed`.
    Probe { job: JobId },
    /// Gives `Printed` once the job has printed more than `bytes`.
    Watch { job: JobId, bytes: u64 },
    /// Gives `ServiceAwaited`.
    AwaitService { attempt: Ticket, job: JobId, ports: Vec<u16> },
    /// Gives `Checkpointed`.
    Checkpoint { attempt: Ticket, occasion: Occasion },
    /// Gives `Inspected`.
    Inspect { attempt: Ticket, inspect: Inspect },
    /// Gives `CheckoutOpened`.
    OpenCheckout { dialog: DialogId, name: String, from: Folder },
    /// Gives `CheckoutClosed`.
    CloseCheckout { dialog: DialogId, name: String, into: Folder, fate: Fate },
    /// Makes a throwaway checkout of `tree`, from which `start` can be reached. Gives `ScratchOpened`.
    OpenScratch { name: String, tree: String, start: Option<String> },
    /// Gives nothing.
    DiscardScratch { name: String },
    /// Gives `TurnRefused` for each task that it waits for, and then `TurnTaken`.
    TakeTurn { attempt: Ticket, turn: Turn },
    /// Ends a turn, or the wait for it. Gives nothing.
    DropTurn { attempt: Ticket },
    /// Tells the other tasks on a provider to wait too. Gives nothing.
    ShareCoolDown { provider: String, until: Time },
    /// Makes the checkout that a task on a branch works in, unless it is there. Gives `OwnCheckoutOpened`.
    OpenOwnCheckout { attempt: Ticket },
    /// Makes the checkout `name` hold the commit that `tree` would be delivered as. Gives `CheckedOut`.
    CheckOut { attempt: Ticket, name: String, tree: String },
    /// Commits the last receipt's files to the branch, unless that has been done. Gives `Delivered`.
    Deliver { attempt: Ticket, branch: String },
    /// Pushes the commit, and opens a pull request unless there is one. Gives `Delivered`.
    Publish { attempt: Ticket, delivery: Delivery },
    /// Hands the event `seq` to the person's `notify` command. Gives `Notified`.
    Notify { seq: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    First,
    /// It may have run before a restart.
    Repeated,
}

/// Who wrote a command, which decides how it is run and what it may see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Author {
    #[default]
    Agent,
    /// An agent, as evidence of a claim.
    Evidence,
    Person,
    /// The person, as the measure of a goal. Its standard output must come last.
    Measure,
}

/// What becomes of the changes in a checkout.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    /// A conflict goes back to the callee.
    Merge,
    /// The callee has had its conflict back, so another goes to the caller.
    MergeAgain,
    SetAside,
}

/// What agents are told of where they work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    pub workspace: String,
    /// A few lines on the system, the repository and the sandbox.
    pub facts: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OutputQuery {
    pub offset: u64,
    /// A regular expression for the lines that are wanted.
    pub pattern: Option<String>,
    /// In lines.
    pub limit: Option<usize>,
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

/// All that has happened since the last transition was taken. Effects start once the rest is stored.
#[derive(Debug, Default)]
pub struct Transition {
    pub rows: Vec<RowUpdate>,
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
}
