//! The kernel in virtual time. Each scenario is a short script and the trace that it must give.

mod calls;
mod harness;
mod machine;
mod trace;

mod activity;
mod asking_back;
mod asking_people;
mod blocks;
mod branches;
mod budgets;
mod cache;
mod checklist;
mod checkpoints;
mod commands;
mod conflicts;
mod control;
mod courses;
mod delegation;
mod goal_table;
mod isolation;
mod moves;
mod moving_files;
mod neighbours;
mod next_goal;
mod notifications;
mod numbers;
mod outages;
mod output;
mod overdue;
mod plans;
mod progress;
mod rechecks;
mod refusal_codes;
mod requests;
mod restarts;
mod reviewing;
mod saying;
mod services;
mod setbacks;
mod sizes;
mod sources;
mod spinning;
mod surroundings;
mod threads;
mod verification;
mod waking;

mod prelude {
    pub use baton_kernel::*;
    pub use baton_transcript::{Answer, Charge, Failure, FailureKind, Stop, Usage};
    pub use serde_json::json;

    pub use crate::calls::*;
    pub use crate::harness::{Run, answered, spec};
}
