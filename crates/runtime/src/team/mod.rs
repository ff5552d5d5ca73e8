//! The agents of a task and all that they are told at the top of a course. It is stored when the
//! task begins, so that neither an agent nor a new Baton can change a request's prefix.

pub mod agents;
mod foreign;
mod front_matter;
pub mod instructions;
pub mod models;
pub mod roster;
pub mod skills;
pub mod workspace_file;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use baton_kernel::{EXTERNAL_TOOL_PREFIX, LEAD, REVIEWER, Role, offered_tools, tool_schema};
use baton_mcp::{Servers, Tool};
use baton_sandbox::Policy;
use baton_transcript::{Secrets, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::team::agents::{Agent, external_name, means};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
pub struct Team {
    pub agents: BTreeMap<String, Agent>,
    preamble: String,
    fresh_look: String,
    /// What the workspace tells every agent.
    project: String,
    #[serde(default)]
    skills: String,
    tools: Vec<ToolSpec>,
    #[serde(default)]
    external_tools: Vec<Tool>,
    /// A line for each tool of an MCP server that no service would take.
    #[serde(default)]
    pub left_out_tools: Vec<String>,
    /// What the person should know of the workspace's files: the settings that apply, and what was skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

/// Made once, since every call is held against its schema.
pub fn built_in_schema(tool: &str) -> Option<Value> {
    static SCHEMAS: Mutex<BTreeMap<String, Value>> = Mutex::new(BTreeMap::new());
    let mut schemas = SCHEMAS.lock().unwrap_or_else(PoisonError::into_inner);
    if !schemas.contains_key(tool) {
        schemas.insert(tool.into(), tool_schema(tool).or_else(|| baton_workspace::schema(tool))?);
    }
    schemas.get(tool).cloned()
}

fn built_in_tools() -> Vec<ToolSpec> {
    let sections =
        include_str!("../../../../prompts/tools.md").split("# ").filter_map(|section| section.split_once('\n'));
    let spec = |(name, description): (&str, &str)| ToolSpec {
        name: name.into(),
        description: description.trim().into(),
        schema: built_in_schema(name).expect("every described tool exists"),
    };
    sections.map(spec).collect()
}

/// An agent must not work without a tool that its author counted on. A foreign one counted on another program's servers.
pub fn check_external_tools(agents: &BTreeMap<String, Agent>, tools: &[Tool]) -> Result<()> {
    let own = agents.iter().filter(|(_, agent)| !agent.is_foreign);
    let mut entries = own.flat_map(|(name, agent)| agent.tools.iter().flatten().map(move |entry| (name, entry)));
    let is_unknown =
        |entry: &str| entry.starts_with(EXTERNAL_TOOL_PREFIX) && !tools.iter().any(|tool| means(entry, tool));
    entries.find(|(_, entry)| is_unknown(entry)).map_or(Ok(()), |(name, entry)| {
        let advice = "add its server under [mcp] in config.toml, or take a name that `baton doctor` lists";
        Err(Error::Usage(format!("agent {name}: no MCP server offers {entry}; {advice}")))
    })
}

/// Why a server gave no tools, and the way round it.
pub fn server_error(name: &str, problem: &str) -> Error {
    Error::Usage(format!("MCP server {name}: {problem}\n(fix [mcp.{name}], or pass -c mcp.{name}.enabled=false)"))
}

impl Team {
    pub fn assemble(policy: &Policy, secrets: &Secrets) -> Result<Self> {
        let (agents, skills) = (roster::find(policy, secrets)?, skills::find(policy, secrets));
        let files = instructions::from_root(policy, secrets)?;
        Ok(Self {
            agents: agents.usable,
            preamble: include_str!("../../../../prompts/team.md").trim().into(),
            fresh_look: include_str!("../../../../prompts/fresh-look.md").trim().into(),
            project: instructions::for_prompt(&files.usable),
            skills: skills::for_prompt(&skills.usable),
            tools: built_in_tools(),
            external_tools: Vec::new(),
            left_out_tools: Vec::new(),
            notices: [files.warnings, agents.warnings, skills.warnings].concat(),
        })
    }

    /// Starts the MCP servers, and takes the tools that they offer now for the whole task.
    pub async fn add_server_tools(&mut self, servers: &Servers) -> Result<()> {
        for (name, tools) in servers.list().await {
            let listing = tools.map_err(|problem| server_error(name, &problem))?;
            self.external_tools.extend(listing.tools);
            self.left_out_tools.extend(listing.left_out.iter().map(ToString::to_string));
        }
        check_external_tools(&self.agents, &self.external_tools)
    }

    /// The system prompt and the tools of a dialog.
    pub fn brief(&self, name: &str, role: Role) -> (String, Vec<ToolSpec>) {
        let agent = &self.agents[name];
        let chosen = agent.work_tools();
        let offered: Vec<&str> = offered_tools(role, &chosen).collect();
        let roster = if offered.contains(&"delegate") { self.roster() } else { String::new() };
        let skills = if offered.contains(&"read") { self.skills.as_str() } else { "" };
        let parts: &[&str] = match role {
            Role::Main | Role::Callee => &[&self.preamble, &agent.prompt, &roster, skills, &self.project],
            Role::Reviewer => &[&agent.prompt, &self.project],
            Role::FreshLook => &[&self.fresh_look],
        };
        let parts: Vec<&str> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        let built_in = self.tools.iter().filter(|tool| offered.contains(&tool.name.as_str())).cloned();
        let external = self.external_tools(name, role).map(|tool| ToolSpec {
            name: external_name(tool),
            description: tool.description.clone(),
            schema: tool.schema.clone(),
        });
        (parts.join("\n\n"), built_in.chain(external).collect())
    }

    /// The tools of MCP servers that a dialog is offered.
    pub fn external_tools(&self, agent: &str, role: Role) -> impl Iterator<Item = &Tool> {
        let listed = self.agents[agent].tools.as_ref();
        self.external_tools.iter().filter(move |tool| {
            matches!(role, Role::Main | Role::Callee)
                && listed.is_none_or(|entries| entries.iter().any(|entry| means(entry, tool)))
        })
    }

    fn roster(&self) -> String {
        let callable = self.agents.iter().filter(|(name, _)| ![LEAD, REVIEWER].contains(&name.as_str()));
        callable.fold("Agents to delegate to:".into(), |text, (name, agent)| {
            format!("{text}\n- {name}: {}", agent.description)
        })
    }
}
