//! What a person decides about a task, and no model can change.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Measure, Span};

/// The agent of the main dialog.
pub const LEAD: &str = "lead";
pub const REVIEWER: &str = "reviewer";

/// The longest objective, message, answer or assignment.
pub const MESSAGE_BYTES: usize = 256_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub limits: Limits,
    /// Whether the goal waits for main's work in flight.
    pub defer: bool,
    /// Whether the checks also run on the starting tree, for the reviewer.
    #[serde(default)]
    pub compare: bool,
    /// Whether the person has a `notify` command.
    #[serde(default)]
    pub notifies: bool,
    /// Whether checks and services take turns with those of the repository's other tasks.
    #[serde(default)]
    pub takes_turns: bool,
    /// None for a task that works in the person's own folder.
    #[serde(default)]
    pub branch: Option<BranchSettings>,
    pub agents: BTreeMap<String, Agent>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BranchSettings {
    /// None for one of several attempts, until it has won.
    pub name: Option<String>,
    pub pull_request: bool,
}

/// As much of an agent as the rules depend on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub provider: String,
    pub context_tokens: u64,
    pub tools: Vec<String>,
    /// None where the model's cache needs no refreshing, or cannot have it.
    #[serde(default)]
    pub keep_warm: Option<KeepWarm>,
}

/// On the low side, so that an estimate errs towards an early handoff.
pub(crate) const BYTES_PER_TOKEN: u64 = 3;

impl Agent {
    pub(crate) fn context_bytes(&self) -> usize {
        usize::try_from(self.context_tokens.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeepWarm {
    pub every: Span,
    /// More refreshes than this would cost more than one miss.
    pub at_most: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub calls: u64,
    pub cost_usd: f64,
    pub tokens: Option<u64>,
    pub time: Option<Span>,
    pub rounds: u32,
    pub stalled_rounds: u32,
    pub patience: u32,
    pub diligence: u32,
    pub parallel: usize,
    pub depth: u32,
    pub wait: Span,
    pub check_in: Span,
    pub question: Span,
    pub foreground: Span,
    pub stream_idle: Span,
    pub stream_total: Span,
    pub outage: Span,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            calls: 2000,
            cost_usd: 50.0,
            tokens: None,
            time: None,
            rounds: 100,
            stalled_rounds: 3,
            patience: 10,
            diligence: 0,
            parallel: 16,
            depth: 4,
            wait: Span::minutes(10),
            check_in: Span::minutes(30),
            question: Span::minutes(30),
            foreground: Span::minutes(2),
            stream_idle: Span::minutes(5),
            stream_total: Span::minutes(120),
            outage: Span::minutes(12 * 60),
        }
    }
}

/// The limits that make up a task's budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Calls,
    CostUsd,
    Tokens,
    Time,
    Rounds,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("limits.")?;
        self.serialize(f)
    }
}

impl Limits {
    /// A limit's value times `factor`, as `-c` takes it.
    pub fn value_times(&self, limit: Limit, factor: u32) -> String {
        let times = |value: u64| value.saturating_mul(factor.into());
        match limit {
            Limit::Calls => times(self.calls).to_string(),
            Limit::CostUsd => (self.cost_usd * f64::from(factor)).to_string(),
            Limit::Tokens => times(self.tokens.unwrap_or_default()).to_string(),
            Limit::Time => Span(times(self.time.unwrap_or_default().0)).to_string().replace(' ', ""),
            Limit::Rounds => times(self.rounds.into()).to_string(),
        }
    }

    /// Refuses the values under which a task could never move, or would spin.
    pub fn check(&self) -> Result<(), String> {
        let positive = [
            ("cost_usd", self.cost_usd > 0.0 && self.cost_usd.is_finite()),
            ("rounds", self.rounds > 0),
            ("stalled_rounds", self.stalled_rounds > 0),
            ("patience", self.patience > 0),
            ("parallel", self.parallel > 0),
            ("wait", self.wait.0 > 0),
            ("stream_idle", self.stream_idle.0 > 0),
            ("stream_total", self.stream_total.0 > 0),
        ];
        match positive.iter().find(|(_, holds)| !holds) {
            Some((name, _)) => Err(format!("limits.{name} must be a finite amount above zero")),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalSpec {
    pub objective: String,
    /// Commands that must exit 0.
    pub checks: Vec<String>,
    /// Globs of files that must not change.
    pub protect: Vec<String>,
    pub review: bool,
    /// A person must approve a plan before any file changes.
    #[serde(default)]
    pub plan: bool,
    #[serde(default)]
    pub measure: Option<Measure>,
}
