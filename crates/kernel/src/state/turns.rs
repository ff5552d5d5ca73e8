//! The turns that a task has, or has asked for.

use serde::{Deserialize, Serialize};

use crate::{Ticket, Turn};

#[derive(Serialize, Deserialize)]
pub(crate) struct AskedTurn {
    pub turn: Turn,
    pub attempt: Ticket,
    pub standing: Standing,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Standing {
    Asked,
    Behind(String),
    Held,
}
