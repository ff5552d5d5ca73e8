//! Whether a task could run here, and with what. Only `try_model` sends anything to a model service.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use baton_mcp::{Listing, Servers};
use baton_models::{Client, LiveCheck};
use rustix::fs::Access;

use crate::config::repository::{REPOSITORY_FILE, RepositorySettings};
use crate::config::setup::real_folder;
use crate::config::{environment, mcp_json};
use crate::driver::effects::notify::Notification;
use crate::driver::resources::Resources;
use crate::team::agents::Agent;
use crate::team::models::{absent_agents, assumed_price, own_model, require_agents};
use crate::team::workspace_file::Found;
use crate::team::{self, instructions, skills};
use crate::{Config, Error, Home, Overrides, Result, TaskOptions, phrases};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Fine,
    /// A task would run, but perhaps not as its user expects.
    Doubtful,
    /// Something that the person has set up would not work.
    Broken,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub topic: &'static str,
    pub health: Health,
    /// What was found and, unless that is fine, what to do about it.
    pub text: String,
    /// For `config.toml`. Mostly empty.
    pub lines_to_copy: String,
}

impl Finding {
    fn new(topic: &'static str, health: Health, text: String) -> Self {
        Self { topic, health, text, lines_to_copy: String::new() }
    }

    fn of(topic: &'static str, outcome: Result<String>) -> Self {
        match outcome {
            Ok(text) => Self::new(topic, Health::Fine, text),
            Err(error) => Self::new(topic, Health::Broken, error.to_string()),
        }
    }

    fn note(topic: &'static str, text: String) -> Self {
        Self::new(topic, Health::Doubtful, text)
    }

    fn with_notes(topic: &'static str, outcome: Result<(String, Vec<String>)>) -> Vec<Self> {
        let notes = outcome.iter().flat_map(|(_, notes)| notes.clone()).map(|text| Self::note(topic, text));
        std::iter::once(Self::of(topic, outcome.clone().map(|(text, _)| text))).chain(notes).collect()
    }
}

impl Home {
    /// Looks at all that `start` would need for `options`. It starts the MCP servers, to list their tools.
    pub async fn diagnose(&self, options: &TaskOptions) -> Vec<Finding> {
        let config = Config::load(self.path(), &options.overrides);
        let workspace = real_folder(options.workspace.as_deref().unwrap_or(Path::new(".")));
        let mut findings = vec![
            Finding::of("home", self.describe()),
            Finding::of("config", config.as_ref().map(|_| self.describe_config()).map_err(Clone::clone)),
            Finding::of("git", git_version(workspace.as_deref().unwrap_or(self.path()))),
        ];
        if let Ok(config) = &config {
            findings.extend([keys(config), model(config), sandbox(&config.sandbox)]);
        }
        findings.push(Finding::of("workspace", workspace.clone().map(|folder| folder.display().to_string())));
        if let (Ok(config), Ok(workspace)) = (config, workspace) {
            findings.push(self.try_notifying(&config, &workspace).await);
            let resources = Resources::new(config, self.path(), &self.tasks_folder(), &workspace);
            findings.push(Finding::of("withheld", Ok(listed(resources.withheld.clone()))));
            findings.extend(extensions(self.path(), resources, options).await);
        }
        findings
    }

    /// One real exchange with a tool call.
    pub async fn try_model(&self, options: &TaskOptions) -> Finding {
        let trial = async {
            let config = Config::load(self.path(), &options.overrides)?;
            let model = config.resolve(&config.model_name()?)?;
            let tried = Client::new().try_live(model.into()).await;
            let LiveCheck { elapsed, charge, input_tokens, cached_tokens } =
                tried.map_err(|failure| Error::Failed(config.secrets().0.masked(&failure.message)))?;
            Ok(format!(
                "it called a tool and took the result in {:.1} s; {cached_tokens} of {input_tokens} tokens came from the \
                 cache; that cost {}",
                elapsed.as_secs_f64(),
                phrases::cost(&charge.into())
            ))
        };
        Finding::of("live", trial.await)
    }

    /// Only sending one shows that the command works.
    async fn try_notifying(&self, config: &Config, workspace: &Path) -> Finding {
        if config.notify.is_none() {
            return Finding::of("notify", Ok("none".into()));
        }
        let message = "Baton can reach you: this is a test from `baton doctor`";
        let test =
            Notification { event: serde_json::json!({"type": "test", "message": message}), message: message.into() };
        let sent = test.send(config, self.path(), workspace).await;
        let problem = |error: String| {
            Error::Usage(format!("{}; mend `notify` in config.toml", config.secrets().0.masked(&error)))
        };
        Finding::of("notify", sent.map(|()| "a test notification was sent".into()).map_err(problem))
    }

    fn describe(&self) -> Result<String> {
        let (tasks, shown) = (self.tasks_folder(), self.path().display());
        let nearest = tasks.ancestors().find(|folder| folder.exists()).unwrap_or(&tasks);
        if !nearest.is_dir() || rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_err() {
            let nearest = nearest.display();
            return Err(Error::Usage(format!("{nearest} is not a folder that you can write; set BATON_HOME to one")));
        }
        Ok(format!("{shown}; tasks: {}", self.task_ids().len()))
    }

    fn describe_config(&self) -> String {
        let file = self.path().join("config.toml");
        format!("{}{}", file.display(), if file.exists() { "" } else { " is absent, so the defaults hold" })
    }
}

fn git_version(workspace: &Path) -> Result<String> {
    let ran = Command::new("git")
        .env("PATH", baton_sandbox::path_outside(workspace))
        .arg("--version")
        .current_dir("/")
        .output()
        .ok()
        .filter(|ran| ran.status.success());
    let ran = ran.ok_or_else(|| Error::usage("git does not run, and goals need it for snapshots; install it"))?;
    Ok(String::from_utf8_lossy(&ran.stdout).trim().into())
}

