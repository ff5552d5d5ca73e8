//! A repository's `.baton/config.toml`. It is read once, when a task is created, and joins the task's overrides.
//!
//! Whoever can write the repository writes this file, so it holds nothing that widens what the user has allowed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use baton_kernel::{Limits, Span};
use baton_sandbox::Policy;
use baton_transcript::{Secrets, headline};
use serde::Deserialize;
use toml::{Table, Value};

use super::text::located;
use super::{AgentConfig, Config};
use crate::team::workspace_file::{folders_up, in_file, read_workspace_file};
use crate::{Overrides, Result, TaskOptions};

pub const REPOSITORY_FILE: &str = ".baton/config.toml";
const KEYS: [&str; 5] = ["setup", "checks", "protect", "agents", "limits"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    setup: Option<String>,
    checks: Vec<String>,
    protect: Vec<String>,
    #[serde(rename = "agents")]
    _agents: BTreeMap<String, AgentConfig>,
    limits: Limits,
}

/// What every goal of a task includes. These are keys of a task's overrides, and not of the user's file.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub checks: Vec<String>,
    pub protect: Vec<String>,
    /// The setup and checks that only the repository asked for. They get no secret variables.
    #[serde(rename = "repository-commands")]
    pub repository_commands: Vec<String>,
}

impl Terms {
    pub(super) const KEYS: [&str; 3] = ["checks", "protect", "repository-commands"];

    /// The terms of one kind for a goal. Those `given` come last, where no `!glob` of the repository can undo them.
    /// With none given, a goal that exists keeps its own, which include the standing ones.
    pub(super) fn joined(standing: &[String], given: &[String], is_first_goal: bool) -> Vec<String> {
        let applies = is_first_goal || !given.is_empty();
        standing.iter().filter(|term| applies && !given.contains(term)).chain(given).cloned().collect()
    }

    /// What to add to the refusal of a check or a glob that the person may never have seen.
    pub fn origin_of(&self, term: &String) -> String {
        let kinds = [("checks", &self.checks), ("protect", &self.protect)];
        let kind = kinds.into_iter().find(|(_, terms)| terms.contains(term));
        kind.map_or(String::new(), |(key, _)| format!(" (mend `{key}` in {REPOSITORY_FILE}, or pass -c '{key}=[]')"))
    }
}

/// What the file adds to one task.
#[derive(Default)]
pub struct RepositorySettings {
    /// The person's own go over these.
    pub overrides: Overrides,
    /// What applies, in one line.
    pub summary: Option<String>,
    /// What does not, and why.
    pub warnings: Vec<String>,
}

impl RepositorySettings {
    /// `user` is the configuration without the repository's, and `asked` what the person gave for this task.
    pub fn read(policy: &Policy, secrets: &Secrets, user: &Config, asked: &TaskOptions) -> Result<Self> {
        let Some(path) = nearest_file(policy) else { return Ok(Self::default()) };
        let text = read_workspace_file(policy, &path, secrets)?.ok_or_else(|| in_file(&path, "it is not a file"))?;
        let (mut table, keys) = parse(&text).map_err(|problem| in_file(&path, problem))?;
        let mut warnings = Vec::new();
        if path != Path::new(REPOSITORY_FILE) {
            let left_out = ["setup", "checks", "protect"].into_iter().filter(|key| table.remove(*key).is_some());
            warnings.extend(left_out.map(|key| format!("`{key}` is left out, since it is meant for that folder")));
        }
        if let Some(Value::Table(limits)) = table.get_mut("limits") {
            let raised = remove_raised(limits, &user.limits).into_iter();
            warnings.extend(raised.map(|name| format!("limits.{name} is left out, since yours is lower")));
        }
        let mut overrides = Overrides::from(table);
        overrides.yield_to(&asked.overrides);
        let summary = overrides.assignments().into_iter().reduce(|list, next| format!("{list}, {next}"));
        let setup = keys.setup.filter(|_| overrides.has("setup"));
        let checks = keys.checks.into_iter().filter(|check| overrides.has("checks") && !asked.checks.contains(check));
        let commands: Vec<String> = setup.into_iter().chain(checks).collect();
        overrides.set("repository-commands", commands);
        Ok(Self {
            overrides,
            summary: summary.map(|list| format!("{} sets {list}.", path.display())),
            warnings: warnings.iter().map(|warning| format!("{}: {warning}.", path.display())).collect(),
        })
    }
}

