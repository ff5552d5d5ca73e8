//! Agent files: YAML front matter, then the prompt.

use baton_kernel::{EXTERNAL_TOOL_PREFIX, Role, WORK_TOOLS, offered_tools};
use serde::{Deserialize, Serialize};

use super::front_matter::parse_front_matter;
use crate::config::text::line_at;

pub const NAME_RULE: &str = "an agent's name may hold only letters, digits, `-`, `_` and `.`";

pub const BUILT_IN: [(&str, &str); 4] = [
    ("lead", include_str!("../../../../prompts/agents/lead.md")),
    ("worker", include_str!("../../../../prompts/agents/worker.md")),
    ("explorer", include_str!("../../../../prompts/agents/explorer.md")),
    ("reviewer", include_str!("../../../../prompts/agents/reviewer.md")),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub description: String,
    /// None means the task's model.
    pub model: Option<String>,
    /// None means all.
    pub tools: Option<Vec<String>>,
    pub prompt: String,
    /// From a file for another program. Its `model` is then only a wish, in that program's words.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_foreign: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FrontMatter {
    /// Other programs' agent files have one. Here the file's name counts.
    #[serde(rename = "name")]
    _name: String,
    description: String,
    model: Option<String>,
    tools: Option<Names>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`tools` must be a list of names, such as [read, search]")]
pub(super) enum Names {
    List(Vec<String>),
    CommaSeparated(String),
}

impl Names {
    /// A comma or a space inside brackets, as in `Bash(git log)`, parts nothing.
    pub(super) fn into_list(self) -> Vec<String> {
        let mut is_inside = false;
        let parts = |char: char| {
            is_inside = char == '(' || (is_inside && char != ')');
            !is_inside && [',', ' '].contains(&char)
        };
        match self {
            Self::List(names) => names,
            Self::CommaSeparated(text) => text.split(parts).filter(|name| !name.is_empty()).map(Into::into).collect(),
        }
    }
}

/// The name under which models know a server's tool.
pub fn external_name(tool: &baton_mcp::Tool) -> String {
    format!("{EXTERNAL_TOOL_PREFIX}{}__{}", tool.server, tool.name)
}

/// Whether an entry of an agent's `tools` means this tool, by its own name or by its server's.
pub fn means(entry: &str, tool: &baton_mcp::Tool) -> bool {
    let rest = entry.strip_prefix(EXTERNAL_TOOL_PREFIX).and_then(|rest| rest.strip_prefix(&tool.server));
    rest.is_some_and(|rest| ["", "__*"].contains(&rest) || rest.strip_prefix("__") == Some(&tool.name))
}

impl Agent {
    /// The error starts with the line at fault.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (FrontMatter { description, model, tools, .. }, head, body) = parse_front_matter(text)?;
        let tools = tools.map(Names::into_list);
        let tools = tools.map(|names| names.iter().map(|name| known_tool(name, head)).collect()).transpose()?;
        if body.trim().is_empty() {
            return Err(format!("line {}: the prompt after the front matter is empty", line_at(text, head.len())));
        }
        Ok(Self { description: description.trim().into(), model, tools, prompt: body.trim().into(), is_foreign: false })
    }

    pub fn work_tools(&self) -> Vec<String> {
        self.tools.clone().unwrap_or_else(|| WORK_TOOLS.map(String::from).into())
    }
}

fn known_tool(name: &str, head: &str) -> Result<String, String> {
    if name.starts_with(EXTERNAL_TOOL_PREFIX) {
        return Ok(name.to_string());
    }
    let by_role = [Role::Main, Role::Callee, Role::Reviewer].into_iter().flat_map(|role| offered_tools(role, &[]));
    let known = WORK_TOOLS.into_iter().chain(by_role).find(|tool| tool.eq_ignore_ascii_case(name));
    known.map(String::from).ok_or_else(|| {
        let line = line_at(head, head.rfind(name).unwrap_or(0));
        format!("line {line}: there is no tool {name:?}; choose from {}", WORK_TOOLS.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tools_are_a_list_or_a_line() {
        let listed = Agent::parse("---\ndescription: Reads.\ntools:\n  - read\n  - search\n---\nLook.\n").unwrap();
        let in_line = Agent::parse("\n\n--- \ndescription: Reads.\ntools: Read, Search\n---\n\nLook.").unwrap();
        assert_eq!(listed, in_line);
        assert_eq!(listed.work_tools(), ["read", "search"]);
    }

    #[test]
    fn a_file_without_front_matter_is_all_prompt() {
        let agent = Agent::parse("Look.\n---\nClosely.\n").unwrap();
        assert_eq!((agent.prompt.as_str(), agent.tools), ("Look.\n---\nClosely.", None));
    }

    #[test]
    fn an_entry_means_a_whole_server_or_one_tool() {
        let (server, name) = ("git".into(), "log".into());
        let tool = baton_mcp::Tool { server, name, description: String::new(), ..Default::default() };
        assert!(["mcp__git", "mcp__git__*", "mcp__git__log"].iter().all(|entry| means(entry, &tool)));
        assert!(!["mcp__gi", "mcp__github", "mcp__git__lo", "mcp__", "log"].iter().any(|entry| means(entry, &tool)));
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (text, start) in [
            ("---\ndescription: x\ntoolz: [read]\n---\nLook.", "line 3: unknown field `toolz`"),
            ("\n---\ndescription: x\ntools: [read, fly]\n---\nLook.", "line 4: there is no tool \"fly\""),
            ("---\ndescription: x\nLook.", "line 1: the front matter has no closing"),
            ("---\ndescription: x\n---\n\n", "line 3: the prompt"),
        ] {
            let error = Agent::parse(text).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