fn listed(names: impl IntoIterator<Item = String>) -> String {
    names.into_iter().reduce(|list, name| format!("{list}, {name}")).unwrap_or("none".into())
}

fn keys(config: &Config) -> Finding {
    let is_set = |name: &String| environment(name).is_some_and(|value| !value.trim().is_empty());
    Finding::of("keys", Ok(listed(config.catalog().key_variables().into_iter().filter(is_set))))
}

fn model(config: &Config) -> Finding {
    let model = match config.model_name().and_then(|name| config.resolve(&name)) {
        Ok(model) => model,
        Err(error) => return Finding::of("model", Err(error)),
    };
    let cost = model.price(0);
    let (health, price) = match assumed_price(&model) {
        Some(warning) => (Health::Doubtful, warning),
        None => (Health::Fine, format!("A million tokens cost ${} in and ${} out.", cost.input, cost.output)),
    };
    let (name, address, tokens) = (model.name(), model.address(), model.context_tokens());
    Finding::new("model", health, format!("{name} at {address}, with room for {tokens} tokens of input. {price}"))
}

fn sandbox(settings: &baton_sandbox::Settings) -> Finding {
    if !settings.enabled {
        let text = "off, so commands can do all that you can; `sandbox.enabled = true` confines them".into();
        return Finding::note("sandbox", text);
    }
    let network = if settings.network { "allowed" } else { "off" };
    let level = baton_sandbox::level().map(|level| format!("{level}; the network is {network}"));
    Finding::of("sandbox", level.map_err(Error::usage))
}

/// Adds the repository's settings to `overrides` and to the configuration, as a new task would.
fn repository(home: &Path, resources: &mut Resources, overrides: &mut Overrides, asked: &TaskOptions) -> Vec<Finding> {
    let read = RepositorySettings::read(&resources.policy(&None), &resources.secrets, &resources.config, asked);
    let applied = read.and_then(|settings| {
        overrides.extend(settings.overrides.clone());
        resources.config = Config::load(home, overrides)?.into();
        Ok(settings)
    });
    let absent = || format!("none; `baton init` writes {REPOSITORY_FILE}");
    Finding::with_notes(
        "settings",
        applied.map(|settings| (settings.summary.unwrap_or_else(absent), settings.warnings)),
    )
}

async fn extensions(home: &Path, mut resources: Resources, asked: &TaskOptions) -> Vec<Finding> {
    let mut overrides = asked.overrides.clone();
    let mut findings = repository(home, &mut resources, &mut overrides, asked);
    let (policy, secrets, config) = (resources.policy(&None), &resources.secrets, &resources.config);
    let files = instructions::from_root(&policy, secrets)
        .map(|files| (listed(files.usable.iter().map(|(path, _)| path.display().to_string())), files.warnings));
    findings.extend(Finding::with_notes("AGENTS.md", files));
    let agents = team::roster::find(&policy, secrets);
    let described = agents.as_ref().map_err(Error::clone).and_then(|Found { usable, warnings }| {
        require_agents(overrides.agents(), usable)?;
        Ok((roster(usable, config)?, [warnings.clone(), absent_agents(config, usable)].concat()))
    });
    findings.extend(Finding::with_notes("agents", described));
    let skills = skills::find(&policy, secrets);
    findings.extend(Finding::with_notes("skills", Ok((listed(skills.usable.into_keys()), skills.warnings))));
    findings.extend(servers(&resources.servers, &agents.unwrap_or_default().usable).await);
    findings.extend(foreign_servers(mcp_json::lines_to_copy(&policy, secrets, config)));
    findings
}

fn foreign_servers(lines: Result<String>) -> Option<Finding> {
    let advice = "Baton does not start the servers in .mcp.json. They would run outside the sandbox, with any file of \
                  this repository that they name. Copy those that you trust into your config.toml:";
    match lines {
        Ok(lines) if lines.is_empty() => None,
        Ok(lines) => Some(Finding { lines_to_copy: lines, ..Finding::note("MCP", advice.into()) }),
        Err(error) => Some(Finding::note("MCP", error.to_string())),
    }
}

fn roster(agents: &BTreeMap<String, Agent>, config: &Config) -> Result<String> {
    let entry = |(name, agent): (&String, &Agent)| {
        Ok(own_model(name, agent, config)?.map_or(name.clone(), |model| format!("{name} ({})", model.name())))
    };
    agents.iter().map(entry).collect::<Result<Vec<_>>>().map(listed)
}

async fn servers(servers: &Servers, agents: &BTreeMap<String, Agent>) -> Vec<Finding> {
    let (mut outcomes, mut all_tools) = (Vec::new(), Vec::new());
    for (name, tools) in servers.list().await {
        outcomes.push(tools.map_err(|problem| team::server_error(name, &problem)).map(
            |Listing { tools, left_out }| {
                let names = listed(tools.iter().map(|tool| tool.name.clone()));
                all_tools.extend(tools);
                left_out.iter().fold(format!("{name} offers {names}"), |text, tool| format!("{text}. {tool}"))
            },
        ));
    }
    // A server that failed explains the tools that agents miss.
    if outcomes.iter().all(Result::is_ok) {
        outcomes.extend(team::check_external_tools(agents, &all_tools).err().map(Err));
    }
    if outcomes.is_empty() {
        outcomes.push(Ok("none".into()));
    }
    outcomes.into_iter().map(|outcome| Finding::of("MCP", outcome)).collect()
}
