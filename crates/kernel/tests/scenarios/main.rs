//! The kernel in virtual time. Each scenario is a short script and the trace that it must give.

mod calls;
mod harness;
mod trace;

mod activity;
mod asking_back;
mod asking_people;
mod blocks;
mod budgets;
mod checklist;
mod commands;
mod control;
mod courses;
mod delegation;
mod goal_table;
mod isolation;
mod next_goal;
mod outages;
mod output;
mod overdue;
mod progress;
mod refusal_codes;
mod requests;
mod restarts;
mod saying;
mod sizes;
mod sources;
mod threads;
mod verification;
mod waking;

mod prelude {
    pub use baton_kernel::*;
    pub use baton_transcript::{Answer, Failure, FailureKind, Stop, Usage};
    pub use serde_json::json;

    pub use crate::calls::*;
    pub use crate::harness::{Run, spec};
}
