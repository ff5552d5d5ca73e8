//! `baton demo`: an ordinary `baton run` on a sample project, with a script in place of the model.
#![allow(clippy::print_stderr, reason = "the demo narrates on the terminal")]

mod script;
mod served;
mod shop;

pub use served::task;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use baton_scripted::{Api, Server};
use console::style;

const OBJECTIVE: &str = "Make the tests pass and build the catalogue";
const TASK: &str = "demo";
const CHECK: &str = "sh test.sh";
const PROTECTED: &str = "test.sh";
/// This format keeps the scripted model's seals out of its visible reasoning.
const API: Api = Api::Anthropic;
/// All that the run inherits, so it never sees a real key or a proxy.
const INHERITED: [&str; 10] =
    ["PATH", "HOME", "TMPDIR", "TERM", "COLORTERM", "NO_COLOR", "CLICOLOR", "LANG", "LC_ALL", "TZ"];
const POLL: Duration = Duration::from_millis(20);
const TIME_DOWN: Duration = Duration::from_millis(1500);

struct Demo {
    project: PathBuf,
    home: PathBuf,
    model: Server,
}

pub fn run(crash: bool) -> Result<ExitCode> {
    let demo = Demo::prepare()?;
    narrate("This is a demo. The model is a script: it needs no key and no network.");
    eprintln!("The rest is real: Baton, its tools, and a small broken project in {}.\n", demo.project.display());
    let mut run = demo.start()?;
    if crash {
        demo.kill_midway(&mut run)?;
        run = demo.start()?;
    }
    let status = run.wait()?;
    if let Some(complaint) = demo.model.complaints().first() {
        anyhow::bail!("the demo left its script, which is a bug in Baton: {complaint}");
    }
    if !status.success() {
        // The run has said why.
        return Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
    }
    eprintln!();
    if crash {
        let builds = shop::builds_started(&demo.project);
        ensure!(builds == 1, "the build was started {builds} times, which is a bug in Baton");
        narrate("The kill lost nothing, and the build ran once: build/starts.log has 1 line.\n");
    }
    demo.point_onwards(crash);
    Ok(ExitCode::SUCCESS)
}

impl Demo {
    fn prepare() -> Result<Self> {
        let root = shop::new_folder()?;
        let (project, home) = (root.join("shop"), root.join("home"));
        shop::create(&project)?;
        let cast = script::cast();
        let model = Server::recording(move |request| cast.answer(request)).context("the demo needs a loopback port")?;
        let (api, base_url) = (API.name(), model.base_url(API));
        let config =
            format!("model = 'scripted/demo'\n\n[providers.scripted]\napi = '{api}'\nbase_url = '{base_url}'\n");
        fs::create_dir(&home)?;
        fs::write(home.join("config.toml"), config)?;
        Ok(Self { project, home, model })
    }

    fn start(&self) -> Result<Child> {
        let arguments = ["run", OBJECTIVE, "--check", CHECK, "--protect", PROTECTED, "--id", TASK];
        eprintln!("{}\n", style(format!("$ baton {}", arguments.map(quoted).join(" "))).for_stderr().bold());
        let mut baton = Command::new(env::current_exe()?);
        baton.args(arguments).current_dir(&self.project).stdin(Stdio::null());
        baton.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        baton.env("BATON_HOME", &self.home).spawn().context("the demo could not start Baton")
    }

    fn kill_midway(&self, run: &mut Child) -> Result<()> {
        while !self.is_midway() {
            ensure!(run.try_wait()?.is_none(), "the run ended before the demo could kill it");
            thread::sleep(POLL);
        }
        run.kill()?;
        run.wait()?;
        narrate(&format!("\n\n$ kill -9 {}", run.id()));
        eprintln!("Baton is dead, with its workers in mid-thought. The build is still running.");
        thread::sleep(TIME_DOWN);
        narrate("Now the same command again.\n");
        Ok(())
    }

    /// The build has begun, and every worker has read its file.
    fn is_midway(&self) -> bool {
        let requests = self.model.requests();
        let has_read = |worker| requests.iter().any(|request| request.speaker() == worker && request.answers() > 0);
        script::WORKERS.into_iter().all(has_read) && shop::builds_started(&self.project) > 0
    }

    fn point_onwards(&self, has_crashed: bool) {
        let [project, home] = [&self.project, &self.home].map(|path| quoted_path(path));
        narrate("Look at the result:");
        eprintln!("  git -C {project} diff");
        eprintln!("  BATON_HOME={home} baton report {TASK}");
        eprintln!("  BATON_HOME={home} baton log {TASK}\n");
        if !has_crashed {
            narrate("Watch it survive kill -9:");
            eprintln!("  baton demo --crash\n");
        }
        narrate("Use a real model, in your own project:");
        eprintln!("  export ANTHROPIC_API_KEY=...    # or OPENAI_API_KEY, GEMINI_API_KEY, ...");
        eprintln!("  baton run \"Fix the failing tests\" --check \"cargo test\"");
    }
}

fn narrate(text: &str) {
    eprintln!("{}", style(text).for_stderr().yellow().bold());
}

fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// One word for a shell.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
