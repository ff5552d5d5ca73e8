//! What a person gives to make a goal a number.

use baton_kernel::{Direction, Measure};
use baton_transcript::Secrets;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MeasureOptions {
    pub minimize: Option<String>,
    pub maximize: Option<String>,
    pub target: Option<f64>,
    pub samples: Option<u32>,
}

impl MeasureOptions {
    pub fn has_command(&self) -> bool {
        self.minimize.is_some() || self.maximize.is_some()
    }

    /// None if nothing is asked for.
    pub fn applied_to(&self, current: Option<&Measure>, secrets: &Secrets) -> Result<Option<Measure>> {
        let (command, direction) = match (&self.minimize, &self.maximize, current) {
            _ if *self == Self::default() => return Ok(None),
            (Some(command), None, _) => (secrets.masked(command), Direction::Minimize),
            (None, Some(command), _) => (secrets.masked(command), Direction::Maximize),
            (None, None, Some(current)) => (current.command.clone(), current.direction),
            (None, None, None) => {
                let problem = "a target or samples need a command to measure with";
                return Err(Error::bad_option("minimize", problem, "; give --minimize or --maximize"));
            }
            (Some(_), Some(_), _) => {
                return Err(Error::bad_option("maximize", "a goal can minimize or maximize, but not both", ""));
            }
        };
        let same = current.filter(|current| current.command == command && current.direction == direction);
        let target = self.target.or(same.and_then(|same| same.target));
        Ok(Some(Measure { command, direction, target, samples: self.samples.or(same.and_then(|same| same.samples)) }))
    }
}
