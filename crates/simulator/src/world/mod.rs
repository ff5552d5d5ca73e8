//! What lies outside the kernel: the effects under way, the processes and the files.

mod branch;
mod commands;
mod effects;
mod files;
mod folders;
mod group;
mod late;
mod neighbours;
mod process;

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{DialogId, Effect, Input, JobId, Occasion, Span, Task, Ticket, Time, Turn};

use crate::Checked;
use crate::dice::Dice;
use crate::model::Models;
use branch::Repository;
use commands::Passed;
pub use files::TESTS;
use files::Workspace;
pub use folders::Tidier;
use group::Group;
pub use group::NO_MORE;
pub use process::{DESTROYS, FAILS, FORMATS, MISSING, REPORTS, SIZE, SPEED, TIME, WRITES, set_back};
use process::{NEVER, Process};

/// The name of a checkpoint that accepts the protected files.
pub const ACCEPTED: &str = "accepted";

pub struct World {
    models: Models,
    /// The effects of the present driver, and when each gives its input.
    pending: Vec<(Time, Effect)>,
    /// Results that nobody should be waiting for any more.
    pub late: Vec<Input>,
    pub boots: u64,
    /// The commands whose mark of a start is on disk.
    processes: BTreeMap<JobId, Process>,
    ever_started: BTreeSet<JobId>,
    tools_run: BTreeSet<Ticket>,
    checkouts: BTreeSet<String>,
    scratches: BTreeSet<String>,
    /// On a branch, this is the task's own checkout.
    pub workspace: Workspace,
    pub is_on_branch: bool,
    /// False while that checkout has not been made, or is put away.
    pub has_workspace: bool,
    pub repository: Repository,
    pub group: Group,
    /// A goal wants a plan, and none has been approved.
    is_planning: bool,
    /// The latest run of a measure.
    measuring: Option<JobId>,
    /// Commands that may still be dying, and whose results count for nothing.
    cancelled: BTreeSet<JobId>,
    /// How often others change the files while the team works, in percent.
    pub meddling: u64,
    pub passed: BTreeMap<JobId, Passed>,
    /// One of the person's checks has run in the workspace since a look last began or ended a verification.
    is_among_checks: bool,
    pub changed_among_checks: BTreeSet<String>,
    /// Why each checkpoint so far was tried.
    occasions: Vec<Occasion>,
    /// How often each dialog's cache has been refreshed since its last request.
    refreshes: BTreeMap<DialogId, u32>,
    /// Those that the present driver has.
    turns: BTreeMap<Ticket, Turn>,
}

impl World {
    pub fn new(dice: &mut Dice, is_on_branch: bool) -> Self {
        Self {
            models: Models::new(dice),
            pending: Vec::new(),
            late: Vec::new(),
            boots: 0,
            processes: BTreeMap::new(),
            ever_started: BTreeSet::new(),
            tools_run: BTreeSet::new(),
            checkouts: BTreeSet::new(),
            scratches: BTreeSet::new(),
            workspace: Workspace::new(dice),
            is_on_branch,
            has_workspace: !is_on_branch,
            repository: Repository::default(),
            group: Group::new(dice),
            is_planning: false,
            measuring: None,
            cancelled: BTreeSet::new(),
            meddling: dice.pick(&[0, 5, 25]),
            passed: BTreeMap::new(),
            is_among_checks: false,
            changed_among_checks: BTreeSet::new(),
            occasions: Vec::new(),
            refreshes: BTreeMap::new(),
            turns: BTreeMap::new(),
        }
    }

    pub fn next_due(&self) -> Option<Time> {
        self.pending.iter().map(|(due, _)| *due).min().filter(|due| *due != NEVER)
    }

    /// A delivery is under way, or files are going back to the best. Each is brief, and has much to lose.
    pub fn is_at_a_delicate_point(&self) -> bool {
        self.pending.iter().any(|(_, effect)| match effect {
            Effect::Checkpoint { occasion, .. } => matches!(occasion, Occasion::Best { .. }),
            other => matches!(other, Effect::Deliver { .. } | Effect::Publish { .. }),
        })
    }

    fn require_checkpoint(&self, occasion: &Occasion) -> Checked {
        require!(self.occasions.contains(occasion), "files change with no checkpoint for {occasion:?}");
        Ok(())
    }

    /// The processes and the throwaway checkouts stay with the original of a fork.
    pub fn fork(&mut self, task: &Task) {
        self.repository.excuse_unheard_pull_request(task.delivery());
        self.processes.clear();
        self.scratches.clear();
    }

    /// A driver begins by clearing away what the last one left.
    pub fn change_driver(&mut self, task: &Task) {
        self.drop_effects(|_| true);
        if task.settings().branch.as_ref().is_some_and(|branch| !branch.pull_request) {
            self.repository.excuse_unheard_pull_request(task.delivery());
        }
        self.turns.clear();
        self.scratches.retain(|name| task.scratch_name() == Some(name));
    }

    pub fn set_clock_back(&mut self, by: Span) {
        for (due, _) in &mut self.pending {
            set_back(due, by);
        }
        for process in self.processes.values_mut() {
            process.set_clock_back(by);
        }
    }
}

fn unless_broken<T>(dice: &mut Dice, value: T) -> Result<T, String> {
    if dice.fault(5) { Err("input/output error".into()) } else { Ok(value) }
}
