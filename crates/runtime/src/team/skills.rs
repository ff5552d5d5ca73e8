//! Skills in the Agent Skills format. The prompt holds only their descriptions, and an agent reads the rest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use serde::Deserialize;

use crate::Result;
use crate::team::front_matter::{parse_front_matter, required_description};
use crate::team::workspace_file::{Found, entries_up, in_file, read_workspace_file};

/// Of two skills with one name, the first that is found counts.
const FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

pub struct Skill {
    path: PathBuf,
    description: String,
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    description: Option<String>,
    /// Marks a skill that only a person may start, such as a deployment.
    #[serde(default, rename = "disable-model-invocation")]
    is_for_people: bool,
}

/// The workspace's skills, by the names of their folders. A folder without a SKILL.md is not one.
pub fn find(policy: &Policy, secrets: &Secrets) -> Found<BTreeMap<String, Skill>> {
    let mut found = Found::<BTreeMap<_, _>>::default();
    let folders = FOLDERS.iter().flat_map(|folder| entries_up(policy, folder)).collect();
    for folder in found.within_limit(folders) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !found.usable.contains_key(&name) {
            let skill = found.unless_broken(read(policy, &folder.join("SKILL.md"), secrets)).flatten();
            found.usable.extend(skill.map(|skill| (name, skill)));
        }
    }
    found
}

fn read(policy: &Policy, path: &Path, secrets: &Secrets) -> Result<Option<Skill>> {
    let Some(text) = read_workspace_file(policy, path, secrets)? else { return Ok(None) };
    let (FrontMatter { description, is_for_people }, ..) =
        parse_front_matter(&text).map_err(|problem| in_file(path, problem))?;
    if is_for_people {
        return Ok(None);
    }
    let description = required_description(description.as_deref()).map_err(|problem| in_file(path, problem))?;
    Ok(Some(Skill { path: path.into(), description }))
}

pub fn for_prompt(skills: &BTreeMap<String, Skill>) -> String {
    if skills.is_empty() {
        return String::new();
    }
    let lines = skills.values().map(|skill| format!("- {}: {}", skill.path.display(), skill.description));
    include_str!("../../../../prompts/skills.md").to_string() + &lines.collect::<Vec<_>>().join("\n")
}
