//! The cool-down that all tasks on one provider share.

use std::fs;
use std::io;
use std::path::PathBuf;

use baton_kernel::Time;
use baton_models::Model;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{create_folder, name_for};
use crate::error::remove_if_present;
use crate::{Home, now};

const FOLDER: &str = "cool-downs";

#[derive(Serialize, Deserialize)]
pub struct CoolDown {
    /// The task that was told to wait.
    pub task: String,
    pub since: Time,
    pub until: Time,
}

impl Home {
    /// The one that is in force. A clock that is set back must not stretch it.
    pub(crate) fn cool_down(&self, model: &Model) -> Option<CoolDown> {
        let stored: CoolDown = serde_json::from_slice(&fs::read(self.cool_down_file(model)).ok()?).ok()?;
        (stored.since..stored.until).contains(&now()).then_some(stored)
    }

    /// A longer one stays.
    pub(crate) fn share_cool_down(&self, model: &Model, cool_down: &CoolDown) -> io::Result<()> {
        if self.cool_down(model).is_some_and(|shared| shared.until >= cool_down.until) {
            return Ok(());
        }
        let folder = self.neighbours_folder(FOLDER);
        create_folder(&folder)?;
        let file = NamedTempFile::new_in(folder)?;
        fs::write(&file, serde_json::to_vec(cool_down)?)?;
        file.persist(self.cool_down_file(model))?;
        Ok(())
    }

    pub(crate) fn end_cool_down(&self, model: &Model) {
        remove_if_present(&self.cool_down_file(model));
    }

    /// With `-c`, two tasks can mean different services by one name.
    fn cool_down_file(&self, model: &Model) -> PathBuf {
        self.neighbours_folder(FOLDER).join(name_for(format!("{} {}", model.provider(), model.address()).as_bytes()))
    }
}
