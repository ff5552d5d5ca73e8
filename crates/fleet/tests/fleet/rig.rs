//! A fleet in a scratch folder. Its workers share only the servers, the remote repository and a scripted model.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use baton_kernel::Event;
use baton_runtime::Home;
use baton_scripted::{Request, Server};
use tempfile::TempDir;

use crate::servers::{self, Network, Process, S3_KEYS, free_port, program};
use crate::words::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        sleep(Duration::from_millis(200));
    }
}

/// The name of the file that a request's task was submitted as.
pub fn name_in(request: &Request) -> String {
    let heard = request.heard();
    heard.split("ISSUE-").nth(1).unwrap_or_default().chars().take_while(char::is_ascii_alphanumeric).collect()
}

pub struct Rig {
    pub model: Server,
    pub temporal: Option<Process>,
    pub s3: Option<Process>,
    temporal_port: u16,
    s3_port: u16,
    pub root: TempDir,
}

pub struct Worker {
    pub process: Process,
    pub network: Network,
}

impl Rig {
    /// With a folder for its store, and no server.
    pub fn bare(model: Server) -> Self {
        // Not in /tmp, where confined commands may write.
        let root = tempfile::Builder::new().prefix("baton-test-").tempdir_in("/var/tmp").unwrap();
        let rig = Self { model, temporal: None, s3: None, temporal_port: free_port(), s3_port: free_port(), root };
        rig.shell("mkdir store user outside project; git config --global user.name Test");
        rig.shell("git config --global user.email test@example.invalid; cd project; echo pear > trees.txt");
        rig.shell("cd project; git init -b main; git add .; git commit -m Plant; git clone --bare . ../origin.git");
        rig
    }

    pub fn new(cast: Cast) -> Self {
        Self::around(Server::recording(move |request| cast.answer(request)).unwrap())
    }

    pub fn around(model: Server) -> Self {
        let mut rig = Self::bare(model);
        rig.temporal = Some(servers::temporal(rig.root.path(), rig.temporal_port));
        until("Temporal", || rig.ask_temporal("workflow list").is_some());
        rig
    }

    pub fn with_s3(mut self) -> Self {
        self.s3 = Some(servers::s3(self.root.path(), self.s3_port));
        // It takes reads before it takes writes, and this command names the fleet before it does anything else.
        until("the store", || !self.run("stop nothing").1.contains("the store"));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let ran = program("sh", self.root.path()).args(["-ec", script]).output().unwrap();
        assert!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).into()
    }

    /// Git, in the remote repository.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.shell(&format!("git -C origin.git {arguments}"))
    }

    pub fn ask_temporal(&self, arguments: &str) -> Option<String> {
        let mut command = program("temporal", self.root.path());
        command.args(arguments.split(' ')).args(["--address", &format!("127.0.0.1:{}", self.temporal_port)]);
        let ran = command.output().unwrap();
        ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).into())
    }

    /// `baton-fleet`, with arguments that are split at spaces outside 'single quotes'.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = program(env!("CARGO_BIN_EXE_baton-fleet"), self.root.path());
        self.connect(&mut command, self.temporal_port, self.s3_port);
        for (index, part) in arguments.split('\'').enumerate() {
            _ = if index % 2 == 1 { command.arg(part) } else { command.args(part.split_whitespace()) };
        }
        command
    }

    fn connect(&self, command: &mut Command, temporal_port: u16, s3_port: u16) {
        let folder = format!("file://{}", self.path("store").display());
        command.env("BATON_STORE", if self.s3.is_some() { "s3://fleet/baton" } else { &folder });
        command.env("TEMPORAL_ADDRESS", format!("127.0.0.1:{temporal_port}")).envs(S3_KEYS);
        command.env("AWS_ENDPOINT", format!("http://127.0.0.1:{s3_port}")).env("AWS_ALLOW_HTTP", "true");
    }

    /// The exit status, and all that was printed.
    pub fn run(&self, arguments: &str) -> (i32, String) {
        let ran = self.command(arguments).output().unwrap();
        (ran.status.code().unwrap(), String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into())
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        let (status, printed) = self.run(arguments);
        assert_eq!(status, 0, "{arguments}: {printed}");
        printed
    }

    /// Its commands may write in `outside`, which `$OUTSIDE` names.
    pub fn worker(&self, name: &str, options: &str) -> Worker {
        let (home, outside, url) = (self.path(name), self.path("outside"), self.model.base_url(Api::Chat));
        let config = format!(
            "model = 'scripted/m'\nsandbox.write = [{outside:?}]\n[providers.scripted]\napi = 'chat'\n\
             base_url = '{url}'\napi_key_env = 'TEST_KEY'\ncontext_tokens = 1000000\n"
        );
        fs::create_dir_all(&home).and_then(|()| fs::write(home.join("config.toml"), config)).unwrap();
        let (mut command, network) = (self.command(&format!("worker {options}")), Network::default());
        self.connect(&mut command, network.route_to(self.temporal_port), network.route_to(self.s3_port));
        command.env("BATON_HOME", home).env("TEST_KEY", format!("sk-test-{name}-4f1c9a7e")).env("OUTSIDE", outside);
        Worker { process: Process::start(command, &self.path(&format!("{name}.log"))), network }
    }

    /// The arguments that submit the tasks `night.NAME`.
    pub fn submission(&self, names: &[impl AsRef<str>], options: &str) -> String {
        let mut files = String::new();
        for name in names.iter().map(AsRef::as_ref) {
            fs::write(self.path(&format!("{name}.md")), format!("Tend the orchard, as ISSUE-{name} asks.")).unwrap();
            files += &format!("{name}.md ");
        }
        format!("submit {files} --id night --repo origin.git {options}")
    }

    #[track_caller]
    pub fn submit(&self, names: &[impl AsRef<str>], options: &str) {
        self.ok(&self.submission(names, options));
    }

    /// Empty while the store is down.
    pub fn tasks(&self) -> Vec<Value> {
        serde_json::from_str(&self.run("status --json").1).unwrap_or_default()
    }

    /// Waits until the only task is in a state, and gives its status.
    #[track_caller]
    pub fn reaches(&self, state: &str) -> Value {
        self.shows(state, |task| task["state"] == state)
    }

    #[track_caller]
    pub fn shows(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut found = None;
        until(what, || {
            assert_eq!(self.model.complaints(), [""; 0]);
            found = self.tasks().into_iter().find(&holds);
            found.is_some()
        });
        found.unwrap()
    }

    /// The home that the task has been fetched into.
    pub fn fetch(&self, id: &str) -> Home {
        self.ok(&format!("fetch {id}"));
        Home::at(&self.path("user/.baton"))
    }

    pub fn events(&self, id: &str) -> Vec<Event> {
        let mut history = self.fetch(id).history(id, 0);
        std::iter::from_fn(|| Some(history.next_stored().unwrap()?.event.clone())).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = "for log in *.log; do case $log in temporal*|weed*) ;; *) tail -v -n 30 $log;; esac; done";
            eprintln!("{}{}", self.run("status").1, self.shell(&format!("{logs} || true")));
        }
    }
}