fn nearest_file(policy: &Policy) -> Option<PathBuf> {
    let has_file = |up: &PathBuf| {
        let folder = policy.folder().join(up);
        folder.join(REPOSITORY_FILE).symlink_metadata().is_ok() && !is_users_file(&folder, policy.baton_home())
    };
    folders_up(policy).into_iter().find(has_file).map(|up| up.join(REPOSITORY_FILE))
}

/// Whether the file of this name in `folder` is the user's own configuration, as it is in a home folder.
pub(super) fn is_users_file(folder: &Path, baton_home: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let usual_home = std::env::home_dir().map(|home| real(&home).join(".baton"));
    usual_home.as_deref().into_iter().chain([baton_home]).any(|home| real(home) == real(&folder.join(".baton")))
}

fn parse(text: &str) -> Result<(Table, Keys), String> {
    let table: Table = text.parse().map_err(|error| located(text, &error))?;
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let (key, allowed) = (headline(key), KEYS.join(", "));
        return Err(format!(
            "a repository cannot set `{key}`, only {allowed}; the rest belongs in your own config.toml"
        ));
    }
    let keys: Keys = toml::from_str(text).map_err(|error| located(text, &error))?;
    keys.limits.check()?;
    if keys.setup.iter().chain(&keys.checks).chain(&keys.protect).any(|entry| entry.trim().is_empty()) {
        return Err("`setup`, a check or a glob is empty; fill it in or take it out".into());
    }
    Ok((table, keys))
}

/// Gives the names of those removed. A limit that the user has not set is higher than any.
fn remove_raised(limits: &mut Table, users: &Limits) -> Vec<String> {
    let users = Table::try_from(users).expect("limits came from TOML");
    let is_raised = |(name, value): &(&String, &Value)| users.get(*name).is_some_and(|own| size(value) > size(own));
    let raised: Vec<String> = limits.iter().filter(is_raised).map(|(name, _)| name.clone()).collect();
    limits.retain(|name, _| !raised.iter().any(|raised| raised == name));
    raised
}

#[allow(clippy::cast_precision_loss, reason = "only compared")]
fn size(limit: &Value) -> f64 {
    match limit {
        Value::Integer(count) => *count as f64,
        Value::Float(amount) => *amount,
        other => other.as_str().and_then(|text| text.parse::<Span>().ok()).map_or(f64::INFINITY, |span| span.0 as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lower_limits_stay() {
        let text = "calls = 2001\ncost_usd = 5\ntokens = 9\ntime = '2h'\nwait = '599s'\noutage = '1d'\nrounds = 100";
        let mut limits: Table = text.parse().unwrap();
        let users = Limits { time: Some(Span::minutes(90)), ..Limits::default() };
        assert_eq!(remove_raised(&mut limits, &users), ["calls", "outage", "time"]);
        assert_eq!(limits.keys().collect::<Vec<_>>(), ["cost_usd", "rounds", "tokens", "wait"]);
    }

    #[test]
    fn a_fault_is_named() {
        for (text, part) in [
            ("[sandbox]\nenabled = false", "cannot set `sandbox`"),
            ("repository-commands = []", "cannot set `repository-commands`"),
            ("task-began = true", "cannot set `task-began`"),
            ("\nchecks = 'make'", "line 2: invalid type"),
            ("[agents.worker]\ntools = []", "line 2: unknown field `tools`"),
            ("[limits]\ncost_usd = nan", "limits.cost_usd must be"),
            ("[limits]\ncalls = -1", "line 2"),
            ("checks = [' ']", "is empty"),
        ] {
            let error = parse(text).err().unwrap();
            assert!(error.contains(part), "{error}");
        }
    }
}
