//! What the tasks of one home take turns at.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// To run a verification's commands in the repository. It ends other tasks' checks and services there.
    Checks,
    /// The same turn, for as long as it takes to start a service. It leaves other tasks' services alone.
    Service,
    /// To measure, on the whole machine. It is taken after the repository's.
    Measurement,
}

/// A turn that another task has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AwaitedTurn {
    pub turn: Turn,
    pub holder: String,
}

impl fmt::Display for AwaitedTurn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let purpose = match self.turn {
            Turn::Checks => "run the checks",
            Turn::Service => "start a service",
            Turn::Measurement => "measure",
        };
        write!(f, "its turn to {purpose}, after the task {}", self.holder)
    }
}

/// Why a command was ended from outside its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Displacement {
    /// The task whose turn it was.
    pub by: String,
    /// Where the command listened.
    pub ports: Vec<u16>,
}
