//! A task on a branch: its own checkout, and what it has handed over.

use serde::{Deserialize, Serialize};

use crate::{Delivery, Ticket};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Branch {
    pub checkout: OwnCheckout,
    /// The newest receipt's tree. When other terms take that receipt away, an older goal's must not stand in for it.
    pub verified: String,
    /// The latest.
    pub delivery: Option<Delivery>,
    /// The effect that makes a delivery, or its pull request.
    pub pending: Option<Ticket>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum OwnCheckout {
    /// Between two drivers it may be put away, so each asks for it.
    #[default]
    Unknown,
    Opening(Ticket),
    Open,
}
