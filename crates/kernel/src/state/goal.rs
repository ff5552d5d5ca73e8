//! The goal, and what earlier rounds and goals have left.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Claim, Scratch, Submission, Verification};
use crate::table::Row;
use crate::tools::GoalVerify;
use crate::{ClosedQuestion, CommandRun, GoalSpec, Item, Receipt, RefusalCode, Scores, Spend, Ticket};

#[derive(Serialize, Deserialize)]
pub(crate) struct Goal {
    pub spec: GoalSpec,
    /// What the task had spent when this goal began.
    pub spend_before: Spend,
    /// The workspace as it was when the goal began; none until that snapshot is in.
    pub baseline: Option<String>,
    #[serde(default)]
    pub protected: ProtectedAs,
    pub stage: Stage,
    /// It stays while it is rechecked.
    pub receipt: Option<Receipt>,
    pub round: u32,
    pub verdict: Option<GoalVerify>,
    pub verdict_requested: bool,
    /// In this round, main wrote a file, started background work or closed an item.
    pub acted: bool,
    /// Main's turn ended on a `continue` that was only waiting.
    pub only_waiting: bool,
    pub stalled_rounds: u32,
    pub passed_evidence: BTreeSet<String>,
    /// The check that could not be run at the last claim.
    #[serde(default)]
    pub unrunnable_check: Option<String>,
    #[serde(default)]
    pub approved_plan: Option<String>,
    /// Where the team works until then.
    #[serde(default)]
    pub plans_checkout: Option<Scratch>,
    /// None until the start of a goal that is a number has been measured.
    #[serde(default)]
    pub scores: Option<Scores>,
    /// The round of the last gain, or in which a person last stepped in.
    #[serde(default)]
    pub patient_since: u32,
    #[serde(default)]
    pub best_slot: Slot,
}

/// One of the two checkouts in which commits are checked and measured.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) enum Slot {
    First,
    #[default]
    Second,
}

impl Goal {
    pub fn new(spec: GoalSpec, spend_before: Spend) -> Self {
        Self {
            spec,
            spend_before,
            baseline: None,
            protected: ProtectedAs::AtStart,
            stage: Stage::Working,
            receipt: None,
            round: 1,
            verdict: None,
            verdict_requested: false,
            acted: false,
            only_waiting: false,
            stalled_rounds: 0,
            passed_evidence: BTreeSet::new(),
            unrunnable_check: None,
            approved_plan: None,
            plans_checkout: None,
            scores: None,
            patient_since: 0,
            best_slot: Slot::default(),
        }
    }

    /// Takes other terms, and keeps the starting point, the round, the plan and the scores that still mean the same.
    /// Files that are going back to the best still do.
    pub fn start_over(&mut self, spec: GoalSpec) {
        let scores = self.scores.take().zip(spec.measure.clone());
        let scores = scores.filter(|(scores, measure)| scores.measure.is_same_scale(measure));
        let stage = std::mem::replace(&mut self.stage, Stage::Working);
        *self = Self {
            stage: if matches!(stage, Stage::Settling(_)) { stage } else { Stage::Working },
            approved_plan: self.approved_plan.take(),
            plans_checkout: self.plans_checkout.take(),
            scores: scores.map(|(scores, measure)| Scores { measure, ..scores }),
            patient_since: self.round - 1,
            best_slot: self.best_slot,
            baseline: self.baseline.take(),
            protected: std::mem::take(&mut self.protected),
            round: self.round,
            ..Self::new(spec, self.spend_before)
        };
    }
}

/// How the protected files must stay.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum ProtectedAs {
    #[default]
    AtStart,
    /// As they are now, which a checkpoint has yet to record.
    Now,
    InTree(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Stage {
    Working,
    /// The round is over and its checkpoint is being taken. `why` opens the next.
    Closing {
        why: String,
        #[serde(default)]
        judged_on: JudgedOn,
    },
    Verifying(Box<Verification>),
    /// A trial is over, and the files are going back to the best. Only dropping the goal calls that off.
    Settling(Box<Settling>),
    Achieved,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Settling {
    /// The best's. Another measure may have wiped the scores since.
    pub tree: String,
    pub claim: Claim,
    pub submission: Submission,
    /// How the trial went, for main.
    pub news: String,
}

/// The files on which a round's progress is judged.
#[derive(Default, Serialize, Deserialize)]
pub(crate) enum JudgedOn {
    #[default]
    Checkpoint,
    /// What the checks wrote after the claim is nobody's progress.
    Claim(String),
    /// Work is in flight, or main has declared a block.
    Nothing,
}

/// Something that has been seen in this goal, known only by its hash: a state of the work, or a failure on a tree.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fingerprint;

impl Row for Fingerprint {
    type Key = String;
    type Group = ();
    fn group(&self) {}
}

/// A file that the person's checks write, keyed by its path.
#[derive(Serialize, Deserialize)]
pub(crate) struct CheckOutput;

impl Row for CheckOutput {
    type Key = String;
    type Group = ();
    fn group(&self) {}
}

/// What the next reviewer must hear of this goal's past.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Dossier {
    /// The latest few.
    pub refusals: Vec<PastRefusal>,
    /// Answered by a person, but not to main, whose exchanges are kept anyway.
    pub answers: Vec<ClosedQuestion>,
    pub defaults: Vec<ClosedQuestion>,
    /// How each check did on the starting tree.
    pub checks_before: BTreeMap<String, CommandRun>,
    pub assignments: u64,
    pub isolated_assignments: u64,
    /// The tasks that have been at work in the same folder.
    #[serde(default)]
    pub neighbours: Vec<String>,
    /// By the number of their job, the services that other tasks' checks have ended.
    #[serde(default)]
    pub displaced_services: BTreeMap<u64, crate::Service>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PastRefusal {
    pub round: u32,
    pub code: RefusalCode,
    pub detail: String,
}

/// What the rules need of the goals so far. The rest of each is in the log.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct GoalHistory {
    /// How many goals have begun.
    pub count: u32,
    /// The latest achieved goal that is no longer the current one.
    pub achieved: Option<Achievement>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Achievement {
    pub spec: GoalSpec,
    pub receipt: Receipt,
    /// What the person said before this was about that goal.
    pub until: Ticket,
}

/// The parts of the Taskdoc that are text.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sections {
    pub constraints: String,
    pub progress: String,
}

/// Each item has a row, keyed by its place, so that ticking one stores only that one.
impl Row for Item {
    type Key = usize;
    type Group = String;
    fn group(&self) -> String {
        self.id.clone()
    }
}
