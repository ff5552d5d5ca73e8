//! Opens, works in and closes checkouts as the runtime does.

use std::process::Command;

use baton_workspace::{Closed, Closing, Dependencies, OnConflict, Opened};

use crate::rig::Rig;

pub const MERGE: Closing = merge(1, OnConflict::Keep);

pub const fn merge(attempt: u32, on_conflict: OnConflict) -> Closing {
    Closing::Merge { attempt, on_conflict }
}

/// The figures count files.
pub fn gist(closed: &Closed) -> String {
    match closed {
        Closed::Merged { files, .. } => format!("merged {}", files.len()),
        Closed::HandedBack { conflicts, .. } => format!("handed back {}", conflicts.len()),
        Closed::Kept { files, conflicts, .. } => format!("kept {}, {} in conflict", files.len(), conflicts.len()),
    }
}

impl Rig {
    /// Does it twice, as after a crash.
    pub fn open(&self, name: &str) -> Opened {
        let open = || self.snapshots.open_checkout(name, &self.context.policy, Dependencies::Copy).unwrap();
        let opened = open();
        assert_eq!(open(), opened);
        opened
    }

    /// Does it twice, as after a crash.
    pub fn close(&self, name: &str, how: Closing) -> Closed {
        let close = || self.snapshots.close_checkout(name, &self.context.policy, how).unwrap();
        let closed = close();
        assert_eq!(close(), closed);
        closed
    }

    /// Runs a script in a checkout, with its sandbox and variables. `fails COMMAND` asserts that the command fails.
    pub fn inside(&self, name: &str, script: &str) -> String {
        let policy = self.snapshots.checkout_policy(name, &self.context.policy);
        let mut command = Command::new("sh");
        command.args(["-ec", &format!("fails() {{ if \"$@\"; then exit 9; fi; }}\n{script}")]);
        policy.confine(&mut command).unwrap();
        command.current_dir(policy.folder()).envs(self.snapshots.checkout_variables(name, &self.context.policy));
        let output = command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("SOURCE", &self.work).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }
}
