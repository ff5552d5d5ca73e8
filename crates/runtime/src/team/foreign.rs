//! Agent files that were written for Claude Code. What Baton has no use for is passed over.

use std::path::{Path, PathBuf};

use baton_kernel::{EXTERNAL_TOOL_PREFIX, WORK_TOOLS};
use baton_sandbox::Policy;
use baton_transcript::Secrets;
use serde::Deserialize;

use super::agents::{Agent, NAME_RULE, Names};
use super::front_matter::{parse_front_matter, required_description};
use super::workspace_file::{entries_up, in_file, read_workspace_file, visible_entries};
use crate::Result;
use crate::config::name::is_plain_name;

pub const FOLDER: &str = ".claude/agents";
/// People sort these files into folders.
const FOLDER_LEVELS: usize = 3;

/// Each foreign tool, and those that do its work here.
const TOOLS: &[(&[&str], &[&str])] = &[
    (&["*"], &WORK_TOOLS),
    (&["NotebookRead"], &["read"]),
    (&["Grep", "Glob", "LS"], &["search"]),
    (&["MultiEdit", "NotebookEdit"], &["edit"]),
    (&["Bash"], &["shell", "output", "cancel", "sleep"]),
    (&["Task", "Agent"], &["delegate"]),
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    model: Option<String>,
    tools: Option<Names>,
    disallowed_tools: Option<Names>,
}

/// The nearest folder's files come first.
pub fn files(policy: &Policy) -> Vec<PathBuf> {
    let (mut files, mut entries) = (Vec::new(), entries_up(policy, FOLDER));
    for _ in 0..FOLDER_LEVELS {
        let (markdown, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|path| is_agent_file(path));
        files.extend(markdown);
        entries = others.iter().flat_map(|folder| visible_entries(policy, folder)).collect();
    }
    files.sort_by_key(|path| path.iter().take_while(|part| *part == "..").count());
    files
}

fn is_agent_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
        && path.file_stem().is_some_and(|stem| !stem.eq_ignore_ascii_case("README"))
}

pub fn read(policy: &Policy, path: &Path, secrets: &Secrets) -> Result<(String, Agent)> {
    let text = read_workspace_file(policy, path, secrets)?.ok_or_else(|| in_file(path, "it is not a file"))?;
    parse(&text, &path.file_stem().unwrap_or_default().to_string_lossy()).map_err(|problem| in_file(path, problem))
}

fn parse(text: &str, file_stem: &str) -> Result<(String, Agent), String> {
    let (FrontMatter { name, description, model, tools, disallowed_tools }, _, body) = parse_front_matter(text)?;
    let mut names = name.as_deref().into_iter().chain([file_stem]).map(|name| name.to_lowercase().replace(' ', "-"));
    let name = names.find(|name| is_plain_name(name)).ok_or(NAME_RULE)?;
    let description = required_description(description.as_deref().map(without_examples))?;
    if body.trim().is_empty() {
        return Err("the prompt after the front matter is empty".into());
    }
    let mut tools = tools.map(|names| own_names(&names.into_list()));
    if let Some(disallowed) = disallowed_tools {
        // `Bash(rm *)` takes away one use of a tool, which Baton cannot do.
        let whole: Vec<String> = disallowed.into_list().into_iter().filter(|name| !name.contains('(')).collect();
        let disallowed = own_names(&whole);
        let tools = tools.get_or_insert_with(|| WORK_TOOLS.map(String::from).into());
        tools.retain(|tool| !disallowed.iter().any(|barred| overlap(tool, barred)));
    }
    Ok((name, Agent { description, model, tools, prompt: body.trim().into(), is_foreign: true }))
}

/// Whether two entries are the same, or one is an MCP server and the other among its tools.
fn overlap(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|entry| format!("{}__", entry.trim_end_matches("__*")));
    one.starts_with(&other) || other.starts_with(&one)
}

/// Generated descriptions end in pages of sample talk, for which every request of every caller would pay.
fn without_examples(description: &str) -> &str {
    let Some((before, _)) = description.split_once("<example>") else { return description };
    let mut before = before.trim_end();
    while let Some(shorter) = ["\\n", "Examples:"].iter().find_map(|ending| before.strip_suffix(ending)) {
        before = shorter.trim_end();
    }
    if before.is_empty() { description } else { before }
}

fn own_names(foreign: &[String]) -> Vec<String> {
    let is_listed = |name: &&str| {
        foreign.iter().any(|entry| entry.split('(').next().unwrap_or_default().trim().eq_ignore_ascii_case(name))
    };
    let is_meant = |tool: &&str| {
        is_listed(tool) || TOOLS.iter().any(|(theirs, ours)| ours.contains(tool) && theirs.iter().any(is_listed))
    };
    let external = foreign.iter().filter(|entry| entry.starts_with(EXTERNAL_TOOL_PREFIX)).cloned();
    WORK_TOOLS.into_iter().filter(is_meant).map(String::from).chain(external).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(keys: &str) -> (String, Agent) {
        parse(&format!("---\ndescription: Paints.\n{keys}\n---\nPaint."), "file").unwrap()
    }

    #[test]
    fn tools_get_their_names_here() {
        for (keys, tools) in [
            ("tools: Read, Glob, Grep, WebFetch, TodoWrite", "read search"),
            ("tools: [MultiEdit, Task, mcp__git__log]", "edit delegate mcp__git__log"),
            ("tools: Bash(git log --grep write, edit) Read", "read shell output cancel sleep"),
            ("tools: Read, Bash\ndisallowedTools: Bash(rm *)", "read shell output cancel sleep"),
            ("disallowedTools: Write, Edit, Bash", "read search delegate fresh_look"),
            ("tools: mcp__git, mcp__gitea__list\ndisallowedTools: mcp__git__push", "mcp__gitea__list"),
            ("tools: WebSearch", ""),
        ] {
            assert_eq!(agent(keys).1.work_tools().join(" "), tools, "{keys}");
        }
        assert_eq!(agent("color: blue\nhooks: {a: b}").1.tools, None);
    }

    #[test]
    fn the_name_is_the_key_or_else_the_file() {
        assert_eq!(agent("name: Shed Painter").0, "shed-painter");
        assert_eq!(agent("name: ../up").0, "file");
    }

    #[test]
    fn examples_are_left_out_of_a_description() {
        assert_eq!(without_examples(r"Paints. Examples:\n\n<example>\nuser: Paint"), "Paints.");
        assert_eq!(without_examples("<example>Paint"), "<example>Paint");
    }
}
