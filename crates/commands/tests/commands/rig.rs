use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use baton_commands::{Author, Commands, Ended, Spec, find_secrets};
use baton_sandbox::{Policy, Settings};
use baton_transcript::Secrets;
use rustix::process::Pid;
use tempfile::TempDir;

pub const STARTER: &str = "--starter";
pub const LISTENER: &str = "--listener";
pub const TOKEN: &str = "h3Jq8vTz1Wm5Kd9X";
pub const KEY: &str = "sk-dummy-0123456789abcdef";
/// Waits for the file `go`, or for the test's folder to be removed.
pub const GATE: &str = "while [ ! -e go ] && [ -e ../home ]; do sleep 0.02; done";

pub struct Rig {
    pub root: PathBuf,
    pub commands: Commands,
    _owned: Option<TempDir>,
}

impl Rig {
    pub fn new() -> Self {
        // Not under /tmp, which the sandbox leaves writable.
        let owned = tempfile::tempdir_in("/var/tmp").unwrap();
        for name in ["work", "home"] {
            std::fs::create_dir(owned.path().join(name)).unwrap();
        }
        let rig = Self::at(owned.path());
        Self { _owned: Some(owned), ..rig }
    }

    fn at(root: &Path) -> Self {
        let (withheld, extra) = (vec!["WITHHELD".into()], vec![("EXTRA".into(), "given".into())]);
        let commands = Commands::new(root.join("home/jobs"), Secrets::new([KEY.into()]), withheld, extra);
        Self { root: root.into(), commands, _owned: None }
    }

    pub fn spec(&self, command: &str) -> Spec {
        self.spec_with(&Settings { env: vec!["PASSED".into()], ..Settings::default() }, command)
    }

    pub fn spec_with(&self, settings: &Settings, command: &str) -> Spec {
        let policy = Policy::in_environment(settings, &self.root.join("home"), &self.work(""), |_| None);
        Spec {
            command: command.into(),
            policy: Arc::new(policy),
            timeout: None,
            may_start: true,
            author: Author::Agent,
            variables: Vec::new(),
        }
    }

    pub async fn run(&self, name: &str, command: &str) -> Ended {
        self.commands.run(name, self.spec(command)).await
    }

    /// Starts a command, and stops waiting for it once it has printed.
    pub async fn start(&self, name: &str, command: &str) {
        tokio::select! {
            biased;
            ended = self.run(name, command) => panic!("it ended early: {ended:?}"),
            () = self.commands.prints_after(name, 0) => {}
        }
    }

    /// Another process that runs the command, to be killed.
    pub fn starter(&self, name: &str, command: &str) -> Child {
        let mut starter = Command::new(std::env::current_exe().unwrap());
        starter.arg(STARTER).arg(&self.root).args([name, command]);
        starter.envs([("WITHHELD", "withheld"), ("ALIAS", KEY), ("PASSED", KEY), ("A_TOKEN", TOKEN)]).spawn().unwrap()
    }

    pub fn work(&self, name: &str) -> PathBuf {
        self.root.join("work").join(name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.work(name)).unwrap_or_default()
    }

    pub fn open_gate(&self) {
        std::fs::write(self.work("go"), "").unwrap();
    }

    /// The process ids that a command wrote to a file, once there are `count` of them.
    pub async fn pids(&self, name: &str, count: usize) -> Vec<Pid> {
        until(|| self.text(name).lines().count() == count).await;
        self.text(name).lines().map(|line| Pid::from_raw(line.parse().unwrap()).unwrap()).collect()
    }
}

pub async fn act_as_starter(root: &Path, name: &str, command: &str) {
    let rig = Rig::at(root);
    let timeout = (name == "timed").then_some(Duration::from_secs(2));
    let author = if name == "check" { Author::Person } else { Author::Agent };
    let found = find_secrets(std::env::vars_os(), &rig.work(""), &Secrets::new([KEY.into()]));
    rig.commands.clone().with_secrets(&found).run(name, Spec { timeout, author, ..rig.spec(command) }).await;
}

/// Prints the port, and listens on it until it is ended.
pub fn act_as_listener(port: u16) {
    let listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    std::thread::sleep(Duration::from_secs(100));
}

pub async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub fn is_alive(pid: &Pid) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn crash(mut process: Child) {
    process.kill().unwrap();
    process.wait().unwrap();
}
