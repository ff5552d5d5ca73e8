//! The agents of a task and all that they are told at the top of a course. It is stored when the
//! task begins, so that neither an agent nor a new Baton can change a request's prefix.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use baton_kernel::{LEAD, REVIEWER, Role, offered_tools, tool_schema};
use baton_sandbox::Policy;
use baton_transcript::{Secrets, ToolSpec};
use serde::{Deserialize, Serialize};

use crate::agents::{Agent, BUILT_IN};
use crate::home::is_plain_name;
use crate::{Error, Result, read_text};

const AGENTS_FOLDER: &str = ".baton/agents";
const FILE_BYTES: usize = 128_000;

#[derive(Serialize, Deserialize)]
pub struct Team {
    pub agents: BTreeMap<String, Agent>,
    preamble: String,
    fresh_look: String,
    /// What the workspace tells every agent.
    project: String,
    tools: Vec<ToolSpec>,
}

/// Reads through the sandbox, so that a link in the workspace cannot put a hidden file into a prompt.
fn read_workspace_file(policy: &Policy, path: &Path, secrets: &Secrets) -> Result<Option<String>> {
    if !policy.folder().join(path).is_file() {
        return Ok(None);
    }
    let in_file = |problem: String| Error::Usage(format!("{}: {problem}", path.display()));
    let real = policy.check_read(path).map_err(|denied| in_file(denied.to_string()))?;
    let file = File::open(real).map_err(|error| in_file(error.to_string()))?;
    let mut text = read_text(file, FILE_BYTES).map_err(in_file)?;
    secrets.mask(&mut text);
    Ok(Some(text))
}

fn built_in_tools() -> Vec<ToolSpec> {
    let sections = include_str!("../../../prompts/tools.md").split("# ").filter_map(|section| section.split_once('\n'));
    let spec = |(name, description): (&str, &str)| ToolSpec {
        name: name.into(),
        description: description.trim().into(),
        schema: tool_schema(name).or_else(|| baton_workspace::schema(name)).expect("every described tool exists"),
    };
    sections.map(spec).collect()
}

impl Team {
    pub fn assemble(policy: &Policy, secrets: &Secrets) -> Result<Self> {
        let built_in = |(name, text): (&str, &str)| (name.into(), Agent::parse(text).expect("built-in agents parse"));
        let mut agents: BTreeMap<String, Agent> = BUILT_IN.map(built_in).into();
        for entry in std::fs::read_dir(policy.folder().join(AGENTS_FOLDER)).into_iter().flatten().flatten() {
            let path = Path::new(AGENTS_FOLDER).join(entry.file_name());
            let file_name = entry.file_name().to_string_lossy().to_lowercase();
            let Some(name) = file_name.strip_suffix(".md").filter(|name| !name.starts_with('.')) else { continue };
            let Some(text) = read_workspace_file(policy, &path, secrets)? else { continue };
            let in_file = |problem: String| Error::Usage(format!("{}: {problem}", path.display()));
            if !is_plain_name(name) {
                return Err(in_file("an agent's name may hold only letters, digits, `-` and `_`".into()));
            }
            agents.insert(name.to_string(), Agent::parse(&text).map_err(in_file)?);
        }
        let instructions = read_workspace_file(policy, Path::new("AGENTS.md"), secrets)?.unwrap_or_default();
        let project = match instructions.trim() {
            "" => String::new(),
            text => format!("The workspace's AGENTS.md says:\n\n{text}"),
        };
        Ok(Self {
            agents,
            preamble: include_str!("../../../prompts/team.md").trim().into(),
            fresh_look: include_str!("../../../prompts/fresh-look.md").trim().into(),
            project,
            tools: built_in_tools(),
        })
    }

    /// The system prompt and the tools of a dialog.
    pub fn brief(&self, agent: &str, role: Role) -> (String, Vec<ToolSpec>) {
        let agent = &self.agents[agent];
        let chosen = agent.work_tools();
        let offered: Vec<&str> = offered_tools(role, &chosen).collect();
        let roster = if offered.contains(&"delegate") { self.roster() } else { String::new() };
        let parts: &[&str] = match role {
            Role::Main | Role::Callee => &[&self.preamble, &agent.prompt, &roster, &self.project],
            Role::Reviewer => &[&agent.prompt, &self.project],
            Role::FreshLook => &[&self.fresh_look],
        };
        let parts: Vec<&str> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        (parts.join("\n\n"), self.tools.iter().filter(|tool| offered.contains(&tool.name.as_str())).cloned().collect())
    }

    fn roster(&self) -> String {
        let callable = self.agents.iter().filter(|(name, _)| ![LEAD, REVIEWER].contains(&name.as_str()));
        callable.fold("Agents to delegate to:".into(), |text, (name, agent)| {
            format!("{text}\n- {name}: {}", agent.description)
        })
    }
}
