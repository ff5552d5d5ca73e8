//! The kernel and the real store under a seed: random teams, models, people, faults and restarts.
//! The promises are checked after every step. Then the faults stop, and the task must finish.

/// Fails the seed unless a condition holds.
macro_rules! require {
    ($holds:expr, $($diagnostic:tt)*) => {
        if !$holds {
            return Err(format!($($diagnostic)*).into());
        }
    };
}

mod dice;
mod loops;
mod model;
mod person;
mod promises;
mod simulation;
mod world;

pub use simulation::{Tally, simulate};

/// The error says which promise was broken, and how.
pub type Checked<T = ()> = Result<T, Box<dyn std::error::Error>>;
