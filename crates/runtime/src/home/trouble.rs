//! Why a task cannot be driven. The process that finds out may have nobody watching it, so the reason is kept for
//! `status`, and the person is notified. It is a file, since the trouble may be the store itself.

use std::fs;
use std::path::Path;

use crate::config::setup::{SETUP_KEY, Setup, stored};
use crate::driver::effects::notify::Notification;
use crate::error::remove_if_present;
use crate::{Config, Error, Home, Overrides};

const FILE: &str = "trouble";
/// Holds the reason that the person has been told.
const NOTIFIED: &str = "trouble-notified";
/// The same for a fault in the configuration, which all tasks share. It lies beside them, under a name that is no id.
const SHARED_NOTIFIED: &str = ".trouble-notified";

pub(super) fn read(folder: &Path) -> Option<String> {
    fs::read_to_string(folder.join(FILE)).ok()
}

pub(crate) fn clear(folder: &Path) {
    if folder.join(FILE).exists() {
        remove_if_present(&folder.join(FILE));
        remove_if_present(&folder.join(NOTIFIED));
        remove_if_present(&folder.with_file_name(SHARED_NOTIFIED));
    }
}

impl Home {
    pub(super) fn has_trouble(&self, id: &str) -> bool {
        read(&self.tasks_folder().join(id)).is_some()
    }

    /// What is wrong with `config.toml`, whatever the task.
    pub(super) fn config_trouble(&self) -> Option<String> {
        Config::load(self.path(), &Overrides::default()).err().map(|error| error.to_string())
    }

    pub(super) fn is_config_trouble(&self, error: &Error) -> bool {
        self.config_trouble() == Some(error.to_string())
    }

    /// One reason is notified once, however often it is met. A notification that fails is sent the next time.
    pub async fn report_trouble(&self, id: &str, trouble: &Error) {
        tracing::warn!(task = id, error = %trouble, "cannot drive the task");
        let Ok(folder) = self.folder(id) else { return };
        let reason = trouble.to_string();
        let save = |file: &Path| {
            if let Err(error) = fs::write(file, &reason) {
                tracing::warn!(task = id, %error, "cannot store why the task is not driven");
            }
        };
        save(&folder.join(FILE));
        let mark = if self.is_config_trouble(trouble) {
            folder.with_file_name(SHARED_NOTIFIED)
        } else {
            folder.join(NOTIFIED)
        };
        if fs::read_to_string(&mark).is_ok_and(|notified| notified == reason) {
            return;
        }
        let setup: Option<Setup> = self.read(id).and_then(|store| stored(&store, id, SETUP_KEY)).ok();
        let (workspace, overrides) =
            setup.map_or((folder.clone(), Overrides::default()), |it| (it.workspace, it.overrides));
        let notification = Notification {
            event: serde_json::json!({"task": id, "type": "cannot_run", "message": reason}),
            message: format!("Baton task {id} cannot run: {reason}"),
        };
        match notification.send(&Config::for_notifying(self.path(), &overrides), self.path(), &workspace).await {
            Ok(()) => save(&mark),
            Err(error) => tracing::warn!(task = id, error, "cannot notify that the task is not driven"),
        }
    }
}
