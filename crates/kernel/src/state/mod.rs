//! The live facts of a task. These types are the stored format: a change to one needs a migration.

mod blocks;
mod branch;
mod dialog;
mod goal;
mod head;
mod turns;
mod verification;
mod work;

pub use blocks::BlockCode;
pub(crate) use blocks::{Alarm, Block, BlockCause, Notification};
pub(crate) use branch::{Branch, OwnCheckout};
pub(crate) use dialog::*;
pub(crate) use goal::*;
pub(crate) use head::{Head, Hold, PendingCheckpoint};
pub(crate) use turns::{AskedTurn, Standing};
pub(crate) use verification::*;
pub(crate) use work::*;
