//! The work whose code belongs together, the most usual first.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use baton_scripted::tools::*;
use baton_scripted::{Api, Cast, Reply, Server};
use tempfile::TempDir;

/// With only a few files and steps, the code that sorts long lists and grows tables would never run.
const DRAFTS: usize = 200;

pub struct Run {
    pub name: &'static str,
    options: &'static str,
    api: Api,
    model: Server,
    home: TempDir,
}

pub fn all() -> Result<[Run; 3]> {
    let mut looking: Vec<_> = (1..=DRAFTS).map(|number| shell(&format!("cat draft-{number}.txt"))).collect();
    looking.extend([read("notes.txt"), shell("ls | wc -l"), Reply::say("Done.")]);
    Ok([
        Run::new("every_run", "--no-goal -c limits.parallel=8", Api::Chat, Cast::default().part("main", looking))?,
        Run::new("goal", "--check true", Api::Anthropic, team())?,
        Run::new("responses", "--check true", Api::Responses, team())?,
    ])
}

/// It does not search, since the libraries for that are large and have a group of their own.
fn team() -> Cast {
    let changes = write("plan.txt", "Sow.\n").and(edit("notes.txt", "Rain", "Sun")).and(shell("false"));
    Cast::default()
        .part("main", [changes, delegate(&["Check the notes."]), goal_verify("achieved", "The notes are right.")])
        .part("Check the notes.", [read("notes.txt"), reply("They are right.")])
        .part("reviewer", [review(true, "The change meets the objective.")])
}

impl Run {
    fn new(name: &'static str, options: &'static str, api: Api, cast: Cast) -> Result<Self> {
        let model = Server::start(move |request| cast.answer(request))?;
        // Not in /tmp, where confined commands may write.
        Ok(Self { name, options, api, model, home: tempfile::tempdir_in("/var/tmp")? })
    }

    /// Sets up a user with a repository, and gives the command that does the work there.
    pub fn command(&self, baton: PathBuf) -> Result<Command> {
        let home = self.home.path();
        let (api, url) = (self.api.name(), self.model.base_url(self.api));
        let provider = format!("api = '{api}'\nbase_url = '{url}'\napi_key_env = 'KEY'\ncontext_tokens = 1000000");
        fs::create_dir(home.join(".baton"))?;
        fs::write(home.join(".baton/config.toml"), format!("model = 'own/m'\n[providers.own]\n{provider}"))?;
        fs::create_dir(home.join("project"))?;
        let as_user = |program: PathBuf| {
            let mut command = Command::new(program);
            command.env_clear().env("HOME", home).env("KEY", "sk-layout-4f1c9z7k02b6d8x5qw3m").env("LANG", "C.UTF-8");
            command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
            command.current_dir(home.join("project")).stdin(Stdio::null()).stdout(Stdio::null());
            command
        };
        for number in 1..=DRAFTS {
            fs::write(home.join(format!("project/draft-{number}.txt")), format!("Wind {number}\n").repeat(200))?;
        }
        let repository = "git init -q && echo Rain > notes.txt && git add notes.txt \
                          && git -c user.name=Test -c user.email=test@example.invalid commit -qm Begin";
        ensure!(as_user("sh".into()).args(["-c", repository]).status()?.success(), "git failed");
        let mut command = as_user(baton);
        command.args(["run", "Put the notes right"]).args(self.options.split(' '));
        Ok(command)
    }

    /// A run that left its script did other work than was meant.
    pub fn check(&self) -> Result<()> {
        let complaints = self.model.complaints();
        ensure!(complaints.is_empty(), "{}", complaints.join("\n"));
        Ok(())
    }
}
