//! One user in a scratch folder: a home, a git project, and a scripted model to talk to.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_scripted::{Request, Server};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::{NamedTempFile, TempDir};

use crate::words::*;

pub const OBJECTIVE: &str = "Get the orchard ready";
pub const KEY: &str = "sk-test-4f1c9a7e02b6d835";
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

pub struct Rig {
    pub model: Server,
    pub project: PathBuf,
    pub home: PathBuf,
    pub root: TempDir,
}

impl Rig {
    pub fn new(cast: Cast) -> Self {
        Self::speaking(Api::Chat, cast)
    }

    pub fn speaking(api: Api, cast: Cast) -> Self {
        Self::around(api, Server::recording(move |request| cast.answer(request)).unwrap())
    }

    /// Each format has a provider, `on-FORMAT`. The default model is `on-FORMAT/first` for `api`.
    pub fn around(api: Api, model: Server) -> Self {
        // Not in /tmp, where confined commands may write.
        let root = tempfile::Builder::new().prefix("baton-test-").tempdir_in("/var/tmp").unwrap();
        let rig = Self { model, project: root.path().join("project"), home: root.path().join("user/.baton"), root };
        let providers = Api::ALL.map(|api| {
            let (name, url) = (api.name(), rig.model.base_url(api));
            format!("[providers.on-{name}]\napi = '{name}'\nbase_url = '{url}'\napi_key_env = 'TEST_KEY'\ncontext_tokens = 1000000\n")
        });
        rig.write(rig.home.join("config.toml"), format!("model = 'on-{}/first'\n{}", api.name(), providers.concat()));
        rig.write("trees.txt", "apple\npear\n");
        rig.shell("git init && git add . && git -c user.name=Test -c user.email=test@example.invalid commit -m Plant");
        rig
    }

    /// Puts `lines` at the top of the configuration.
    pub fn configure(&self, lines: &str) {
        let path = self.home.join("config.toml");
        self.write(&path, format!("{lines}\n{}", self.read(&path)));
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Empty if the file is missing.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    /// Whether any file in Baton's home has a path that ends so.
    pub fn stores(&self, ending: &str) -> bool {
        files_under(&self.home).iter().any(|path| path.ends_with(ending))
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("TEST_KEY", KEY);
        command.env("HOME", self.root.path().join("user")).env("BATON_HOME", &self.home);
        command.current_dir(&self.project).stdin(Stdio::null()).process_group(0);
        command
    }

    pub fn shell(&self, script: &str) -> String {
        self.spawn(self.program("sh").args(["-c", script])).exits(0).stdout
    }

    /// `baton`, with arguments that are split at spaces outside 'single quotes'.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_baton"));
        for (index, part) in arguments.split('\'').enumerate() {
            _ = if index % 2 == 1 { command.arg(part) } else { command.args(part.split_whitespace()) };
        }
        command
    }

    /// `baton run` for the task `t`.
    pub fn run_command(&self, options: &str) -> Command {
        self.command(&format!("run '{OBJECTIVE}' --id t {options}"))
    }

    pub fn spawn(&self, command: &mut Command) -> Process<'_> {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new_in(self.root.path()).unwrap());
        let child = command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap()).spawn();
        Process { rig: self, child: child.unwrap(), stdout, stderr }
    }

    pub fn baton(&self, arguments: &str) -> Process<'_> {
        self.spawn(&mut self.command(arguments))
    }

    pub fn run(&self, options: &str) -> Process<'_> {
        self.spawn(&mut self.run_command(options))
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        self.baton(arguments).exits(0).stdout
    }

    /// Null while there is no such task.
    pub fn status_of(&self, task: &str) -> Value {
        let mut status = self.baton(&format!("status {task} --json"));
        status.wait();
        serde_json::from_str(&status.printed().stdout).unwrap_or_default()
    }

    pub fn status(&self) -> Value {
        self.status_of("t")
    }

    pub fn in_flight(&self) -> Vec<Value> {
        self.status()["in_flight"].as_array().into_iter().flatten().map(|work| work["handle"].clone()).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        json_lines(&self.ok("log t --json")).into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn requests(&self, speaker: &str) -> Vec<Arc<Request>> {
        self.model.requests().into_iter().filter(|request| request.speaker() == speaker).collect()
    }

    pub fn calls(&self, speaker: &str) -> usize {
        self.requests(speaker).len()
    }

    /// All that `speaker` has been told in its latest course.
    pub fn heard_by(&self, speaker: &str) -> String {
        self.requests(speaker).last().unwrap().heard()
    }

    pub fn task_names(&self) -> Vec<String> {
        let folders = fs::read_dir(self.home.join("tasks")).into_iter().flatten();
        folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// The command lines of the processes that work in this rig's folder. It needs Linux to find any.
    pub fn processes(&self) -> Vec<String> {
        let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
        let ours = all.filter(|path| path.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&self.root)));
        ours.filter_map(|path| Some(fs::read_to_string(path.join("cmdline")).ok()?.replace('\0', " "))).collect()
    }

    #[track_caller]
    pub fn until(&self, mut holds: impl FnMut() -> bool) {
        let began = Instant::now();
        while !holds() {
            self.assert_no_complaints();
            assert!(began.elapsed() < PATIENCE, "waited in vain; running: {:?}", self.processes());
            std::thread::sleep(POLL);
        }
    }

    #[track_caller]
    fn assert_no_complaints(&self) {
        let complaints = self.model.complaints();
        assert!(complaints.is_empty(), "the model refused a request: {}", complaints.join("\n"));
    }
}

/// Is killed when it is dropped.
pub struct Process<'a> {
    rig: &'a Rig,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Process<'_> {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn printed(&self) -> Printed {
        Printed { stdout: self.rig.read(&self.stdout), stderr: self.rig.read(&self.stderr) }
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        self.rig.until(|| self.has_ended());
        self.rig.assert_no_complaints();
        self.child.wait().unwrap()
    }

    #[track_caller]
    pub fn exits(mut self, code: i32) -> Printed {
        let status = self.wait();
        let printed = self.printed();
        assert_eq!(status.code(), Some(code), "{status}\n{}{}", printed.stdout, printed.stderr);
        printed
    }

    /// False if it ran to a good end instead.
    #[track_caller]
    pub fn was_killed(mut self) -> bool {
        let was_killed = self.wait().signal() == Some(Signal::KILL.as_raw());
        if !was_killed {
            self.exits(0);
        }
        was_killed
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn crash(self) {
        self.signal(Signal::KILL);
        assert!(self.was_killed());
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            let stderr = self.printed().stderr;
            eprintln!(
                "process {} ended with:\n{}",
                self.id(),
                &stderr[stderr.floor_char_boundary(stderr.len().saturating_sub(3000))..]
            );
        }
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .filter(|path| path.is_file())
        .collect()
}
