use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use baton_sandbox::{Policy, Settings};
use baton_transcript::ToolOutput;
use baton_workspace::{Checkpoint, Keep, NewCheckpoint, Restored, Snapshots, Start, ToolContext, run_tool};
use serde_json::Value;

/// A workspace and a home for Baton, side by side.
pub struct Rig {
    _guard: Option<tempfile::TempDir>,
    pub root: PathBuf,
    pub work: PathBuf,
    pub snapshots: Snapshots,
    pub context: ToolContext,
}

impl Rig {
    pub fn new(script: &str) -> Self {
        let guard = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let root = guard.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("work")).unwrap();
        fs::create_dir_all(root.join("home/tasks/t")).unwrap();
        let rig = Self { _guard: Some(guard), ..Self::at(root) };
        rig.sh(script);
        rig
    }

    pub fn at(root: PathBuf) -> Self {
        let work = root.join("work");
        let context = ToolContext {
            policy: Arc::new(Policy::new(&Settings::default(), &root.join("home"), &work)),
            seen: Arc::default(),
            protected: Arc::default(),
            dialog_started: SystemTime::now() + Duration::from_secs(3600),
            journal: root.join("home/journal"),
            repeated: false,
        };
        Self {
            _guard: None,
            snapshots: Snapshots::new(root.join("home/tasks/t"), root.join("home")),
            root,
            work,
            context,
        }
    }

    /// As a new process finds it, whose sandbox goes by the files of today.
    pub fn restarted(self) -> Self {
        Self { _guard: self._guard, ..Self::at(self.root) }
    }

    pub fn policy(&self, folder: &Path) -> Policy {
        Policy::new(&Settings::default(), &self.root.join("home"), folder).with_readable(self.snapshots.unmerged_dir())
    }

    /// Runs a script in the workspace, as its user would.
    pub fn sh(&self, script: &str) -> String {
        self.run(&self.work, script, None)
    }

    /// Runs a script as an agent working in `folder` would.
    pub fn confined(&self, folder: &Path, script: &str) -> String {
        self.run(folder, script, Some(self.policy(folder)))
    }

    fn run(&self, folder: &Path, script: &str, policy: Option<Policy>) -> String {
        let mut command = Command::new("sh");
        let prelude = "commit() { git add -A; git -c user.name=T -c user.email=t@example.invalid commit -qm \"$1\"; }";
        command.args(["-ec", &format!("{prelude}\n{script}")]);
        if let Some(policy) = policy {
            policy.confine(&mut command).unwrap();
        }
        command
            .current_dir(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CEILING_DIRECTORIES", self.root.parent().unwrap());
        let output = command.env("BATON_UNMERGED", self.snapshots.unmerged_dir()).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Runs a tool, and remembers what the dialog saw.
    pub fn tool(&mut self, tool: &str, arguments: Value) -> ToolOutput {
        let output = run_tool(tool, &arguments.to_string(), &self.context);
        if let Some(saw) = &output.saw {
            Arc::make_mut(&mut self.context.seen).add(saw);
        }
        output
    }

    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        let output = self.tool(tool, arguments);
        assert!(!output.is_error, "{}", output.text);
        output.text
    }

    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, reason: &str) {
        let output = self.tool(tool, arguments);
        assert!(output.is_error && output.text.contains(reason), "{}", output.text);
    }

    pub fn take(&self) -> String {
        self.snapshots.take(&self.context.policy).unwrap()
    }

    pub fn start(&self) -> Start {
        self.snapshots.start(&self.context.policy, "the task began").unwrap()
    }

    pub fn checkpoint(&self, label: &str) -> Checkpoint {
        let new = NewCheckpoint { label, reason: "a test", keep: Keep::WhileRecent };
        self.snapshots.checkpoint(&self.context.policy, &new).unwrap()
    }

    pub fn checkpoint_names(&self) -> Vec<String> {
        self.snapshots.checkpoints().unwrap().into_iter().map(|checkpoint| checkpoint.name).collect()
    }

    pub fn restore(&self, name: &str, paths: &[&str]) -> Restored {
        let paths: Vec<_> = paths.iter().map(PathBuf::from).collect();
        self.snapshots.restore(&self.context.policy, name, &paths).unwrap()
    }

    /// Every file and symlink of the workspace, with its permissions and content.
    pub fn state(&self) -> String {
        self.sh("find . -name .git -prune -o ! -type d -print | sort | while read -r path; do
                   ls -ld \"$path\" | cut -c1-10
                   if [ -L \"$path\" ]; then echo \"$path\"; readlink \"$path\"; else cksum \"$path\"; fi
                 done")
    }

    /// The names in a snapshot.
    pub fn names(&self, tree: &str) -> String {
        let listing = self.sh(&format!("git --git-dir=../home/tasks/t/snapshots ls-tree -rz --name-only {tree}"));
        listing.trim_end_matches('\0').replace('\0', " ")
    }

    /// Opens a checkout of the workspace and works in it.
    pub fn callee(&self, name: &str, script: &str) -> String {
        self.open(name);
        self.inside(name, script)
    }
}
