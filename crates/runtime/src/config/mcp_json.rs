//! Claude Code's `.mcp.json`, as lines for the user's `config.toml`. Servers run outside the sandbox, so Baton never
//! starts one on a repository's word.

use std::collections::BTreeMap;
use std::path::Path;

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Config, environment};
use crate::Result;
use crate::team::workspace_file::{folders_up, in_file, read_workspace_file};

const FILE_NAME: &str = ".mcp.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Server {
    #[serde(rename = "type", skip_serializing)]
    transport: Option<String>,
    command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    cwd: Option<String>,
    url: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
}

/// The tables of the servers that the user does not have yet. Empty if there are none.
pub fn lines_to_copy(policy: &Policy, secrets: &Secrets, config: &Config) -> Result<String> {
    let Some(folder) = folders_up(policy).into_iter().find(|up| policy.folder().join(up).join(FILE_NAME).is_file())
    else {
        return Ok(String::new());
    };
    let path = folder.join(FILE_NAME);
    let text = read_workspace_file(policy, &path, secrets)?.unwrap_or_default();
    let file: Value = serde_json::from_str(&text).map_err(|error| in_file(&path, error))?;
    let servers = file.get("mcpServers").unwrap_or(&file).as_object();
    let servers = servers.ok_or_else(|| in_file(&path, "it has no object `mcpServers`"))?;
    let project = policy.folder().ancestors().nth(folder.iter().count()).unwrap_or(policy.folder());
    let new = servers.iter().filter(|(name, _)| !config.mcp.contains_key(*name));
    let tables = new.map(|(name, server)| {
        table(name, server, project).unwrap_or_else(|problem| format!("# {name:?} is left out: {problem:?}\n"))
    });
    Ok(tables.collect::<Vec<_>>().join("\n"))
}

fn table(name: &str, server: &Value, project: &Path) -> Result<String, String> {
    let mut server = Server::deserialize(server).map_err(|error| error.to_string())?;
    if server.transport.as_deref().is_some_and(|kind| !["stdio", "http", "streamable-http"].contains(&kind)) {
        return Err("Baton speaks only stdio and streamable HTTP".into());
    }
    let values = server.env.values_mut().chain(server.headers.values_mut());
    for text in server.command.iter_mut().chain(&mut server.args).chain(&mut server.url).chain(values) {
        *text = without_defaults(&text.replace("${CLAUDE_PROJECT_DIR}", &project.to_string_lossy()));
    }
    server.anchor_in(project);
    let settings: baton_mcp::Settings =
        serde_json::from_value(serde_json::json!(server)).map_err(|error| error.to_string())?;
    settings.check()?;
    let written: Vec<String> =
        settings.secrets().into_iter().filter(|secret| secret.variable.is_none()).map(|secret| secret.value).collect();
    let comment = if server.name_variables_for(&written, name) {
        "# Set the variables below: their values are in .mcp.json.\n"
    } else {
        ""
    };
    let table = toml::to_string(&BTreeMap::from([("mcp", BTreeMap::from([(name, server)]))]));
    Ok(format!("{comment}{}", Secrets::new(written).masked(&table.map_err(|error| error.to_string())?)))
}

impl Server {
    /// A server starts in `/`. One that names the project's files gets this project's path, and not that of any
    /// workspace, since the lines will hold for every repository.
    fn anchor_in(&mut self, project: &Path) {
        let whole = |path: &str| project.join(path).components().collect::<std::path::PathBuf>().display().to_string();
        let is_in_project =
            |word: &String| !word.is_empty() && Path::new(word).is_relative() && project.join(word).exists();
        if let Some(command) =
            self.command.as_mut().filter(|command| command.contains('/') && !command.starts_with('$'))
        {
            *command = whole(command);
        }
        if self.cwd.is_some() || self.args.iter().any(is_in_project) {
            self.cwd = Some(whole(self.cwd.as_deref().unwrap_or(".")));
        }
    }

    /// Puts a variable in the place of each secret. False if there is none.
    fn name_variables_for(&mut self, secrets: &[String], server: &str) -> bool {
        let variables = self.env.iter_mut().map(|(key, value)| (key.clone(), value));
        let headers = self.headers.iter_mut().map(|(key, value)| (format!("{server}_{key}").to_uppercase(), value));
        let mut has_named = false;
        for (name, value) in variables.chain(headers) {
            if let Some(before) = secrets.iter().find_map(|secret| value.strip_suffix(secret)) {
                *value = format!("{before}${{{}}}", name.replace(|char: char| !char.is_ascii_alphanumeric(), "_"));
                has_named = true;
            }
        }
        has_named
    }
}

/// Baton has no `${NAME:-default}`, so each becomes what it comes to now.
fn without_defaults(text: &str) -> String {
    let mut parts = text.split("${");
    let first = parts.next().unwrap_or_default().to_string();
    let settle = |part: &str| {
        let (inside, rest) = part.split_once('}')?;
        let (name, default) = inside.split_once(":-")?;
        Some(if environment(name).is_some() { format!("${{{name}}}{rest}") } else { format!("{default}{rest}") })
    };
    parts.fold(first, |text, part| text + &settle(part).unwrap_or_else(|| format!("${{{part}")))
}
